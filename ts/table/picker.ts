import { isKinds } from '../blocks/keys/index.ts';
import { search } from '../blocks/search.ts';
import type { Kinds, Normalize } from '../runtime/index.ts';
import { findColumn, listColumns } from './columns.ts';
import { explainNoMatch, lookLikeAlternatives, type SampledColumn } from './hint.ts';
import { isFilled, problem } from './problem.ts';
import { type MatchColumns, RecordLayout, type TableRecord } from './records.ts';
import { isNumeric } from './shapes.ts';
import type { Row, Table } from './types.ts';

const SAMPLE_KEYS = 200;
const BLANK = 'blank';
const ROUNDED_ID = /^\s*\d(?:[.,]\d+)?E\+\d{2,3}\s*$/i;
const ERROR_CELL = /^#(?:N\/A|NULL!|DIV\/0!|VALUE!|REF!|NAME\?|NUM!|SPILL!|NV|WERT!)$/;
const TOTAL = /^(?:(?:grand )?totals?|sum|summe|gesamt):?$/i;

export type TableKey = string | string[];

export interface RowSkip {
  /** As a spreadsheet numbers it. */
  row: number;
  reason: string;
  /** Set where the row lost a key of this kind, but has others. */
  kind?: string | undefined;
}

export interface PickOptions {
  /** The key's columns. May be left out where only one column is not in `others`. */
  readonly columns?: readonly string[] | undefined;
  /** In place of `columns`: the columns of each kind of key. */
  readonly match?: MatchColumns | undefined;
  /** Columns that hold labels or values. */
  readonly others?: readonly string[];
  /** With `none`, a list's lines are taken as they are, whatever they look like. */
  readonly normalize?: Normalize | Kinds | undefined;
  readonly onSkip?: ((skip: RowSkip) => void) | undefined;
  /** A further reason to skip a row. */
  readonly refuse?: (row: Row) => string | undefined;
}

function soleColumn(table: Table, others: readonly string[]): number {
  const taken = others.map((name) => findColumn(table, name));
  const free = [...table.columns.keys()].filter((at) => !taken.includes(at));
  if (free.length === 1 || table.columns.length === 0) return free[0] ?? 0;
  throw problem(table.name, undefined, `choose the key with \`columns\`. ${listColumns(table)}.`);
}

function isTotalsRow({ cells, index }: Row): boolean {
  const [first = '', ...rest] = cells.filter(isFilled);
  return index > 1 && TOTAL.test(first.trim()) && rest.length > 0 && rest.every(isNumeric);
}

function startsWithLetter(cell: string): boolean {
  const lower = cell.charCodeAt(0) | 0x20;
  return lower >= 0x61 && lower <= 0x7a;
}

/** Finds the rows that hold a key, and remembers which row each key came from. */
export class Picker {
  /** Keys so far. A key's position counts only these. */
  count = 0;
  /** Data rows without a key. */
  skipped = 0;
  readonly keyColumns: readonly number[];
  /** Present where rows are records. */
  readonly layout: RecordLayout | undefined;
  private readonly table: Table;
  private readonly options: PickOptions;
  private readonly checksIds: boolean;
  private readonly sample: Row[] = [];
  /** The first key of each run of consecutive rows. */
  private readonly runs: { position: number; index: number; number: number }[] = [];
  private nextNumber = -1;
  /** Rows that were skipped although some of the key's columns are filled. */
  private partlyBlank = 0;

  constructor(table: Table, options: PickOptions) {
    const { columns = [], others = [], match } = options;
    this.table = table;
    this.options = options;
    this.layout = match && new RecordLayout(table, match);
    this.keyColumns =
      this.layout?.columns ??
      (columns.length > 0 ? columns.map((name) => findColumn(table, name)) : [soleColumn(table, others)]);
    this.checksIds = table.format !== 'list' || options.normalize !== 'none';
  }

  /** The rows with a key, in batches. */
  async *rows(): AsyncGenerator<Row[]> {
    // A row that looks like totals waits, since it is only skipped as the last one.
    let waiting: Row | undefined;
    for await (const batch of this.table.rows()) {
      if (waiting) batch.unshift(waiting);
      waiting = isTotalsRow(batch.at(-1) as Row) ? batch.pop() : undefined;
      let kept = 0;
      for (const row of batch) if (this.admit(row)) batch[kept++] = row;
      batch.length = kept;
      yield batch;
    }
    if (waiting) this.skip(waiting, 'a row of totals');
  }

  keyOf({ cells }: Row): TableKey {
    const { keyColumns } = this;
    return keyColumns.length === 1
      ? (cells[keyColumns[0] as number] as string)
      : keyColumns.map((at) => cells[at] as string);
  }

  /** The cells of the key's columns. In a record, one that holds no key is empty. */
  cellsOf(row: Row): string[] {
    return this.keyColumns.map((at) => (this.layout && this.cellRefusal(row, at) ? '' : row.cells[at]));
  }

  /** The row as a record where there is a layout, and else its key. */
  itemOf(row: Row): TableKey | TableRecord {
    return this.layout ? this.layout.recordOf(this.cellsOf(row)) : this.keyOf(row);
  }

  /** The row that the key at a position came from. */
  locate(position: number): { index: number; number: number } {
    const later = search(this.runs.length, (at) => this.runs[at].position > position);
    const run = this.runs[Math.max(0, later - 1)] ?? { position: 0, index: 0, number: 1 };
    return { index: run.index + position - run.position, number: run.number + position - run.position };
  }

  hint(normalize: Normalize | Kinds): string | undefined {
    const columns = this.sampled();
    if (!isKinds(normalize)) return explainNoMatch(columns, normalize);
    const hints = this.layout?.kinds.map(({ name, keys }) =>
      explainNoMatch(
        keys[0].map((place) => columns[place]),
        normalize[name],
      ),
    );
    return hints?.find(Boolean);
  }

  /** Whether the parts of a compound key, which must all match, seem meant as keys of which any may. */
  hasAlternatives(): boolean {
    if (this.layout || this.keyColumns.length < 2) return false;
    return lookLikeAlternatives(this.sampled()) || 4 * this.partlyBlank > this.count + this.skipped;
  }

  private sampled(): SampledColumn[] {
    return this.keyColumns.map((at) => ({
      header: this.table.format === 'list' ? undefined : this.table.columns[at],
      sample: this.sample.map(({ cells }) => cells[at]).filter(isFilled),
    }));
  }

  private admit(row: Row): boolean {
    const reason = (this.layout ? this.recordRefusal(row) : this.refusal(row)) ?? this.options.refuse?.(row);
    if (reason) {
      this.skip(row, reason);
      return false;
    }
    if (this.layout) this.reportLostKeys(row, this.layout);
    if (row.number !== this.nextNumber)
      this.runs.push({ position: this.count, index: row.index, number: row.number });
    this.nextNumber = row.number + 1;
    if (this.count++ < SAMPLE_KEYS) this.sample.push(row);
    return true;
  }

  /** A compound key needs every part. */
  private refusal(row: Row): string | undefined {
    for (const at of this.keyColumns) {
      const reason = this.cellRefusal(row, at);
      if (!reason) continue;
      if (reason === BLANK && this.keyColumns.some((other) => isFilled(row.cells[other]))) this.partlyBlank++;
      return reason;
    }
    return undefined;
  }

  /** A record needs any one cell. */
  private recordRefusal(row: Row): string | undefined {
    const reasons = this.keyColumns.map((at) => this.cellRefusal(row, at));
    return reasons.includes(undefined) ? undefined : (reasons.find((reason) => reason !== BLANK) ?? BLANK);
  }

  private reportLostKeys(row: Row, { kinds, columns }: RecordLayout): void {
    for (const { name, keys } of kinds) {
      for (const places of keys) {
        for (const place of places) {
          const reason = this.cellRefusal(row, columns[place]);
          if (reason && reason !== BLANK) this.options.onSkip?.({ row: row.number, reason, kind: name });
        }
      }
    }
  }

  private cellRefusal({ cells, number }: Row, at: number): string | undefined {
    const cell = cells[at];
    if (!isFilled(cell)) return BLANK;
    // Neither an error nor a number starts with a letter.
    if (!this.checksIds || startsWithLetter(cell)) return undefined;
    if (cell.startsWith('#') && ERROR_CELL.test(cell)) return 'a spreadsheet error';
    if (!ROUNDED_ID.test(cell)) return undefined;
    throw problem(
      this.table.name,
      number,
      `a spreadsheet has rounded the ID in column "${this.table.columns[at]}" to scientific notation, as in 1.23E+15, and its digits are lost. Export the column again as text.`,
    );
  }

  private skip(row: Row, reason: string): void {
    this.skipped++;
    this.options.onSkip?.({ row: row.number, reason });
  }
}
