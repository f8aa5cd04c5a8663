// A pairing as its two users run it: the built `veilset pair`, from the start of one process to the end of both.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { check, measure } from '../harness/measure.ts';

/** Makes a process write its peak of memory, in KiB, to its otherwise unused standard output. */
const REPORT_PEAK =
  'data:text/javascript,process.on("exit", () => console.log(process.resourceUsage().maxRSS))';

export interface CommandsOutcome {
  ms: number;
  count: number;
  memory: [sender: number, receiver: number];
}

/** Intersects the directory's two files by kkrt, with the package built in `folder`, into a third file. */
export async function runCommands(folder: string, directory: string): Promise<CommandsOutcome> {
  const stop = new AbortController();
  function start(role: string, ...flags: string[]): { firstLine: Promise<string>; peak: Promise<number> } {
    const words = ['pair', 'intersection', `${role}.csv`, '--as', role, '--method', 'kkrt', ...flags];
    const command = ['--import', REPORT_PEAK, join(folder, 'dist/node/cli.js'), ...words];
    const child = spawn(process.execPath, command, { cwd: directory, signal: stop.signal });
    const lines = Promise.all([once(createInterface(child.stdout), 'line'), once(child, 'close')]);
    return {
      firstLine: once(createInterface(child.stderr), 'line').then(([line]) => line),
      peak: lines.then(([[kibibytes], [status]]) => {
        check(status === 0, `the ${role}'s command`);
        return 1024 * Number(kibibytes);
      }),
    };
  }
  const { ms, result: memory } = await measure(async () => {
    const sender = start('sender', '--listen', '0');
    const received = sender.firstLine.then(
      (url) => start('receiver', '--connect', url, '--out', 'matches.csv').peak,
    );
    return Promise.all([sender.peak, received]);
  }).finally(() => stop.abort());
  const lines = readFileSync(join(directory, 'matches.csv'), 'utf8').trimEnd().split('\n');
  return { ms, count: lines.length - 1, memory };
}
