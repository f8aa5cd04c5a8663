import fc from 'fast-check';
import { expect, test } from 'vitest';
import { curveFieldProbe } from '#kernels/probes';
import { configure, withRun } from '../../ts/runtime/index.ts';
import { decode, P, split, times } from './numbers.ts';

configure({ threads: 0 });

// The bounds that wasm/curve/limbs.hpp states.
const UNIT = 4130;
const MAGNITUDES = [
  [1, 1],
  [2, 2],
  [2, 3],
  [3, 2],
  [1, 3],
  [3, 1],
];

type Limbs = number[];
const slot = (lane: number, limb: number) => (limb >> 1) * 8 + lane * 2 + (limb & 1);
const integerOf = (limbs: Limbs) =>
  ((limbs.reduceRight((sum, limb) => sum * 8192n + BigInt(limb), 0n) % P) + P) % P;

function interleave(lanes: Limbs[]) {
  const vectors = new Int16Array(80);
  for (const [lane, limbs] of lanes.entries())
    for (const [i, limb] of limbs.entries()) vectors[slot(lane, i)] = limb;
  return vectors;
}

async function probe(a: Limbs[], b: Limbs[]) {
  const { out, bytes } = await withRun({}, (run) =>
    curveFieldProbe(run, { a: interleave(a), b: interleave(b) }),
  );
  const vectors = new Int16Array(out.buffer);
  return times(4, (lane) => {
    const [product, square, carried] = times(3, (k) => times(20, (i) => vectors[80 * k + slot(lane, i)]));
    return { product, square, carried, canonical: decode(split(bytes)[lane]) };
  });
}

function expectReduced(limbs: Limbs, value: bigint) {
  expect(integerOf(limbs)).toBe(value % P);
  expect(Math.max(...limbs.map(Math.abs))).toBeLessThanOrEqual(UNIT);
}

async function check(a: Limbs[], b: Limbs[], magnitude: number) {
  for (const [lane, result] of (await probe(a, b)).entries()) {
    const x = integerOf(a[lane]);
    expectReduced(result.product, x * integerOf(b[lane]));
    if (magnitude <= 2) expectReduced(result.square, x * x);
    expectReduced(result.carried, x);
    expect(result.canonical).toBe(x);
  }
}

function extremes(magnitude: number) {
  const most = magnitude * UNIT;
  return [
    () => most,
    () => -most,
    (i: number) => (i % 2 ? most : -most),
    (i: number) => (i < 10 ? most : -most),
  ].map((limb) => times(20, limb));
}

function limbsOf(value: bigint) {
  const size = value < 0n ? -value : value;
  return times(20, (i) => Number((size >> BigInt(13 * i)) & 8191n) * (value < 0n ? -1 : 1));
}

test.each(MAGNITUDES)('no column overflows at the extremes of magnitudes %i and %i', async (m, n) => {
  for (const b of extremes(n))
    await check(
      extremes(m),
      times(4, () => b),
      m,
    );
});

test.each(MAGNITUDES)('random limbs of magnitudes %i and %i agree with BigInt', async (m, n) => {
  const lanes = (magnitude: number) => {
    const most = magnitude * UNIT;
    const limb = fc.oneof(
      fc.integer({ min: -most, max: most }),
      fc.constantFrom(0, most, -most, 4095, -4096),
    );
    return fc.array(fc.array(limb, { minLength: 20, maxLength: 20 }), { minLength: 4, maxLength: 4 });
  };
  await fc.assert(
    fc.asyncProperty(lanes(m), lanes(n), (a, b) => check(a, b, m)),
    { seed: 1, numRuns: 50 },
  );
});

test('values beside the multiples of p become canonical, in every lane', async () => {
  const offsets = [-38n, -20n, -19n, -18n, -1n, 0n, 1n, 18n, 19n, 20n, 38n];
  const edges = [-31n, -2n, -1n, 0n, 1n, 2n, 31n].flatMap((k) =>
    offsets.map((offset) => limbsOf(k * P + offset)),
  );
  const four = (from: number) => times(4, (lane) => edges[(from + lane) % edges.length]);
  for (let i = 0; i < edges.length; i++) await check(four(i), four(7 * i), 2);
});

test('the largest magnitude still carries and encodes', async () => {
  const a = extremes(6);
  for (const [lane, { carried, canonical }] of (await probe(a, a)).entries()) {
    expectReduced(carried, integerOf(a[lane]));
    expect(canonical).toBe(integerOf(a[lane]));
  }
});
