// What the runtime needs from a platform. `#threads` resolves to Node's, the browser's or workerd's.
import type { PsiError } from './errors.ts';

/** An import-free script that speaks by `postMessage` and `addEventListener('message', …)`. */
export interface WorkerProgram {
  readonly name: string;
  readonly source: string;
}

export interface Thread {
  post(message: unknown, transfer?: ArrayBuffer[]): void;
  /** Whether the thread keeps Node alive. It starts out not doing so. */
  hold(busy: boolean): void;
  stop(): void;
}

export interface ThreadListener<Message = unknown> {
  message(message: Message): void;
  /** The thread could not start, or has died. */
  failure(cause: unknown): void;
}

export interface ThreadPlatform {
  /** How long short calls may run on the calling thread, in all, before a worker is worth its start. */
  readonly inPlaceMs: number;
  /** 0 where there are no workers. */
  mostWorkers(): number;
  cores(): number;
  /** In bytes, where the platform tells. */
  freeMemory(): number | undefined;
  /** What to do about a lack of WebAssembly memory, if the platform knows its cause. */
  memoryAdvice(): string | undefined;
  /** Explains why a worker failed before its first message. */
  couldNotStart(cause: unknown): PsiError;
  spawn(program: WorkerProgram, listener: ThreadListener, hostedAt?: string | URL): Thread;
  /** Resolves after the event loop has had a turn. */
  nextTurn(): Promise<void>;
  fromBase64(text: string): Uint8Array<ArrayBuffer>;
}
