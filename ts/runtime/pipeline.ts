// Look-ahead: a bounded number of tasks under way at once, whose results are taken in the order of their starts.
import { handled } from './promises.ts';

/** Usually a run. */
export interface LookAhead {
  /** The most tasks that are under way, or finished and not yet taken. */
  readonly lookAhead: number;
}

/** `push` suits a role, whose inputs arrive as messages. `Pipeline.map` suits inputs that can be iterated. */
export class Pipeline<T = unknown> {
  readonly #inFlight: Promise<T>[] = [];
  readonly #limit: number;
  readonly #consume: ((result: T) => unknown) | undefined;

  constructor({ lookAhead }: LookAhead, consume?: (result: T) => unknown) {
    this.#limit = lookAhead;
    this.#consume = consume;
  }

  /** Yields the result of `work` for each input. A slow reader holds back the work, and the reading of inputs. */
  static async *map<Input, T>(
    limit: LookAhead,
    inputs: Iterable<Input> | AsyncIterable<Input>,
    work: (input: Input) => Promise<T>,
  ): AsyncGenerator<T, void, undefined> {
    const pipeline = new Pipeline<T>(limit);
    for await (const input of inputs) if (pipeline.#addAndIsFull(work(input))) yield await pipeline.#oldest();
    while (pipeline.#inFlight.length > 0) yield await pipeline.#oldest();
  }

  /** Resolves when there is room for another task. */
  async push(task: Promise<T>): Promise<void> {
    if (this.#addAndIsFull(task)) await this.#consumeOldest();
  }

  async drain(): Promise<void> {
    while (this.#inFlight.length > 0) await this.#consumeOldest();
  }

  /** A task's failure is reported in its turn, so until then it must not count as an unhandled rejection. */
  #addAndIsFull(task: Promise<T>): boolean {
    return this.#inFlight.push(handled(task)) >= this.#limit;
  }

  #oldest(): Promise<T> {
    return this.#inFlight.shift()!;
  }

  async #consumeOldest(): Promise<void> {
    const result = await this.#oldest();
    await this.#consume?.(result);
  }
}
