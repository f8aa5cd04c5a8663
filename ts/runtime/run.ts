// A run: one user's call, with its turn at the threads, its Wasm memory, its secrets and its signal.

import { threadPlatform } from '#threads';
import { bytesOf } from './bytes.ts';
import { callOn } from './call.ts';
import { bind, type Declaration, type NamedArguments } from './declaration.ts';
import { abortError, keepLocal, PsiError } from './errors.ts';
import type { Task } from './executor.ts';
import { compile } from './kernels.ts';
import type { Lane } from './lane.ts';
import { Pipeline } from './pipeline.ts';
import { type Job, Pool } from './pool.ts';
import { abortable, type Deferred, deferred } from './promises.ts';
import { Backing, Region, stage, type Transfers } from './region.ts';
import type { RunOptions } from './types.ts';

/** How long JavaScript may run before `yieldIfDue` lets the event loop turn. */
const YIELD_AFTER_MS = 8;
let lastYield = 0;

/** Reads and writes of a region go in pieces, each a few milliseconds of copying. */
const TRANSFER_BYTES = 8 << 20;

export interface CallOptions {
  /** For a call of a millisecond or so: the calling thread may run it, rather than wait for a first worker. */
  mayRunInPlace?: boolean;
}

export class Run {
  /** Runs of one owner share a turn at whatever is scarce. */
  readonly owner: unknown;
  readonly #pool = Pool.join();
  readonly #controller = new AbortController();
  readonly #onProgress: RunOptions['onProgress'];
  readonly #queue: Job[] = [];
  readonly #unsettled = new Set<Pick<Deferred<never>, 'reject'>>();
  readonly #running = new Set<Promise<unknown>>();
  readonly #backings = new Set<Backing>();
  readonly #secrets = new Map<ArrayBufferView, Uint8Array>();
  #home: Lane | undefined;
  #rejected: ((error: unknown) => void) | undefined;

  constructor(onProgress: RunOptions['onProgress'], owner?: unknown) {
    this.owner = owner ?? this;
    this.#onProgress = onProgress;
  }

  /** Aborted once the run is over, for whatever reason. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** How many batches can run at once: at least 1. */
  get threads(): number {
    return Math.max(1, this.#pool.threads);
  }

  /** How many batches to keep in flight, so that no thread waits. */
  get lookAhead(): number {
    return 2 * this.threads + 1;
  }

  /** Queues a call of a kernel. Its generated wrapper gives the arguments and the result their types. */
  invoke(
    declaration: Declaration,
    args: NamedArguments,
    { mayRunInPlace = false }: CallOptions = {},
  ): Promise<object> {
    const { module, name: kernel, parameters } = declaration;
    const regions = Object.values(args)
      .flat()
      .filter((arg) => arg instanceof Region);
    const work = async (lane: Lane, code: WebAssembly.Module): Promise<object> => {
      const { positional, resultOf } = bind(declaration, args, (array) => this.secret(array));
      const target = { module: module.name, code, kernel };
      const names = parameters.map(([name]) => name);
      return resultOf(await callOn(lane, target, positional, names, module.watch));
    };
    const compiled = compile(module, this.#pool.sharedHeap ? 'threads' : 'plain');
    return this.#schedule(regions, compiled, work, mayRunInPlace && regions.length === 0);
  }

  /** Read-only bytes for many calls. They are copied on first use, so they must not change. */
  share(view: ArrayBufferView): Region {
    this.#checkAlive();
    return this.#region(new Backing(view.byteLength, bytesOf(view)));
  }

  /** Zeroed, writable memory. Without shared memory, all calls that name such a region use one thread. */
  allocate(length: number): Region {
    this.#checkAlive();
    if (!this.#pool.sharedHeap) this.#home ??= this.#pool.leastLoaded();
    return this.#region(new Backing(Math.ceil(length), undefined, this.#home));
  }

  /**
   * Keeps `length` bytes for later runs too, if they fit `precomputeBytes`. They follow from `source`, which must
   * never change, and `fill` writes them in one call of a kernel.
   */
  async precompute(
    source: object,
    length: number,
    fill: (region: Region) => Promise<unknown>,
  ): Promise<void> {
    try {
      await this.#pool.precomputed.add(source, length, (backing) =>
        fill(new Region(backing, 0, this.#transfers)),
      );
    } catch (error) {
      // The caller can do without them, and may still have the memory for that.
      if (this.signal.aborted || (error as PsiError).code !== 'LIMIT') throw error;
    }
  }

  /** What `precompute` has kept, if anything. It may go at any `await`, so hand it to a kernel at once. */
  precomputed(source: object): Region | undefined {
    const backing = this.#pool.precomputed.find(source);
    return backing && new Region(backing, 0, this.#transfers);
  }

  /** Runs `work` on consecutive ranges of at most `size`, a few ahead, and yields the results in order. */
  async *batches<T>(
    count: number,
    size: number,
    work: (start: number, end: number) => Promise<T>,
  ): AsyncGenerator<T, void, undefined> {
    if (!(size >= 1)) throw new RangeError(`${size} is not a batch size`);
    function* starts(): Generator<number> {
      for (let start = 0; start < count; start += size) yield start;
    }
    yield* Pipeline.map(this, starts(), (start) => work(start, Math.min(count, start + size)));
  }

  async each(
    count: number,
    size: number,
    work: (start: number, end: number) => Promise<unknown>,
  ): Promise<void> {
    for await (const _ of this.batches(count, size, work));
  }

  progress(phase: string, done: number, total?: number): void {
    if (this.signal.aborted) return;
    try {
      this.heed(this.#onProgress?.(total === undefined ? { phase, done } : { phase, done, total }));
    } catch (error) {
      throw keepLocal(error);
    }
  }

  /** Takes what a caller's callback returned. An async one that rejects fails the run, as one that throws does. */
  heed(returned: unknown): void {
    if (returned) Promise.resolve(returned).catch((error: unknown) => this.#rejected?.(keepLocal(error)));
  }

  /** Settles as `work` does, unless a callback rejects first. */
  unlessRejected<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#rejected = reject;
      work.then(resolve, reject);
    });
  }

  /** Wipes the array when the run ends. */
  secret<T extends ArrayBufferView>(view: T): T {
    if (this.signal.aborted) bytesOf(view).fill(0);
    this.#checkAlive();
    this.#secrets.set(view, bytesOf(view));
    return view;
  }

  /** For a result that may outlive the run: it is wiped when the run ends, unless `fill` has succeeded. */
  async secretUntilFilled<T extends ArrayBufferView>(view: T, fill: () => Promise<void>): Promise<T> {
    this.secret(view);
    await fill();
    this.#checkAlive();
    this.#secrets.delete(view);
    return view;
  }

  /** Wipes arrays now. If they were given to `secret`, the run no longer holds on to them. */
  wipe(...views: ArrayBufferView[]): void {
    for (const view of views) {
      bytesOf(view).fill(0);
      this.#secrets.delete(view);
    }
  }

  /** For long loops in JavaScript: lets the event loop turn if it is due, and throws once the run is over. */
  async yieldIfDue(): Promise<void> {
    if (performance.now() - lastYield > YIELD_AFTER_MS) {
      await threadPlatform.nextTurn();
      lastYield = performance.now();
    }
    this.#checkAlive();
  }

  /** Fails every waiting call at once. Resolves when the threads have wiped and released the run's memory. */
  async close(reason: unknown): Promise<void> {
    this.#controller.abort(reason);
    const error = abortError(this.signal);
    for (const result of this.#unsettled) result.reject(error);
    this.#pool.cancel(this.owner, this.#queue, error);
    const secrets = [...this.#secrets.values()];
    this.#secrets.clear();
    const wipe = (): void => {
      for (const secret of secrets) if (secret.length > 0) secret.fill(0);
    };
    wipe();
    const interrupted = this.#running.size > 0;
    const backings = [...this.#backings];
    for (const backing of backings) backing.free();
    await Promise.allSettled([...this.#running, ...backings.map(({ released }) => released.promise)]);
    // A thread cannot be stopped within a batch, so one may have written to a secret since the first wipe.
    if (interrupted) wipe();
    this.#pool.leave();
  }

  #checkAlive(): void {
    if (this.signal.aborted) throw abortError(this.signal);
  }

  #region(backing: Backing): Region {
    this.#backings.add(backing);
    backing.released.promise.then(() => this.#backings.delete(backing));
    return new Region(backing, 0, this.#transfers);
  }

  /** Queues `work` once `ready` has resolved, and keeps the regions until it has finished. */
  #schedule<Ready, T>(
    regions: readonly Region[],
    ready: Ready | Promise<Ready>,
    work: (lane: Lane, ready: Ready) => Promise<T>,
    mayRunInPlace = false,
  ): Promise<T> {
    const result = deferred<T>();
    if (this.signal.aborted) {
      result.reject(abortError(this.signal));
      return result.promise;
    }
    const finish = (): void => {
      this.#unsettled.delete(result);
      for (const { backing } of regions) backing.drop();
    };
    const cancel = (error: unknown): void => {
      result.reject(error);
      finish();
    };
    for (const { backing } of regions) backing.use();
    this.#unsettled.add(result);
    const home = regions.find(({ backing }) => backing.home)?.backing.home;
    Promise.resolve(ready).then((value) => {
      const start = (lane: Lane): void => {
        const running = work(lane, value)
          .then(result.resolve, result.reject)
          .then(() => {
            this.#running.delete(running);
            finish();
          });
        this.#running.add(running);
      };
      if (this.signal.aborted) finish();
      else this.#pool.submit(this.owner, this.#queue, { lane: home, mayRunInPlace, start, cancel });
    }, cancel);
    return result.promise;
  }

  readonly #transfers: Transfers = {
    read: (region, length) =>
      this.#schedule([region], undefined, async (lane) => {
        const writes: Task['writes'] = [];
        const address = region.backing.addressOn(lane, writes) + region.offset;
        return (await lane.perform({ writes, reads: [{ address, length }], wipes: [] })).reads[0];
      }),
    write: (region, bytes) =>
      this.each(bytes.length, TRANSFER_BYTES, (start, end) =>
        this.#schedule([region], undefined, async (lane) => {
          const writes: Task['writes'] = [];
          const address = region.backing.addressOn(lane, writes) + region.offset;
          stage(lane, address + start, bytes.subarray(start, end), writes);
          await lane.perform({ writes, reads: [], wipes: [] });
        }),
      ),
  };
}

/**
 * Runs `body`, and then wipes and frees all that it took. An abort rejects at once.
 * Runs that name the same `owner` share one turn at the threads.
 */
export async function withRun<T>(
  { signal, onProgress, owner }: Pick<RunOptions, 'signal' | 'onProgress'> & { owner?: unknown },
  body: (run: Run) => Promise<T>,
): Promise<T> {
  if (signal?.aborted) throw abortError(signal);
  const run = new Run(onProgress, owner);
  let result: T;
  try {
    result = await abortable(run.unlessRejected(body(run)), signal);
  } catch (error) {
    void run.close(error);
    throw error;
  }
  await run.close(new PsiError('ABORTED', 'The run is over.'));
  return result;
}
