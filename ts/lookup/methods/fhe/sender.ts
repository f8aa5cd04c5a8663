import { availableBytes } from '../../../blocks/memory.ts';
import type { SenderMethod } from '../method.ts';
import { buildingBytes, checkMemory } from './bounds.ts';
import { expectedGroups, planLookup, trafficOf } from './planner.ts';
import { loadTable, planAndBuild } from './table.ts';

export { type Evaluate, remoteTable } from './answer.ts';
export { encodePlan, type Plan, partsOf, queryBytes } from './plan.ts';
export { planLookup } from './planner.ts';
export { buildTable, FheTable, loadTable, savedPlan } from './table.ts';

export const fheSender: SenderMethod = {
  build: planAndBuild,

  load: (run, _records, tuning, next) => loadTable(run, tuning, next),

  checkFits: (size, tuning) => checkMemory(planLookup(size, tuning), size),

  traffic(size, tuning): number {
    const plan = planLookup(size, tuning);
    if (buildingBytes(plan, size) > availableBytes()) return Infinity;
    return trafficOf(plan, expectedGroups(plan, size), tuning.querySize);
  },
};
