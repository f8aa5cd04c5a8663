/** A string stands for its UTF-8 bytes. At most 65,535 bytes. */
export type Item = string | Uint8Array;

/** A list is a compound key, such as surname and birth date. */
export type Key = Item | readonly Item[];

/** A list, a generator or a stream. It is read once. */
export type Source<T> = Iterable<T> | AsyncIterable<T>;

/** How different spellings of one key are made alike before they are compared. */
export type Normalizer =
  | 'none'
  | 'text'
  | 'name'
  | 'email'
  | 'email-gmail'
  | 'email-idn'
  | 'phone'
  | 'phone-latam'
  | 'date'
  | 'hex'
  | 'digest'
  | 'domain'
  | 'url';

/** A list gives one normalizer for each part of a compound key. */
export type Normalize = Normalizer | readonly Normalizer[];

/**
 * Kinds of key in order of priority, as in `{ email: 'email', person: ['name', 'date'] }`. Each input is then a
 * record, whose field of each name holds nothing, a key or a list of keys. At most 8, none called `item` or `label`.
 */
export type Kinds = Record<string, Normalize>;

/** How far a run has got. The names of phases are for display, and may change. */
export interface Progress {
  phase: string;
  done: number;
  total?: number;
}

/** The options that every run takes. */
export interface RunOptions {
  signal?: AbortSignal;
  /** Called as the run advances. If it throws, the run fails. */
  onProgress?: (progress: Progress) => void;
  /** Called for each input that gives no key. With `kind`, a record lost a key of that kind, but has others. */
  onSkip?: (skip: { index: number; reason: string; kind?: string }) => void;
  /** For `phone`: the country of this side's national numbers, such as `GB`. */
  country?: string;
  /** For `date`: how this side writes 03/04/1980. */
  dateOrder?: 'dmy' | 'mdy';
}

/** `index` and `item` are as the caller gave them. */
export interface Match {
  index: number;
  item: Key;
  label?: Item;
}

/** Whether a pairing holds against a peer that deviates from the protocol, or only against one that follows it. */
export type Security = 'malicious' | 'semi-honest';

/** A record that matched, as the caller gave it. `by` is the kind of its first key that did. */
export interface RecordMatch<R> {
  index: number;
  item: R;
  by: string;
  label?: Item;
}

/** What a run cost. `skipped` counts the inputs that gave no key. */
export interface Stats {
  method: string;
  /** What a pairing's method holds against. A lookup has none. */
  security?: Security;
  bytesSent: number;
  bytesReceived: number;
  ms: number;
  skipped: number;
}

/** Ordered, reliable messages. Bring your own to run over any transport. */
export interface Channel {
  /** Resolves when the channel is ready for more. */
  send(message: Uint8Array): Promise<void>;
  /** Rejects once the channel is closed and drained. */
  receive(): Promise<Uint8Array>;
  /** Also tells the other end, whose `receive` then rejects. */
  close(): void;
}
