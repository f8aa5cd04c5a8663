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
  /** Everything below a folder, with the time of its last change. */
  list(folder: string): Promise<{ name: string; modified: number }[]>;
  removeFolder(folder: string): Promise<void>;
  close(): void;
}
