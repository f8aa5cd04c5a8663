import type { Kinds, Normalize, Source } from '../runtime/index.ts';

/** A file's bytes, or text that is already decoded, such as what a user pasted. */
export type TableSource = string | Uint8Array | Blob | ReadableStream<Uint8Array> | Source<Uint8Array>;

export const TABLE_FORMATS = ['list', 'csv', 'jsonl', 'xlsx', 'vcard'] as const;
/** The kinds of file that `openTable` reads. */
export type TableFormat = (typeof TABLE_FORMATS)[number];

/** A column's name, or its position from 1. A position given as text yields to a column of that name. */
export type Column = string | number;

/** The options of `openTable`. Each overrules what it would detect. */
export interface TableOptions {
  /** The file's name, for messages. Its extension helps to tell the format. */
  name?: string;
  /** Columns that the caller will ask for. They help to find the separator, the header and the sheet. */
  columns?: readonly Column[];
  /** The normalizer that the keys are meant for. Under `none`, a list's line of spaces is a row too. */
  normalize?: Normalize | Kinds;
  /** False if the first row holds data. */
  header?: boolean;
  /** A workbook's sheet, by name or by number from 1. */
  sheet?: string;
  /** Leaves out a sheet's hidden rows, such as those that a filter hides. */
  visibleRows?: boolean;
  format?: TableFormat;
  separator?: string;
  /** A label of the WHATWG Encoding Standard, such as `shift_jis`, or `bytes` for lines of any bytes. */
  encoding?: string;
  signal?: AbortSignal;
}

/** One row of a table, with its place in the file. */
export interface Row {
  /** Counts data rows from 0. */
  index: number;
  /** The row as a spreadsheet numbers it: from 1, with titles, header and blank rows. */
  number: number;
  cells: string[];
  /** By position from 0, the plain number behind each cell that a workbook's format shows as in C00042. */
  numbers?: Record<number, string>;
}

/** An open file, which `openTable` gives. */
export interface Table {
  readonly name: string;
  readonly format: TableFormat;
  readonly separator?: string | undefined;
  /** A workbook's visible sheets, and the one that is read. */
  readonly sheets?: readonly string[] | undefined;
  readonly sheet?: string | undefined;
  /** With `encoding: 'bytes'`. In a line that is not UTF-8, the cells hold a byte above 127 as U+DC00 plus it. */
  readonly rawBytes?: boolean;
  readonly hasHeader: boolean;
  /** The header's names. A column without a name goes by its number from 1. */
  readonly columns: readonly string[];
  /** What the reader assumed or left out, to be shown to the user. Grows as rows are read. */
  readonly notes: readonly string[];
  /**
   * The data rows, in batches, each row as wide as `columns`. Can be read once. With `only`, a row is sure
   * to have cells only at those positions from 0, which saves filling the gaps of a wide file.
   */
  rows(only?: readonly number[]): AsyncGenerator<Row[]>;
  /** Releases the source, if the rows are not read to their end. */
  close(): Promise<void>;
}

/** What every format is read into: rows that are not blank, with `index` not yet set. `cells` may have holes. */
export type RowBatches = AsyncGenerator<Row[]>;

export interface Reading extends TableOptions {
  readonly name: string;
  readonly columns: readonly Column[];
  note(text: string): void;
}
