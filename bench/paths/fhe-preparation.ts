import { termCount } from '../../ts/blocks/fhe/index.ts';
import { fheRepeatProducts } from '../../ts/generated/kernels/probes.ts';
import { binsOf, type FhePlan, partsOf } from '../../ts/lookup/methods/fhe/plan.ts';
import { planLookup } from '../../ts/lookup/methods/fhe/planner.ts';
import { buildTable } from '../../ts/lookup/methods/fhe/table.ts';
import type { Run } from '../../ts/runtime/index.ts';
import { randomRecords, TUNING } from '../cases/fhe-records.ts';
import { check, fastest } from '../harness/measure.ts';
import type { HotPath, Prepared } from './hot-path.ts';

/** An eighth of 2^20 items in an eighth of the bins, so that partitions are as full as in that table. */
const SHRINK = 8;
const ITEMS = 2 ** 20 / SHRINK;

/** For each of an item's three entries: n / 2 for the roots, n for the derivative, 3n for Horner, n a part. */
async function floorMs(run: Run, plan: FhePlan): Promise<number> {
  const load = (3 * ITEMS) / binsOf(plan);
  const points = load / Math.ceil(load / termCount(plan.fhe));
  const products = 3 * points * (4.5 + partsOf(plan));
  const timed = 1 << 26;
  const { ms } = await fastest(5, () => fheRepeatProducts(run, { count: timed }));
  return (ms * products) / timed;
}

export const path: HotPath = {
  title: 'FHE preparation: bins and interpolation as for 2^20 items, without the OPRF',
  unit: 'an item',
  floor:
    "In three partitions of *n* points, 4.5 *n* multiply-adds of doubles for Lagrange's formula, and *n* for each part of the tag.",
  async prepare(run): Promise<Prepared> {
    const whole = planLookup(SHRINK * ITEMS, TUNING);
    const plan = { ...whole, copies: SHRINK * whole.copies };
    const records = randomRecords(ITEMS);
    async function work(): Promise<void> {
      const partitions = new Uint32Array(
        (await buildTable(run, records, TUNING, plan)).save()[1].slice().buffer,
      );
      const room = partitions.reduce((total, count) => total + count * termCount(plan.fhe), 0);
      check(room >= 3 * ITEMS, 'the table');
    }
    return { units: ITEMS, work, floorMs: () => floorMs(run, plan) };
  },
};
