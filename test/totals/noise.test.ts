import { describe, expect, test, vi } from 'vitest';
import { deviationOf, drawLaplace, sampleNoise } from '../../ts/pair/totals/noise.ts';
import { describeNoise, layoutOf, noiseScales, sensitivities } from '../../ts/pair/totals/terms.ts';
import { seedChance } from '../support/chance.ts';
import { seededDraws } from '../support/random.ts';
import { KINDS, names, personOf, plainJoin, run, sumOf } from './support.ts';

const scaleOf = (numerator: number, denominator = 1) => ({
  numerator: BigInt(numerator),
  denominator: BigInt(denominator),
});

function samplesOf(scale, count = 40_000) {
  const draw = seededDraws(`${scale.numerator}/${scale.denominator}`);
  return Array.from({ length: count }, () =>
    Number(drawLaplace(scale, (bound) => BigInt(draw(Number(bound))))),
  );
}

/** Pearson's statistic against the discrete Laplace distribution, in standard deviations above its mean. */
function misfit(samples: number[], scale: number) {
  const ratio = Math.exp(-1 / scale);
  const step = Math.ceil(scale / 2);
  // The chance of at least `least`.
  const tail = (least: number) => (least > 0 ? ratio ** least / (1 + ratio) : 1 - tail(1 - least));
  const edges = [-Infinity, ...[-3, -2, -1, 0, 1, 2, 3].map((at) => at * step), Infinity];
  const terms = edges.slice(1).map((end, cell) => {
    const expected = samples.length * (tail(edges[cell]) - tail(end));
    return (samples.filter((x) => x >= edges[cell] && x < end).length - expected) ** 2 / expected;
  });
  const freedom = terms.length - 1;
  return (terms.reduce((total, term) => total + term) - freedom) / Math.sqrt(2 * freedom);
}

describe('the sampler', () => {
  test.each([
    [1, 1],
    [2, 3],
    [7, 2],
    [5000, 3],
  ])(
    'fits the scale %i/%i and its deviation, which samples of half that scale do not',
    (numerator, denominator) => {
      const scale = scaleOf(numerator, denominator);
      const samples = samplesOf(scale);
      expect(misfit(samples, numerator / denominator)).toBeLessThan(4);
      expect(misfit(samplesOf(scaleOf(numerator, 2 * denominator)), numerator / denominator)).toBeGreaterThan(
        100,
      );
      const deviation = Math.sqrt(samples.reduce((total, x) => total + x * x, 0) / samples.length);
      expect(deviation / deviationOf(scale)).toBeCloseTo(1, 1);
    },
  );

  test('fills the low bits at a scale beyond floating point, and draws as much whatever it gives', (context) => {
    seedChance(context);
    const samples = Array.from({ length: 8 }, () => {
      vi.mocked(crypto.getRandomValues).mockClear();
      return [
        sampleNoise({ numerator: 2n ** 100n, denominator: 3n }),
        vi.mocked(crypto.getRandomValues).mock.calls.length,
      ];
    });
    expect(new Set(samples.map(([noise]) => noise & 0xffffn)).size).toBe(8);
    expect(samples.every(([noise]) => noise * noise > 2n ** 160n)).toBe(true);
    expect(new Set(samples.map(([, draws]) => draws)).size).toBe(1);
  });
});

const column = (name: string) => ({ name, decimals: 0, bits: 64 });
const release = (more = {}) => ({
  columns: [column('a'), column('b')],
  lists: [{ senderSize: 100, receiverSize: 100 }],
  ofRecords: false,
  hideCount: false,
  minCount: 0,
  noise: {
    epsilon: 0.3,
    clamps: [
      [-4n, 6n],
      [0n, 50n],
    ],
  },
  ...more,
});

test.each([
  ['the count and each column', {}, 1, [10, 100, 500]],
  ['the columns, if the count is hidden', { hideCount: true }, 1, [200 / 3, 1000 / 3]],
  ['a hidden count too, if it is compared', { hideCount: true, minCount: 1 }, 1, [10, 100, 500]],
  ['four times as much noise for three kinds', { ofRecords: true }, 3, [40, 400, 2000]],
])('ε is split over %s', (_, more, kinds, expected) => {
  const scales = noiseScales(release(more), kinds);
  expect(scales.map(({ numerator, denominator }) => Number(numerator) / Number(denominator))).toEqual(
    expected,
  );
});

test('the shares hold the noise of the most columns and kinds, at the least ε', () => {
  const columns = Array.from({ length: 4096 }, (_, at) => column(`c${at}`));
  const noise = { epsilon: 1e-6, clamps: columns.map(() => [-(2n ** 63n), 2n ** 63n - 1n]) };
  const lists = new Array(8).fill({ senderSize: 2 ** 21, receiverSize: 1 });
  const widest = release({ columns, noise, lists, ofRecords: true, minCount: 2 ** 32 });
  const { countBytes, sumBytes } = layoutOf(widest);
  const { countDeviation, deviation } = describeNoise(widest);
  expect([countBytes <= 8, Math.max(...sumBytes) <= 16]).toEqual([true, true]);
  expect(2 ** (8 * countBytes - 1)).toBeGreaterThan(40 * countDeviation);
  expect(2 ** (8 * sumBytes[0] - 1)).toBeGreaterThan(40 * deviation.c0);
});

describe('a run', () => {
  test('adds to each sum noise of the stated scale, which half that scale would not fit', async (context) => {
    seedChance(context);
    const columns = names(150);
    const each = (value) => Object.fromEntries(columns.map((name) => [name, value]));
    const terms = { values: each([7, 99]), noise: { epsilon: 15, clamp: each([0, 10]) }, hideCount: true };
    const { receiver } = await run(['a', 'b'], ['a', 'b'], { ...terms, announcedSize: 2 });
    const noise = Object.values(receiver.sums).map((sum) => Number(sum) - 17);
    expect(receiver.noise).toEqual({ epsilon: 15, deviation: each(deviationOf(scaleOf(100))) });
    expect(misfit(noise, 100)).toBeLessThan(4);
    expect(misfit(noise, 50)).toBeGreaterThan(8);
  });

  test('lets the noisy count meet the threshold, even where nothing matches', async (context) => {
    seedChance(context);
    const terms = { noise: { epsilon: 0.001 }, minCount: 1, announcedSize: 1 };
    const results = [];
    for (let round = 0; round < 8; round++) results.push((await run([], [], terms)).receiver);
    const released = results.filter(({ released }) => released);
    expect([released.length > 0, released.length < 8]).toEqual([true, true]);
    expect(
      released.every(({ count, noise }) => count >= 1 && Math.round(noise.countDeviation) === 1414),
    ).toBe(true);
    expect(new Set(released.map(({ count }) => count)).size).toBe(released.length);
  });
});

describe('one record more or less moves the true result by no more than the sensitivity', () => {
  const clamps = [[-4n, 6n]];
  const assumed = (kinds: number, ofRecords: boolean) =>
    sensitivities(release({ ofRecords, noise: { epsilon: 1, clamps } }), kinds);
  const distance = (a: bigint, b: bigint) => (a > b ? a - b : b - a);

  test.each([1, 3])('in any small plain join with %i kinds', (count) => {
    const kinds = Object.keys(KINDS).slice(0, count);
    const draw = seededDraws(count);
    const record = () => ({
      v: draw(2) ? -4 : 6,
      ...Object.fromEntries(kinds.map((kind) => [kind, `${draw(5) || ''}`])),
    });
    const truth = (theirs, mine) => {
      const people = new Map();
      for (const at of plainJoin(theirs, mine, kinds)) {
        const person = personOf(theirs[at], kinds);
        people.set(person, (people.get(person) ?? 0) + theirs[at].v);
      }
      return [BigInt(people.size), sumOf([...people.values()].map((v) => Math.max(-4, Math.min(6, v))))];
    };
    const most = [0n, 0n];
    for (let round = 0; round < 4000; round++) {
      const [theirs, mine] = [3, 2].map((size) => Array.from({ length: size }, record));
      for (const neighbour of [truth([...theirs, record()], mine), truth(theirs, [...mine, record()])]) {
        for (const [figure, value] of truth(theirs, mine).entries())
          if (distance(value, neighbour[figure]) > most[figure])
            most[figure] = distance(value, neighbour[figure]);
      }
    }
    expect(most[0]).toBe(BigInt(count));
    expect(most.every((moved, figure) => moved <= assumed(count, true)[figure])).toBe(true);
  });

  const three = [...'abc'].map((key, at) => ({ [Object.keys(KINDS)[at]]: key }));
  test.each([
    ['a bare key of many large rows', ['a'], ['b', 'b', 'b'], ['a', 'b'], undefined, [1n, 6n]],
    ['a record of many large rows', [three[0]], [three[1], three[1], three[1]], three, KINDS, [1n, 6n]],
    ['a repeat of a record', three, [three[0]], three, KINDS, [0n, 0n]],
    [
      'a record that shares the keys of three others',
      three,
      [{ email: 'a', phone: 'b', card: 'c' }],
      three,
      KINDS,
      [3n, 18n],
    ],
  ])('in the protocol, for %s', async (_, theirs, added, mine, normalize, moved) => {
    const figuresOf = async (rows) => {
      const terms = { values: { v: rows.map(() => 1e9) }, noise: { epsilon: 1e12, clamp: { v: clamps[0] } } };
      const { receiver } = await run(rows, mine, { ...terms, announcedSize: 4 }, { normalize });
      return [BigInt(receiver.count), receiver.sums.v];
    };
    const [without, including] = [await figuresOf(theirs), await figuresOf([...theirs, ...added])];
    expect(without.map((value, figure) => distance(value, including[figure]))).toEqual(moved);
    expect(
      assumed(normalize ? 3 : 1, Boolean(normalize)).every((most, figure) => moved[figure] <= most),
    ).toBe(true);
  });
});

test('a sample leaves none of its random bytes behind', () => {
  const random = vi.spyOn(crypto, 'getRandomValues');
  sampleNoise(scaleOf(10));
  const drawn = random.mock.calls.flatMap(([bytes]) => [...bytes]);
  random.mockRestore();
  expect(new Set(drawn)).toEqual(new Set([0]));
});
