// Partitions bins, and interpolates each partition's tags and labels.
import { fheInterpolateBins } from '#kernels/fhe';
import { interpolationWork, termCount } from '../../../blocks/fhe/index.ts';
import type { Run } from '../../../runtime/index.ts';
import { entryBytes, type HashedRecords, PASS_BYTES } from './entries.ts';
import { binsPerBundle, type FhePlan, layoutOf, partsOf } from './plan.ts';

/** Multiplications that take a kernel about 30 ms. */
const BATCH_WORK = 1 << 26;
/** What hashing and sorting an entry, or writing a coefficient, costs in such multiplications. */
const ENTRY_WORK = 256;
const COEFFICIENT_WORK = 16;

/** Interpolated bins of one bundle. */
export interface Piece {
  readonly bins: Uint32Array;
  /** For each of the bins. */
  readonly partitions: Uint32Array;
  /** By group and part: a row of coefficients for each copy of each bin. Later groups are all zero. */
  readonly rows: Uint8Array[];
}

/** Cuts ascending bins into ranges of positions that weigh at most `limit`, unless one bin alone does. */
function cut(
  bins: Uint32Array,
  limit: number,
  weight: (bin: number) => number,
  span = Infinity,
): [number, number][] {
  const ranges: [number, number][] = [];
  for (let start = 0, end = 0; start < bins.length; start = end) {
    const stop = (Math.floor(bins[start] / span) + 1) * span;
    let total = weight(bins[end++]);
    for (; end < bins.length && bins[end] < stop; end++) {
      total += weight(bins[end]);
      if (total > limit) break;
    }
    ranges.push([start, end]);
  }
  return ranges;
}

export class Interpolation {
  constructor(
    private readonly run: Run,
    private readonly plan: FhePlan,
    private readonly hashed: HashedRecords,
    /** How many groups to make room for at first. */
    private readonly groups: number,
  ) {}

  async *pieces(bins: Uint32Array): AsyncGenerator<Piece> {
    const { run, plan, hashed } = this;
    const [terms, parts] = [termCount(plan.fhe), partsOf(plan)];
    const rowsWork = this.groups * plan.copies * parts * terms * COEFFICIENT_WORK;
    const work = (bin: number): number =>
      hashed.loads[bin] * ENTRY_WORK + interpolationWork(hashed.loads[bin], terms, parts) + rowsWork;
    const each = entryBytes(plan);
    for (const [first, last] of cut(bins, PASS_BYTES, (bin) => hashed.loads[bin] * each)) {
      const pass = bins.subarray(first, last);
      const entries = await hashed.place(run, pass);
      const ranges = cut(pass, BATCH_WORK, work, binsPerBundle(plan.fhe.degree, plan.copies));
      yield* run.batches(ranges.length, 1, (index) => {
        const [start, end] = ranges[index];
        return this.#piece(pass.subarray(start, end), entries(start, end), this.groups);
      });
    }
  }

  async #piece(bins: Uint32Array, entries: Uint8Array[], groups: number): Promise<Piece> {
    const { run, plan } = this;
    const entryCount = bins.reduce((total, bin) => total + this.hashed.loads[bin], 0);
    const { partitions, rows } = await fheInterpolateBins(run, {
      layout: layoutOf(plan),
      binNumbers: bins,
      binCount: bins.length,
      entries,
      entryCount,
      groups,
    });
    const needed = groupsFor(plan, partitions);
    if (needed > groups) return this.#piece(bins, entries, needed);
    const length = groups * partsOf(plan);
    const each = rows.length / length;
    return {
      bins,
      partitions,
      rows: Array.from({ length }, (_, i) => rows.subarray(i * each, (i + 1) * each)),
    };
  }
}

/** Even an empty set answers with one group. */
export function groupsFor({ copies }: FhePlan, partitions: Uint32Array): number {
  return Math.ceil(partitions.reduce((most, count) => Math.max(most, count), 1) / copies);
}
