// What a table must keep to, whatever planned it.
import { failureBits, polynomialBytes } from '../../../blocks/fhe/index.ts';
import { requireMemory } from '../../../blocks/memory.ts';
import type { Tuning } from '../method.ts';
import { entryBytes, PASS_BYTES } from './entries.ts';
import { type FhePlan, falsePositiveRateOf, partsOf } from './plan.ts';
import { expectedGroups } from './planner.ts';

const DECRYPTION_FAILURE_BITS = 40;

/** This is exact, and so it is all that a stored table is held to: a later release may estimate noise otherwise. */
export function keepsRate(plan: FhePlan, groups: number, { falsePositiveRate }: Tuning): boolean {
  return falsePositiveRateOf(plan, groups) <= falsePositiveRate;
}

/** Whether an answer of this many groups keeps the false-positive rate, and decrypts. */
export function keepsBounds(plan: FhePlan, groups: number, tuning: Tuning): boolean {
  const results = plan.bundles * groups * partsOf(plan);
  return keepsRate(plan, groups, tuning) && failureBits(plan.fhe, results) >= DECRYPTION_FAILURE_BITS;
}

/** The memory that building takes beside the records: the table, its rows before encoding, and entries. */
export function buildingBytes(plan: FhePlan, size: number): number {
  const table = plan.bundles * expectedGroups(plan, size) * partsOf(plan) * polynomialBytes(plan.fhe);
  return 2 * table + Math.min(2 * PASS_BYTES, 3 * size * entryBytes(plan));
}

export function checkMemory(plan: FhePlan, size: number): void {
  const advice = 'Use shorter labels, split the set into shards, or free some memory.';
  requireMemory(buildingBytes(plan, size), `Preparing ${size} items for 'fhe'`, advice);
}
