import { totals } from '../../ts/pair/index.ts';
import { pair } from '../pair/support.ts';

export const KINDS = { email: 'none', phone: 'none', card: 'none' };

export const run = (theirs, mine, terms = {}, common = {}, receiverOptions = {}) =>
  pair(totals, theirs, mine, common, terms, receiverOptions);

export const names = (count: number, from = 0) =>
  Array.from({ length: count }, (_, at) => `person${from + at}@example.com`);

export const keysOf = (record, kind: string) => [record[kind] ?? []].flat().filter((key) => key !== '');

/** Equal for records that repeat each other. */
export const personOf = (record, kinds = Object.keys(KINDS)) =>
  JSON.stringify(kinds.map((kind) => [...new Set(keysOf(record, kind))].sort()));

/** The positions of the sender's records that match, repeats too. A key that two people share is of neither. */
export function plainJoin(theirs, mine, kinds = Object.keys(KINDS)) {
  const holders = (records, kind, key) =>
    new Set(
      records.filter((record) => keysOf(record, kind).includes(key)).map((record) => personOf(record, kinds)),
    ).size;
  const matches = (record) =>
    kinds.some((kind) =>
      keysOf(record, kind).some((key) => holders(theirs, kind, key) === 1 && holders(mine, kind, key) > 0),
    );
  return [...theirs.keys()].filter((position) => matches(theirs[position]));
}

export const sumOf = (values) => values.reduce((total, value) => total + BigInt(value), 0n);
