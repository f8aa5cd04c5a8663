// Wasm memory that outlives runs: data that any run could work out again, kept to save the time.
import { threadPlatform } from '#threads';
import { Backing, blockBytes } from './region.ts';

/** When the budget is full, data that no run has read for this long makes room for other data. */
const STALE_MS = 60_000;
/** Nothing is kept that would leave the machine less memory than this. */
const RESERVE_BYTES = 512 << 20;

interface Entry {
  readonly backing: Backing;
  /** Undefined until the data is complete. */
  usedAt?: number;
}

export class Precomputed {
  /** With the memory that is still being wiped. */
  bytes = 0;
  readonly #bySource = new WeakMap<object, Entry>();
  /** Those not yet freed. They do not keep their sources alive. */
  readonly #entries = new Set<Entry>();

  constructor(private readonly budget: number) {}

  /** The complete data that was made from `source`, if it is still here. */
  find(source: object): Backing | undefined {
    const entry = this.#entryOf(source);
    if (entry?.usedAt === undefined) return undefined;
    entry.usedAt = performance.now();
    return entry.backing;
  }

  /**
   * Has `fill` write `length` bytes, unless they are here, or under way, or do not fit. Whatever came first
   * stays: runs read their data in cycles, so if the oldest gave way, each piece would go just before its turn.
   */
  async add(source: object, length: number, fill: (backing: Backing) => Promise<unknown>): Promise<void> {
    if (this.#entryOf(source)) return;
    const bytes = blockBytes(length);
    if (this.bytes + bytes > this.budget) await this.freeUnused(STALE_MS);
    if (this.#entryOf(source) || !this.#hasRoom(bytes)) return;
    const entry: Entry = { backing: new Backing(length) };
    this.#bySource.set(source, entry);
    this.#entries.add(entry);
    this.bytes += bytes;
    try {
      await fill(entry.backing);
    } catch (error) {
      await this.#free(entry);
      throw error;
    }
    entry.backing.stayInPlace();
    entry.usedAt = performance.now();
  }

  /** Resolves once the memory can be used again. */
  async forget(sources: Iterable<object>): Promise<void> {
    await Promise.all(Array.from(sources, (source) => this.#free(this.#entryOf(source))));
  }

  /** Frees what no run has read for `ms`, such as the data of a sender that has closed. */
  async freeUnused(ms: number): Promise<void> {
    const since = performance.now() - ms;
    const unused = [...this.#entries].filter(({ usedAt = Infinity }) => usedAt < since);
    await Promise.all(unused.map((entry) => this.#free(entry)));
  }

  #entryOf(source: object): Entry | undefined {
    const entry = this.#bySource.get(source);
    return entry && this.#entries.has(entry) ? entry : undefined;
  }

  #hasRoom(bytes: number): boolean {
    return (
      this.bytes + bytes <= this.budget && (threadPlatform.freeMemory() ?? Infinity) >= bytes + RESERVE_BYTES
    );
  }

  async #free(entry: Entry | undefined): Promise<void> {
    if (!entry || !this.#entries.delete(entry)) return;
    entry.backing.free();
    await entry.backing.released.promise;
    this.bytes -= blockBytes(entry.backing.length);
  }
}
