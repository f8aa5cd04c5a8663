/**
 * What a lookup method supplies. The handshake, the OPRF, labels, quotas and saving are shared, so
 * a method sees only 16-byte ids, and sealed labels that it carries as opaque bytes.
 *
 * An id is the first 16 bytes of an item's OPRF output. 'fhe-direct' has no OPRF: its id is the
 * 4-byte item followed by zeros.
 */
import type { Run } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import type { History } from '../set/history.ts';
import type { Change, Records } from '../set/records.ts';

export const METHODS = ['dh', 'fhe', 'fhe-direct'] as const;
export type MethodName = (typeof METHODS)[number];

/** What a method tunes itself by. Fixed for a sender's life. */
export interface Tuning {
  readonly querySize: number;
  readonly falsePositiveRate: number;
  /** The length of every sealed label; 0 in a set without labels. */
  readonly sealedBytes: number;
}

/** One immutable version of a set, prepared for one method. Queries share it freely. */
export interface Table {
  /** Announced with every answer: at most 4,096 bytes. */
  readonly parameters: Uint8Array;
  /** What a query of this many items counts against a quota. */
  cost(items: number): number;
  /** Follows the OPRF on the query's stream. `items` has passed the limits and the gate. */
  answer(run: Run, items: number, history?: History): Role<void>;
}

/** A table held in this process, which can therefore change and be saved. */
export interface LocalTable extends Table {
  /** The table of `records`, which `change` has just produced. This one stays valid. */
  update(run: Run, records: Records, change: Change): Promise<LocalTable>;
  /** Chunks of at most 64 MB, which `load` gets back one by one. The records are saved apart. */
  save(run: Run): Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}

export interface SenderMethod {
  build(run: Run, records: Records, tuning: Tuning): Promise<LocalTable>;
  /** `next` yields the saved chunks, already checksummed, and throws `CORRUPT` past the last. */
  load(run: Run, records: Records, tuning: Tuning, next: () => Promise<Uint8Array>): Promise<LocalTable>;
  /** Bytes of a first query of `querySize` items, OPRF apart. Infinity if the set cannot fit. */
  traffic(size: number, tuning: Tuning): number;
  /** Throws `LIMIT`, with an estimate, for a set that cannot fit in memory. */
  checkFits?(size: number, tuning: Tuning): void;
}

/** A table as its sender describes it. Only `parameters` is still unchecked. */
export interface Offer {
  readonly size: number;
  readonly sealedBytes: number;
  readonly parameters: Uint8Array;
}

export interface Query<O extends Offer = Offer> {
  readonly offer: O;
  /** The public size of the query, padding included: the `items` of `Table.answer`. */
  readonly items: number;
  /** Distinct ids, back to back: `items` of them, or without an OPRF only the real ones. */
  readonly ids: Uint8Array;
  /** Refuse with `LIMIT`, before the download, an answer longer than this. */
  readonly maxDownloadBytes: number;
}

export interface Hits {
  /** Which of the query's ids the set holds, in any order. */
  readonly positions: readonly number[];
  /** Their sealed labels, back to back in the same order. */
  readonly sealed: Uint8Array;
}

/** Decrypts and matches. It runs once the stream has ended, so that its errors stay local. */
export type Matcher = () => Promise<Hits>;

/** A whole table that the client already has. While it is current, a query is the OPRF alone. */
export interface Held {
  readonly version: string;
  match(ids: Uint8Array): Promise<Hits>;
}

export interface ClientMethod<O extends Offer = Offer> {
  /** Throws for parameters that are malformed, insecure or too large. Called before `query`. */
  check(offer: O): void;
  held?(run: Run, offer: O): Promise<Held | undefined>;
  /** Starts work that needs no ids, beside the OPRF. The offer may be out of date by `query`. */
  warmUp?(run: Run, offer: O): void;
  query(run: Run, query: Query<O>): Role<Matcher>;
}
