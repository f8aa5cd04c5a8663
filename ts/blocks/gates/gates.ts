// GMW gates on planes of XOR shares. An AND spends a triple from two random OTs (Asharov, Lindell,
// Schneider and Zohner 2013), here both in one direction, and one exchange of two bits each way.
import { compareFinishAnd } from '#kernels/compare';
import { concatBytes, type Run } from '../../runtime/index.ts';
import { expect, message, type Role, send } from '../../wire/index.ts';
import { splitPlanes } from '../bits.ts';
import type { OtReceiver, OtSender } from '../random-ot/index.ts';
import { invert, xorBytes } from '../rows.ts';

const Openings = message.raw('gates.openings');

const BATCH_BYTES = 1 << 20;

/** Both parties make the same calls, on planes of the same lengths. Results are wiped with the run. */
export interface Gates {
  and(x: Uint8Array, y: Uint8Array): Role<Uint8Array>;
  not(x: Uint8Array): Promise<Uint8Array>;
}

/** One party's shares of random a and b, and the two OT pads that share the cross terms of ab. */
interface Triples {
  factors: Uint8Array;
  pads: Uint8Array;
}

function gates(run: Run, leader: boolean, triples: (bytes: number) => Role<Triples>): Gates {
  return {
    async *and(x, y): Role<Uint8Array> {
      const { factors, pads } = yield* triples(x.length);
      const inputs = run.secret(concatBytes([x, y]));
      const own = await xorBytes(run, inputs, factors);
      // The OT receiver speaks first, straight after its OT messages.
      if (!leader) yield* send(Openings, own);
      const theirs = yield* expect(Openings, { exactly: own.length });
      if (leader) yield* send(Openings, own);

      const opened = splitPlanes(await xorBytes(run, own, theirs), 2);
      const cross = run.secret(await xorBytes(run, pads.subarray(0, x.length), pads.subarray(x.length)));
      const planes = [...opened, ...splitPlanes(factors, 2), cross];
      const product = run.secret(new Uint8Array(x.length));
      await run.each(x.length, BATCH_BYTES, (start, end) => {
        const [out, d, e, a, b, terms] = [product, ...planes].map((plane) => plane.subarray(start, end));
        return compareFinishAnd(run, { bytes: end - start, d, e, a, b, cross: terms, leader, out });
      });
      run.wipe(inputs, factors, pads, cross);
      return product;
    },
    not: async (x) => (leader ? run.secret(await invert(run, x)) : x),
  };
}

export function gatesOfSender(run: Run, ots: OtSender): Gates {
  return gates(run, true, async function* (bytes): Role<Triples> {
    const { zero, one } = yield* ots.draw(16 * bytes, 1);
    // The receiver's a chose in the first half, so that half's differences are our b.
    const differences = await xorBytes(run, zero, one);
    const factors = run.secret(concatBytes(splitPlanes(differences, 2).reverse()));
    run.wipe(one, differences);
    return { factors, pads: zero };
  });
}

export function gatesOfReceiver(run: Run, ots: OtReceiver): Gates {
  return gates(run, false, async function* (bytes): Role<Triples> {
    const { choices, pads } = yield* ots.draw(16 * bytes, 1);
    return { factors: choices, pads };
  });
}

/** The AND of each list of planes. All lists go down their trees together, a level a round trip. */
export async function* allOf(run: Run, gates: Gates, lists: readonly Uint8Array[][]): Role<Uint8Array[]> {
  const queues = lists.map((list) => [...list]);
  for (;;) {
    const pairs = queues.flatMap((queue) =>
      Array.from({ length: queue.length >> 1 }, () => ({ queue, inputs: queue.splice(0, 2) })),
    );
    if (pairs.length === 0) return queues.map(([result]) => result);
    const [x, y] = [0, 1].map((side) => run.secret(concatBytes(pairs.map(({ inputs }) => inputs[side]))));
    const products = splitPlanes(yield* gates.and(x, y), pairs.length);
    for (const [at, { queue }] of pairs.entries()) queue.push(products[at]);
  }
}

export async function* anyOf(run: Run, gates: Gates, planes: readonly Uint8Array[]): Role<Uint8Array> {
  const [none] = yield* allOf(run, gates, [await Promise.all(planes.map((plane) => gates.not(plane)))]);
  return await gates.not(none);
}
