// The sender of Chen, Laine and Rindal (2017), Figure 4, behind an OPRF. Its table holds only
// pseudorandom values and sealed labels, so an answer needs no multiplier and no flooding.
import type { Run } from '../../../runtime/index.ts';
import { expect, type Role, send } from '../../../wire/index.ts';
import type { LookupTable } from '../method.ts';
import { Powers, Result } from './messages.ts';
import { encodePlan, evaluationsFor, type FhePlan, queryBytes, samePlan } from './plan.ts';

/** An evaluation costs the same however few items it carries, so each bundle counts as this many at least. */
const LEAST_COST = 64;

/** A query is held as it came, unpacked, and in Wasm memory, beside the results under way. */
export const QUERY_COPIES = 8;

/** What answers queries, wherever the table's `groups` are evaluated. */
export abstract class AnsweringTable implements LookupTable {
  readonly parameters: Uint8Array;

  constructor(
    readonly plan: FhePlan,
    readonly groups: number,
  ) {
    this.parameters = encodePlan(plan, groups);
  }

  /** Yields a bundle's packed results, by group and then by part. Groups are independent of each other. */
  abstract evaluate(run: Run, bundle: number, query: Uint8Array): AsyncIterable<Uint8Array>;

  accepts(parameters: Uint8Array): boolean {
    return samePlan(this.parameters, parameters);
  }

  cost(items: number): number {
    return Math.max(items, this.#bundlesFor(items) * LEAST_COST);
  }

  requestBytes(items: number): number {
    return this.#bundlesFor(items) * queryBytes(this.plan);
  }

  memoryBytes(): number {
    return QUERY_COPIES * queryBytes(this.plan);
  }

  async *answer(run: Run, items: number): Role {
    for (let at = 0; at < this.#bundlesFor(items); at++) {
      const query = yield* expect(Powers, { exactly: queryBytes(this.plan) });
      for await (const result of this.evaluate(run, at % this.plan.bundles, query))
        yield* send(Result, result);
    }
  }

  #bundlesFor(items: number): number {
    return evaluationsFor(this.plan, items) * this.plan.bundles;
  }
}
