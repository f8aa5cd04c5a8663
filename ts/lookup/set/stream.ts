// Reading sorted records by ranges of ids: from memory, or as they stream by.
import type { Run } from '../../runtime/index.ts';
import { Mutex } from '../mutex.ts';
import { prefixAt, Records } from './records.ts';
import { combineDigests, digestRecords } from './version.ts';

/** A stream is read on by this much at a time. */
const STEP_BYTES = 4 << 20;

export interface RecordReader {
  readonly stride: number;
  /** Views of the records whose first 32 bits are from `start` to below `end`. */
  read(start: number, end: number): Uint8Array[] | Promise<Uint8Array[]>;
}

export function readerOf(records: Records): RecordReader {
  return {
    stride: records.stride,
    read: (start, end) => records.slice(records.rank(start), records.rank(end)),
  };
}

/** Holds only the segments that later reads may need, so `start` must never fall. */
export class RecordStream implements RecordReader {
  readonly #turns = new Mutex();
  #window: Uint8Array[] = [];
  #digest = combineDigests([]);
  #ended = false;

  constructor(
    private readonly run: Run,
    private readonly key: Uint8Array,
    readonly stride: number,
    private readonly segments: AsyncIterator<Uint8Array>,
  ) {}

  read(start: number, end: number): Promise<Uint8Array[]> {
    return this.#turns.run(this.run.signal, async () => {
      const lastPrefix = (segment: Uint8Array): number => prefixAt(segment, segment.length - this.stride);
      while (!this.#ended && (this.#window.length === 0 || lastPrefix(this.#window.at(-1)!) < end))
        await this.#step();
      // The last segment stays, since the next must be checked against it.
      this.#window = this.#window.filter(
        (each, at, all) => lastPrefix(each) >= start || at === all.length - 1,
      );
      return readerOf(new Records(this.stride, this.#window)).read(start, end);
    });
  }

  /** As `digestRecords` gives it for all the records. */
  async digest(): Promise<Uint8Array> {
    await this.read(Infinity, Infinity);
    return this.#digest;
  }

  async #step(): Promise<void> {
    const { run, key, stride } = this;
    const last = this.#window.slice(-1).map((segment) => segment.subarray(-stride));
    const fresh: Uint8Array[] = [];
    for (let bytes = 0; bytes < STEP_BYTES && !this.#ended; ) {
      const { done, value } = await this.segments.next();
      if (done) this.#ended = true;
      else if (value.length > 0) {
        fresh.push(value);
        bytes += value.length;
      }
    }
    // Digesting checks the order too. So it starts one record early, which is then taken out.
    const digests = [[...last, ...fresh], last].map((each) =>
      digestRecords(run, key, new Records(stride, each)),
    );
    this.#digest = combineDigests([this.#digest, ...(await Promise.all(digests))]);
    this.#window.push(...fresh);
  }
}
