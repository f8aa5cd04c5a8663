import {
  createRing,
  evaluate,
  packResult,
  polynomialBytes,
  powerCount,
  precompute,
  type Ring,
  unpackFresh,
} from '../../../blocks/fhe/index.ts';
import {
  bytesOf,
  forgetPrecomputed,
  isShared,
  PsiError,
  type Run,
  sharedBytes,
} from '../../../runtime/index.ts';
import type { Change, Records } from '../../set/records.ts';
import type { LocalTable, NextChunk, SetVersion, Tuning } from '../method.ts';
import { AnsweringTable } from './answer.ts';
import { checkMemory, keepsBounds, keepsRate } from './bounds.ts';
import { HashedRecords } from './entries.ts';
import { groupsFor } from './interpolation.ts';
import { binsOf, decodePlan, type FhePlan, partsOf } from './plan.ts';
import { expectedGroups, planLookup, secondsOf } from './planner.ts';
import { interpolateBins, type Polynomials } from './polynomials.ts';

/** A set that has grown or shrunk is planned anew once its queries cost this much more than they need to. */
const REPLAN_RATIO = 1.3;

const allBins = (plan: FhePlan): Uint32Array => Uint32Array.from({ length: binsOf(plan) }, (_, bin) => bin);

/** The successive versions of one set. Only the newest one that is in use gets memory for precomputing. */
class Versions {
  #made = 0;
  #holder = { version: 0, polynomials: [] as readonly Uint8Array[] };

  next(): number {
    return ++this.#made;
  }

  /** Whether this version may precompute. If it is newer than the last that did, that one's memory is freed. */
  async claim(version: number, { bundles }: Polynomials): Promise<boolean> {
    const earlier = this.#holder;
    if (version > earlier.version) {
      this.#holder = { version, polynomials: bundles.flat() };
      const kept = new Set(this.#holder.polynomials);
      await forgetPrecomputed(earlier.polynomials.filter((polynomial) => !kept.has(polynomial)));
    }
    return version === this.#holder.version;
  }
}

export class FheTable extends AnsweringTable implements LocalTable {
  readonly #version: number;
  readonly #askedBundles = new Set<number>();

  constructor(
    plan: FhePlan,
    private readonly tuning: Tuning,
    private readonly ring: Ring,
    private readonly polynomials: Polynomials,
    private readonly versions = new Versions(),
  ) {
    super(plan, groupsFor(plan, polynomials.partitions));
    this.#version = versions.next();
  }

  /** Checks a client's `query` for one bundle, and yields each packed result as soon as it is ready. */
  async *evaluate(run: Run, bundle: number, query: Uint8Array): AsyncGenerator<Uint8Array> {
    const { ring } = this;
    const polynomials = this.polynomials.bundles[bundle];
    const powers = run.share(await unpackFresh(run, ring, query, powerCount(ring)));
    try {
      // Precomputing takes longer than one answer without it, so it waits for a sign that more will follow.
      const isRepeat = this.#askedBundles.has(bundle);
      this.#askedBundles.add(bundle);
      const precomputes = isRepeat && (await this.versions.claim(this.#version, this.polynomials));
      yield* run.batches(polynomials.length, 1, async (index) => {
        if (precomputes) await precompute(run, ring, polynomials[index]);
        return packResult(run, ring, await evaluate(run, ring, powers, polynomials[index]));
      });
    } finally {
      powers.free();
    }
  }

  async update(run: Run, { records }: SetVersion, { added, removed }: Change): Promise<FheTable> {
    const { plan, tuning, ring, versions } = this;
    const cost = (of: FhePlan): number => secondsOf(of, expectedGroups(of, records.count), tuning.querySize);
    if (cost(plan) > REPLAN_RATIO * cost(planLookup(records.count, tuning)))
      return planAndBuild(run, records, tuning, versions);

    checkMemory(plan, records.count);
    const [gained, lost] = await Promise.all(
      [added, removed].map((some) => HashedRecords.count(run, plan, some)),
    );
    const changed = allBins(plan).filter((bin) => gained.loads[bin] + lost.loads[bin] > 0);
    const table = new FheTable(
      plan,
      tuning,
      ring,
      await interpolateBins(run, plan, ring, records, changed, this.polynomials),
      versions,
    );
    return keepsBounds(plan, table.groups, tuning) ? table : planAndBuild(run, records, tuning, versions);
  }

  /** The announced parameters, the partitions of each bin as 32-bit words, and then each polynomial. */
  save(): Uint8Array[] {
    return [this.parameters, bytesOf(this.polynomials.partitions), ...this.polynomials.bundles.flat()];
  }
}

/** A table under a given plan. Whoever announces its groups must check them with `keepsBounds`. */
export async function buildTable(
  run: Run,
  records: Records,
  tuning: Tuning,
  plan: FhePlan,
  versions?: Versions,
): Promise<FheTable> {
  checkMemory(plan, records.count);
  const ring = await createRing(run, plan.fhe);
  return new FheTable(
    plan,
    tuning,
    ring,
    await interpolateBins(run, plan, ring, records, allBins(plan)),
    versions,
  );
}

export async function planAndBuild(
  run: Run,
  records: Records,
  tuning: Tuning,
  versions?: Versions,
): Promise<FheTable> {
  // Chance can give a table far more groups than expected. It then needs the margins of several tables.
  for (let margin = 1; ; margin *= 4) {
    const table = await buildTable(run, records, tuning, planLookup(records.count, tuning, margin), versions);
    if (keepsBounds(table.plan, table.groups, tuning)) return table;
  }
}

export function corrupt(cause?: unknown): PsiError {
  return new PsiError('CORRUPT', "The saved set's 'fhe' table is damaged. Prepare the set again.", { cause });
}

export function savedPlan(bytes: Uint8Array, { sealedBytes }: Tuning): ReturnType<typeof decodePlan> {
  try {
    return decodePlan(bytes, sealedBytes);
  } catch (error) {
    throw (error as PsiError).code === 'UNSUPPORTED' ? error : corrupt(error);
  }
}

export async function loadTable(run: Run, tuning: Tuning, next: NextChunk): Promise<FheTable> {
  const { plan, groups } = savedPlan(await next(), tuning);
  const take = async (length: number): Promise<Uint8Array> => {
    const chunk = await next();
    if (chunk.length !== length) throw corrupt();
    if (isShared(chunk)) return chunk;
    const kept = sharedBytes(length);
    kept.set(chunk);
    return kept;
  };
  const partitions = new Uint32Array(new Uint8Array(await take(4 * binsOf(plan))).buffer);
  if (groupsFor(plan, partitions) !== groups || !keepsRate(plan, groups, tuning)) throw corrupt();
  const bundles = Array.from({ length: plan.bundles }, (): Uint8Array[] => []);
  for (const polynomials of bundles) {
    while (polynomials.length < groups * partsOf(plan))
      polynomials.push(await take(polynomialBytes(plan.fhe)));
  }
  return new FheTable(plan, tuning, await createRing(run, plan.fhe), { partitions, bundles });
}
