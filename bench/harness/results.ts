// Reads back the tables that record.ts writes to bench/results.
import { readFileSync } from 'node:fs';
import { format } from './measure.ts';
import type { Row } from './suite.ts';

/** One method's cost at one pair of set sizes. */
export interface Point {
  method: string;
  sender: number;
  receiver: number;
  ms: number;
  bytes: number;
}

const UNITS: Record<string, number> = { ms: 1, s: 1e3, B: 1, KB: 1e3, MB: 1e6, GB: 1e9 };

export const resultsFile = (suite: string): URL => new URL(`../results/${suite}.md`, import.meta.url);

export const numberIn = (text: string): number => Number(text.replaceAll(',', ''));

export function recordedRows(suite: string): Row[] {
  const lines = readFileSync(resultsFile(suite), 'utf8').matchAll(/^\| (.*) \| (.*) \|$/gm);
  const [, , ...rows] = Array.from(lines, ([, name, measured]) => ({ name, measured }));
  return rows;
}

export function pointRow({ method, sender, receiver, ms, bytes }: Point): Row {
  return {
    name: `\`${method}\`, ${sender.toLocaleString('en-US')} × ${receiver.toLocaleString('en-US')}`,
    measured: `${format.time(ms)}, ${format.bytes(bytes)}`,
  };
}

/** The points of a suite whose rows all come from `pointRow`. */
export function recordedPoints(suite: string): Point[] {
  return recordedRows(suite).map(({ name, measured }) => {
    const [method, sender, receiver] = name.replaceAll('`', '').split(/, | × /);
    const [ms, bytes] = measured.split(', ').map((figure) => {
      const [digits, unit] = figure.split(' ');
      return numberIn(digits) * UNITS[unit];
    });
    return { method, sender: numberIn(sender), receiver: numberIn(receiver), ms, bytes };
  });
}
