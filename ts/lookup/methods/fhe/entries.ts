// Simple hashing: each record becomes an entry in all three of its bins.
import { fheCountEntries, fhePlaceEntries } from '#kernels/fhe';
import { NONE } from '../../../blocks/bins/index.ts';
import type { Run } from '../../../runtime/index.ts';
import type { Records } from '../../set/records.ts';
import { binsOf, type FhePlan, layoutOf } from './plan.ts';

/** Entries are made for this much at a time, so that a large set never has them all in memory. */
export const PASS_BYTES = 128 << 20;
const BATCH_RECORDS = 1 << 17;
const BATCH_BYTES = 4 << 20;

export const entryBytes = (plan: FhePlan): number =>
  fhePlaceEntries.bytes('entries', { layout: layoutOf(plan), total: 1 });

/** Some records, and how many of them fall into each bin. */
interface Batch {
  readonly records: Uint8Array[];
  readonly count: number;
  readonly loads: Uint32Array;
}

/** The entries of the chosen bins from positions `start` to `end` of their list, as views to gather. */
export type Entries = (start: number, end: number) => Uint8Array[];

export class HashedRecords {
  /** For each bin. */
  readonly loads: Uint32Array;
  readonly #batches: Batch[] = [];

  private constructor(
    private readonly plan: FhePlan,
    private readonly stride: number,
  ) {
    this.loads = new Uint32Array(binsOf(plan));
  }

  static async count(run: Run, plan: FhePlan, all: Records): Promise<HashedRecords> {
    const hashed = new HashedRecords(plan, all.stride);
    const size = Math.min(BATCH_RECORDS, Math.ceil(BATCH_BYTES / all.stride));
    const batches = run.batches(all.count, size, async (start, end): Promise<Batch> => {
      const [records, count] = [all.slice(start, end), end - start];
      const { loads } = await fheCountEntries(run, {
        layout: layoutOf(plan),
        records,
        stride: all.stride,
        count,
      });
      return { records, count, loads };
    });
    for await (const batch of batches) {
      hashed.#batches.push(batch);
      for (let bin = 0; bin < batch.loads.length; bin++) hashed.loads[bin] += batch.loads[bin];
    }
    return hashed;
  }

  /** One pass over the records. Within a bin, the entries keep the order of their ids. */
  async place(run: Run, bins: Uint32Array): Promise<Entries> {
    const size = entryBytes(this.plan);
    const placed: { starts: Uint32Array; entries: Uint8Array }[] = [];
    await run.each(this.#batches.length, 1, async (index) => {
      const { records, count, loads } = this.#batches[index];
      const places = new Uint32Array(loads.length).fill(NONE);
      const starts = new Uint32Array(bins.length + 1);
      for (let i = 0; i < bins.length; i++) {
        places[bins[i]] = starts[i];
        starts[i + 1] = starts[i] + loads[bins[i]];
      }
      const source = { layout: layoutOf(this.plan), records, stride: this.stride, count };
      const { entries } = await fhePlaceEntries(run, { ...source, places, total: starts[bins.length] });
      placed[index] = { starts, entries };
    });
    return (start, end) =>
      placed.map(({ starts, entries }) => entries.subarray(size * starts[start], size * starts[end]));
  }
}
