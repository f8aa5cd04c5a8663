/**
 * What a lookup method supplies. The three calls, the OPRF, labels, quotas and saving are shared, so
 * a method sees only 16-byte ids, and sealed labels that it carries as opaque bytes.
 *
 * An id is the first 16 bytes of an item's OPRF output, unless the method makes its own.
 */

import type { KeyBatch } from '../../blocks/keys/index.ts';
import type { Ids, Run } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import type { CachePlace } from '../cache-entries.ts';
import type { History } from '../set/history.ts';
import type { Change, Records } from '../set/records.ts';
import type { RecordReader } from '../set/stream.ts';

/** A method's entry in the registry. It holds no code of the method's, so that a page loads only what it uses. */
export interface Method {
  readonly takesLabels: boolean;
  readonly takesPrefixBits: boolean;
  /** For a method without an OPRF. `name` is what an error calls the input. */
  readonly ownIds?: (keys: Omit<KeyBatch, 'entries'>, name: string) => Uint8Array;
  client(context: ClientContext): Promise<ClientMethod>;
  sender(): Promise<SenderMethod>;
  /** For a method whose table can be spread over several machines. */
  readonly sharding?: () => Promise<Sharding>;
}

// The sender's side

/** What a method tunes itself by. Fixed for a sender's life. */
export interface Tuning {
  readonly querySize: number;
  readonly falsePositiveRate: number;
  /** The length of every sealed label; 0 in a set without labels. */
  readonly sealedBytes: number;
  /** How many leading bits of each id a client gives away. */
  readonly prefixBits: number;
}

/** What a table is told of a `retrieve`, beside its number of items. */
export interface Retrieval {
  /** What the client made its request for: the table's own parameters, or others that it `accepts`. */
  readonly parameters: Uint8Array;
  readonly history: History;
  /** The most that the carrier takes in one reply. */
  readonly replyBytes: number;
}

/** One immutable version of a set, prepared for one method. Queries share it freely. */
export interface LookupTable {
  /** Part of the set's description: at most 4,096 bytes. */
  readonly parameters: Uint8Array;
  /** Whether it can answer a request that was made for another version of the table. */
  accepts(parameters: Uint8Array): boolean;
  /** What retrieving for this many items counts against a quota. A query pays this or its evaluations, whichever is more. */
  cost(items: number): number;
  /** The most that a client sends to retrieve for this many items. */
  requestBytes(items: number): number;
  /** About how much memory the sender holds while it answers that. */
  memoryBytes(items: number): number;
  /** Reads the method's request, and sends its answer. `items` has passed the limits, and is paid for. */
  answer(run: Run, items: number, retrieval: Retrieval): Role;
  /** For a table that clients hold whole: its parts, which are the same for all, so that a CDN can keep them. */
  readonly parts?: { readonly count: number; send(run: Run, index: number): Role };
}

/** A table held in this process, which can therefore change and be saved. */
export interface LocalTable extends LookupTable {
  /** The table of `set`, which `change` has just produced. This one stays valid. */
  update(run: Run, set: SetVersion, change: Change): Promise<LocalTable>;
  /** Chunks of at most 64 MB, which `load` gets back one by one. The records are saved apart. */
  save(run: Run): Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}

export interface SetVersion {
  readonly records: Records;
  /** Public, equal on all replicas, and unpredictable without the key. */
  readonly version: string;
}

/** Yields saved chunks, already checksummed, and throws `CORRUPT` past the last. */
export type NextChunk = () => Promise<Uint8Array>;

/** Gives records that include all those whose first `prefixBits` bits are `bucket`. */
export type ReadBucket = (bucket: number, signal: AbortSignal) => Promise<Records>;

export interface SenderMethod {
  build(run: Run, set: SetVersion, tuning: Tuning): Promise<LocalTable>;
  load(run: Run, set: SetVersion, tuning: Tuning, next: NextChunk): Promise<LocalTable>;
  /** Bytes of a first query of `querySize` items, OPRF apart. Infinity if the set cannot fit. */
  traffic(size: number, tuning: Tuning): number;
  /** About what a first query of one item downloads. */
  firstDownload(size: number, tuning: Tuning): number;
  /** Throws `LIMIT`, with an estimate, for a set that cannot fit in memory. */
  checkFits?(size: number, tuning: Tuning): void;
  /** With `prefixBits`: a table that holds nothing, and reads each bucket when it is asked for. */
  readonly fromBuckets?: (size: number, tuning: Tuning, read: ReadBucket) => LookupTable;
  /**
   * For a table that is made in one pass over the records, and then needs none. Its `parameters` are saved before
   * the records, and are the first chunk that `load` gets.
   */
  readonly fromStream?: (
    run: Run,
    size: number,
    tuning: Tuning,
    parameters: Uint8Array,
    records: RecordReader,
  ) => Promise<LookupTable>;
}

// Shards. Each holds a row of the sorted records, and a gateway makes one table of them.

export interface Shard {
  /** A count that the gateway needs of each shard, such as how many results it gives. */
  readonly groups: number;
  save(): Uint8Array[];
  /** The size of a request of this kind, or undefined if there is no such kind. */
  requestBytes(kind: number): number | undefined;
  evaluate(run: Run, kind: number, request: Uint8Array): AsyncIterable<Uint8Array>;
}

export interface ShardRequest {
  /** A number below 2^16, whose meaning is the method's own. */
  readonly kind: number;
  readonly request: Uint8Array;
  readonly results: number;
  readonly resultBytes: number;
}

/** Asks the shards side by side, and yields their results in the order of the shards. One without a request is left out. */
export type AskShards = (
  run: Run,
  requests: readonly (ShardRequest | undefined)[],
) => AsyncIterable<Uint8Array>;

/** `Plan` is what all shards share, as JSON. */
export interface Sharding<Plan = unknown> {
  /** Shards hold exactly equal ranges of ids. So `build` may get some of the next shard's records too, and must skip them. */
  readonly hasEqualRanges?: boolean;
  /** Has `buildAll` build every shard, which gives their `groups`. Returns the parameters of the whole table. */
  prepare(
    sizes: readonly number[],
    tuning: Tuning,
    buildAll: (plan: Plan) => Promise<number[]>,
  ): Promise<Uint8Array>;
  build(run: Run, records: Records, tuning: Tuning, plan: Plan, shard: number): Promise<Shard>;
  load(run: Run, tuning: Tuning, next: NextChunk): Promise<Shard>;
  /** Throws `CORRUPT` unless the parameters describe shards with these `groups`. */
  join(parameters: Uint8Array, groups: readonly number[], tuning: Tuning, ask: AskShards): LookupTable;
}

// The client's side

export interface ClientContext {
  /** Where to keep what outlasts a query, if anywhere. */
  cacheFor(offer: Offer): CachePlace | undefined;
}

/** A table as its sender describes it. Only `parameters` is still unchecked. */
export interface Offer {
  readonly size: number;
  readonly sealedBytes: number;
  readonly parameters: Uint8Array;
  readonly version: string;
  readonly publicKey: string | undefined;
  /** What successive versions of one set share: its key, normalizers and width of labels. */
  readonly family: string;
  /** The place, among the client's calls, of the one that it came with. */
  readonly sequence: number;
}

/** One `retrieve`. All of `request` leaves whatever the reply is. */
export interface Call<T> {
  readonly items: number;
  readonly last: boolean;
  readonly request: Role;
  /** `offer` describes the version that answers. Its family is the query's; its parameters may have moved on. */
  answer(offer: Offer): Role<T>;
}

export interface Query {
  readonly offer: Offer;
  /** The public size of the query, padding included. The `items` of its calls add up to no more. */
  readonly items: number;
  /** Distinct ids, back to back: `items` of them, or without an OPRF only the real ones. */
  readonly ids: Ids;
  /** Refuse with `LIMIT`, before the download, an answer longer than this. */
  readonly maxDownloadBytes: number;
  /** Split the work into calls whose request and answer each stay within this, as far as that can be done. */
  readonly callBytes: number;
  /** If no table suits the request, this throws, and the query starts again with a newer offer. */
  retrieve<T>(call: Call<T>): Promise<T>;
  /** Over HTTP: reads one of the offered table's `parts`. Undefined means that the sender no longer has that table. */
  readonly download?: <T>(index: number, answer: Role<T>) => Promise<T | undefined>;
}

export interface Hits {
  /** Which of the query's ids the set holds, in any order. */
  readonly positions: readonly number[];
  /** Their sealed labels, back to back in the same order. */
  readonly sealed: Uint8Array;
}

/** Decrypts and matches. It runs once the last call has ended, so that its errors stay local. */
export type Matcher = () => Promise<Hits>;

/** A whole table that the client already has. While it is current, a query is the OPRF alone. */
export interface HeldTable {
  readonly version: string;
  match(ids: Ids): Promise<Hits>;
}

export interface Estimate {
  readonly downloadBytes: number;
  /** Both sides' work, and the traffic at `BYTE_SECONDS`. */
  readonly seconds: number;
  /** Whether it fetches a table that later queries use for nothing. */
  readonly isKept?: boolean;
}

export interface ClientMethod {
  /** Throws for parameters that are malformed, insecure or too large. Returns how many bits of each id a query reveals. */
  check(offer: Offer): { prefixBits: number };
  /** For choosing among a set's methods. */
  estimate(offer: Offer, items: number): Estimate;
  held?(run: Run, offer: Offer): Promise<HeldTable | undefined>;
  /** Starts work that needs no ids, beside the OPRF. The offer may be out of date by `query`. */
  warmUp?(run: Run, offer: Offer): void;
  query(run: Run, query: Query): Promise<Matcher>;
  /** Lets go of what it holds in memory. */
  close?(): void;
}
