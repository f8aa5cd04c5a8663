// The sender's side of a retrieval. Its table holds only pseudorandom tags and sealed labels, so a client may
// see any bucket, and an answer needs no flooding.
import { type Query, readQueries } from '../../../blocks/pir/expand.ts';
import { roundRoots } from '../../../blocks/pir/fold.ts';
import { KEYS_BYTES, PASS_QUERIES, QUERY_BYTES } from '../../../blocks/pir/shape.ts';
import { concatBytes, equalBytes, PsiError, type Run } from '../../../runtime/index.ts';
import { expect, protocolError, type Role, send } from '../../../wire/index.ts';
import type { LookupTable } from '../method.ts';
import { rangeOf } from './encoded.ts';
import { Answer, Keys, Parts, Queries, Stash } from './messages.ts';
import { Parameters, type PirPlan, requestItems, stashCheck } from './plan.ts';

/** What a scan counts against a quota, where an evaluation of the OPRF counts 1. */
const SCAN_COST = 64;

/** A request is held as it came and unpacked, beside its answers before they are rounded. */
const REQUEST_COPIES = 8;

const PART_BYTES = Uint32Array.BYTES_PER_ELEMENT;

/** A query, and the part that it names in the clear. Without `prefixBits` that is 0. */
export interface Routed {
  readonly query: Query;
  readonly part: number;
}

/** What answers requests, wherever the table is scanned. */
export abstract class AnsweringTable implements LookupTable {
  readonly parameters: Uint8Array;

  constructor(readonly plan: PirPlan) {
    this.parameters = Parameters.encode(plan);
  }

  /** The ciphertexts of each query's bucket. `keys` is the message that the queries came with. */
  protected abstract scan(run: Run, queries: readonly Routed[], keys: Uint8Array): Promise<Uint8Array[]>;

  protected abstract stash(run: Run): Promise<readonly Uint8Array[]>;

  accepts(parameters: Uint8Array): boolean {
    return equalBytes(parameters, this.parameters);
  }

  cost(items: number): number {
    return SCAN_COST * items * this.plan.choices;
  }

  requestBytes(items: number): number {
    return KEYS_BYTES + items * (PART_BYTES + this.plan.choices * QUERY_BYTES);
  }

  /** Expanded queries are not counted, since the scan keeps its own bound on them. */
  memoryBytes(items: number): number {
    return REQUEST_COPIES * this.requestBytes(items);
  }

  async *answer(run: Run, items: number): Role {
    const { plan } = this;
    if (items < 1 || items > requestItems(plan))
      throw protocolError('its request has too many items, or none');
    const keys = yield* expect(Keys, { exactly: KEYS_BYTES });
    const parts = plan.prefixBits > 0 ? yield* receiveParts(plan, items) : new Uint32Array(items);
    const ciphertexts = yield* expect(Queries, { exactly: items * plan.choices * QUERY_BYTES });
    const queries = await readQueries(run, plan.shape, { keys, queries: ciphertexts });
    const routed = queries.map((query, at) => ({ query, part: parts[Math.floor(at / plan.choices)] }));
    for (let first = 0; first < routed.length; first += PASS_QUERIES) {
      for (const root of await this.scan(run, routed.slice(first, first + PASS_QUERIES), keys)) {
        const answer = await roundRoots(run, [root]);
        if (!answer)
          throw new PsiError('CONNECTION', 'A shard of the set gave a broken answer. Try again later.');
        yield* send(Answer, answer);
      }
    }
    const entries = (await this.stash(run)).filter((entry) =>
      parts.includes(rangeOf(entry, 0, 2 ** plan.prefixBits)),
    );
    const stash = concatBytes(entries);
    yield* send(Stash, concatBytes([await stashCheck(run, plan, stash, queries[0].seed), stash]));
  }
}

async function* receiveParts(plan: PirPlan, items: number): Role<Uint32Array> {
  const parts = new Uint32Array(new Uint8Array(yield* expect(Parts, { exactly: items * PART_BYTES })).buffer);
  if (parts.some((part) => part >= plan.parts))
    throw protocolError('it asked for a part that the table lacks');
  return parts;
}
