// The receiver of Chen, Laine and Rindal (2017), Figure 4.
import { binCapacity, cuckooHash, NONE } from '../../../blocks/bins/index.ts';
import { createRing, encryptQuery, type Ring, resultBytes, SecretKey } from '../../../blocks/fhe/index.ts';
import { type Run, viewOf } from '../../../runtime/index.ts';
import { both, type Role, send } from '../../../wire/index.ts';
import { ID_BYTES } from '../../set/records.ts';
import { checkDownload, receiveResults, undecrypted } from '../fhe/results.ts';
import type { ClientMethod, Hits, Matcher, Query } from '../method.ts';
import { Powers, Result } from './messages.ts';
import { locate, PLACE_BYTES, VALUE_OFFSET } from './places.ts';
import { binsOf, decodePlan, evaluationsFor, type Plan, spanOf } from './plan.ts';

interface Exchange {
  readonly run: Run;
  readonly plan: Plan;
  readonly seed: Uint8Array;
  readonly ring: Ring;
  readonly key: SecretKey;
}

/** Step 5. Returns, for each bundle that it sent, the position in the query of each bin's item, or NONE. */
async function* ask({ run, plan, seed, ring, key }: Exchange, { items, ids }: Query): Role<Uint32Array[]> {
  const [bins, span] = [binsOf(plan), spanOf(plan)];
  const capacity = binCapacity(bins);
  const asked: Uint32Array[] = [];
  for (let first = 0; first < items; first += capacity) {
    const some = ids.subarray(first * ID_BYTES, (first + capacity) * ID_BYTES);
    const data = run.secret(await locate(run, seed, bins, [some]));
    const rows = { data, count: some.length / ID_BYTES, width: PLACE_BYTES };
    const [table, places] = [run.secret(await cuckooHash(run, rows, bins)), viewOf(data)];
    for (let start = 0; start < bins; start += span) {
      const slots = run.secret(new Uint32Array(ring.degree)).fill(ring.plainModulus - 1);
      const positions = run.secret(new Uint32Array(span)).fill(NONE);
      for (let bin = 0; bin < span; bin++) {
        const entry = table[start + bin];
        if (entry === NONE) continue;
        slots[bin] = places.getUint32((entry >>> 2) * PLACE_BYTES + VALUE_OFFSET, true) + (entry & 3);
        positions[bin] = first + (entry >>> 2);
      }
      yield* send(Powers, await encryptQuery(run, ring, key, slots));
      asked.push(positions);
    }
  }
  return asked;
}

/** Step 7. A decryption error changes every slot, and so shows in the last ones, which always hold 1. */
async function match(
  { run, plan, key }: Exchange,
  asked: Uint32Array[],
  results: Uint8Array[],
): Promise<Hits> {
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

async function* query(run: Run, asking: Query): Role<Matcher> {
  const { plan, seed } = decodePlan(asking.offer.parameters);
  const count = evaluationsFor(plan, asking.items) * plan.bundles * plan.partitions;
  checkDownload(count * resultBytes(plan.fhe), asking.maxDownloadBytes);
  if (count === 0) return async () => ({ positions: [], sealed: new Uint8Array(0) });

  const ring = await createRing(run, plan.fhe);
  const exchange = { run, plan, seed, ring, key: await SecretKey.generate(run, ring) };
  const [asked, results] = yield* both(ask(exchange, asking), receiveResults(run, Result, ring, count));
  return () => match(exchange, asked, results);
}

export const fheDirectClient: ClientMethod = {
  check({ parameters }): void {
    decodePlan(parameters);
  },
  query,
};
