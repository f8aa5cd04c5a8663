// One thread that executes tasks in order: a worker, or the calling thread between turns of its event loop.
import { threadPlatform } from '#threads';
import program from '#workers/kernels';
import type { PsiError } from './errors.ts';
import { type Outcome, type Span, type Success, type Task, taskQueue, type Work } from './executor.ts';
import { type Heap, outOfMemory } from './heap.ts';
import { wasmForbidden } from './kernels.ts';
import { STACK_BYTES } from './layout.ts';
import { type Deferred, deferred, ignore } from './promises.ts';
import { startWorker, type Thread } from './worker.ts';

export interface LaneEvents {
  finished(): void;
  died(error: PsiError): void;
}

export class Lane {
  readonly stack: Span;
  /** How long it has had tasks, in all. */
  busyMs = 0;
  #busySince = 0;
  readonly #thread: Thread;
  readonly #pending: Deferred<Success>[] = [];
  readonly #modules = new Set<string>();
  #hasMemory = false;
  #stopped: PsiError | undefined;

  constructor(
    readonly heap: Heap,
    readonly inPlace: boolean,
    events: LaneEvents,
  ) {
    const message = (outcome: Outcome): void => {
      this.#settle(outcome);
      // Whoever awaited the task goes first. It frees the task's memory and may queue another, and the pool
      // should see both when it refills this lane.
      queueMicrotask(events.finished);
    };
    this.#thread = inPlace
      ? { post: taskQueue(message, threadPlatform.nextTurn) as Thread['post'], hold: ignore, stop: ignore }
      : startWorker(program, { message, failure: events.died });
    this.stack = heap.allocate(STACK_BYTES);
  }

  /** Tasks posted and not yet finished. */
  get load(): number {
    return this.#pending.length;
  }

  perform(work: Work): Promise<Success> {
    if (this.#stopped) return Promise.reject(this.#stopped);
    const task: Task = { ...work, pages: this.heap.pages };
    if (!this.#hasMemory) task.memory = this.heap.memory;
    if (task.call && this.#modules.has(task.call.module)) task.call.code = undefined;
    const copies = task.writes.filter(({ owned }) => owned).map(({ bytes }) => bytes.buffer as ArrayBuffer);
    this.#thread.post(task, copies);
    this.#hasMemory = true;
    if (task.call) this.#modules.add(task.call.module);
    const result = deferred<Success>();
    if (this.#pending.push(result) === 1) {
      this.#thread.hold(true);
      this.#busySince = performance.now();
    }
    return result.promise;
  }

  stop(reason: PsiError): void {
    this.#stopped = reason;
    this.#thread.stop();
    for (const result of this.#pending.splice(0)) result.reject(reason);
  }

  #settle(outcome: Outcome): void {
    const result = this.#pending.shift();
    if (this.#pending.length === 0) this.#thread.hold(false);
    this.busyMs += performance.now() - this.#busySince;
    this.#busySince = performance.now();
    if ('status' in outcome) result?.resolve(outcome);
    else if (outcome.failure === 'memory') result?.reject(outOfMemory(outcome.detail));
    else if (outcome.failure === 'forbidden') result?.reject(wasmForbidden(outcome.detail));
    else result?.reject(new Error(`A veilset kernel failed. Please report this bug. ${outcome.detail}`));
  }
}
