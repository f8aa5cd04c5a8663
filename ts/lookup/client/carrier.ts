// What takes a client's calls to the sender: a channel, or HTTP requests.
import type { Role } from '../../wire/index.ts';
import type { ReplyHeader } from '../protocol.ts';

export interface Traffic {
  bytesSent: number;
  bytesReceived: number;
}

/** Asked anew for each exchange or request, so that a token can be renewed. */
export type TokenSource = () => Promise<string | undefined>;

/** Carries the calls of one query, one after the other. */
export interface Exchange {
  /** `answer` may start before `request` has finished, or only afterwards. */
  call<T>(request: Role, answer: Role<T>): Promise<T>;
  /** Reads one part of a table, through any cache on the way. Undefined if the sender no longer has that table. */
  readonly download?: <T>(table: string, index: number, answer: Role<T>) => Promise<T | undefined>;
}

export interface Carrier {
  /** The most that a call's request or reply should hold. */
  readonly callBytes: number;
  /** Whether a table may come from a cache on the way, where the sender cannot rewrite it. */
  readonly passesCaches: boolean;
  /** Whether every item of a query must be evaluated, which a sender of the first release demands. */
  readonly evaluatesAll: boolean;
  describe(signal: AbortSignal): Promise<ReplyHeader>;
  /** The traffic includes any that no earlier query has reported. */
  query<T>(signal: AbortSignal, calls: (exchange: Exchange) => Promise<T>): Promise<[T, Traffic]>;
  /** With an error, it tells the sender why the client leaves. */
  close(error?: unknown): Promise<void>;
}
