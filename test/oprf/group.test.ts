import { ristretto255_hasher } from '@noble/curves/ed25519.js';
import { describe, expect, test } from 'vitest';
import { curveProofResponse } from '#kernels/curve';
import { batchSize } from '../../ts/blocks/group/batches.ts';
import * as group from '../../ts/blocks/group/index.ts';
import { concatBytes, configure, loadSodium, type Run, withRun } from '../../ts/runtime/index.ts';
import { seededBytes } from '../support/random.ts';
import { decode, encode, L, P, seededScalar, split, times } from './numbers.ts';

configure({ threads: 0 });

const sodium = await loadSodium();
const go = <T>(body: (run: Run) => Promise<T>) => withRun({}, body);
const points = times(300, (i) => sodium.crypto_core_ristretto255_from_hash(seededBytes(`point ${i}`, 64)));
const scalars = times(300, (i) => seededScalar(`scalar ${i}`));
const first = (list: Uint8Array[], count: number) => concatBytes(list.slice(0, count));
const product = (scalar: Uint8Array, point: Uint8Array) =>
  sodium.crypto_scalarmult_ristretto255(scalar, point);
const products = points.map((point, i) => product(scalars[i], point));

// The kernel halves a scalar and cuts it into signed nibbles: these reach the ends of both steps.
const nibbles = (digit: string) => (2n * BigInt(`0x${digit.repeat(62)}`)) % L;
const EDGE_SCALARS = [
  1n,
  2n,
  3n,
  15n,
  16n,
  17n,
  2n ** 251n,
  2n ** 252n - 1n,
  2n ** 252n,
  2n ** 252n + 1n,
  (L - 1n) / 2n,
]
  .concat([...'1789f'].map(nibbles))
  .flatMap((value) => [value, L - value])
  .map(encode);

describe('multiplication equals libsodium', () => {
  test('at every size up to 20, and around a shared inversion and a batch', async () => {
    const byKey = points.map((point) => product(scalars[0], point));
    for (const count of [...times(21, (i) => i), 127, 128, 129, 133, 256, 257, 300]) {
      const elements = first(points, count);
      expect(await go((run) => group.multiply(run, elements, first(scalars, count)))).toEqual(
        first(products, count),
      );
      expect(await go((run) => group.multiply(run, elements, scalars[0]))).toEqual(first(byKey, count));
    }
  });

  test('for edge scalars in every lane', async () => {
    for (let shift = 0; shift < 4; shift++) {
      const list = [...scalars.slice(0, shift), ...EDGE_SCALARS];
      const got = await go((run) => group.multiply(run, first(points, list.length), concatBytes(list)));
      expect(split(got)).toEqual(list.map((scalar, i) => product(scalar, points[i])));
    }
  });

  test('for the generator', async () => {
    const got = await go((run) => group.multiplyBase(run, concatBytes(EDGE_SCALARS)));
    expect(split(got)).toEqual(
      EDGE_SCALARS.map((scalar) => sodium.crypto_scalarmult_ristretto255_base(scalar)),
    );
  });

  test('beside a zero scalar, which gives the identity', async () => {
    const zeroed = (list: Uint8Array[]) => first(list, 12).fill(0, 5 * 32, 6 * 32);
    expect(await go((run) => group.multiply(run, first(points, 12), zeroed(scalars)))).toEqual(
      zeroed(products),
    );
  });
});

test('sums and differences equal libsodium, for equal elements too', async () => {
  const left = points.slice(0, 41);
  const right = left.map((point, i) => (i % 5 === 0 ? point : products[i]));
  const both = [concatBytes(left), concatBytes(right)] as const;
  expect(split(await go((run) => group.add(run, ...both)))).toEqual(
    left.map((point, i) => sodium.crypto_core_ristretto255_add(point, right[i])),
  );
  expect(split(await go((run) => group.subtract(run, ...both)))).toEqual(
    left.map((point, i) => sodium.crypto_core_ristretto255_sub(point, right[i])),
  );
});

test.each([
  [1, 'd'],
  [16, 'veilset test'],
  [32, 'veilset test'],
  [64, 'x'.repeat(255)],
])('hashing digests of %i bytes equals noble', async (width, DST) => {
  const digests = seededBytes(width, 13 * width);
  const expected = split(digests, width).map((digest) =>
    ristretto255_hasher.hashToCurve(digest, { DST }).toBytes(),
  );
  expect(split(await go((run) => group.hashToGroup(run, DST, digests, width)))).toEqual(expected);
  expect(split(await go((run) => group.hashAndMultiply(run, DST, digests, width, scalars[1])))).toEqual(
    expected.map((point) => product(scalars[1], point)),
  );
});

test('a weighted sum equals libsodium, at sizes that take each width of window', async () => {
  const weights = [...EDGE_SCALARS, ...scalars].slice(0, points.length);
  const sumOf = (elements: Uint8Array, factors: Uint8Array) =>
    go(async (run) => group.vartimeSum(run, await group.decode(run, elements), factors));
  let expected = product(weights[0], points[0]);
  for (let count = 1; count < points.length; count++) {
    if (count < 10 || count % 23 === 0)
      expect(await sumOf(first(points, count), first(weights, count))).toEqual(expected);
    expected = sodium.crypto_core_ristretto255_add(expected, product(weights[count], points[count]));
  }
  for (const copies of [2, 3, 6, 15]) {
    const repeated = (list: Uint8Array[]) => concatBytes(times(copies, () => list).flat());
    expect(await sumOf(repeated(points), repeated(weights))).toEqual(
      product(encode(BigInt(copies)), expected),
    );
  }
});

describe('decoding', () => {
  const withTopBit = encode(decode(points[0]) + 2n ** 255n);
  const REFUSED = {
    'the identity': encode(0n),
    'zero written as p': encode(P),
    'a valid value written as itself plus p': encode(P + 4n),
    'a valid value with the top bit set': withTopBit,
    'a negative value': encode(P - decode(points[0])),
    'a point with y = 0': encode(P - 1n),
    'a value off the curve': encode(8n),
    'a point with a negative x y': encode(2n),
    'all ones': new Uint8Array(32).fill(255),
  };

  test.each(Object.entries(REFUSED))('refuses %s in every lane, and names its position', async (_, bad) => {
    for (const index of [0, 1, 2, 3, 4, 299]) {
      const good = first(points, Math.max(5, index + 1));
      const elements = good.slice();
      elements.set(bad, 32 * index);
      const refusal = { code: 'PROTOCOL', index };
      await expect(go((run) => group.multiply(run, elements, scalars[0]))).rejects.toMatchObject(refusal);
      await expect(go((run) => group.add(run, good, elements))).rejects.toMatchObject(refusal);
      await expect(go((run) => group.subtract(run, elements, good))).rejects.toMatchObject(refusal);
      await expect(go((run) => group.decode(run, elements))).rejects.toMatchObject(refusal);
    }
  });

  test('accepts just what libsodium accepts, among small, large and random values', async () => {
    const values = [
      ...times(100, (i) => encode(BigInt(i + 1))),
      ...times(100, (i) => encode(2n ** 255n - BigInt(i + 1))),
      ...times(400, (i) => encode(decode(seededBytes(i, 32)) & (2n ** 255n - 2n))),
    ];
    const verdicts = await go((run) => Promise.all(values.map((bytes) => group.isElement(run, bytes))));
    expect(verdicts).toEqual(values.map((bytes) => sodium.crypto_core_ristretto255_is_valid_point(bytes)));
    expect(verdicts.filter(Boolean).length).toBeGreaterThan(100);
  });

  test('refuses a ragged or miscounted buffer', async () => {
    const refusal = { code: 'PROTOCOL' };
    await expect(go((run) => group.multiply(run, new Uint8Array(33), scalars[0]))).rejects.toMatchObject(
      refusal,
    );
    await expect(go((run) => group.multiply(run, first(points, 3), first(scalars, 2)))).rejects.toMatchObject(
      refusal,
    );
    await expect(go((run) => group.add(run, first(points, 3), first(points, 2)))).rejects.toMatchObject(
      refusal,
    );
  });
});

describe('scalars', () => {
  const list = [...EDGE_SCALARS, ...scalars];

  test("a proof's response, r - c k, equals BigInt", async () => {
    for (const [i, k] of list.entries()) {
      const [r, c] = [list[(7 * i) % list.length], list.at(-1 - i)!];
      const { out } = await go((run) => curveProofResponse(run, { nonce: r, challenge: c, key: k }));
      expect(decode(out)).toBe((decode(r) + (L - decode(c)) * decode(k)) % L);
    }
  });

  test('inverses equal BigInt', async () => {
    for (const count of [0, 1, 2, list.length]) {
      const inverses = split(await go((run) => group.invertScalars(run, first(list, count))));
      expect(inverses.map((inverse, i) => (decode(inverse) * decode(list[i])) % L)).toEqual(
        times(count, () => 1n),
      );
      expect(inverses.every(group.isScalar)).toBe(true);
    }
  });

  test('only 1 to l - 1, in 32 bytes, is a scalar', () => {
    expect(list.every(group.isScalar)).toBe(true);
    const refused = [0n, L, L + 1n, L + 2n ** 200n, 2n ** 256n - 1n].map(encode);
    expect([...refused, scalars[0].slice(1), first(scalars, 2)].some(group.isScalar)).toBe(false);
  });

  test('random ones are distinct, and use all 252 bits', () => {
    const values = split(group.randomScalars(3000)).map(decode);
    expect(new Set(values).size).toBe(3000);
    expect(values.slice(-100).reduce((bits, value) => bits | value)).toBe(2n ** 252n - 1n);
  });
});

test('batches are even across threads, and fill their lanes', () => {
  const size = (threads: number, count: number) => batchSize({ threads } as Run, count);
  expect([size(2, 0), size(2, 1), size(2, 100), size(2, 1024), size(2, 1100), size(8, 1024)]).toEqual([
    4, 4, 52, 256, 184, 128,
  ]);
});
