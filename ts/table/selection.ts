import { JoinedKeys, KeyList, MappedList } from '../blocks/keys/index.ts';
import { type Checks, checkOptions, is, type Kinds, type Normalize, PsiError } from '../runtime/index.ts';
import { findColumn } from './columns.ts';
import type { DecimalMark } from './decimal.ts';
import { Picker, type RowSkip, type TableKey } from './picker.ts';
import { isFilled } from './problem.ts';
import type { MatchColumns, TableRecord } from './records.ts';
import type { Row, Table } from './types.ts';
import { ValueColumn } from './values.ts';

const SELECT_OPTIONS: Checks = {
  columns: is.listOf(is.string),
  match: {
    expected:
      "an object that lists each kind's columns, as in { email: ['Email'], person: [['Name', 'Born']] }",
    test: (match) =>
      is.object.test(match) &&
      Object.values(match as object).every(is.listOf(is.either(is.string, is.listOf(is.string))).test),
  },
  normalize: is.either(is.string, is.listOf(is.string), is.object),
  labels: is.listOf(is.string),
  values: is.listOf(is.string),
  decimals: is.integer(0, 18),
  decimalMark: is.oneOf('.', ','),
  blankValues: is.oneOf('skip', 'zero'),
  onSkip: is.function,
};

export interface SelectOptions {
  /** The key's columns, by name or by number from 1. May be left out where there is no choice. */
  columns?: readonly string[];
  /** The normalizer that the keys are meant for. */
  normalize?: Normalize | Kinds;
  /** Columns whose cells are kept as they are, for `labelsAt`. */
  labels?: readonly string[];
  /** Columns of numbers. */
  values?: readonly string[];
  /** How many decimals the values may have (default 0). */
  decimals?: number;
  /** Needed only where no number of a column shows what its point or comma means. */
  decimalMark?: DecimalMark;
  /** Whether a blank value skips its row (the default) or counts as 0. */
  blankValues?: 'skip' | 'zero';
  /** A row that gives no key. The normalizer may later skip more. */
  onSkip?: (skip: RowSkip) => void;
}

export interface RecordSelectOptions extends Omit<SelectOptions, 'columns'> {
  /** The columns of each kind of key, as in `{ email: ['Email', 'Email 2'], person: [['Surname', 'Born']] }`. */
  match: MatchColumns;
}

export interface Selection<Key = TableKey> {
  /** Keys, or with `match` records. Can be iterated any number of times. */
  readonly keys: Iterable<Key>;
  readonly count: number;
  readonly skipped: number;
  /** As `sum`, `shares` and `predicate` take them, under the names that were asked for. */
  readonly values: Record<string, BigInt64Array>;
  readonly decimals: Record<string, number>;
  /** How many blank values were counted as 0. */
  readonly zeroed: number;
  /** The row of the key at a position, such as a match's `index`. */
  locate(position: number): { index: number; number: number };
  /** The likely reason why nothing matched under a normalizer, if it shows on this side. */
  hint(normalize: Normalize | Kinds): string | undefined;
  /** Whether the key's columns, which must all match, look like keys of which any was meant to. */
  readonly hasAlternatives: boolean;
  /** The cells of the `labels` columns at a position. */
  labelsAt(position: number): string[];
}

/**
 * Reads a table to its end, and keeps only its keys, labels and values.
 *
 * @throws PsiError `INVALID_INPUT` for an unknown column, and for a row that cannot be read.
 */
export function selectKeys(table: Table, options: RecordSelectOptions): Promise<Selection<TableRecord>>;
export function selectKeys(table: Table, options?: SelectOptions): Promise<Selection>;
export async function selectKeys(
  table: Table,
  options: SelectOptions & Partial<RecordSelectOptions> = {},
): Promise<Selection<TableKey | TableRecord>> {
  const {
    labels = [],
    values = [],
    decimals = 0,
    decimalMark,
    blankValues = 'skip',
  } = checkOptions(options, SELECT_OPTIONS);
  if (options.match && options.columns?.length) {
    throw new PsiError(
      'INVALID_INPUT',
      'Give `columns` for one key, or `match` for several kinds, not both.',
    );
  }
  const labelColumns = labels.map((name) => findColumn(table, name));
  const readers = values.map((name) => ({
    at: findColumn(table, name),
    column: new ValueColumn(table, name, decimals, decimalMark),
  }));
  const refuse = ({ cells }: Row): string | undefined =>
    blankValues === 'skip' && readers.some(({ at }) => !isFilled(cells[at] as string))
      ? 'a blank value'
      : undefined;
  const picker = new Picker(table, { ...options, others: [...values, ...labels], refuse });
  const { layout } = picker;
  const keys = new KeyList();
  const labelCells = new KeyList();

  let zeroed = 0;
  for await (const rows of picker.rows()) {
    const parts = new Array<string>(rows.length * picker.keyColumns.length);
    let used = 0;
    for (const row of rows) {
      const { cells, number } = row;
      if (layout) for (const cell of picker.cellsOf(row)) parts[used++] = cell;
      else for (const at of picker.keyColumns) parts[used++] = cells[at];
      for (const { at, column } of readers) {
        const filled = isFilled(cells[at] as string);
        if (!filled) zeroed++;
        column.add(filled ? (cells[at] as string) : '0', number);
      }
    }
    keys.addBlock(JoinedKeys.of(parts, picker.keyColumns.length));
    if (labels.length === 0) continue;
    const chosen = rows.flatMap(({ cells }) => labelColumns.map((at) => cells[at]));
    labelCells.addBlock(JoinedKeys.of(chosen, labels.length));
  }
  const cellsAt = (list: KeyList, position: number): string[] => {
    const cells = list.at(position) as TableKey;
    return typeof cells === 'string' ? [cells] : cells;
  };
  return {
    keys: layout
      ? new MappedList(keys.length, (position) => layout.recordOf(cellsAt(keys, position)))
      : (keys as Iterable<TableKey>),
    count: picker.count,
    skipped: picker.skipped,
    values: Object.fromEntries(readers.map(({ column }) => [column.name, column.finish()])),
    decimals: Object.fromEntries(values.map((name) => [name, decimals])),
    zeroed,
    locate: (position) => picker.locate(position),
    hint: (normalize) => picker.hint(normalize),
    hasAlternatives: picker.hasAlternatives(),
    labelsAt: (position) => (labels.length > 0 ? cellsAt(labelCells, position) : []),
  };
}
