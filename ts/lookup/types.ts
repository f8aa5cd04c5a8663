import type {
  Item,
  Key,
  Kinds,
  Match,
  Normalize,
  RecordMatch,
  RunOptions,
  Source,
  Stats,
} from '../runtime/index.ts';

/** How a client checks its items against a set. docs/choosing.md compares them. */
export type MethodName = 'dh' | 'fhe' | 'fhe-direct' | 'pir';

/** The OPRF that hides a client's items. */
export type SuiteName = 'ristretto255' | 'fourq';

/** A label returns as the type that it was given. */
export type Entry = Key | { item: Key; label: Item };

/** For a set with kinds of key: a record, such as `{ email, phone }`, or `{ item: record, label }`. */
export type RecordEntry = object;

/** The options of calls that read entries into a set. */
export interface EntryOptions extends RunOptions {
  /** For one key with two labels. The default is `error`. */
  onConflict?: 'error' | 'last';
}

/** The options of `sender.update`. */
export interface UpdateOptions extends EntryOptions {
  /** Your own mark for what the set holds, such as a log position. It is saved with the set, and never sent. */
  cursor?: string;
}

/** The options of `Sender.create`. */
export interface SenderOptions extends UpdateOptions {
  /**
   * The default, `auto`, takes `dh` unless its download exceeds ten `fhe` queries. A list offers several, and a
   * client takes the quickest for each query.
   */
  method?: 'auto' | MethodName | readonly MethodName[];
  /** The default is `ristretto255`, of RFC 9497. `fourq` is about twice as quick, has 122 bits of security, and no RFC. */
  suite?: SuiteName;
  /** With `count`, clients learn only how many of their items the set holds, from `countMatches`. The default is `matches`. */
  reveal?: 'matches' | 'count';
  /** Announced to clients, which apply it by themselves. The default is `none`. */
  normalize?: Normalize;
  /** From `generateKey()`, so that replicas agree. The default is a fresh one. */
  key?: Uint8Array;
  /** The usual query, for tuning only. The default is 1,024. */
  querySize?: number;
  /** For each absent item looked up. The default is 2^-40. */
  falsePositiveRate?: number;
  /** Every label is padded to this public length, at most 4,096. The default is the longest, rounded up to 16. */
  labelBytes?: number;
  /** For `dh`: clients fetch buckets of the filter, and so reveal this many bits about each item. */
  prefixBits?: number;
}

/** For a set of records, whose kinds of key `normalize` names. */
export interface RecordSenderOptions extends Omit<SenderOptions, 'normalize'> {
  normalize: Kinds;
}

/** What a server allows each client. */
export interface Limits {
  /** The most items in one query. The default is 2^20. */
  queryItems?: number;
  /** How long a client may stay silent. The default is 300. */
  idleSeconds?: number;
}

/** The options of `sender.answer`. */
export interface AnswerOptions {
  /** Asked before any work. `items` is what the query counts against a quota. */
  admit?: (query: { token?: string; items: number }) => boolean | Promise<boolean>;
  limits?: Limits;
  signal?: AbortSignal;
}

/** Where a client keeps filters between visits. A store that fails or forgets only causes a download. */
export interface FilterCache {
  /** Resolves with what `set` was given, or with undefined. */
  get(key: string): Promise<Uint8Array | undefined>;
  /** Keys hold only letters, digits and hyphens. */
  set(key: string, value: Uint8Array): Promise<void>;
}

/** The options of `connect`. */
export interface ConnectOptions {
  /** Handed to the server's `authorize`. A function is called for each exchange. */
  token?: string | (() => string | Promise<string>);
  /** When given, every answer must carry a proof for one of these keys. */
  publicKey?: string | string[];
  /** The default is IndexedDB in a browser, and memory in Node. */
  cache?: FilterCache | false;
  /** The methods that this client accepts. The default is all. */
  methods?: string[];
  /** The most that one query may download. The default is 256 MB. */
  maxDownloadBytes?: number;
  /** How many bits about each item the sender may learn. The default is 0. */
  allowPrefixBits?: number;
  /** Accept only a set with these normalizers, so that the sender cannot choose how items are read. */
  normalize?: Normalize;
  /**
   * Keeps what each asked item needs in the cache, so that only new ones are evaluated and charged. Whoever reads that
   * cache can test what was asked. The default is false.
   */
  remember?: boolean;
  /** For an `http(s)://` address: your own, such as one that sends cookies or uses a proxy. */
  fetch?: typeof fetch;
  /** Covers the connecting only. */
  signal?: AbortSignal;
}

/** For a set of records. `normalize` must name the set's own kinds of key. */
export interface RecordConnectOptions extends Omit<ConnectOptions, 'normalize'> {
  normalize: Kinds;
}

/** The options of one query. */
export interface IntersectOptions extends RunOptions {
  /** Fills the query with dummies up to this size, which hides the true one. */
  padTo?: number;
}

/** A connection to one sender, which `connect` gives. */
export interface Client {
  /** The sender's set, as of the latest exchange. */
  readonly info: {
    method: string;
    size: number;
    version: string;
    normalize: Normalize;
    labeled: boolean;
    reveal?: 'count';
  };
  /**
   * May be called any number of times, concurrently too.
   *
   * @example
   * const { matches } = await client.intersect(['ada@example.com'], { padTo: 100 });
   * @throws {PsiError} `INVALID_INPUT` for a bad item. `QUOTA`, or a busy server's `LIMIT`, with `retryAfter`. `LIMIT` for too
   * large a query or download. `UNAUTHORIZED`, `VERIFICATION`, `MISMATCH`, `PROTOCOL`, `CONNECTION`, `TIMEOUT` or `ABORTED`.
   */
  intersect(items: Source<Key>, options?: IntersectOptions): Promise<{ matches: Match[]; stats: Stats }>;
  /** Fails running queries with `CONNECTION`, and closes the connection. */
  close(): Promise<void>;
}

/** A client of a set of records. */
export interface RecordClient {
  /** The sender's set, as of the latest exchange. `size` counts keys, not records. */
  readonly info: Omit<Client['info'], 'normalize'> & { normalize: Kinds };
  /** A record gets one match, by its first key that the set holds. */
  intersect<R extends object>(
    records: Source<R>,
    options?: IntersectOptions,
  ): Promise<{ matches: RecordMatch<R>[]; stats: Stats }>;
  /** Fails running queries with `CONNECTION`, and closes the connection. */
  close(): Promise<void>;
}
