// The scheduler: it starts threads as work arrives, and gives each owner of runs a batch in turn.
import { threadPlatform } from '#threads';
import { canShareMemory } from './bytes.ts';
import { PsiError } from './errors.ts';
import { Heap } from './heap.ts';
import { checkWasmSupport } from './kernels.ts';
import { Lane } from './lane.ts';
import { PAGE_BYTES } from './layout.ts';
import { Precomputed } from './precomputed.ts';
import { unref } from './promises.ts';
import { currentSettings, precomputeBytes, type Settings, threadCount } from './settings.ts';

export interface Job {
  /** The one lane that holds the job's writable regions, if not every lane does. */
  readonly lane?: Lane;
  /** It takes a millisecond or so, and can do without a worker. */
  readonly mayRunInPlace: boolean;
  start(lane: Lane): void;
  cancel(error: unknown): void;
}

/** Batches that a thread holds at once. Only the main thread hands them out, and it may be busy when one ends. */
const LANE_DEPTH = 2;

/** Wasm memory never shrinks, so an idle pool is dropped if more than this, and than half, of it lies unused. */
const UNUSED_BYTES = 64 << 20;
const IDLE_MS = 5000;
/** Precomputed data is worth keeping for longer, though not for ever. */
const PRECOMPUTED_IDLE_MS = 600_000;

let current: Pool | undefined;

/** Frees whatever `Run.precompute` made from these sources. */
export async function forgetPrecomputed(sources: Iterable<object>): Promise<void> {
  await current?.precomputed.forget(sources);
}

export class Pool {
  readonly threads: number = threadCount();
  readonly sharedHeap: Heap | undefined;
  readonly precomputed: Precomputed = new Precomputed(precomputeBytes());
  readonly #settings: Readonly<Settings> = currentSettings();
  readonly #lanes: Lane[] = [];
  /** The queues of runs that have jobs waiting, by owner. The first owner's first queue has the next turn. */
  readonly #waiting = new Map<unknown, Set<Job[]>>();
  /** The calling thread, for short jobs until a worker is needed or would have paid for itself. */
  #inPlaceLane: Lane | undefined;
  #runs = 0;
  #idleTimer: ReturnType<typeof setTimeout> | undefined;
  #failure: PsiError | undefined;

  private constructor() {
    checkWasmSupport();
    this.sharedHeap = this.threads > 0 && canShareMemory() ? Heap.shared() : undefined;
  }

  /** The pool for a new run, which must `leave` it. */
  static join(): Pool {
    if (current && current.#settings !== currentSettings()) current.#retire();
    current ??= new Pool();
    current.#runs++;
    void current.precomputed.freeUnused(PRECOMPUTED_IDLE_MS);
    clearTimeout(current.#idleTimer);
    return current;
  }

  /** Bytes of Wasm memory that runs hold, for tests of leaks. */
  static bytesHeld(): number {
    const lanes = current ? current.#allLanes() : [];
    const heaps = new Set([current?.sharedHeap, ...lanes.map((lane) => lane.heap)]);
    const stacks = lanes.reduce((total, lane) => total + lane.stack.length, 0);
    const inUse = [...heaps].reduce((total, heap) => total + (heap?.bytesInUse ?? 0), 0);
    return inUse - stacks - (current?.precomputed.bytes ?? 0);
  }

  leave(): void {
    if (--this.#runs > 0) return;
    const pages = this.sharedHeap?.pages ?? this.#lanes.reduce((total, lane) => total + lane.heap.pages, 0);
    const kept = this.precomputed.bytes;
    const isWasteful = pages * PAGE_BYTES - kept > Math.max(UNUSED_BYTES, kept);
    if (current !== this) this.#retire();
    else if (isWasteful || kept > 0) {
      this.#idleTimer = unref(setTimeout(() => this.#retire(), isWasteful ? IDLE_MS : PRECOMPUTED_IDLE_MS));
    }
  }

  submit(owner: unknown, queue: Job[], job: Job): void {
    queue.push(job);
    this.#waiting.set(owner, (this.#waiting.get(owner) ?? new Set<Job[]>()).add(queue));
    this.#dispatch();
  }

  cancel(owner: unknown, queue: Job[], error: unknown): void {
    const queues = this.#waiting.get(owner);
    if (queues?.delete(queue) && queues.size === 0) this.#waiting.delete(owner);
    for (const job of queue.splice(0)) job.cancel(error);
  }

  /** An idle lane, else a new one, else the least loaded. */
  leastLoaded(): Lane {
    if (this.#failure) throw this.#failure;
    let best: Lane | undefined;
    for (const lane of this.#lanes) if (!best || lane.load < best.load) best = lane;
    if (best && (best.load === 0 || this.#lanes.length >= this.threads)) return best;
    const lane = this.#newLane(this.threads === 0);
    this.#lanes.push(lane);
    return lane;
  }

  #newLane(inPlace: boolean): Lane {
    return new Lane(this.sharedHeap ?? new Heap(), inPlace, {
      finished: () => this.#dispatch(),
      died: (error) => this.#stop(error),
    });
  }

  #allLanes(): Lane[] {
    return this.#inPlaceLane ? [this.#inPlaceLane, ...this.#lanes] : this.#lanes;
  }

  #laneFor({ mayRunInPlace }: Job): Lane {
    const inTime = (this.#inPlaceLane?.busyMs ?? 0) < threadPlatform.inPlaceMs;
    if (!mayRunInPlace || !inTime || this.#lanes.length > 0 || this.#failure) return this.leastLoaded();
    this.#inPlaceLane ??= this.#newLane(true);
    return this.#inPlaceLane;
  }

  #dispatch(): void {
    // A Map's iterator also visits entries that are added meanwhile. `#serve` moves an owner to the back, so this
    // loop goes round the owners until the lanes are full or no job is left.
    for (const [owner, queues] of this.#waiting) {
      for (const queue of queues) {
        try {
          const free = this.#laneFor(queue[0]);
          // With no room left, the queues behind need no visit, however many runs wait.
          if (free.load >= LANE_DEPTH) return;
          if (this.#serve(owner, queues, queue, free)) break;
        } catch (error) {
          this.cancel(owner, queue, error);
        }
      }
    }
  }

  /** Starts one of the queue's jobs, unless all of them wait for a lane that is full. */
  #serve(owner: unknown, queues: Set<Job[]>, queue: Job[], free: Lane): boolean {
    const at = queue.findIndex((job) => (job.lane ?? free).load < LANE_DEPTH);
    if (at < 0) return false;
    const [job] = queue.splice(at, 1);
    queues.delete(queue);
    if (queue.length > 0) queues.add(queue);
    this.#waiting.delete(owner);
    if (queues.size > 0) this.#waiting.set(owner, queues);
    job.start(job.lane ?? free);
    return true;
  }

  /** The pool takes no more runs, and stops once the present ones have left. */
  #retire(): void {
    if (current === this) current = undefined;
    if (this.#runs === 0) this.#stop(new PsiError('ABORTED', 'The threads were stopped.'));
  }

  #stop(reason: PsiError): void {
    if (current === this) current = undefined;
    this.#failure = reason;
    clearTimeout(this.#idleTimer);
    for (const lane of this.#allLanes()) lane.stop(reason);
    for (const [owner, queues] of this.#waiting)
      for (const queue of queues) this.cancel(owner, queue, reason);
  }
}
