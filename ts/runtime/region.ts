// Wasm memory that outlives one kernel call: read-only data for many calls, or the state of resumable steps.
import { bytesOf, isShared } from './bytes.ts';
import type { Span, Task } from './executor.ts';
import type { Heap } from './heap.ts';
import type { Lane } from './lane.ts';
import { aligned, GUARD_BYTES } from './layout.ts';
import { type Deferred, deferred } from './promises.ts';

/** Puts bytes at an address with the fewest copies, and the least work for the main thread. */
export function stage(
  { heap, inPlace }: Lane,
  address: number,
  bytes: Uint8Array,
  writes: Task['writes'],
): void {
  if (bytes.length === 0) return;
  if (inPlace || isShared(bytes)) writes.push({ address, bytes, owned: false });
  else if (heap.memory) new Uint8Array(heap.memory.buffer).set(bytes, address);
  else writes.push({ address, bytes: bytes.slice(), owned: true });
}

/** What a region of this length takes of a heap. */
export const blockBytes = (length: number): number => aligned(length + GUARD_BYTES);

/** The memory behind a region: one block in each heap where a call has needed it. */
export class Backing {
  readonly released: Deferred<void> = deferred();
  readonly #blocks = new Map<Heap, { block: Span; lane: Lane }>();
  #content: Uint8Array | undefined;
  #users = 0;
  #freed = false;

  /** `home` is the only lane that sees a writable region, where threads share no memory. */
  constructor(
    readonly length: number,
    content?: Uint8Array,
    public home?: Lane,
  ) {
    this.#content = content;
  }

  /** The address in the lane's heap. On first use there, `writes` gains the content. */
  addressOn(lane: Lane, writes: Task['writes']): number {
    const { heap } = lane;
    const known = this.#blocks.get(heap);
    if (known) return known.block.address;
    const block = heap.allocate(blockBytes(this.length));
    this.#blocks.set(heap, { block, lane });
    if (this.#content && heap.memory) {
      // All threads see this block, and a later call on another may start before this one. So the content cannot
      // wait for this call's writes.
      new Uint8Array(heap.memory.buffer).set(this.#content, block.address);
      this.#content = undefined;
    } else if (this.#content) stage(lane, block.address, this.#content, writes);
    return block.address;
  }

  /** After one call has written it: where threads share no memory, later calls must go to the same thread. */
  stayInPlace(): void {
    for (const [heap, { lane }] of this.#blocks) if (!heap.memory) this.home = lane;
  }

  /** Keeps the memory until `drop`, even if it is freed meanwhile. */
  use(): void {
    if (this.#freed) throw new Error('A region was used after it was freed');
    this.#users++;
  }

  drop(): void {
    if (--this.#users === 0 && this.#freed) this.#release();
  }

  free(): void {
    if (this.#freed) return;
    this.#freed = true;
    if (this.#users === 0) this.#release();
  }

  #release(): void {
    this.#content = undefined;
    const wipes = [...this.#blocks].map(async ([heap, { block, lane }]) => {
      await lane.perform({ writes: [], reads: [], wipes: [block] });
      heap.release(block);
    });
    // A lane fails only as its whole pool is dropped.
    Promise.allSettled(wipes).then(() => this.released.resolve());
  }
}

export interface Transfers {
  read(region: Region, length: number): Promise<Uint8Array<ArrayBuffer>>;
  write(region: Region, bytes: Uint8Array): Promise<void>;
}

/** A kernel sees a region as a pointer. */
export class Region {
  readonly #transfers: Transfers;

  constructor(
    readonly backing: Backing,
    readonly offset: number,
    transfers: Transfers,
  ) {
    this.#transfers = transfers;
  }

  get length(): number {
    return this.backing.length - this.offset;
  }

  /** The same memory, from `offset` on. */
  at(offset: number): Region {
    return this.#span(offset, 0);
  }

  read(offset = 0, length: number = this.length - offset): Promise<Uint8Array<ArrayBuffer>> {
    return this.#transfers.read(this.#span(offset, length), length);
  }

  write(offset: number, view: ArrayBufferView): Promise<void> {
    return this.#transfers.write(this.#span(offset, view.byteLength), bytesOf(view));
  }

  /** Wipes and releases the whole region, once the calls that name it have finished. */
  free(): void {
    this.backing.free();
  }

  #span(offset: number, length: number): Region {
    if (!(offset >= 0 && length >= 0 && offset + length <= this.length)) {
      throw new RangeError(`${length} bytes at ${offset} lie outside a region of ${this.length}`);
    }
    return new Region(this.backing, this.offset + offset, this.#transfers);
  }
}
