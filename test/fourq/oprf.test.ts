import { beforeEach, describe, expect, test } from 'vitest';
import { threadPlatform } from '#threads';
import { pointsFor } from '../../ts/blocks/group/index.ts';
import * as fourq from '../../ts/blocks/oprf/fourq.ts';
import { concatBytes, configure, type Run, toHex, utf8, withRun } from '../../ts/runtime/index.ts';
import {
  packed,
  seededScalar,
  split,
  times,
  encode as toBytes,
  decode as toNumber,
} from '../oprf/numbers.ts';
import { seededBytes } from '../support/random.ts';
import { isIdentity, MALFORMED, multiplesOf, SMALL } from './points.ts';
import * as reference from './reference.ts';
import { add, decode, encode, G, IDENTITY, multiply, N } from './reference.ts';

// Small batches are to reach the workers too.
Object.assign(threadPlatform, { inPlaceMs: 0 });
beforeEach(() => configure({ threads: 0 }));

const go = <T>(body: (run: Run) => Promise<T>) => withRun({}, body);
const key = seededScalar('key');
const k = reference.scalarOf(key);
const publicKey = encode(multiply(k, G));
const outputOf = (item: Uint8Array) =>
  reference.outputOf(publicKey, item, multiply(k, reference.hashToCurve(item)));

// The lengths lie around BLAKE3's blocks and chunks. Longer lists repeat them, so that each meets every lane.
const DISTINCT = [...times(20, (i) => i), 63, 64, 65, 1023, 1024, 1025, 2049, 65_535, 70_000].map((length) =>
  seededBytes(length, length),
);
const OUTPUTS = DISTINCT.map(outputOf);
const itemsOf = (count: number) => packed(times(count, (i) => DISTINCT[i % DISTINCT.length]));
const outputsOf = (count: number) => times(count, (i) => OUTPUTS[i % OUTPUTS.length]);

/** A whole exchange, in which the sender may alter its replies. */
function exchange(
  count: number,
  alter = (evaluated: Uint8Array, _blinded: Uint8Array) => evaluated,
  secret = key,
) {
  return go(async (run) => {
    const [sent, received, answered] = times(3, () => pointsFor(count));
    const { blinded, blinds } = await fourq.blind(run, itemsOf(count), sent);
    const evaluated = alter(await fourq.blindEvaluate(run, secret, blinded, received), blinded);
    const outputs = split(await fourq.finalize(run, publicKey, blinds, evaluated, answered), 64);
    const prove = () => go((later) => fourq.prove(later, secret, blinded, evaluated, received));
    const verifies = (proof: Uint8Array, against = publicKey) =>
      go((later) => fourq.verify(later, against, blinded, evaluated, proof, [sent, answered]));
    return { blinded, evaluated, outputs, prove, verifies };
  });
}

function replacing(elements: Uint8Array, index: number, element: Uint8Array) {
  const copy = elements.slice();
  copy.set(element, 32 * index);
  return copy;
}

test('the public key and one output are fixed for good', async () => {
  expect(await go((run) => fourq.publicKey(run, key))).toEqual(publicKey);
  const output = await go((run) => fourq.evaluate(run, toBytes(1n), packed([utf8('abc')]), 16));
  expect(toHex(output)).toBe('8b17c41e63e563428d1f8aed6e7a3af4');
});

test.each([0, 2])(
  'outputs equal BigInt at every small size and around a batch, on %i threads',
  async (threads) => {
    configure({ threads });
    for (const count of [...times(threads === 0 ? 18 : 6, (i) => i), 76, 77, 78, 79, 512, 513]) {
      expect(split(await go((run) => fourq.evaluate(run, key, itemsOf(count))), 64)).toEqual(
        outputsOf(count),
      );
      expect((await exchange(count)).outputs).toEqual(outputsOf(count));
    }
  },
);

test('a request is H(x) + r G, with r reduced from 64 fresh bytes, which are wiped with the run', async () => {
  const item = utf8('ada@example.com');
  const blind = () =>
    go(async (run) => {
      const { blinded, blinds } = await fourq.blind(run, packed(times(5, () => item)));
      return { requests: split(blinded), random: split(blinds.random, 64), blinds };
    });
  const [first, second] = [await blind(), await blind()];
  expect(first.requests).toEqual(
    first.random.map((r) => encode(add(reference.hashToCurve(item), multiply(toNumber(r) % N, G)))),
  );
  expect(isIdentity(multiply(N, decode(first.requests[0])!))).toBe(true);
  expect(new Set([...first.requests, ...second.requests].map(toHex)).size).toBe(10);
  expect(first.blinds).toEqual({ random: new Uint8Array(5 * 64), digests: new Uint8Array(5 * 32) });
});

describe('what a peer sends', () => {
  const good = multiplesOf(multiply(12_345n, G), 90);
  const elements = concatBytes(good.map(encode));
  const refused = {
    ...MALFORMED,
    ...Object.fromEntries(
      Object.entries(SMALL).map(([order, point]) => [`a point of order ${order}`, encode(point)]),
    ),
  };

  test.each(Object.entries(refused))(
    'both sides refuse %s in every lane, and name its position',
    async (_, bad) => {
      for (const index of [0, 1, 2, 3, 89]) {
        const refusal = { code: 'PROTOCOL', index };
        await expect(
          go((run) => fourq.blindEvaluate(run, key, replacing(elements, index, bad))),
        ).rejects.toMatchObject(refusal);
        await expect(
          exchange(index + 1, (evaluated) => replacing(evaluated, index, bad)),
        ).rejects.toMatchObject(refusal);
      }
    },
  );

  test('a small point added to a request changes no reply', async () => {
    const small = Object.values(SMALL);
    const mixed = concatBytes(
      good.map((point, i) => encode(add(point, small[(i + (i >> 3)) % small.length]))),
    );
    const expected = multiplesOf(multiply((k * reference.inverse(56n, N)) % N, good[0]), good.length).map(
      encode,
    );
    for (const count of [9, 90])
      expect(split(await go((run) => fourq.blindEvaluate(run, key, mixed.subarray(0, 32 * count))))).toEqual(
        expected.slice(0, count),
      );
  });

  test('a small point added to a reply changes no output, and the proof holds', async () => {
    const small = Object.values(SMALL);
    const { outputs, prove, verifies } = await exchange(8, (evaluated) =>
      concatBytes(split(evaluated).map((reply, i) => encode(add(decode(reply)!, small[i])))),
    );
    expect(outputs).toEqual(outputsOf(8));
    expect(await verifies(await prove())).toBe(true);
  });

  test.each([0, 1, 2, 3, 5])(
    'a right guess of item %i causes no error, and spoils no other output',
    async (guessed) => {
      // The sender takes its guess off the request, which leaves the client with the identity.
      const { outputs } = await exchange(6, (evaluated, blinded) => {
        const rest = add(
          decode(split(blinded)[guessed])!,
          reference.negate(reference.hashToCurve(DISTINCT[guessed])),
        );
        return replacing(evaluated, guessed, encode(multiply((k * reference.inverse(56n, N)) % N, rest)));
      });
      expect(outputs).toEqual(
        outputsOf(6).map((output, i) =>
          i === guessed ? reference.outputOf(publicKey, DISTINCT[i], IDENTITY) : output,
        ),
      );
    },
  );

  test('a public key must have the order N itself', async () => {
    const mixed = [2, 4, 7, 8, 56].map((order) => encode(add(decode(publicKey)!, SMALL[order])));
    for (const bad of [...Object.values(refused), ...mixed]) {
      const finalize = go(async (run) => {
        const { blinded, blinds } = await fourq.blind(run, itemsOf(1));
        return fourq.finalize(run, bad, blinds, blinded);
      });
      await expect(finalize).rejects.toMatchObject({
        code: 'PROTOCOL',
        message: expect.stringContaining('public key'),
      });
    }
  });

  test('a ragged or miscounted list is refused', async () => {
    await expect(go((run) => fourq.blindEvaluate(run, key, elements.subarray(1)))).rejects.toMatchObject({
      code: 'PROTOCOL',
    });
    await expect(exchange(3, (evaluated) => evaluated.subarray(32))).rejects.toMatchObject({
      code: 'PROTOCOL',
    });
  });
});

describe('proofs', () => {
  const otherKey = seededScalar('other key');

  test.each([
    [1, 0],
    [7, 0],
    [133, 2],
  ])('BigInt accepts one of %i elements on %i threads', async (count, threads) => {
    configure({ threads });
    const { blinded, evaluated, prove, verifies } = await exchange(count);
    const proof = await prove();
    expect(reference.verify(publicKey, split(blinded), split(evaluated), proof)).toBe(true);
    configure({ threads: 0 });
    expect(await verifies(proof)).toBe(true);
    expect(await prove()).not.toEqual(proof);
  });

  test('a proof does not depend on how either side splits its sums', async () => {
    const { prove, verifies } = await exchange(4200);
    const proof = await prove();
    configure({ threads: 8 });
    expect(await verifies(proof)).toBe(true);
  });

  test('a false reply in any place, two swapped ones, or two errors that cancel in a plain sum, fail', async () => {
    const shifted = (reply: Uint8Array, by: reference.Point) => encode(add(decode(reply)!, by));
    const cheats = [
      ...times(
        6,
        (index) => (replies: Uint8Array[]) =>
          replies.map((reply, i) => (i === index ? shifted(reply, G) : reply)),
      ),
      ([a, b, ...rest]: Uint8Array[]) => [b, a, ...rest],
      ([a, b, ...rest]: Uint8Array[]) => [shifted(a, G), shifted(b, reference.negate(G)), ...rest],
    ];
    for (const cheat of cheats) {
      const { prove, verifies } = await exchange(6, (evaluated) => concatBytes(cheat(split(evaluated))));
      expect(await verifies(await prove())).toBe(false);
    }
  });

  test('a proof holds for its own public key only', async () => {
    const { prove, verifies } = await exchange(3, undefined, otherKey);
    expect(await verifies(await prove())).toBe(false);
    expect(await verifies(await prove(), await go((run) => fourq.publicKey(run, otherKey)))).toBe(true);
  });

  test('an altered, non-canonical or missized proof fails, as does one that commits to the identity', async () => {
    const { prove, verifies } = await exchange(3);
    const honest = await prove();
    const [c, s] = split(honest);
    const plusOrder = (scalar: Uint8Array) => toBytes(toNumber(scalar) + N);
    const proofs = [
      ...times(64, (at) => honest.map((byte, i) => (i === at ? byte ^ 1 : byte))),
      ...[[plusOrder(c), s], [c, plusOrder(s)], [c], [c, s, s], [], [toBytes(56n), toBytes(N - k)]].map(
        concatBytes,
      ),
      new Uint8Array(64),
    ];
    expect(await verifies(honest)).toBe(true);
    for (const proof of proofs) expect(await verifies(proof)).toBe(false);
  });
});
