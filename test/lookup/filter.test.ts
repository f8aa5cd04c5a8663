import { describe, expect, test } from 'vitest';
import { EMPTY, lookUp, patch } from '../../ts/lookup/methods/dh/cuckoo.ts';
import { encodeTags } from '../../ts/lookup/methods/dh/replies.ts';
import { cellBytes, holdsRate, planShape, spanOf } from '../../ts/lookup/methods/dh/shape.ts';
import { concatBytes, withRun } from '../../ts/runtime/index.ts';
import { failure, randomRecords, recordsOf, rowsOf } from './support.ts';

const shapeOf = (slots, lowBits, partBits = 0, sealedBytes = 0) => ({
  slots,
  lowBits,
  partBits,
  sealedBytes,
});
const idOf = (row) => BigInt(`0x${row.subarray(0, 16).toString('hex')}`);
const tagOf = (row, { slots, lowBits }) => (idOf(row) * (BigInt(slots) << BigInt(lowBits))) >> 128n;

/** The format as docs/internals/formats.md gives it, in plain BigInt. */
function riceCode(rows, shape, index) {
  const shift = Math.max(0, Math.floor(spanOf(shape) / rows.length).toString(2).length - 1);
  const bitsOf = (value, count) => Array.from({ length: count }, (_, i) => Number((value >> BigInt(i)) & 1n));
  const low = BigInt(shape.lowBits);
  let last = ((BigInt(index) * BigInt(shape.slots)) >> BigInt(shape.partBits)) << low;
  const bits = rows.flatMap((row) => {
    const gap = tagOf(row, shape) - last;
    last += gap;
    const zeros = Array(Number(gap >> (low + BigInt(shift)))).fill(0);
    return [...zeros, 1, ...bitsOf(gap >> low, shift), ...bitsOf(gap, shape.lowBits)];
  });
  const code = new Uint8Array(Math.ceil(bits.length / 8));
  for (const [i, bit] of bits.entries()) code[i >> 3] |= bit << (i & 7);
  return code;
}

async function partOf(run, shape, added, removed = []) {
  const stride = shape.sealedBytes ? 32 + shape.sealedBytes : 16;
  const adding = await encodeTags(run, shape, recordsOf(added, stride), 0, shape.sealedBytes);
  const removing = await encodeTags(run, shape, recordsOf(removed, stride), 0, 0);
  return {
    index: 0,
    added: adding.code,
    addedCount: adding.count,
    removed: removing.code,
    removedCount: removing.count,
  };
}

const hitsIn = (run, shape, table, rows) =>
  lookUp(run, shape, new Map([[0, table]]), concatBytes(rows.map((row) => row.subarray(0, 16))));

describe('Rice-coded tags', () => {
  test.each([
    shapeOf(1, 4),
    shapeOf(96, 31),
    shapeOf(150, 32),
    shapeOf(150, 33, 1),
    shapeOf(1_000_003, 40, 3),
    shapeOf(2 ** 32 - 2, 64),
    shapeOf(2 ** 32 - 2, 63, 31),
  ])('equal BigInt arithmetic for %j', (shape) =>
    withRun({}, async (run) => {
      const rows = [Buffer.alloc(16), ...rowsOf(randomRecords(1, 100)), Buffer.alloc(16, 0xff)];
      for (const index of [0, 2 ** shape.partBits - 1]) {
        const within = rows.filter((row) => idOf(row) >> BigInt(128 - shape.partBits) === BigInt(index));
        const { code } = await encodeTags(run, shape, recordsOf(rows), index, 0);
        expect(code).toEqual(riceCode(within, shape, index));
      }
    }),
  );

  test('keep the stated rate until the set has grown by about half', () => {
    for (const rate of [2 ** -4, 0.003, 1e-9, 2 ** -40, 2 ** -64]) {
      for (const size of [64, 1001, 2 ** 20, 10 ** 9]) {
        const shape = planShape(size, rate, 0, 0);
        expect(holdsRate(shape, Math.floor(1.34 * size), rate)).toBe(true);
        expect(holdsRate(shape, Math.ceil(1.7 * size), rate)).toBe(false);
      }
    }
  });
});

describe('the cuckoo filter', () => {
  test('fills to near 0.95 without a power of two, from under 5.4 bytes an item', () =>
    withRun({}, async (run) => {
      const rows = rowsOf(randomRecords(2, 20_011));
      const shape = planShape(rows.length, 2 ** -40, 0, 0);
      const part = await partOf(run, shape, rows);
      expect(part.added.length / rows.length).toBeLessThan(5.27);
      const table = await patch(run, shape, EMPTY, part);
      expect(rows.length / (table.cells.length / cellBytes(shape))).toBeCloseTo(0.94, 2);
      expect((await hitsIn(run, shape, table, rows)).positions).toHaveLength(rows.length);
    }));

  test.each([
    [4, 0],
    [9, 0],
    [64, 0],
    [40, 46],
  ])(
    'equals a multiset of %i-bit tags, with %i-byte labels, as it grows and shrinks',
    (lowBits, sealedBytes) =>
      withRun({}, async (run) => {
        const all = rowsOf(randomRecords(lowBits, 1500, sealedBytes ? 32 + sealedBytes : 16));
        const shape = shapeOf(1500, lowBits, 0, sealedBytes);
        let [table, held] = [EMPTY, []];
        for (const share of [0, 100, 101, 102, 200, 20, 256, 0]) {
          const next = all.filter((row, i) => row[15] < share && (i + share) % 50 > 0);
          const [before, after] = [new Set(held), new Set(next)];
          const part = await partOf(
            run,
            shape,
            next.filter((row) => !before.has(row)),
            held.filter((row) => !after.has(row)),
          );
          [table, held] = [await patch(run, shape, table, part), next];
          const tags = new Set(held.map((row) => tagOf(row, shape)));
          const { positions, sealed } = await hitsIn(run, shape, table, all);
          expect(positions).toEqual([...all.keys()].filter((i) => tags.has(tagOf(all[i], shape))));
          expect(Buffer.concat(positions.map((i) => all[i].subarray(32))).equals(sealed)).toBe(true);
        }
      }),
  );

  test('refuses to delete an absent tag, or one that has two labels', () =>
    withRun({}, async (run) => {
      const [a, b] = rowsOf(randomRecords(3, 2, 78));
      const twin = Buffer.from(a).fill(a[15] ^ 1, 15, 16);
      const shape = shapeOf(96, 40, 0, 46);
      const table = await patch(run, shape, EMPTY, await partOf(run, shape, [a, twin]));
      expect(await patch(run, shape, table, await partOf(run, shape, [], [b]))).toBeUndefined();
      expect(await patch(run, shape, table, await partOf(run, shape, [], [a]))).toBeUndefined();
    }));

  test('refuses codes that are short, long or miscounted, and a tag that no bucket can hold', () =>
    withRun({}, async (run) => {
      const shape = shapeOf(96, 40);
      const part = await partOf(run, shape, rowsOf(randomRecords(4, 60)));
      const alike = Array.from({ length: 9 }, (_, i) => Buffer.alloc(16).fill(i, 15));
      for (const spoiled of [
        { added: part.added.subarray(0, -1) },
        { added: concatBytes([part.added, Uint8Array.of(0)]) },
        { added: new Uint8Array(part.added.length) },
        { addedCount: 59 },
        { addedCount: 2 ** 32 - 1 },
        await partOf(run, shape, alike),
      ]) {
        await expect(patch(run, shape, EMPTY, { ...part, ...spoiled })).rejects.toMatchObject(
          failure('PROTOCOL'),
        );
      }
    }));
});
