import { abortable, deferred } from '../runtime/index.ts';

/** Lets tasks run one at a time, in the order in which they asked. */
export class Mutex {
  #last: Promise<unknown> = Promise.resolve();

  /** An abort gives up the place in the queue. */
  async run<T>(signal: AbortSignal | undefined, task: () => Promise<T>): Promise<T> {
    const before = this.#last;
    const done = deferred();
    this.#last = before.then(() => done.promise);
    try {
      await abortable(before, signal);
      return await task();
    } finally {
      done.resolve();
    }
  }
}
