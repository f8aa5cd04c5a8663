// What a page and its worker tell each other about the visitor's own list.
import type { Normalize, Normalizer, Progress, Stats } from 'veilset';

/** What the visitor may overrule about how a list is read. */
export interface Layout {
  sheet?: string;
  header?: boolean;
  visibleRows?: boolean;
}

export interface Column {
  /** Unlike the header's names, no two are equal. */
  name: string;
  example: string;
  /** The normalizer that its first cells seem made for. */
  looksLike?: Normalizer;
  isNumeric: boolean;
}

export interface Preview extends Required<Pick<Layout, 'header'>> {
  /** A file's name. Pasted text has none. */
  fileName?: string;
  sheets: readonly string[];
  sheet?: string;
  hasHiddenRows: boolean;
  columns: Column[];
  notes: string[];
}

/** One kind of key, and where the visitor's list has it. */
export interface Rule {
  kind: string;
  normalize: Normalize;
  /** Each key is a column for each of its parts. A key with a part that is still '' is left out. */
  keys: string[][];
}

export interface Matching {
  rules: Rule[];
  /** Whether each row is a record with kinds of key, and not just one key. */
  isRecords: boolean;
  country?: string;
  dateOrder?: 'dmy' | 'mdy';
}

/** The first rows of a table, which may have many more. */
export interface Excerpt {
  header: string[];
  rows: string[][];
  total: number;
}

/** What became of the visitor's rows in a run. */
export interface RowReport {
  /** All data rows, with the skipped ones. */
  rows: number;
  /** Rows that gave no key at all. `skips` also lists those that lost one key of several. */
  skippedRows: number;
  skips: Excerpt;
  /** Absent where this side does not learn which rows matched. */
  matches?: Excerpt;
  notes: string[];
  stats: Stats;
}

export type OnProgress = (progress: Progress) => void;
