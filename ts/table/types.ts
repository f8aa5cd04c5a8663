import type { Source } from '../runtime/index.ts';

/** A file's bytes, or text that is already decoded, such as what a user pasted. */
export type TableSource = string | Uint8Array | Blob | ReadableStream<Uint8Array> | Source<Uint8Array>;

export type TableFormat = 'list' | 'csv' | 'jsonl' | 'xlsx';

export interface TableOptions {
  /** The file's name, for messages. Its extension helps to tell the format. */
  name?: string;
  /** Columns that the caller will ask for. They help to find the separator, the header and the sheet. */
  columns?: readonly string[];
  /** False if the first row holds data. */
  header?: boolean;
  /** A workbook's sheet, by name or by number from 1. */
  sheet?: string;
  format?: TableFormat;
  separator?: string;
  /** A label of the WHATWG Encoding Standard, such as `shift_jis`. */
  encoding?: string;
  signal?: AbortSignal;
}

export interface Row {
  /** Counts data rows from 0. */
  index: number;
  /** The row as a spreadsheet numbers it: from 1, with titles, header and blank rows. */
  number: number;
  cells: string[];
}

export interface Table {
  readonly name: string;
  readonly format: TableFormat;
  readonly separator?: string | undefined;
  /** A workbook's visible sheets, and the one that is read. */
  readonly sheets?: readonly string[] | undefined;
  readonly sheet?: string | undefined;
  readonly hasHeader: boolean;
  /** The header's names. A column without a name goes by its number from 1. */
  readonly columns: readonly string[];
  /** What the reader assumed or left out, to be shown to the user. Grows as rows are read. */
  readonly notes: readonly string[];
  /** The data rows, in batches, each row as wide as `columns`. Can be read once. */
  rows(): AsyncGenerator<Row[]>;
  /** Releases the source, if the rows are not read to their end. */
  close(): Promise<void>;
}

/** What every format is read into: rows that are not blank, with `index` not yet set. */
export type RowBatches = AsyncGenerator<Row[]>;

export interface Reading extends TableOptions {
  readonly name: string;
  readonly columns: readonly string[];
  note(text: string): void;
}
