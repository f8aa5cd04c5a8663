import type { Cost } from '../../blocks/cost.ts';
import type { DigestedKeys, DistinctRecords } from '../../blocks/keys/digested-keys.ts';
import type { KeyBatch, KeyIndex, LabelBatch } from '../../blocks/keys/index.ts';
import type {
  Channel,
  Checks,
  Key,
  Normalize,
  Run,
  RunOptions,
  Security,
  Source,
  Stats,
} from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';

/**
 * A result that is worked out when it is called for. A role returns one, and it runs after the exchange:
 * there the peer cannot time the work, and hears nothing of its errors.
 */
export type Outcome<T> = () => Promise<T>;

/** The options that every pairing takes. */
export interface PairOptions extends RunOptions {
  /**
   * The least that this side accepts; default 'semi-honest'. With 'malicious', every weaker method,
   * operation or release is a MISMATCH, before any key is used. Only `intersection` offers it.
   */
  security?: Security;
  /** Default 'auto', where the receiver decides. One side may name it; two different names are a MISMATCH. */
  method?: string;
  /** Must be equal on both sides. */
  normalize?: Normalize;
  /** Mbit/s that 'auto' plans for (default 100). The lower of the two sides' counts. */
  bandwidth?: number;
  /** Tells the sender the result too. Both sides must set it. */
  mutual?: boolean;
  /** The most distinct keys that the peer may bring (default 2^24). */
  maxPeerItems?: number;
  /**
   * Gets the run's public terms once both sides have announced theirs, and before any key is used. The run waits
   * for a promise, though not for longer than the peer's patience. To refuse the terms, throw.
   */
  onTerms?: (terms: PairTerms) => unknown;
}

/** The noise in a result of `totals`. */
export interface NoiseTerms {
  epsilon: number;
  /** The standard deviation of each sum, in its column's smallest unit. */
  deviation: Record<string, number>;
  /** That of the count, unless it is hidden. */
  countDeviation?: number;
}

/** What the sender of `totals` releases. `sum` has only `decimals`. */
export interface ReleaseTerms {
  /** The columns that are added up, each with its decimals. */
  decimals?: Record<string, number>;
  hideCount?: boolean;
  minCount?: number;
  /** The clamps are in their columns' smallest units. */
  noise?: NoiseTerms & { clamp: Record<string, readonly [bigint, bigint]> };
}

/** What both sides know of a run before it starts. The sizes count distinct keys of all kinds, and any padding. */
export interface PairTerms extends ReleaseTerms {
  method: string;
  security: Security;
  senderSize: number;
  receiverSize: number;
  mutual: boolean;
}

/** The options of a side that has numbers beside its keys. */
export interface ValueOptions {
  /** Columns of integers, by input position. */
  values: Record<string, Int32Array | BigInt64Array | (number | bigint)[]>;
  /** Public. With `{ spend: 2 }`, 1250 means 12.50. */
  decimals?: Record<string, number>;
  /** How the values of a repeated key combine. */
  repeats?: 'sum' | 'max' | 'min';
}

/** One side of an operation, as users call it. */
export type PairCall<Options, Result> = (
  channel: Channel,
  keys: Source<Key>,
  ...options: Partial<Options> extends Options ? [options?: Options] : [options: Options]
) => Promise<Result & { stats: Stats }>;

export interface Operation<SenderOptions, SenderResult, ReceiverOptions, ReceiverResult> {
  send: PairCall<SenderOptions, SenderResult>;
  receive: PairCall<ReceiverOptions, ReceiverResult>;
}

/** What to retain of a side's input besides the digests. */
export interface Keep {
  readonly items?: boolean;
  readonly encodings?: boolean;
  /** Inputs may be `{ item, label }`, with labels of at most so many bytes. */
  readonly labelsUpTo?: number;
  /** Skips a key that different records share, or that has different labels. */
  readonly unsharedKeys?: boolean;
}

/** One side's keys, hashed and deduplicated. Only the counts are public. */
export interface KeySet {
  /** A list of digests for each kind of key. Bare keys make one list. The fields below describe the first. */
  readonly index: KeyIndex<DigestedKeys>;
  /** By input position. Absent unless the side keeps labels, and some input has one. */
  readonly labels?: LabelBatch;
  /** Absent unless the inputs are records, and the side keeps 'unsharedKeys'. */
  readonly records?: DistinctRecords;
  /** Distinct keys, numbered in order of first appearance. */
  readonly count: number;
  /** DIGEST_BYTES for each distinct key, under the run's seed. */
  readonly digests: Uint8Array;
  /** For each input position, the number of its distinct key, or NONE where it was skipped. */
  readonly numbers: Uint32Array;
  readonly skipped: number;
  /** The key at an input position, as the caller gave it. Only if the side keeps 'items'. */
  readonly items: { at(index: number): Key };
  /** The normalized keys in input order. Empty unless the side keeps 'encodings'. */
  readonly encodings: readonly KeyBatch[];
}

/** What an operation makes public besides sizes, such as column names. Plain JSON, at most 256 KB. */
export type Announcement =
  null | boolean | number | string | readonly Announcement[] | { readonly [name: string]: Announcement };

/** How many distinct keys each side has. */
export interface Sizes {
  readonly senderSize: number;
  readonly receiverSize: number;
}

/** The public values that a run's cost and parameters follow from. Equal on both sides. */
export interface Agreement<Agreed = unknown> extends Sizes {
  /** Mbit/s. */
  readonly bandwidth: number;
  /** Such a peer has only the weak kind of silent OT. */
  readonly peerIsFirstRelease: boolean;
  readonly mutual: boolean;
  readonly agreed: Agreed;
}

export interface Session<Agreed = unknown> extends Agreement<Agreed> {
  readonly run: Run;
  readonly method: string;
  readonly security: Security;
  /** 32 public bytes, fresh for the run, to which both sides contributed. */
  readonly seed: Uint8Array;
  readonly keys: KeySet;
}

export interface Method<Agreed = unknown> {
  cost(agreement: Agreement<Agreed>): Cost;
  /** The most distinct keys on either side. */
  readonly maxItems: number;
  /** Default 'semi-honest'. */
  readonly security?: Security;
  /** For a method under `namedOnly`: one side's naming it is not enough. */
  readonly bothMustName?: boolean;
}

export interface Side<Options, Input, Result, Agreed = undefined> {
  /** The options that this side takes beyond PairOptions. */
  readonly options?: Checks;
  /** Refuses what is plainly wrong at once, before any key is read and whether or not the peer is there. */
  check?(options: Options, keyCount: number | undefined): void;
  keep?(options: Options): Keep;
  /** Checks and shapes this side's private input, once the keys are read. */
  prepare?(keys: KeySet, options: Options, run: Run): Input | Promise<Input>;
  /** The size that this side announces. The default is its number of distinct keys, over all kinds. */
  size?(input: Input): number;
  announce?(input: Input): Announcement;
  role(session: Session<Agreed>, input: Input): Role<Outcome<Result>>;
}

export interface OperationSpec<Agreed = undefined> {
  readonly name: string;
  readonly methods: Readonly<Record<string, Method<Agreed>>>;
  /** Methods that 'auto' never takes, each with how to load it. */
  readonly namedOnly?: Readonly<Record<string, () => Promise<Method<Agreed>>>>;
  readonly allowsMutual?: boolean;
  /** Whether `normalize` may name kinds of key, so that each input is a record. */
  readonly allowsKinds?: boolean;
  /** What `onTerms` shows of the agreement. */
  describe?(agreed: Agreed): ReleaseTerms;
  /** What the run needs and this method lacks, if anything, in words such as 'labels'. */
  lacking?(method: string, agreement: Agreement<Agreed>): string | undefined;
  /**
   * Runs on both sides with the same arguments, one of which is the peer's unchecked JSON. Throws PROTOCOL
   * for a malformed one, MISMATCH or INVALID_INPUT for two that do not fit together, and LIMIT for too much work.
   */
  agree?(fromSender: unknown, fromReceiver: unknown, agreement: Omit<Agreement, 'agreed'>): Agreed;
}
