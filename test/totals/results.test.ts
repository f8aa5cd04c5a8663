import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { cardinality, sum } from '../../ts/pair/index.ts';
import { pair } from '../pair/support.ts';
import { EFFORT } from '../support/random.ts';
import { KINDS, names, personOf, plainJoin, run, sumOf } from './support.ts';

const [LEAST, MOST] = [-(2n ** 63n), 2n ** 63n - 1n];
const value = fc.oneof(fc.bigInt(LEAST, MOST), fc.constantFrom(LEAST, MOST, -1n, 0n));
const key = fc.integer({ min: 0, max: 11 }).map(String);
const seeded = { seed: 18, numRuns: 4 * EFFORT };
const figures = ({ receiver: { stats: _, ...result } }) => result;

describe('without noise, totals equal a plain join', () => {
  test('of bare keys with repeats and extreme values', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.tuple(key, value), { minLength: 8, maxLength: 30 }),
        fc.array(key, { minLength: 3, maxLength: 12 }),
        fc.constantFrom(undefined, 'max', 'min'),
        async (rows, mine, repeats) => {
          const common = [...new Set(mine)].map((own) =>
            rows.filter(([key]) => key === own).map(([, v]) => v),
          );
          const merged = common
            .filter((values) => values.length > 0)
            .map((values) => values.sort((a, b) => Number(a - b)))
            .map((values) => ({ max: values.at(-1), min: values[0] })[repeats] ?? sumOf(values));
          const terms = { values: { v: rows.map(([, v]) => v) }, repeats };
          const { sender, receiver } = await run(
            rows.map(([key]) => key),
            mine,
            terms,
          );
          expect(receiver).toMatchObject({
            released: true,
            count: merged.length,
            sums: { v: sumOf(merged) },
          });
          expect(Object.keys(sender)).toEqual(['stats']);
        },
      ),
      seeded,
    ));

  const field = fc.oneof(fc.constantFrom(null, undefined, ''), key, fc.array(key, { maxLength: 3 }));
  const record = fc.record({ email: field, phone: field, card: field });

  test('of records with lists, blanks and shared keys, each record once', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.tuple(record, value), { minLength: 4, maxLength: 9 }),
        fc.array(record, { minLength: 2, maxLength: 5 }),
        fc.constantFrom(undefined, 9),
        async (rows, mine, announcedSize) => {
          const theirs = rows.map(([record]) => record);
          const joined = plainJoin(theirs, mine);
          const values = { v: rows.map(([, v]) => v) };
          const { receiver } = await run(theirs, mine, { values }, { normalize: KINDS, announcedSize });
          expect([receiver.count, receiver.sums.v]).toEqual([
            new Set(joined.map((at) => personOf(theirs[at]))).size,
            sumOf(joined.map((at) => values.v[at])),
          ]);
        },
      ),
      seeded,
    ));

  test.each([
    [undefined, 2n ** 31n + 6n],
    ['min', 7n],
  ])('of a repeated record, which counts once, with repeats: %s', async (repeats, sum) => {
    const [ada, bob] = [{ email: 'a', phone: '1' }, { email: 'b' }];
    const terms = { values: { v: Int32Array.of(2 ** 31 - 1, 100, 2, 5) }, repeats };
    const { receiver } = await run([ada, {}, ada, bob], [ada, bob], terms, { normalize: KINDS });
    expect([receiver.count, receiver.sums.v]).toEqual([2, sum]);
  });

  test('where kinds conflict, a kind is empty, and one record has hundreds of keys', async () => {
    const theirs = [
      { email: 'a', phone: '1' },
      { email: 'b', phone: '2' },
      { email: names(300), phone: '3' },
      { email: names(300, 300), phone: 'shared' },
      { email: 'c', phone: 'shared' },
      { email: 'd', phone: '4', card: 'x' },
    ];
    const mine = [
      { email: 'a', phone: '2' },
      { email: ['a', '4', ...names(1, 77)], phone: ['1', 'shared'] },
    ];
    const skips = [];
    const terms = {
      values: { v: Int32Array.of(1, 2, 4, 8, 16, 32) },
      onSkip: ({ index }) => skips.push(index),
    };
    const { receiver } = await run(theirs, mine, terms, { normalize: KINDS });
    expect([receiver.count, receiver.sums.v, skips]).toEqual([3, 7n, [3, 4]]);
  });

  test.each([
    [0, 0],
    [0, 3],
    [3, 0],
  ])('of %i keys and %i', async (theirs, mine) => {
    const terms = { values: { v: new Array(theirs).fill(5) }, decimals: { v: 2 } };
    const none = { released: true, count: 0, sums: { v: 0n }, decimals: { v: 2 } };
    expect(figures(await run(names(theirs), names(mine), terms))).toEqual(none);
    expect(figures(await run(names(theirs), names(mine), { ...terms, minCount: 1 }))).toEqual({
      released: false,
    });
  });

  test('across batches and shards, on silent OT', async () => {
    const values = { up: Int32Array.from(names(27_000).keys()), down: new BigInt64Array(27_000).fill(LEAST) };
    const { receiver } = await run(names(27_000), names(17_000, 26_000), { values, minCount: 1000 });
    expect([receiver.count, receiver.sums]).toEqual([1000, { up: 26_499_500n, down: 1000n * LEAST }]);
  });
});

describe('a threshold', () => {
  const terms = { values: { v: new Array(130).fill(-2) }, minCount: 128 };

  test.each([
    [127, { released: false }],
    [128, { released: true, count: 128, sums: { v: -256n }, decimals: { v: 0 } }],
  ])('of 128 with %i matches gives %o', async (common, result) => {
    expect(figures(await run(names(130), names(common), terms))).toEqual(result);
  });

  test('holds for a hidden count, with sums or without, and above any size', async () => {
    const hidden = (more) => run(names(130), names(128), { hideCount: true, ...more }).then(figures);
    expect(await hidden(terms)).toEqual({ released: true, sums: { v: -256n }, decimals: { v: 0 } });
    expect(await hidden({ minCount: 128 })).toEqual({ released: true, sums: {}, decimals: {} });
    expect(await hidden({ minCount: 2 ** 32 })).toEqual({ released: false });
  });
});

test('repeats merge before the clamp, which is in the real unit', async () => {
  const keys = ['a', 'a', 'b', 'c', 'c', 'd', 'd', 'e', 'f'];
  const values = { v: [300, 300, -900, MOST, MOST, LEAST, LEAST, 77, 1] };
  // So large an ε leaves no noise.
  const noise = { epsilon: 1e12, clamp: { v: ['-1.25', 5] } };
  const { receiver } = await run(keys, [...'abcde'], { values, decimals: { v: 2 }, noise, announcedSize: 6 });
  expect([receiver.count, receiver.sums.v]).toEqual([5, 500n - 125n + 500n - 125n + 77n]);
});

describe('the method opprf', () => {
  test('serves cardinality and sum, in a mutual run too', async () => {
    const options = { method: 'opprf', mutual: true };
    const counted = await pair(cardinality, names(9), names(7, 5), options);
    expect([counted.sender.count, counted.receiver.count]).toEqual([4, 4]);
    const summed = await pair(sum, names(9), names(7, 5), options, {
      values: { v: new Array(9).fill(LEAST) },
    });
    const total = { count: 4, sums: { v: 4n * LEAST }, stats: { method: 'opprf' } };
    expect([summed.sender, summed.receiver]).toMatchObject([total, total]);
  });
});
