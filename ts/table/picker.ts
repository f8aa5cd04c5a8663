// Chooses the rows of a table that hold a key, and reports the others.
import { isKinds } from '../blocks/keys/index.ts';
import { search } from '../blocks/loop.ts';
import type { Kinds, Normalize, Normalizer } from '../runtime/index.ts';
import { findColumn, listColumns } from './columns.ts';
import { BLANK, KeyCells, MissingMarks } from './key-cells.ts';
import { toItem } from './lines.ts';
import { addNote, BETWEEN_VALUES, isFilled, problem } from './reading.ts';
import { type MatchColumns, RecordLayout, type TableRecord } from './records.ts';
import { explainNoMatch, isNumeric, lookLikeAlternatives, type SampledColumn } from './shapes.ts';
import type { Column, Row, Table } from './types.ts';

const SAMPLE_KEYS = 200;
const SAMPLE_KEY_CHARACTERS = 300;
const TOTAL = /^(?:(?:grand )?totals?|sum|summe|gesamt):?$/i;

export type TableKey = string | string[];

/** A row that gave no key, and why. */
export interface RowSkip {
  /** As a spreadsheet numbers it. */
  row: number;
  reason: string;
  /** Set where the row lost a key of this kind, but has others. */
  kind?: string | undefined;
}

export interface PickOptions {
  /** The key's columns. May be left out where only one column is not in `others`. */
  readonly columns?: readonly Column[] | undefined;
  /** In place of `columns`: the columns of each kind of key. */
  readonly match?: MatchColumns | undefined;
  /** Columns that hold labels or values. */
  readonly others?: readonly Column[];
  /** Tells how a cell may hold several keys, and what else may stand on a list's line. */
  readonly normalize?: Normalize | Kinds | undefined;
  readonly missing?: readonly string[] | undefined;
  /** Skips a row with several keys, since its values would count once for each. */
  readonly oneKeyARow?: boolean;
  readonly onSkip?: ((skip: RowSkip) => void) | undefined;
  /** A further reason to skip a row. */
  readonly refuse?: ((row: Row) => string | undefined) | undefined;
}

/** A row comes once for each of its keys. `keyCells` stands for the key's columns where they hold more than it. */
export type PickedRow = Row & { keyCells?: string[] };

/** With `encoding: 'bytes'`: a key or a record, in which every cell that is not UTF-8 has become bytes. */
export function withRawBytes(value: TableKey | TableRecord | TableKey[]): unknown {
  if (typeof value === 'string') return toItem(value);
  if (Array.isArray(value)) return value.map(withRawBytes);
  return Object.fromEntries(Object.entries(value).map(([kind, keys]) => [kind, withRawBytes(keys)]));
}

function soleColumn(table: Table, { others = [], normalize }: PickOptions): number {
  // Among the columns of vCards, the normalizers for addresses and numbers each have their own.
  const own = typeof normalize === 'string' ? /^(?:email|phone|name|url)/.exec(normalize)?.[0] : undefined;
  if (table.format === 'vcard' && own) return findColumn(table, own);
  const taken = others.map((name) => findColumn(table, name));
  const free = [...table.columns.keys()].filter((at) => !taken.includes(at));
  if (free.length === 1 || table.columns.length === 0) return free[0] ?? 0;
  throw problem(table.name, undefined, `choose the key with \`columns\`. ${listColumns(table)}.`);
}

function isTotalsRow({ cells, index }: Row): boolean {
  const [first = '', ...rest] = cells.filter(isFilled);
  return index > 1 && TOTAL.test(first.trim()) && rest.length > 0 && rest.every(isNumeric);
}

function normalizerAt(normalize: Normalize | undefined, part: number): Normalizer | undefined {
  return typeof normalize === 'string' ? normalize : (normalize?.[part] ?? normalize?.[0]);
}

/** The normalizer of each of a layout's columns, by the first kind that reads it. */
function normalizersOf(
  { columns, kinds }: RecordLayout,
  normalize: PickOptions['normalize'],
): (Normalizer | undefined)[] {
  return columns.map((_, place) => {
    const kind = kinds.find(({ keys }) => keys.some((places) => places.includes(place)));
    const part = kind?.keys.find((places) => places.includes(place))?.indexOf(place) ?? 0;
    return kind && isKinds(normalize) ? normalizerAt(normalize[kind.name], part) : undefined;
  });
}

/** Finds the rows that hold a key, and remembers which row each key came from. */
export class Picker {
  /** Keys so far. A key's position counts only these. */
  count = 0;
  /** Data rows so far, and those of them without a key. */
  dataRows = 0;
  skipped = 0;
  readonly keyColumns: readonly number[];
  /** Present where rows are records. */
  readonly layout: RecordLayout | undefined;
  readonly missing: MissingMarks;
  private readonly table: Table;
  private readonly options: PickOptions;
  /** One for each of `keyColumns`. */
  private readonly readers: readonly KeyCells[];
  private readonly sample: string[][] = [];
  /** The first key of each run of consecutive rows. */
  private readonly runs: { position: number; index: number; number: number }[] = [];
  private nextNumber = -1;
  /** Rows that were skipped although some of the key's columns are filled. */
  private partlyBlank = 0;

  constructor(table: Table, options: PickOptions) {
    const { columns = [], match, normalize } = options;
    this.table = table;
    this.options = options;
    this.layout = match && new RecordLayout(table, match);
    const named = columns.map((name) => findColumn(table, name, ', or use them all with `match`'));
    this.keyColumns = this.layout?.columns ?? (named.length > 0 ? named : [soleColumn(table, options)]);
    this.missing = new MissingMarks(options.missing);
    const normalizers = this.layout
      ? normalizersOf(this.layout, normalize)
      : this.keyColumns.map((_, part) => (isKinds(normalize) ? undefined : normalizerAt(normalize, part)));
    this.readers = this.keyColumns.map(
      (at, place) => new KeyCells(table, at, normalizers[place], this.missing),
    );
  }

  /** The rows with a key, in batches. Only the cells of the key's columns and of `others` are sure to be there. */
  async *rows(): AsyncGenerator<PickedRow[]> {
    const others = this.options.others?.map((name) => findColumn(this.table, name)) ?? [];
    // A row that looks like totals waits, since it is only skipped as the last one.
    let waiting: Row | undefined;
    for await (const batch of this.table.rows([...this.keyColumns, ...others])) {
      this.dataRows += batch.length;
      if (waiting) batch.unshift(waiting);
      waiting = isTotalsRow(batch.at(-1) as Row) ? batch.pop() : undefined;
      const picked: PickedRow[] = [];
      for (const row of batch) {
        const reason = this.layout ? this.pickRecord(row, this.layout, picked) : this.pickKey(row, picked);
        if (reason) this.skip(row, reason);
      }
      yield picked;
    }
    if (waiting) this.skip(waiting, 'a row of totals');
  }

  /** The cell of the key's column at a place in `keyColumns`. In a record, one that holds no key is empty. */
  cellOf(row: PickedRow, place: number): string {
    return row.keyCells ? row.keyCells[place] : row.cells[this.keyColumns[place]];
  }

  /** The row as a record where there is a layout, and else its key. */
  itemOf(row: PickedRow): TableKey | TableRecord {
    const { keyColumns, layout } = this;
    if (!layout && keyColumns.length === 1) return this.cellOf(row, 0);
    const cells = keyColumns.map((_, place) => this.cellOf(row, place));
    return layout ? layout.recordOf(cells) : cells;
  }

  /** The row that the key at a position came from. */
  locate(position: number): { index: number; number: number } {
    const later = search(this.runs.length, (at) => this.runs[at].position > position);
    const run = this.runs[Math.max(0, later - 1)] ?? { position: 0, index: 0, number: 1 };
    return { index: run.index + position - run.position, number: run.number + position - run.position };
  }

  hint(normalize: Normalize | Kinds, { isBeforeQuery = false } = {}): string | undefined {
    const columns = this.sampled();
    if (!isKinds(normalize)) return explainNoMatch(columns, normalize, isBeforeQuery);
    const hints = this.layout?.kinds.map(({ name, keys }) =>
      explainNoMatch(
        keys[0].map((place) => columns[place]),
        normalize[name],
        isBeforeQuery,
      ),
    );
    return hints?.find(Boolean);
  }

  /** Whether the parts of a compound key, which must all match, seem meant as keys of which any may. */
  hasAlternatives(): boolean {
    if (this.layout || this.keyColumns.length < 2) return false;
    return lookLikeAlternatives(this.sampled()) || 4 * this.partlyBlank > this.dataRows;
  }

  private sampled(): SampledColumn[] {
    return this.keyColumns.map((at, place) => ({
      header: this.table.format === 'list' ? undefined : this.table.columns[at],
      sample: this.sample.map((cells) => cells[place]).filter(isFilled),
    }));
  }

  /** Adds the row's keys to `picked`, or says why it has none. A compound key needs every part. */
  private pickKey(row: Row, picked: PickedRow[]): string | undefined {
    const { readers, options } = this;
    let several: string[] | undefined;
    for (const reader of readers) {
      const reason = reader.refusal(row);
      if (reason === BLANK && readers.some(({ at }) => isFilled(row.cells[at]))) this.partlyBlank++;
      if (reason) return reason;
      const keys = reader.keysIn(row.cells[reader.at]);
      if (keys?.length === 0) return reader.whyEmpty;
      if (keys?.length === 1) row.cells[reader.at] = keys[0];
      else if (keys) several = keys;
    }
    if (several && (readers.length > 1 || options.oneKeyARow)) return 'several values in one cell';
    const reason = options.refuse?.(row);
    if (reason) return reason;
    if (several) {
      addNote(this.table, 'Some rows hold several keys. Each of them is used.');
      for (const key of several) this.keep({ ...row, keyCells: [key] }, picked);
    } else {
      this.keep(row, picked);
    }
    return undefined;
  }

  /** A record needs any one cell. A cell's keys are joined as `RecordLayout` splits them. */
  private pickRecord(row: Row, { kinds }: RecordLayout, picked: PickedRow[]): string | undefined {
    const reasons = this.readers.map((reader) => reader.refusal(row));
    const cells = this.readers.map((reader, place) => {
      const cell = row.cells[reader.at];
      const keys = reasons[place] ? [] : (reader.keysIn(cell) ?? [cell]);
      if (keys.length === 0) reasons[place] ??= reader.whyEmpty;
      return keys.join(BETWEEN_VALUES);
    });
    const reason = reasons.includes(undefined)
      ? this.options.refuse?.(row)
      : (reasons.find((each) => each !== BLANK) ?? BLANK);
    if (reason) return reason;
    for (const { name, keys } of kinds) {
      for (const place of keys.flat()) {
        const lost = reasons[place];
        if (lost && lost !== BLANK) this.options.onSkip?.({ row: row.number, reason: lost, kind: name });
      }
    }
    this.keep({ ...row, keyCells: cells }, picked);
    return undefined;
  }

  private keep(row: PickedRow, picked: PickedRow[]): void {
    picked.push(row);
    if (row.number !== this.nextNumber)
      this.runs.push({ position: this.count, index: row.index, number: row.number });
    this.nextNumber = row.number + 1;
    if (this.count++ >= SAMPLE_KEYS) return;
    this.sample.push(
      this.keyColumns.map((_, place) => this.cellOf(row, place).slice(0, SAMPLE_KEY_CHARACTERS)),
    );
  }

  private skip(row: Row, reason: string): void {
    this.skipped++;
    this.options.onSkip?.({ row: row.number, reason });
  }
}
