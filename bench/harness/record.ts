// Writes a suite's figures to bench/results/SUITE.md, and redraws the manual's plots.
import { writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { PLOTS } from './plot.ts';
import { resultsFile } from './results.ts';
import type { Row, Suite } from './suite.ts';

export function goalOf({ target, met }: Row): string {
  if (target === undefined) return '';
  return met === undefined ? target : `${target}: ${met ? 'met' : '**missed**'}`;
}

export function record(name: string, suite: Suite, rows: Row[]): void {
  const machine = `${cpus()[0].model.trim()}, ${availableParallelism()} cores, Node ${process.versions.node}`;
  const lines = [
    `# ${suite.title}`,
    '',
    `\`npm run bench -- ${name}\` on ${machine}. ${suite.method}`,
    '',
    '| case | measured |',
    '| --- | --- |',
    ...rows.map((row) => `| ${row.name} | ${row.measured} |`),
  ];
  writeFileSync(resultsFile(name), `${lines.join('\n')}\n`);
  for (const [file, draw] of Object.entries(PLOTS)) {
    writeFileSync(new URL(`../../docs/${file}`, import.meta.url), draw());
  }
}
