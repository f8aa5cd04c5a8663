import {
  createRing,
  evaluate,
  packResult,
  polynomialBytes,
  powerCount,
  type Ring,
  unpackFresh,
} from '../../../blocks/fhe/index.ts';
import { bytesOf, isShared, PsiError, type Run, sharedBytes } from '../../../runtime/index.ts';
import type { Change, Records } from '../../set/records.ts';
import type { LocalTable, NextChunk, SetVersion, Tuning } from '../method.ts';
import { AnsweringTable } from './answer.ts';
import { checkMemory, keepsBounds, keepsRate } from './bounds.ts';
import { HashedRecords } from './entries.ts';
import { groupsFor } from './interpolation.ts';
import { binsOf, decodePlan, type Plan, partsOf } from './plan.ts';
import { costOf, expectedGroups, planLookup } from './planner.ts';
import { interpolateBins, type Polynomials } from './polynomials.ts';

/** A set that has grown or shrunk is planned anew once its queries cost this much more than they need to. */
const REPLAN_RATIO = 1.3;

const allBins = (plan: Plan): Uint32Array => Uint32Array.from({ length: binsOf(plan) }, (_, bin) => bin);

export class FheTable extends AnsweringTable implements LocalTable {
  constructor(
    plan: Plan,
    private readonly tuning: Tuning,
    private readonly ring: Ring,
    private readonly polynomials: Polynomials,
  ) {
    super(plan, groupsFor(plan, polynomials.partitions));
  }

  /** Checks a client's `query` for one bundle, and yields each packed result as soon as it is ready. */
  async *evaluate(run: Run, bundle: number, query: Uint8Array): AsyncGenerator<Uint8Array> {
    const { ring } = this;
    const polynomials = this.polynomials.bundles[bundle];
    const powers = run.share(await unpackFresh(run, ring, query, powerCount(ring)));
    try {
      yield* run.batches(polynomials.length, 1, async (index) =>
        packResult(run, ring, await evaluate(run, ring, powers, polynomials[index])),
      );
    } finally {
      powers.free();
    }
  }

  async update(run: Run, { records }: SetVersion, { added, removed }: Change): Promise<FheTable> {
    const { plan, tuning, ring } = this;
    const cost = (of: Plan): number => costOf(of, expectedGroups(of, records.count), tuning.querySize);
    if (cost(plan) > REPLAN_RATIO * cost(planLookup(records.count, tuning)))
      return planAndBuild(run, records, tuning);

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
    );
    return keepsBounds(plan, table.groups, tuning) ? table : planAndBuild(run, records, tuning);
  }

  /** The announced parameters, the partitions of each bin as 32-bit words, and then each polynomial. */
  save(): Uint8Array[] {
    return [this.parameters, bytesOf(this.polynomials.partitions), ...this.polynomials.bundles.flat()];
  }
}

/** A table under a given plan. Whoever announces its groups must check them with `keepsBounds`. */
export async function buildTable(run: Run, records: Records, tuning: Tuning, plan: Plan): Promise<FheTable> {
  checkMemory(plan, records.count);
  const ring = await createRing(run, plan.fhe);
  return new FheTable(plan, tuning, ring, await interpolateBins(run, plan, ring, records, allBins(plan)));
}

export async function planAndBuild(run: Run, records: Records, tuning: Tuning): Promise<FheTable> {
  // Chance can give a table far more groups than expected. It then needs the margins of several tables.
  for (let margin = 1; ; margin *= 4) {
    const table = await buildTable(run, records, tuning, planLookup(records.count, tuning, margin));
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
