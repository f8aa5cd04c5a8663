// The receiver of Chen, Laine and Rindal (2017), Figure 4.

import { binCapacity, choiceOf, itemOf, NONE } from '../../../blocks/bins/index.ts';
import {
  createRing,
  encryptQuery,
  floodedQueryBytes,
  type Ring,
  resultBytes,
  SecretKey,
} from '../../../blocks/fhe/index.ts';
import { equalBytes, type Ids, type Run, viewOf } from '../../../runtime/index.ts';
import { protocolError, type Role, send } from '../../../wire/index.ts';
import { ID_BYTES } from '../../set/records.ts';
import { Placement, receiveResults, undecrypted } from '../fhe/results.ts';
import type { ClientMethod, Hits, Matcher, Offer, Query } from '../method.ts';
import { callsOf, checkTraffic, type Evaluation } from '../traffic.ts';
import { Powers, Result } from './messages.ts';
import { locate, PLACE_BYTES, VALUE_OFFSET } from './places.ts';
import { binsOf, type DirectPlan, decodePlan, evaluationsFor, secondsOf, spanOf } from './plan.ts';

interface Exchange {
  readonly run: Run;
  readonly plan: DirectPlan;
  readonly seed: Uint8Array;
  readonly ring: Ring;
  readonly key: SecretKey;
  readonly placement: Placement;
}

/** Step 5, for items `start` to `end`. For each bundle, `asked` gets the position in the query of each bin's item, or NONE. */
async function* ask(exchange: Exchange, ids: Ids, start: number, end: number, asked: Uint32Array[]): Role {
  const { run, plan, seed, ring, key, placement } = exchange;
  const [bins, span] = [binsOf(plan), spanOf(plan)];
  const capacity = binCapacity(bins);
  for (let first = start; first < end; first += capacity) {
    const some = ids.subarray(first * ID_BYTES, (first + capacity) * ID_BYTES);
    const data = run.secret(await locate(run, seed, bins, [some]));
    const rows = { data, count: some.length / ID_BYTES, width: PLACE_BYTES };
    const [table, places] = [await placement.place(run, rows, bins), viewOf(data)];
    for (let firstBin = 0; firstBin < bins; firstBin += span) {
      const slots = run.secret(new Uint32Array(ring.degree)).fill(ring.plainModulus - 1);
      const positions = run.secret(new Uint32Array(span)).fill(NONE);
      for (let bin = 0; bin < span; bin++) {
        const entry = table[firstBin + bin];
        if (entry === NONE) continue;
        slots[bin] = places.getUint32(itemOf(entry) * PLACE_BYTES + VALUE_OFFSET, true) + choiceOf(entry);
        positions[bin] = first + itemOf(entry);
      }
      yield* send(Powers, await encryptQuery(run, ring, key, slots));
      asked.push(positions);
    }
  }
}

/** Step 7. A decryption error changes every slot, and so shows in the last ones, which always hold 1. */
async function match(
  { run, plan, key, placement }: Exchange,
  asked: Uint32Array[],
  results: Uint8Array[],
): Promise<Hits> {
  placement.check();
  const found = new Set<number>();
  await run.each(results.length, 1, async (index) => {
    const positions = asked[Math.floor(index / plan.partitions)];
    const slots = await key.decrypt(results[index]);
    if (slots.subarray(positions.length).some((slot) => slot !== 1)) throw undecrypted();
    for (let bin = 0; bin < positions.length; bin++) {
      if (slots[bin] === 0 && positions[bin] !== NONE) found.add(positions[bin]);
    }
  });
  return { positions: [...found], sealed: new Uint8Array(0) };
}

function evaluationOf(plan: DirectPlan): Evaluation {
  return {
    capacity: binCapacity(binsOf(plan)),
    uploadBytes: plan.bundles * floodedQueryBytes(plan.fhe),
    downloadBytes: plan.bundles * plan.partitions * resultBytes(plan.fhe),
  };
}

async function query(run: Run, query: Query): Promise<Matcher> {
  const { offer, ids } = query;
  const { plan, seed } = decodePlan(offer.parameters);
  const evaluation = evaluationOf(plan);
  checkTraffic(query, evaluation);
  if (query.items === 0) return async () => ({ positions: [], sealed: new Uint8Array(0) });

  const ring = await createRing(run, plan.fhe);
  const key = await SecretKey.generate(run, ring);
  const exchange = { run, plan, seed, ring, key, placement: new Placement() };
  const asked: Uint32Array[] = [];
  const results: Uint8Array[][] = [];
  for (const { first, items, last } of callsOf(query, evaluation)) {
    const answer = ({ parameters }: Offer): Role<Uint8Array[]> => {
      if (!equalBytes(parameters, offer.parameters)) throw protocolError('it answered under another plan');
      return receiveResults(run, Result, ring, evaluationsFor(plan, items) * plan.bundles * plan.partitions);
    };
    results.push(
      await query.retrieve({ items, last, request: ask(exchange, ids, first, first + items, asked), answer }),
    );
  }
  return () => match(exchange, asked, results.flat());
}

export const fheDirectClient: ClientMethod = {
  check({ parameters }) {
    decodePlan(parameters);
    return { prefixBits: 0 };
  },
  estimate({ parameters }, items) {
    const { plan } = decodePlan(parameters);
    const evaluations = evaluationsFor(plan, items);
    return {
      downloadBytes: evaluations * evaluationOf(plan).downloadBytes,
      seconds: evaluations * secondsOf(plan),
    };
  },
  query,
};
