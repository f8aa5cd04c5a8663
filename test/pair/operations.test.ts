import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { cardinality, privateId, shares, sum, union } from '../../ts/pair/index.ts';
import { configure } from '../../ts/runtime/index.ts';
import { seededSets } from '../support/random.ts';
import { codes, failures, METHODS, openColumn, openItems, pair } from './support.ts';

const [LEAST, MOST] = [-(2n ** 63n), 2n ** 63n - 1n];
const EDGES = [LEAST, MOST, MOST, -1n, 0n, 1n, LEAST + 1n, 2n ** 32n];

const sorted = (list) => list.map(String).sort();
const total = (values: bigint[]) => values.reduce((a, b) => a + b, 0n);
const commonKeys = (theirs: string[], mine: string[]) =>
  [...new Set(theirs)].filter((key) => mine.includes(key));

/** Each compares an operation with the plain computation. */
const CHECKS = {
  async cardinality(theirs, mine, _values, method) {
    const { sender, receiver } = await pair(cardinality, theirs, mine, { method, mutual: true });
    const count = commonKeys(theirs, mine).length;
    expect([sender.count, receiver.count, receiver.stats.method]).toEqual([count, count, method]);
  },

  async sum(theirs, mine, wide, method) {
    const values = { wide, least: wide.map(() => LEAST), most: BigInt64Array.from(wide, () => MOST) };
    const { sender, receiver } = await pair(sum, theirs, mine, { method, mutual: true }, { values });
    const sums = Object.entries(values).map(([name, column]) => [
      name,
      total([...column].filter((_, index) => mine.includes(theirs[index]))),
    ]);
    const expected = { count: commonKeys(theirs, mine).length, sums: Object.fromEntries(sums) };
    expect(receiver).toMatchObject(expected);
    expect(sender).toMatchObject(expected);
  },

  async union(theirs, mine, _values, method) {
    const { sender, receiver } = await pair(union, theirs, mine, { method });
    expect(sorted(receiver.missing)).toEqual(
      sorted([...new Set(theirs)].filter((key) => !mine.includes(key))),
    );
    expect(Object.keys(sender)).toEqual(['stats']);
  },

  async shares(theirs, mine, wide, method) {
    const values = { wide, position: Int32Array.from(wide, (_, index) => -index) };
    const result = await pair(shares, theirs, mine, { method, items: true }, { values, repeats: 'max' });
    const [wides, positions] = [openColumn(result, 'wide'), openColumn(result, 'position')];
    const rows = openItems(result).map((item, row) => [
      item.subarray(0, item.lastIndexOf(0x80)),
      wides[row],
      positions[row],
    ]);
    const expected = commonKeys(theirs, mine).map((key) => [
      key,
      wide.filter((_, index) => theirs[index] === key).sort((a, b) => Number(b - a))[0],
      -theirs.indexOf(key),
    ]);
    expect(sorted(rows)).toEqual(sorted(expected));
    expect([result.sender.count, result.receiver.count]).toEqual([expected.length, expected.length]);
  },

  async privateId(theirs, mine, _values, method) {
    const { sender, receiver } = await pair(privateId, theirs, mine, { method });
    const [keys, ids] = [
      [...theirs, ...mine],
      [...sender.ids, ...receiver.ids],
    ];
    expect(ids.map((id) => ids.indexOf(id))).toEqual(keys.map((key) => keys.indexOf(key)));
    expect(sender.universe).toEqual(sorted([...new Set(ids)]));
    expect(receiver.universe).toEqual(sender.universe);
    for (const id of ids) expect(id).toMatch(/^[0-9a-f]{32}$/);
  },
};

describe.each(METHODS)('by %s', (method) => {
  describe.each(Object.entries(CHECKS))('%s', (_name, check) => {
    test.each([
      [0, 0, 0],
      [0, 3, 0],
      [3, 0, 0],
      [1, 131, 1],
      [131, 9, 4],
    ])('equals the plain result for %i and %i keys, %i of them common', (theirs, mine, common) => {
      const { first, second } = seededSets(1, theirs, mine, common);
      return check(
        first,
        second,
        first.map((_, index) => EDGES[index % EDGES.length]),
        method,
      );
    });

    test('equals the plain result for lists with repeats and extreme values', () => {
      const key = fc.constantFrom('', 'a', 'é', 'a\0', 'x'.repeat(300), ...'0123');
      const value = fc.oneof(fc.constantFrom(...EDGES), fc.bigInt(LEAST, MOST));
      const rows = fc.array(fc.tuple(key, value), { minLength: 10, maxLength: 25 });
      const property = fc.asyncProperty(rows, fc.array(key, { minLength: 3 }), (theirs, mine) =>
        check(
          theirs.map(([key]) => key),
          mine,
          theirs.map(([, value]) => value),
          method,
        ),
      );
      return fc.assert(property, { seed: 6, numRuns: method === 'dh' ? 4 : 2 });
    });
  });

  test('counts sets that span several batches', async () => {
    const size = method === 'dh' ? 1100 : 21_000;
    const { first, second } = seededSets(2, size, size - 1, 777);
    const { sender, receiver } = await pair(cardinality, first, second, { method });
    expect([sender.count, receiver.count]).toEqual([undefined, 777]);
  });
});

const dh = { method: 'dh' };

describe('sum', () => {
  test.each([
    [undefined, 3n],
    ['max', 12n],
    ['min', -6n],
  ])('combines repeats by %s, and passes on the decimals', async (repeats, expected) => {
    const options = { values: { spend: [5, -9, 100, 9, 3, -5] }, decimals: { spend: 2 }, repeats };
    const { sender, receiver } = await pair(sum, [...'aabaca'], [...'acd'], dh, options);
    expect(receiver).toMatchObject({ count: 2, sums: { spend: expected }, decimals: { spend: 2 } });
    expect(Object.keys(sender)).toEqual(['stats']);
  });

  test('takes many columns, by any names, over several rounds', async () => {
    const keys = Array.from({ length: 300 }, (_, index) => `${index}`);
    const names = [
      '__proto__',
      'constructor',
      '',
      ...Array.from({ length: 600 }, (_, column) => `é${column}`),
    ];
    const values = Object.fromEntries(
      names.map((name, column) => [name, keys.map((key) => column - Number(key))]),
    );
    const { receiver } = await pair(sum, keys, ['1', '299'], dh, { values });
    expect(Object.entries(receiver.sums).sort()).toEqual(
      names.map((name, column) => [name, BigInt(2 * column - 300)]).sort(),
    );
    expect(Object.values(receiver.decimals)).toEqual(names.map(() => 0));
  });

  test('keeps values with their keys around skipped ones', async () => {
    const values = { v: [1, Number.MIN_SAFE_INTEGER, 4, 8, 16] };
    const theirs = ['', 'A@x.org', 'nonsense', 'b@x.org', ' a@X.org'];
    const { sender, receiver } = await pair(
      sum,
      theirs,
      ['a@x.org'],
      { ...dh, normalize: 'email' },
      { values },
    );
    expect([receiver.sums.v, sender.stats.skipped]).toEqual([BigInt(Number.MIN_SAFE_INTEGER) + 16n, 2]);
  });
});

describe('union', () => {
  test.each(METHODS)('by %s gives both sides the keys that they lack, if mutual', async (method) => {
    for (const [theirs, mine] of [
      [
        ['a', 'b', 'c', 'a'],
        ['c', 'd'.repeat(40), ['e', 'f']],
      ],
      [[], ['a']],
      [['a'], []],
    ]) {
      const { sender, receiver } = await pair(union, theirs, mine, { method, mutual: true });
      const lacking = (own, other) => [...new Set(other)].filter((key) => !own.includes(key)).sort();
      expect(receiver.missing.sort()).toEqual(lacking(mine, theirs));
      expect(sender.missing.sort()).toEqual(lacking(theirs, mine));
    }
  });

  test('returns keys of any length, in the form that the sender gave', async () => {
    const theirs = [
      '',
      '\ufeffé😀',
      'x'.repeat(65_535),
      Uint8Array.of(0x80, 0, 0),
      Uint8Array.of(0xff, 2),
      Uint8Array.of(0x61),
      ['alone'],
      ['', Uint8Array.of(0x62), 'c'],
      Array.from({ length: 255 }, (_, part) => (part % 3 ? `${part}` : Uint8Array.of(part))),
    ];
    const { receiver } = await pair(union, [...theirs, 'held', 'a'], ['held'], dh);
    expect(receiver.missing).toHaveLength(theirs.length);
    expect(receiver.missing).toEqual(expect.arrayContaining(theirs));
  });

  test('takes the longest key that there is', async () => {
    const longest = Array(255).fill('x'.repeat(65_535));
    const { receiver } = await pair(union, [longest], []);
    expect(receiver.missing.map((key) => key.join() === longest.join())).toEqual([true]);
  });

  test('refuses keys that would exhaust the heap, and the sender does not learn of it', async () => {
    // 11 MB on the wire, and five million arrays.
    const empties = Array(254).fill(new Uint8Array(0));
    const theirs = Array.from({ length: 20_000 }, (_, index) => [`${index}`, ...empties]);
    const errors = await failures(
      (channel) => union.send(channel, theirs),
      (channel) => union.receive(channel, []),
    );
    expect(codes(errors)).toEqual(['no error', 'LIMIT']);
  });

  test('returns normalized keys, never the spelling behind them', async () => {
    const theirs = ['A.da+secret@Gmail.com', 'none', 'Alan@example.com'];
    const { receiver } = await pair(union, theirs, ['alan@example.com'], { ...dh, normalize: 'email-gmail' });
    expect(receiver.missing).toEqual(['ada@gmail.com']);
  });
});

describe('shares', () => {
  test('adds repeats modulo 2^64, and has item shares only on request', async () => {
    const options = { values: { v: [MOST, 7n, 2n] }, decimals: { v: 1 }, repeats: 'sum' };
    const result = await pair(shares, [...'aba'], [...'aac'], dh, options);
    expect(openColumn(result, 'v')).toEqual([LEAST + 1n]);
    for (const side of [result.sender, result.receiver]) {
      expect(side).toEqual({
        count: 1,
        shares: { v: expect.any(BigUint64Array) },
        decimals: { v: 1 },
        stats: side.stats,
      });
    }
  });

  test('masks the shares of a lone row, which passes no switch', async () => {
    const { sender, receiver } = await pair(
      shares,
      ['a'],
      ['a'],
      { ...dh, items: true },
      { values: { v: [0] } },
    );
    for (const side of [sender, receiver]) {
      expect(side.shares.v[0]).not.toBe(0n);
      expect(side.itemShares[0].subarray(8)).not.toEqual(new Uint8Array(8));
    }
  });

  test('shares keys alone, padded to a multiple of 16 bytes', async () => {
    const result = await pair(shares, ['ab', 'x'.repeat(16)], ['ab'], { ...dh, items: true });
    expect(openItems(result)).toEqual([Buffer.from('616280'.padEnd(64, '0'), 'hex')]);
  });
});

test('private IDs differ between runs, and are null for skipped keys', async () => {
  const run = () => pair(privateId, ['a', ' ', 'b'], ['b ', 'c'], { ...dh, normalize: 'text' });
  const [once, again] = [await run(), await run()];
  expect(once.sender.ids).toEqual([expect.any(String), null, once.receiver.ids[0]]);
  expect(new Set([...once.sender.universe, ...again.sender.universe]).size).toBe(6);
});

test('shares and sums work on threads that share no memory, as on an ordinary page', async () => {
  vi.stubGlobal('crossOriginIsolated', false);
  configure({ threads: 3 });
  onTestFinished(() => void vi.unstubAllGlobals());
  const { first, second } = seededSets(3, 8, 8, 5);
  await CHECKS.shares(first, second, EDGES, 'switching');
  await CHECKS.sum(first, second, EDGES, 'dh');
});
