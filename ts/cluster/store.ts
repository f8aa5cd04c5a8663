/** For `pMap`: how many requests to a store are under way at a time. */
export const FEW_AT_ONCE = { concurrency: 8 };

export interface Span {
  start: number;
  /** Past the last byte, and above `start`. */
  end: number;
}

/** Named objects. A name is a relative path, with / between its parts. */
export interface Store {
  /** The same for every machine that shares the store. */
  readonly location: string;
  /** Undefined if there is no such object, and shorter than the span if the object is. */
  get(name: string, span?: Span, signal?: AbortSignal): Promise<Uint8Array | undefined>;
  /** Atomic and durable. */
  put(name: string, parts: readonly Uint8Array[]): Promise<void>;
  /** Like `put`, but only if the object still holds `expected`. Says whether it did. */
  replace(name: string, expected: Uint8Array, parts: readonly Uint8Array[]): Promise<boolean>;
  /** Everything below a folder, with the time of its last change. */
  list(folder: string): Promise<{ name: string; modified: number }[]>;
  remove(name: string): Promise<void>;
  removeFolder(folder: string): Promise<void>;
  close(): void;
}
