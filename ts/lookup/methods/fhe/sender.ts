import { availableBytes } from '../../../blocks/memory.ts';
import type { SenderMethod } from '../method.ts';
import { buildingBytes, checkMemory } from './bounds.ts';
import { answerBytes } from './plan.ts';
import { expectedGroups, planLookup, trafficOf } from './planner.ts';
import { loadTable, planAndBuild } from './table.ts';

export const fheSender: SenderMethod = {
  build: (run, { records }, tuning) => planAndBuild(run, records, tuning),

  load: (run, _set, tuning, next) => loadTable(run, tuning, next),

  checkFits: (size, tuning) => checkMemory(planLookup(size, tuning), size),

  traffic(size, tuning): number {
    const plan = planLookup(size, tuning);
    if (buildingBytes(plan, size) > availableBytes()) return Infinity;
    return trafficOf(plan, expectedGroups(plan, size), tuning.querySize);
  },

  firstDownload(size, tuning): number {
    const plan = planLookup(size, tuning);
    return plan.bundles * answerBytes(plan, expectedGroups(plan, size));
  },
};
