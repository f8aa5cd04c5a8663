import { createHash } from 'node:crypto';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { binChoices, binCount, NONE, TagMatcher } from '../../ts/blocks/bins/index.ts';
import { bitAt } from '../../ts/blocks/bits.ts';
import { receiveTags, tagBytes } from '../../ts/pair/characteristic/dh-tags.ts';
import { receiveCharacteristic, sendCharacteristic } from '../../ts/pair/characteristic/index.ts';
import { valueBytes } from '../../ts/pair/characteristic/switching.ts';
import { cardinality, privateId, shares, sum, union } from '../../ts/pair/index.ts';
import { concatBytes, withRun } from '../../ts/runtime/index.ts';
import { decodeFrame } from '../../ts/wire/frames.ts';
import { channelPair } from '../../ts/wire/index.ts';
import { seededBytes, seededSets } from '../support/random.ts';
import { contains, messagesOf, recording, runRoles, shapeOf } from '../support/roles.ts';
import { METHODS, openColumn, pair } from './support.ts';

/**
 * The planted leak: a shuffle, picked by its number within the test, that leaves its rows in place. With
 * `sortsBins`, a shuffle of the cuckoo `table` puts the bins in the order of their keys instead.
 */
const shuffles = vi.hoisted(() => ({
  skips: (_number: number) => false,
  sortsBins: false,
  drawn: [] as Uint32Array[],
  table: new Uint32Array(),
}));

vi.mock('../../ts/blocks/bins/permute.ts', async (original) => {
  const real = await original<typeof import('../../ts/blocks/bins/permute.ts')>();
  async function randomPermutation(run, count) {
    const { skips, sortsBins, drawn, table } = shuffles;
    const permutation = await real.randomPermutation(run, count);
    const rank = (row: number) => (sortsBins && count === table.length ? table[row] : row);
    if (skips(drawn.length)) permutation.sort((a, b) => rank(a) - rank(b));
    drawn.push(permutation.slice());
    return permutation;
  }
  return { ...real, randomPermutation };
});

vi.mock('../../ts/blocks/bins/hashing.ts', async (original) => {
  const real = await original<typeof import('../../ts/blocks/bins/hashing.ts')>();
  async function cuckooHash(run, digests, bins) {
    const table = await real.cuckooHash(run, digests, bins);
    shuffles.table = table.slice();
    return table;
  }
  return { ...real, cuckooHash };
});

afterEach(() =>
  Object.assign(shuffles, { skips: () => false, sortsBins: false, drawn: [], table: new Uint32Array() }),
);

/** The numbers of the keys in some bins of the sender's table. */
const keysIn = (bins: Iterable<number>) =>
  [...bins].filter((bin) => shuffles.table[bin] !== NONE).map((bin) => shuffles.table[bin] >>> 2);

/** The correlation of a sequence with its positions, in standard deviations of a random order. */
function trend(sequence: number[]) {
  const centered = (list: number[]) => {
    const mean = list.reduce((a, b) => a + b) / list.length;
    return list.map((value) => value - mean);
  };
  const dot = (a: number[], b: number[]) => a.reduce((total, value, at) => total + value * b[at], 0);
  const [x, y] = [centered(sequence), centered([...sequence.keys()])];
  return Math.abs(dot(x, y) / Math.sqrt(dot(x, x) * dot(y, y))) * Math.sqrt(sequence.length - 1);
}

/** A random order passes, but for a few times in a billion. */
const showsOrder = (...sequences: number[][]) => sequences.some((sequence) => trend(sequence) > 6);

const SIZE = 600;
const numbered = (from: number, to: number) =>
  Array.from({ length: to - from }, (_, index) => `${from + index}`);

async function missingKeys(method: string) {
  const { receiver } = await pair(union, numbered(0, SIZE / 2), numbered(0, 50), { method });
  return receiver.missing.map(Number);
}

/** The common keys, in the order of their shares. */
async function sharedKeys(method: string, mine: string[]) {
  const theirs = numbered(0, SIZE / 2);
  const result = await pair(shares, theirs, mine, { method }, { values: { key: theirs.map(Number) } });
  return openColumn(result, 'key').map(Number);
}

describe.each([false, true])('with a planted leak: %s', (leaks) => {
  test.each(METHODS)(
    "the characteristic by %s follows neither side's order, nor the bins",
    async (method) => {
      shuffles.skips = () => leaks;
      // The common digests come first on both sides. They are also the ones that can only land in low bins.
      const pool = seededBytes(1, 16 * 8 * SIZE);
      const choices = await withRun({}, (run) =>
        binChoices(run, { data: pool, count: 8 * SIZE, width: 16 }, binCount(SIZE)),
      );
      const isLow = (row: number) => Math.max(...choices.subarray(3 * row, 3 * row + 3)) < binCount(SIZE) / 3;
      const rows = [...Array(8 * SIZE).keys()];
      const [common, others] = [rows.filter(isLow).slice(0, 100), rows.filter((row) => !isLow(row))];
      const digests = (own: number[]) =>
        concatBytes([...common, ...own].map((row) => pool.subarray(16 * row, 16 * row + 16)));
      const setting = {
        seed: seededBytes(2, 32),
        method,
        senderSize: SIZE,
        receiverSize: SIZE,
        bandwidth: 1000,
      };
      const { results } = await runRoles(
        (run) => sendCharacteristic({ ...setting, run }, digests(others.slice(0, SIZE - 100))),
        async function* (run) {
          return (yield* receiveCharacteristic(
            { ...setting, run },
            digests(others.slice(100 - SIZE)),
          )).slice();
        },
      );
      const bits = Array.from({ length: SIZE }, (_, row) => Number(bitAt(results[1], row)));
      expect(bits.filter(Boolean)).toHaveLength(100);
      expect(showsOrder(bits)).toBe(leaks);
    },
  );

  test("by dh, the receiver cannot tell which of its own keys' tags matched", async () => {
    shuffles.skips = (number) => leaks && number === 0;
    const setting = { seed: seededBytes(2, 32), method: 'dh', senderSize: SIZE / 2, receiverSize: SIZE / 2 };
    const digests = seededBytes(3, 8 * SIZE);
    const { results } = await runRoles(
      (run) => sendCharacteristic({ ...setting, run, bandwidth: 1 }, digests),
      async function* (run) {
        return structuredClone(yield* receiveTags({ ...setting, run, bandwidth: 1 }, digests));
      },
    );
    const { own, theirs, width } = results[1];
    const order = shuffles.drawn[1];
    const keyOfTag = (row: number) =>
      order[Buffer.from(theirs).indexOf(own.subarray(row * width, (row + 1) * width)) / width];
    expect(showsOrder([...order.keys()].map(keyOfTag))).toBe(leaks);
  });

  test.each(METHODS)("the missing keys by %s do not follow the sender's order", async (method) => {
    Object.assign(shuffles, { skips: () => leaks, sortsBins: true });
    expect(showsOrder(await missingKeys(method))).toBe(leaks);
  });

  test("the missing keys by switching do not follow the sender's bins", async () => {
    shuffles.skips = () => leaks;
    const missing = await missingKeys('switching');
    const byBin = keysIn(shuffles.table.keys());
    expect(showsOrder(missing.map((key) => byBin.indexOf(key)))).toBe(leaks);
  });

  test.each(METHODS)("shares by %s follow neither side's input", async (method) => {
    Object.assign(shuffles, { skips: () => leaks, sortsBins: true });
    const mine = numbered(0, 200).reverse();
    const keys = await sharedKeys(method, mine);
    expect(showsOrder(keys)).toBe(leaks);
    expect(showsOrder(keys.map((key) => mine.indexOf(`${key}`)))).toBe(leaks);
  });

  test.each([
    ['dh', 2, () => [...shuffles.drawn[1]]],
    ['switching', 1, () => keysIn(shuffles.drawn[0])],
  ])("shares by %s do not follow the sender's own shuffle", async (method, receiversShuffle, senderOrder) => {
    shuffles.skips = (number) => leaks && number === receiversShuffle;
    const keys = await sharedKeys(method, numbered(0, 200));
    const order = senderOrder();
    expect(showsOrder(keys.map((key) => order.indexOf(key)))).toBe(leaks);
  });
});

test.each(METHODS)('the order of missing keys by %s differs between runs', async (method) => {
  const [once, again] = [await missingKeys(method), await missingKeys(method)];
  expect(showsOrder(again.map((key) => once.indexOf(key)))).toBe(false);
});

test('a cardinality by dh is counted after the exchange, where the sender cannot time it', async () => {
  const [a, b] = channelPair().map(recording);
  const endedBefore: boolean[] = [];
  const { create } = TagMatcher;
  const spy = vi.spyOn(TagMatcher, 'create').mockImplementation((...args) => {
    endedBefore.push(b.frames.some((frame) => decodeFrame(frame).kind === 'end'));
    return create(...args);
  });
  onTestFinished(() => spy.mockRestore());
  const [, { count }] = await Promise.all([
    cardinality.send(a, numbered(0, 5), { method: 'dh' }),
    cardinality.receive(b, numbered(3, 9)),
  ]);
  expect([count, endedBefore]).toEqual([2, [true]]);
});

const VALUE = 0x0123456789abcdefn;

test.each([
  ['cardinality', 'switching', cardinality],
  ['cardinality', 'dh', cardinality],
  ['sum', 'dh', sum],
  ['union', 'dh', union],
  ['shares', 'dh', shares],
  ['privateId', 'dh', privateId],
])(
  '%s by %s sends no key, hash or value, nothing twice, and sizes that follow from public values',
  async (name, method, operation) => {
    const tellsSenderCount = name === 'shares' || name === 'privateId';
    const run = async (seed: number, common: number) => {
      const { first, second } = seededSets(seed, 20, 30, common);
      const values = name === 'sum' || name === 'shares' ? { values: { v: first.map(() => VALUE) } } : {};
      const options = name === 'shares' ? { method, items: true } : { method };
      return { keys: [...first, ...second], ...(await pair(operation, first, second, options, values)) };
    };
    const [once, again, other] = [
      await run(1, 10),
      await run(1, 10),
      await run(2, tellsSenderCount ? 10 : 0),
    ];
    const pieces = (frames: Uint8Array[]) =>
      messagesOf(frames)
        .slice(3)
        .flatMap(({ bytes }) => Buffer.from(bytes.subarray(-4096)).toString('hex').match(/.{32}/g) ?? []);
    const hashes = once.keys.map((key) => createHash('sha256').update(key).digest().subarray(0, 8));
    for (const side of [0, 1]) {
      expect(shapeOf(other.frames[side])).toEqual(shapeOf(once.frames[side]));
      for (const needle of ['@example.com', new Uint8Array(BigInt64Array.of(VALUE).buffer), ...hashes]) {
        expect(contains(once.frames[side], needle)).toBe(false);
      }
      const before = new Set(pieces(once.frames[side]));
      expect(before.size).toBeGreaterThan(0);
      expect(pieces(again.frames[side]).filter((piece) => before.has(piece))).toEqual([]);
    }
  },
);

test.each([1, 2, 1000, 2 ** 22, 2 ** 22 + 1, 2 ** 24])(
  'with %i keys, tags collide with probability at most 2^-41',
  (size) => {
    expect(2 * size * 2 ** (-8 * valueBytes(size))).toBeLessThanOrEqual(2 ** -41);
    for (const receiverSize of [1, 129, 2 ** 24]) {
      expect(
        size * receiverSize * 2 ** (-8 * tagBytes({ senderSize: size, receiverSize })),
      ).toBeLessThanOrEqual(2 ** -41);
    }
  },
);
