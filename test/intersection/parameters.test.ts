import { describe, expect, test } from 'vitest';
import { filterBits } from '../../ts/pair/intersection/gbf.ts';
import { maskBytes } from '../../ts/pair/intersection/masks.ts';
import { loadMethod, METHODS, NAMED_ONLY } from '../../ts/pair/intersection/methods.ts';
import { letterCount } from '../../ts/pair/intersection/psz.ts';
import { cheapestMethod, methodsThatFit } from '../../ts/pair/session/method.ts';
import { seededSets } from '../support/random.ts';
import { intersect, plan } from './support.ts';

const SIZES = [1, 2, 3, 100, 2 ** 10, 10_923, 2 ** 16, 2 ** 20, 2 ** 24];

/** Whether strings of so many bytes keep so many pairs apart, but for 2^-41. */
const separates = (bytes: number, pairs: number) => BigInt(pairs) << 41n <= 1n << BigInt(8 * bytes);

test.each(SIZES)('masks and words are the shortest that %i keys allow', (size) => {
  for (const other of SIZES) {
    const bytes = maskBytes(plan(size, other), { ways: 3, batch: 1 });
    expect([separates(bytes, 3 * size * other), separates(bytes - 1, 3 * size * other)]).toEqual([
      true,
      false,
    ]);
  }
  const letters = letterCount(plan(size, 1));
  expect([separates(letters, 3 * size), separates(letters - 1, 3 * size)]).toEqual([true, false]);
});

test.each(SIZES.filter((size) => size <= 2 ** 18))(
  'a Bloom filter of %i keys is at most half full',
  (size) => {
    const bits = filterBits(plan(1, size));
    expect(filterBits(plan(size, 1))).toBe(bits);
    expect(size * Math.log1p(-128 / bits)).toBeGreaterThanOrEqual(-Math.LN2);
    expect(bits).toBeLessThan(185 * size + 80);
  },
);

test.each(['kkrt', 'psz', 'gbf', 'prty', 'voprf'])(
  'the traffic of %s is what its cost says',
  async (method) => {
    const { first, second } = seededSets(1, 3000, 2000, 10);
    const { stats } = (await intersect(first, second, { method })).receiver;
    expect(
      (stats.bytesSent + stats.bytesReceived) / (await loadMethod(method)).cost(plan(3000, 2000)).bytes,
    ).toBeCloseTo(1, 1);
  },
);

describe('auto', () => {
  const choose = (sender: number, receiver: number, bandwidth: number) => {
    const fitting = methodsThatFit(METHODS, Math.max(sender, receiver));
    return cheapestMethod(METHODS, fitting, plan(sender, receiver, bandwidth));
  };

  test.each([2 ** 17, 2 ** 20, 2 ** 24])('takes prty for %i a side, or kkrt on a very quick link', (size) => {
    expect([100, 10_000].map((bandwidth) => choose(size, size, bandwidth))).toEqual(['prty', 'kkrt']);
  });

  test.each(Object.keys(NAMED_ONLY))('loses nothing by leaving out %s', async (name) => {
    const methods = { ...METHODS, [name]: await loadMethod(name) };
    const sizes = SIZES.filter((size) => size <= methods[name].maxItems);
    const plans = sizes.flatMap((a) => sizes.flatMap((b) => [0.1, 100, 1e6].map((mbit) => plan(a, b, mbit))));
    expect(plans.map((each) => cheapestMethod(methods, Object.keys(methods), each))).not.toContain(name);
  });
});
