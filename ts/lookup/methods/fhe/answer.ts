// The sender of Chen, Laine and Rindal (2017), Figure 4, behind an OPRF. Its table holds only
// pseudorandom values and sealed labels, so an answer needs no multiplier and no flooding.
import { PsiError, type Run } from '../../../runtime/index.ts';
import { expect, type Role, send } from '../../../wire/index.ts';
import type { Table, Tuning } from '../method.ts';
import { keepsRate } from './bounds.ts';
import { Powers, Result } from './messages.ts';
import { encodePlan, evaluationsFor, type Plan, queryBytes } from './plan.ts';

/** An evaluation costs the same however few items it carries, so each bundle counts as this many at least. */
const LEAST_COST = 64;

/** Yields a bundle's packed results, by group and then by part. Groups are independent of each other. */
export type Evaluate = (run: Run, bundle: number, query: Uint8Array) => AsyncIterable<Uint8Array>;

export function costOfQuery(plan: Plan, items: number): number {
  return Math.max(items, evaluationsFor(plan, items) * plan.bundles * LEAST_COST);
}

export async function* answerQuery(run: Run, plan: Plan, items: number, evaluate: Evaluate): Role {
  for (let left = evaluationsFor(plan, items); left > 0; left--) {
    for (let bundle = 0; bundle < plan.bundles; bundle++) {
      const query = yield* expect(Powers, { exactly: queryBytes(plan) });
      for await (const result of evaluate(run, bundle, query)) yield* send(Result, result);
    }
  }
}

/** A table whose `groups` are held elsewhere, such as by shards that share one plan. */
export function remoteTable(plan: Plan, groups: number, tuning: Tuning, evaluate: Evaluate): Table {
  if (!keepsRate(plan, groups, tuning)) {
    throw new PsiError(
      'LIMIT',
      'The shards have outgrown their plan, and would err too often. Prepare the set again.',
    );
  }
  return {
    parameters: encodePlan(plan, groups),
    cost: (items) => costOfQuery(plan, items),
    answer: (run, items) => answerQuery(run, plan, items, evaluate),
  };
}
