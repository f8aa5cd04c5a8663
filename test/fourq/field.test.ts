import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fourqFieldProbe } from '#kernels/probes';
import { configure, withRun } from '../../ts/runtime/index.ts';
import { times } from '../oprf/numbers.ts';
import { type Complex, minus, mod, product } from './reference.ts';

configure({ threads: 0 });

// The layout and the bounds that wasm/fourq/limbs.hpp states.
const slotOf = (limb: number) => (3 * limb) % 10;
const boundOf = (limb: number) => (slotOf(limb) < 7 ? 4096 : 2048) + (limb % 5 === 1 ? 65 : 0);
const BOUNDS = times(20, (i) => boundOf(i % 10));
const MAGNITUDES = [
  [1, 1],
  [2, 2],
  [3, 1],
  [1, 3],
];

/** Ten limbs of the real part, and ten of the imaginary one. */
type Limbs = number[];
const placeOf = (lane: number, i: number) =>
  40 * Math.floor(i / 10) + 8 * (slotOf(i) % 5) + 2 * lane + Math.floor(slotOf(i) / 5);
const integerOf = (limbs: Limbs) =>
  mod(limbs.reduce((sum, limb, j) => sum + (BigInt(limb) << BigInt(Math.ceil((127 * j) / 10))), 0n));
const complexOf = (limbs: Limbs): Complex => [integerOf(limbs.slice(0, 10)), integerOf(limbs.slice(10))];

function interleave(lanes: Limbs[]) {
  const vectors = new Int16Array(80);
  for (const [lane, limbs] of lanes.entries())
    for (const [i, limb] of limbs.entries()) vectors[placeOf(lane, i)] = limb;
  return vectors;
}

async function check(...operands: [a: Limbs[], b: Limbs[], c: Limbs[]]) {
  const [a, b, c] = operands.map(interleave);
  const { out, words } = await withRun({}, (run) => fourqFieldProbe(run, { a, b, c }));
  const [vectors, canonical] = [new Int16Array(out.buffer), new Uint32Array(words.buffer)];
  for (let lane = 0; lane < 4; lane++) {
    const [x, y, z] = operands.map((lanes) => complexOf(lanes[lane]));
    const conjugate = ([re, im]: Complex): Complex => [re, mod(-im)];
    const results = times(7, (k) => times(20, (i) => vectors[80 * k + placeOf(lane, i)]));
    expect(results.map(complexOf)).toEqual([
      product(x, y),
      product(x, conjugate(y)),
      minus(product(x, y), z),
      product(z, z),
      minus(product(z, z), x),
      product(z, conjugate(z)),
      x,
    ]);
    expect(results.flatMap((limbs) => limbs.filter((limb, i) => Math.abs(limb) > BOUNDS[i]))).toEqual([]);
    const part = (first: number) =>
      times(4, (i) => BigInt(canonical[4 * (first + i) + lane]) << BigInt(32 * i)).reduce(
        (sum, word) => sum + word,
      );
    expect([part(0), part(4)]).toEqual(x);
  }
}

const extremes = (magnitude: number) =>
  [
    () => 1,
    () => -1,
    (i: number) => (i < 10 ? 1 : -1),
    (i: number) => (i < 10 ? -1 : 1),
    (i: number) => (-1) ** i,
  ].map((sign) => BOUNDS.map((bound, i) => sign(i) * magnitude * bound));
const everyLane = (limbs: Limbs) => times(4, () => limbs);

test.each(MAGNITUDES)('the largest limbs of magnitudes %i and %i overflow nothing', async (left, right) => {
  for (const a of extremes(left))
    for (const [i, b] of extremes(right).entries())
      await check(everyLane(a), everyLane(b), everyLane(extremes(1)[i]));
});

test('zero, p and their neighbours have canonical words', async () => {
  const top = (limb: number, low: number) => times(20, (i) => (i % 10 === 9 ? limb : i % 10 === 0 ? low : 0));
  for (const limb of [0, 4096, -4096])
    for (const low of [-2, -1, 0, 1, 2])
      await check(everyLane(top(limb, low)), everyLane(top(0, 1)), everyLane(top(0, low)));
});

test.each(MAGNITUDES)(
  'random limbs of magnitudes %i and %i equal BigInt, in every lane',
  async (left, right) => {
    const lanes = (magnitude: number) =>
      fc.array(
        fc.tuple(...BOUNDS.map((bound) => fc.integer({ min: -magnitude * bound, max: magnitude * bound }))),
        { minLength: 4, maxLength: 4 },
      );
    await fc.assert(fc.asyncProperty(lanes(left), lanes(right), lanes(1), check), { seed: 1, numRuns: 40 });
  },
);
