import { JoinedKeys, KeyList, MappedList } from '../blocks/keys/index.ts';
import {
  type Checks,
  checkOptions,
  is,
  type Key,
  type Kinds,
  type Normalize,
  PsiError,
} from '../runtime/index.ts';
import { findColumn, IS_COLUMN } from './columns.ts';
import type { DecimalMark } from './decimal.ts';
import { IS_NORMALIZE } from './open.ts';
import { Picker, type RowSkip, type TableKey, withRawBytes } from './picker.ts';
import { isFilled, problem } from './reading.ts';
import type { MatchColumns, TableRecord } from './records.ts';
import type { Column, Row, Table } from './types.ts';
import { ValueColumn } from './values.ts';

/** A workbook stores a repeated text once, so a tiny one could otherwise fill all memory with copies. */
const MAX_WORKBOOK_CHARACTERS = 1 << 27;

const SELECT_OPTIONS: Checks = {
  columns: is.listOf(IS_COLUMN),
  match: {
    expected:
      "an object that lists each kind's columns, as in { email: ['Email'], person: [['Name', 'Born']] }",
    test: (match) =>
      is.object.test(match) &&
      Object.values(match as object).every(is.listOf(is.either(IS_COLUMN, is.listOf(IS_COLUMN))).test),
  },
  normalize: IS_NORMALIZE,
  labels: is.listOf(IS_COLUMN),
  values: is.listOf(IS_COLUMN),
  missing: is.listOf(is.string),
  decimals: is.integer(0, 18),
  decimalMark: is.oneOf('.', ','),
  assumePoint: is.boolean,
  blankValues: is.oneOf('skip', 'zero'),
  onSkip: is.function,
};

/** The options of `selectKeys`. */
export interface SelectOptions {
  /** The key's columns, by name or by number from 1. May be left out where there is no choice. */
  columns?: readonly Column[];
  /** The normalizer that the keys are meant for. */
  normalize?: Normalize | Kinds;
  /** Columns whose cells are kept as they are, for `labelsAt`. */
  labels?: readonly Column[];
  /** Columns of numbers. */
  values?: readonly Column[];
  /** The cells that stand for a missing key or value, in place of `NULL`, `NaN`, `NA`, `\N` and the like. */
  missing?: readonly string[];
  /** How many decimals the values may have (default 0). */
  decimals?: number;
  /** Needed only where no number of a column shows what its point or comma means. */
  decimalMark?: DecimalMark;
  /**
   * Whether 1.234 has a decimal point where nothing shows otherwise (the default), or is refused. Set it to false
   * for noisy totals: one more row, such as 5,50, would make every such number a thousand times as large.
   */
  assumePoint?: boolean;
  /** Whether a blank value skips its row (the default) or counts as 0. */
  blankValues?: 'skip' | 'zero';
  /** A row that gives no key. The normalizer may later skip more. */
  onSkip?: (skip: RowSkip) => void;
}

/** The options of `selectKeys` for records with several kinds of key. */
export interface RecordSelectOptions extends Omit<SelectOptions, 'columns'> {
  /** The columns of each kind of key, as in `{ email: ['Email', 'Email 2'], person: [['Surname', 'Born']] }`. */
  match: MatchColumns;
}

/** The keys, labels and values that `selectKeys` has kept of a table. */
export interface Selection<Input = TableKey> {
  /** Keys, or with `match` records. Can be iterated any number of times. */
  readonly keys: Iterable<Input>;
  /** A row with several keys in a cell gives each of them, so there may be more keys than rows. */
  readonly count: number;
  /** The number of data rows, and of those that gave no key. */
  readonly dataRows: number;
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
 * @example const { keys } = await selectKeys(table, { columns: ['email'], normalize: 'email' });
 * @throws PsiError `INVALID_INPUT` for an unknown column, and for a row that cannot be read.
 */
export function selectKeys(table: Table, options: RecordSelectOptions): Promise<Selection<TableRecord>>;
export function selectKeys(
  table: Table & { rawBytes: true },
  options?: SelectOptions,
): Promise<Selection<Key>>;
export function selectKeys(table: Table, options?: SelectOptions): Promise<Selection>;
export async function selectKeys(
  table: Table,
  options: SelectOptions & Partial<RecordSelectOptions> = {},
): Promise<Selection<unknown>> {
  const {
    labels = [],
    values = [],
    decimals = 0,
    decimalMark,
    assumePoint = true,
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
    column: new ValueColumn(table, String(name), decimals, decimalMark, assumePoint),
  }));
  const hasValue = (cell: string): boolean => isFilled(cell) && !picker.missing.has(cell);
  const refuse = ({ cells }: Row): string | undefined =>
    readers.every(({ at }) => hasValue(cells[at])) ? undefined : 'a blank value';
  const picker = new Picker(table, {
    ...options,
    others: [...values, ...labels],
    oneKeyARow: values.length > 0,
    refuse: blankValues === 'skip' && values.length > 0 ? refuse : undefined,
  });
  const { layout } = picker;
  const width = picker.keyColumns.length;
  const keys = new KeyList();
  const labelCells = new KeyList();

  let characters = 0;
  const keep = (list: KeyList, cells: string[], parts: number): void => {
    if (table.format === 'xlsx') characters += cells.reduce((sum, { length }) => sum + length, 0);
    if (characters > MAX_WORKBOOK_CHARACTERS) {
      throw problem(
        table.name,
        undefined,
        "the workbook's keys and labels take over 128 million characters. Save it as CSV.",
      );
    }
    list.addBlock(JoinedKeys.of(cells, parts));
  };

  let zeroed = 0;
  for await (const rows of picker.rows()) {
    const parts = new Array<string>(rows.length * width);
    let used = 0;
    for (const row of rows) {
      for (let place = 0; place < width; place++) parts[used++] = picker.cellOf(row, place);
      for (const { at, column } of readers) {
        const cell = row.numbers?.[at] ?? row.cells[at];
        const filled = hasValue(cell);
        if (!filled) zeroed++;
        column.add(filled ? cell : '0', row.number);
      }
    }
    keep(keys, parts, width);
    if (labels.length === 0) continue;
    keep(
      labelCells,
      rows.flatMap(({ cells }) => labelColumns.map((at) => cells[at])),
      labels.length,
    );
  }
  const cellsAt = (list: KeyList, position: number): string[] => {
    const cells = list.at(position) as TableKey;
    return typeof cells === 'string' ? [cells] : cells;
  };
  const inputAt = (position: number): TableKey | TableRecord =>
    layout ? layout.recordOf(cellsAt(keys, position)) : (keys.at(position) as TableKey);
  const rawInputAt = (position: number): unknown => withRawBytes(inputAt(position));
  return {
    keys:
      layout || table.rawBytes ? new MappedList(keys.length, table.rawBytes ? rawInputAt : inputAt) : keys,
    count: picker.count,
    dataRows: picker.dataRows,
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
