import type { RowSkip, Table } from '../table/index.ts';
import { NOT_ENTRIES } from '../table/key-cells.ts';
import { formatCount, plural } from './format.ts';
import type { Reporter } from './reporter.ts';

const ROWS_SHOWN = 5;
/** What to do about a reason that holds these words. */
const ADVICE: readonly (readonly [words: string, advice: string])[] = [
  ['no country', ' Set --country.'],
  ['has no +', ' Write it with its +, or with the 0 of a national number.'],
  ['missing value', ' If they are keys, name the real marks with --missing.'],
  ['several values', ' Give each a row of its own, or use --match.'],
  [
    'another record has',
    ' If they are one person, give the rows the same keys and labels. If not, clear that key.',
  ],
  ['a different label', ' Keep one row for each key, or give its rows the same label.'],
];

/** Counts skipped rows and keys by reason, and remembers the first few rows of each. */
export class Skips {
  readonly #groups = new Map<string, Omit<RowSkip, 'row'> & { count: number; rows: number[] }>();
  /** Rows that gave no key at all. */
  count = 0;
  /** Those of them that are comments and the like. */
  notEntries = 0;

  readonly add = ({ row, reason, kind }: RowSkip): void => {
    const name = kind === undefined ? reason : `${kind}=${reason}`;
    const group = this.#groups.get(name) ?? { reason, kind, count: 0, rows: [] };
    this.#groups.set(name, group);
    if (kind === undefined) this.count++;
    if (kind === undefined && NOT_ENTRIES.includes(reason)) this.notEntries++;
    if (group.count++ < ROWS_SHOWN) group.rows.push(row);
  };

  report(file: string, reporter: Reporter): void {
    for (const { reason, kind, count, rows } of this.#groups.values()) {
      const more = count > rows.length ? ` and ${formatCount(count - rows.length)} more` : '';
      const where = `${count === 1 ? 'row' : 'rows'} ${rows.join(', ')}${more}`;
      const what = plural(count, kind === undefined ? 'row' : `${kind} key`);
      const advice = ADVICE.find(([words]) => reason.includes(words))?.[1] ?? '';
      reporter.warn(`${file}: skipped ${what}: ${reason} (${where}).${advice}`);
    }
  }
}

export function reportNotes({ name, notes }: Table, dataRows: number, reporter: Reporter): void {
  for (const note of notes) reporter.warn(`${name}: ${note}`);
  if (dataRows === 0) reporter.warn(`${name} has no rows of data.`);
}

export function reportAlternatives(columns: readonly string[], reporter: Reporter): void {
  const flags = columns.map(
    (name, at) => `--match key${at + 1}=${/^[\w.-]+$/.test(name) ? name : `"${name}"`}`,
  );
  reporter.warn(
    `A repeated --column means that a row must match in all of those columns. To match on any of them, give both sides: ${flags.join(' ')}`,
  );
}
