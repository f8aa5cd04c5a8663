import { type Deferred, deferred } from '../runtime/index.ts';

/** A queue between one who puts and one who awaits. Once closed it gives what is left, and then the error. */
export class Mailbox<T> {
  readonly #items: T[] = [];
  readonly #takers: Deferred<T>[] = [];
  #closed: { error: unknown } | undefined;

  get size(): number {
    return this.#items.length;
  }

  get closed(): boolean {
    return this.#closed !== undefined;
  }

  /** Ignored once closed. */
  put(item: T): void {
    if (this.#closed) return;
    const taker = this.#takers.shift();
    if (taker) taker.resolve(item);
    else this.#items.push(item);
  }

  /** Returns an item that was just taken, so that it is the next again. */
  putBack(item: T): void {
    if (!this.#closed) this.#items.unshift(item);
  }

  take(): Promise<T> {
    if (this.#items.length > 0) return Promise.resolve(this.#items.shift()!);
    if (this.#closed) return Promise.reject(this.#closed.error);
    const taker = deferred<T>();
    this.#takers.push(taker);
    return taker.promise;
  }

  /** The first error stands. */
  close(error: unknown): void {
    this.#closed ??= { error };
    for (const taker of this.#takers.splice(0)) taker.reject(error);
  }

  /** Closes, and drops what is left. */
  discard(error: unknown): void {
    this.#items.length = 0;
    this.#closed = { error };
    this.close(error);
  }
}
