import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  binChoices,
  binCount,
  cuckooHash,
  dedupe,
  gatherEntries,
  gatherRows,
  NONE,
  randomPermutation,
  simpleHash,
  sortTags,
  TagMatcher,
} from '../../ts/blocks/bins/index.ts';
import { withRun } from '../../ts/runtime/index.ts';

const inRun = (work) => withRun({}, work);
const hex = (bytes) => Buffer.from(bytes).toString('hex');
const split = ({ data, count, width }) =>
  Array.from({ length: count }, (_, i) => hex(data.subarray(i * width, (i + 1) * width)));
const join = (list, width) => ({
  data: new Uint8Array(Buffer.from(list.join(''), 'hex')),
  count: list.length,
  width,
});

function seededRows(seed, count, width = 16) {
  const data = createHash('shake128', { outputLength: count * width })
    .update(`${seed}`)
    .digest();
  return { data: new Uint8Array(data), count, width };
}

/** Draws without replacement, in plain BigInt. */
function plainChoices(digest, bins) {
  let fraction = BigInt(`0x${hex(digest.slice(0, 16).reverse())}`);
  const chosen = [];
  for (let range = bins; chosen.length < 3; range--) {
    fraction *= BigInt(range);
    let bin = Number(fraction >> 128n);
    fraction = BigInt.asUintN(128, fraction);
    for (const taken of chosen.toSorted((a, b) => a - b)) if (bin >= taken) bin++;
    chosen.push(bin);
  }
  return chosen;
}

function hasPlacement(choices, count) {
  const holder = new Map();
  const place = (item, seen) =>
    choices.subarray(3 * item, 3 * item + 3).some((bin) => {
      if (seen.has(bin)) return false;
      seen.add(bin);
      return (!holder.has(bin) || place(holder.get(bin), seen)) && holder.set(bin, item);
    });
  return Array.from({ length: count }).every((_, item) => place(item, new Set()));
}

function expectPlacement(table, choices, count) {
  const entries = table.filter((entry) => entry !== NONE);
  expect(entries.length).toBe(count);
  expect(new Set(entries.map((entry) => entry >> 2)).size).toBe(count);
  expect(table.every((entry, bin) => entry === NONE || choices[3 * (entry >> 2) + (entry & 3)] === bin)).toBe(
    true,
  );
}

/** Short rows over few byte values, so that repeats and long common prefixes abound. */
const clumpedRows = (width) =>
  fc.array(
    fc
      .array(fc.constantFrom('00', '00', '00', '00', '00', '80', 'ff'), {
        minLength: width,
        maxLength: width,
      })
      .map((bytes) => bytes.join('')),
    { maxLength: 200, size: 'max' },
  );
const clumped = fc
  .integer({ min: 4, max: 20 })
  .chain((width) => fc.tuple(fc.constant(width), clumpedRows(width), clumpedRows(width)));

describe('hashing to bins', () => {
  test.each([3, 4, 113, 21_307_177, 2 ** 31])('the three bins out of %i equal plain arithmetic', (bins) =>
    inRun(async (run) => {
      const rows = seededRows(bins, 300, 24);
      rows.data.fill(0, 0, 24).fill(255, 24, 48);
      const choices = await binChoices(run, rows, bins);
      for (let i = 0; i < rows.count; i++) {
        const triple = [...choices.subarray(3 * i, 3 * i + 3)];
        expect(triple).toEqual(plainChoices(rows.data.subarray(24 * i), bins));
        expect(new Set(triple).size).toBe(3);
        expect(Math.max(...triple)).toBeLessThan(bins);
      }
    }),
  );

  test.each([0, 1, 74, 5000, 140_000])(
    'cuckoo hashing places each of %i items in a bin of its own',
    (count) =>
      inRun(async (run) => {
        const [rows, bins] = [seededRows(count, count, 32), binCount(count)];
        expectPlacement(await cuckooHash(run, rows, bins), await binChoices(run, rows, bins), count);
      }),
  );

  test('in a crowded table it fails exactly where no placement exists', () =>
    inRun(async (run) => {
      const outcomes = new Set();
      for (let seed = 0; seed < 150; seed++) {
        const rows = seededRows(seed, 60);
        const choices = await binChoices(run, rows, 64);
        const possible = hasPlacement(choices, 60);
        outcomes.add(possible);
        if (possible) expectPlacement(await cuckooHash(run, rows, 64), choices, 60);
        else await expect(cuckooHash(run, rows, 64)).rejects.toMatchObject({ code: 'LIMIT' });
      }
      expect(outcomes.size).toBe(2);
    }));

  test('it finds paths that take a long search, and still fails past the threshold', () =>
    inRun(async (run) => {
      const rows = seededRows('long', 183_200);
      expectPlacement(await cuckooHash(run, rows, 200_000), await binChoices(run, rows, 200_000), rows.count);
      await expect(cuckooHash(run, seededRows('full', 19_000), 20_000)).rejects.toMatchObject({
        code: 'LIMIT',
      });
    }));

  test.each([0, 1, 1000, 140_000])('simple hashing groups the entries of %i items by bin', (count) =>
    inRun(async (run) => {
      const [rows, bins] = [seededRows(count, count), binCount(count)];
      const expected = Array.from({ length: bins }, () => []);
      for (const [i, bin] of (await binChoices(run, rows, bins)).entries())
        expected[bin].push(4 * Math.floor(i / 3) + (i % 3));
      const { offsets, entries } = await simpleHash(run, { ...rows, data: run.share(rows.data) }, bins);
      expect(offsets.length).toBe(bins + 1);
      expect(
        expected.every((list, bin) => `${list}` === `${entries.subarray(offsets[bin], offsets[bin + 1])}`),
      ).toBe(true);
    }),
  );
});

describe('permuting', () => {
  test.each([0, 1, 2, 300_000])('a permutation of %i holds each index once', (count) =>
    inRun(async (run) => {
      const permutation = await randomPermutation(run, count);
      expect(permutation.length).toBe(count);
      expect(permutation.toSorted().every((value, i) => value === i)).toBe(true);
    }),
  );

  test('all 24 orders of four elements are equally likely', () =>
    inRun(async (run) => {
      const counts = new Map();
      await run.each(2400, 1, async () => {
        const order = `${await randomPermutation(run, 4)}`;
        counts.set(order, (counts.get(order) ?? 0) + 1);
      });
      expect(counts.size).toBe(24);
      // Chi-squared with 23 degrees of freedom exceeds 90 less than once in 10^9 runs.
      expect([...counts.values()].reduce((sum, count) => sum + (count - 100) ** 2 / 100, 0)).toBeLessThan(90);
    }));

  test.each([1, 3, 4, 7, 8, 11, 16, 100])('gathers rows of %i bytes, with zeros for empty bins', (width) =>
    inRun(async (run) => {
      const rows = seededRows(width, 9, width);
      const list = split(rows);
      const gathered = await gatherEntries(run, rows, Uint32Array.of(34, NONE, 0, 13));
      expect(hex(gathered)).toBe(list[8] + '00'.repeat(width) + list[0] + list[3]);
      await expect(gatherRows(run, rows, Uint32Array.of(9))).rejects.toThrow(RangeError);
    }),
  );
});

describe('tags', () => {
  async function expectSorted(run, rows) {
    const list = split(rows);
    const expected = [...list.keys()].sort((a, b) =>
      list[a] < list[b] ? -1 : list[a] > list[b] ? 1 : a - b,
    );
    const { sorted, order } = await sortTags(run, rows);
    expect(`${order}` === `${expected}`).toBe(true);
    expect(hex(sorted) === expected.map((row) => list[row]).join('')).toBe(true);
  }

  test('sorting, deduplication and matching equal their plain forms', () =>
    fc.assert(
      fc.asyncProperty(clumped, ([width, own, theirs]) =>
        inRun(async (run) => {
          const rows = join(own, width);
          await expectSorted(run, rows);

          const distinct = [...new Set(own)];
          const { firsts, classes } = await dedupe(run, rows);
          expect([...firsts]).toEqual(distinct.map((row) => own.indexOf(row)));
          expect([...classes]).toEqual(own.map((row) => distinct.indexOf(row)));

          const matcher = await TagMatcher.create(run, rows);
          await Promise.all(
            [theirs.slice(0, 7), theirs.slice(7)].map((part) => matcher.match(join(part, width).data)),
          );
          const found = Array.from(await matcher.finish(), (position) =>
            position === NONE ? null : theirs[position],
          );
          expect(found).toEqual(own.map((row) => (theirs.includes(row) ? row : null)));
        }),
      ),
      { seed: 1, numRuns: 60 },
    ));

  test('sorts across many buckets and steps', () =>
    inRun((run) => expectSorted(run, seededRows('sort', 140_000, 11))));

  test('copes with many tags that differ only in their last bytes', () =>
    inRun(async (run) => {
      const list = Array.from({ length: 140_000 }, (_, i) =>
        ((i * 7919) % 100_000).toString(16).padStart(24, '0'),
      );
      const rows = join(list, 12);
      await expectSorted(run, rows);
      expect((await dedupe(run, rows)).firsts.length).toBe(100_000);
      const matcher = await TagMatcher.create(run, rows);
      await matcher.match(rows.data);
      expect((await matcher.finish()).every((position, row) => list[position] === list[row])).toBe(true);
    }));
});
