// The sender of Chen, Laine and Rindal (2017), Figure 4, with the multipliers of section 3 and the flooding
// of section 5.2. Both are fresh in every query: reused multipliers would give away a partition's roots.
import { fheDirectMultiply } from '#kernels/fhe';
import {
  createRing,
  FloodedQuery,
  floodedQueryBytes,
  freshSeed,
  type Ring,
  resultBytes,
  tablesIn,
  termCount,
} from '../../../blocks/fhe/index.ts';
import { equalBytes, fromHex, type Run } from '../../../runtime/index.ts';
import { expect, type Role, send } from '../../../wire/index.ts';
import { QUERY_COPIES } from '../fhe/answer.ts';
import type { LocalTable, SenderMethod, SetVersion, Tuning } from '../method.ts';
import { Powers, Result } from './messages.ts';
import { buildPartitions, checkMemory } from './partitions.ts';
import {
  binsOf,
  type DirectPlan,
  encodePlan,
  evaluationsFor,
  HASH_SEED_BYTES,
  planDirect,
  trafficOf,
} from './plan.ts';

async function withMultipliers(run: Run, ring: Ring, partition: Uint8Array): Promise<Uint8Array> {
  const terms = { coefficients: partition, terms: termCount(ring) };
  return (await fheDirectMultiply(run, { ring: tablesIn(run, ring), ...terms, seed: freshSeed(run) }))
    .polynomial;
}

export class DirectTable implements LocalTable {
  private constructor(
    readonly plan: DirectPlan,
    readonly parameters: Uint8Array,
    private readonly tuning: Tuning,
    private readonly ring: Ring,
    private readonly partitions: readonly Uint8Array[],
  ) {}

  static async build(
    run: Run,
    { records, version }: SetVersion,
    tuning: Tuning,
    plan: DirectPlan = planDirect(records.count, tuning.querySize),
  ): Promise<DirectTable> {
    checkMemory(plan, records.count);
    // Replicas must hash alike, and nobody may know the seed before the set is fixed.
    const seed = new Uint8Array(HASH_SEED_BYTES);
    seed.set(fromHex(version)!);
    const partitions = await buildPartitions(run, plan, seed, records);
    return new DirectTable(plan, encodePlan(plan, seed), tuning, await createRing(run, plan.fhe), partitions);
  }

  accepts(parameters: Uint8Array): boolean {
    return equalBytes(parameters, this.parameters);
  }

  requestBytes(items: number): number {
    return evaluationsFor(this.plan, items) * this.plan.bundles * floodedQueryBytes(this.ring);
  }

  memoryBytes(): number {
    return QUERY_COPIES * floodedQueryBytes(this.ring);
  }

  /** Every bin tests one item, whatever size the client claims. */
  cost(items: number): number {
    return evaluationsFor(this.plan, items) * binsOf(this.plan);
  }

  async *answer(run: Run, items: number): Role {
    const { plan, ring, partitions } = this;
    for (let left = evaluationsFor(plan, items); left > 0; left--) {
      for (let first = 0; first < partitions.length; first += plan.partitions) {
        const powers = yield* expect(Powers, { exactly: floodedQueryBytes(ring) });
        const query = await FloodedQuery.unpack(run, ring, powers, partitions.length);
        const results = run.batches(plan.partitions, 1, async (index) =>
          query.answer(await withMultipliers(run, ring, partitions[first + index])),
        );
        for await (const result of results) yield* send(Result, result);
        query.free();
      }
    }
  }

  /** All bins are dealt anew. Were it only those that changed, a client could tell which they are. */
  update(run: Run, set: SetVersion): Promise<DirectTable> {
    return DirectTable.build(run, set, this.tuning);
  }

  /** The records are all that `load` needs. */
  save(): Uint8Array[] {
    return [];
  }
}

const build: SenderMethod['build'] = (run, set, tuning) => DirectTable.build(run, set, tuning);

export const fheDirectSender: SenderMethod = {
  build,
  load: build,

  checkFits: (size, { querySize }) => checkMemory(planDirect(size, querySize), size),

  traffic(size, { querySize }): number {
    const plan = planDirect(size, querySize);
    return evaluationsFor(plan, querySize) * trafficOf(plan);
  },

  firstDownload(size, { querySize }): number {
    const { bundles, partitions, fhe } = planDirect(size, querySize);
    return bundles * partitions * resultBytes(fhe);
  },
};
