// Shards share one plan, so that one query suits them all. Every query goes to every shard, and every
// shard's whole answer comes back, so that nothing between them depends on the client's items.
import { resultBytes } from '../../../blocks/fhe/index.ts';
import { PsiError, type Run } from '../../../runtime/index.ts';
import type { AskShards, Shard, Sharding } from '../method.ts';
import { AnsweringTable } from './answer.ts';
import { keepsBounds, keepsRate } from './bounds.ts';
import { encodePlan, type FhePlan, partsOf, queryBytes } from './plan.ts';
import { planLookup } from './planner.ts';
import { buildTable, corrupt, type FheTable, loadTable, savedPlan } from './table.ts';

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** The kind of a request is its bundle. */
export function asShard(table: FheTable): Shard {
  return {
    groups: table.groups,
    save: () => table.save(),
    requestBytes: (bundle) => (bundle < table.plan.bundles ? queryBytes(table.plan) : undefined),
    evaluate: (run, bundle, query) => table.evaluate(run, bundle, query),
  };
}

class GatewayTable extends AnsweringTable {
  constructor(
    plan: FhePlan,
    private readonly shardGroups: readonly number[],
    private readonly ask: AskShards,
  ) {
    super(plan, sum(shardGroups));
  }

  evaluate(run: Run, bundle: number, query: Uint8Array): AsyncIterable<Uint8Array> {
    const { plan } = this;
    const asked = { kind: bundle, request: query, resultBytes: resultBytes(plan.fhe) };
    return this.ask(
      run,
      this.shardGroups.map((groups) => ({ ...asked, results: groups * partsOf(plan) })),
    );
  }
}

export const fheSharding: Sharding<FhePlan> = {
  async prepare(sizes, tuning, buildAll) {
    // Chance can give the tables more groups than planned, and they then need wider margins.
    for (let margin = 1; ; margin *= 4) {
      const plan = planLookup(Math.max(...sizes), tuning, sizes.length * margin);
      const groups = sum(await buildAll(plan));
      if (keepsBounds(plan, groups, tuning)) return encodePlan(plan, groups);
    }
  },

  build: async (run, records, tuning, plan) => asShard(await buildTable(run, records, tuning, plan)),

  load: async (run, tuning, next) => asShard(await loadTable(run, tuning, next)),

  join(parameters, shardGroups, tuning, ask) {
    const { plan, groups } = savedPlan(parameters, tuning);
    if (groups !== sum(shardGroups)) throw corrupt();
    if (keepsRate(plan, groups, tuning)) return new GatewayTable(plan, shardGroups, ask);
    throw new PsiError(
      'LIMIT',
      'The shards have outgrown their plan, and would err too often. Prepare the set again.',
    );
  },
};
