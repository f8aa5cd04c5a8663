import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { fheDigestIds } from '#kernels/fhe';
import { chooseParameters, primeAbove } from '../../ts/blocks/fhe/index.ts';
import { transformedBytes } from '../../ts/blocks/fhe/parameters.ts';
import { keepsBounds } from '../../ts/lookup/methods/fhe/bounds.ts';
import { capacityOf, encodePlan } from '../../ts/lookup/methods/fhe/plan.ts';
import { planLookup } from '../../ts/lookup/methods/fhe/planner.ts';
import { fheSender } from '../../ts/lookup/methods/fhe/sender.ts';
import { asShard, fheSharding } from '../../ts/lookup/methods/fhe/sharding.ts';
import { buildTable, loadTable } from '../../ts/lookup/methods/fhe/table.ts';
import { configure, withRun } from '../../ts/runtime/index.ts';
import { callKernel } from '../support/kernels.ts';
import { lookUp, plainLookUp, planWith, randomRows, recordsOf, tableOf, tuningWith } from './support.ts';

async function expectPlain(table, set, query, sealedBytes = 0) {
  const outcome = await lookUp(table, query, sealedBytes);
  expect(outcome.found).toEqual(plainLookUp(set, query));
  return outcome;
}

const digestWords = async (ids) =>
  new Uint32Array((await callKernel(fheDigestIds, { ids, count: ids.length })).digests.buffer);

const digestOf = (table) =>
  table
    .save()
    .reduce((hash, chunk) => hash.update(chunk), createHash('sha256'))
    .digest('hex');
const reload = (chunks, tuning) => withRun({}, (run) => loadTable(run, tuning, async () => chunks.shift()));

describe('a lookup equals the plain one', () => {
  test('for any small sets, labels and tuning', () => {
    const cases = [
      fc.nat(3000),
      fc.nat(40),
      fc.nat(40),
      fc.constantFrom(0, 31, 46),
      fc.constantFrom(1, 1024, 3000),
      fc.constantFrom(30, 40, 64),
    ];
    const property = fc.asyncProperty(
      ...cases,
      async (size, present, absent, sealedBytes, querySize, rateBits) => {
        const set = randomRows(size, size, sealedBytes);
        const table = await tableOf(set, { sealedBytes, querySize, falsePositiveRate: 2 ** -rateBits });
        await expectPlain(
          table,
          set,
          [...randomRows('absent', absent), ...set.slice(0, present)],
          sealedBytes,
        );
      },
    );
    const examples = [
      [0, 0, 1, 0, 1, 40],
      [1, 1, 0, 31, 1, 40],
      [5, 0, 0, 0, 1, 40],
    ];
    return fc.assert(property, { seed: 1, numRuns: 10, examples });
  });

  test('in a larger set, at the traffic that was planned, up to and past a full table', async () => {
    const set = randomRows(1, 2 ** 16);
    const table = await tableOf(set);
    const planned = fheSender.traffic(set.length, tuningWith());
    const capacity = capacityOf(table.plan);
    const query = [...set.slice(0, capacity - 300), ...randomRows(2, 300), set.at(-1)];
    expect((await expectPlain(table, set, query.slice(0, -1))).bytes / planned).toBeCloseTo(1, 2);
    expect((await expectPlain(table, set, query)).bytes / planned).toBeCloseTo(2, 2);
    expect([0, 1, capacity, capacity + 1].map((items) => table.cost(items))).toEqual([
      0,
      64,
      capacity,
      capacity + 1,
    ]);
  });

  // Shapes that the planner takes for far larger sets and queries.
  test.each([
    [2 ** 20, { querySize: 1 }],
    [2 ** 20, { querySize: 5535 }],
    [2 ** 24, { querySize: 1024 }],
    [2 ** 22, { querySize: 12_000 }],
  ])('under the plan for %i items and %j', async (size, options) => {
    const set = randomRows(3, 6000);
    const table = await tableOf(set, options, planLookup(size, tuningWith(options)));
    await expectPlain(table, set, [...set.slice(0, 500), ...randomRows(4, 100)]);
  });

  test('with full partitions of many terms, and the largest plain modulus', async () => {
    const fhe = chooseParameters(
      { degree: 4096, plainModulus: primeAbove(2 ** 25 - 2 ** 18, 4096), radices: [9, 9] },
      64,
    );
    const set = randomRows(5, 30_000, 7);
    const table = await tableOf(
      set,
      { sealedBytes: 7 },
      { fhe, bundles: 1, copies: 16, tagParts: 2, sealedBytes: 7 },
    );
    await expectPlain(table, set, set.slice(0, 100), 7);
  });

  test('with the longest label', async () => {
    const set = randomRows(6, 3, 4126);
    set[0].fill(255, 32);
    await expectPlain(await tableOf(set, { sealedBytes: 4126 }), set, set, 4126);
  });

  test('with items that share an x in one bin, which get partitions of their own', async () => {
    const plan = planWith([200], { copies: 16 });
    const many = randomRows(7, 40_000);
    const words = await digestWords(many);
    const set = many.filter((_, i) => Math.floor((words[16 * i + 4] * 40961) / 2 ** 32) < 120);
    const table = await tableOf(set.slice(10), {}, plan);
    expect(Math.max(...new Uint32Array(table.save()[1].slice().buffer))).toBeGreaterThan(1);
    await expectPlain(table, set.slice(10), set);
  });

  test('with more groups than expected', async () => {
    const plan = planWith([2]);
    const many = randomRows(8, 20_000);
    const words = await digestWords(many);
    // These all choose the first bins.
    const set = many.filter((_, i) => words[16 * i + 3] < 2 ** 22);
    const table = await tableOf(set, {}, plan);
    expect(table.groups).toBeGreaterThan(2);
    await expectPlain(table, set, [...set, ...randomRows(9, 5)]);
  });

  test('across shards', async () => {
    const tuning = tuningWith({ sealedBytes: 9 });
    const set = randomRows(10, 3000, 9);
    const plan = planLookup(2000, tuning, 3);
    const shards = await Promise.all(
      [set.slice(0, 2000), [], set.slice(2000)].map((rows) => tableOf(rows, tuning, plan)),
    );
    const groups = shards.reduce((total, shard) => total + shard.groups, 0);
    const each = shards.map((shard) => shard.groups);
    const gateway = fheSharding.join(encodePlan(plan, groups), each, tuning, async function* (run, requests) {
      for (const [i, { kind, request }] of requests.entries())
        yield* asShard(shards[i]).evaluate(run, kind, request);
    });
    await expectPlain(gateway, set, [...set.slice(1950, 2050), ...randomRows(11, 20)], 9);
  });
});

test('absent items match no more often than the bound says', async () => {
  // One part of tag makes false positives frequent enough to count.
  const plan = planWith([2], { tagParts: 1, copies: 1 });
  const table = await tableOf(randomRows(12, 20_000), {}, plan);
  const { found } = await lookUp(table, randomRows(13, 40_000));
  const bound = (40_000 * table.groups) / 40961;
  expect(found.size).toBeGreaterThan(0);
  expect(found.size).toBeLessThan(bound + 4 * Math.sqrt(bound));
});

describe('an update', () => {
  const update = (table, rows, added, removed, sealedBytes = 0) =>
    withRun({}, (run) =>
      table.update(
        run,
        { records: recordsOf(rows, sealedBytes) },
        {
          added: recordsOf(added, sealedBytes),
          removed: recordsOf(removed, sealedBytes),
        },
      ),
    );

  test('gives the table that a fresh build gives, and leaves the old one valid', async () => {
    const tuning = tuningWith({ sealedBytes: 5, querySize: 4000 });
    const [before, added] = [randomRows(14, 5000, 5), randomRows(15, 40, 5)];
    const relabelled = before[30].map((byte, i) => (i < 32 ? byte : ~byte));
    const after = [...before.slice(31), relabelled, ...added];
    const old = await tableOf(before, tuning);
    const table = await update(old, after, [relabelled, ...added], before.slice(0, 31), 5);
    expect(digestOf(table)).toBe(digestOf(await tableOf(after, tuning, old.plan)));
    const query = [...before.slice(0, 60), ...added];
    await expectPlain(table, after, query, 5);
    await expectPlain(old, before, query, 5);
  });

  test('takes over the memory for precomputing, from its second query on, and all answers stay right', async () => {
    const [before, added] = [randomRows(21, 3000), randomRows(22, 30)];
    const [after, query] = [
      [...before, ...added],
      [...before.slice(0, 30), ...added],
    ];
    const old = await tableOf(before);
    const table = await update(old, after, added, []);
    // Room for two of the polynomials. The others are transformed in each query.
    configure({ precomputeBytes: 2 * transformedBytes(old.plan.fhe) + 1024 });
    onTestFinished(() => configure({ precomputeBytes: 256 << 20 }));
    const kept = (some) =>
      withRun({}, async (run) => some.save().filter((chunk) => run.precomputed(chunk)).length);
    const seen = [];
    for (const asked of [old, old, old, table, table, old, table]) {
      await expectPlain(asked, asked === old ? before : after, query);
      seen.push(`${await kept(old)} ${await kept(table)}`);
    }
    expect(old.save().length - 2).toBeGreaterThan(2);
    expect(seen).toEqual(['0 0', '2 0', '2 0', '2 0', '0 2', '0 2', '0 2']);
  });

  test('interpolates only the bins that changed', async () => {
    const set = randomRows(16, 2001);
    const table = await tableOf(set.slice(1));
    const totals = new Set();
    const change = { added: recordsOf([set[0]]), removed: recordsOf([]) };
    await withRun({ onProgress: ({ total }) => totals.add(total) }, (run) =>
      table.update(run, { records: recordsOf(set) }, change),
    );
    expect([...totals]).toEqual([3]);
  });

  test('adds and drops groups', async () => {
    const set = randomRows(17, 2 ** 16 + 12_000);
    const [kept, extra] = [set.slice(12_000), set.slice(0, 12_000)];
    const small = await tableOf(kept);
    const large = await update(small, set, extra, []);
    expect([large.plan, large.groups]).toEqual([small.plan, small.groups + 1]);
    await expectPlain(large, set, set.slice(11_500, 12_500));
    expect(digestOf(await update(large, kept, [], extra))).toBe(digestOf(small));
  });

  test('plans anew for a set that has grown or shrunk a lot', async () => {
    const set = randomRows(18, 30_000);
    const grown = await update(await tableOf([]), set, set, []);
    expect(grown.plan).toEqual(planLookup(set.length, tuningWith()));
    await expectPlain(grown, set, set.slice(0, 200));
    expect((await update(grown, [], [], set)).plan).toEqual(planLookup(0, tuningWith()));
  });
});

describe('a saved table', () => {
  const tuning = tuningWith({ sealedBytes: 3 });
  const set = randomRows(19, 500, 3);
  const fhe = {
    degree: 4096,
    plainModulus: 40961,
    primes: [8257537, 7667713, 7340033],
    radices: [3, 2],
    widths: [18, 26, 32],
  };
  const plan = { fhe, bundles: 2, copies: 1, tagParts: 3, sealedBytes: 3 };
  const build = () => withRun({}, (run) => buildTable(run, recordsOf(set, 3), tuning, plan));

  test('has the bytes of format 1, and loads', async () => {
    const table = await build();
    expect(digestOf(table)).toMatchInlineSnapshot(
      `"ac59455fc53d0349a36d7c874dd18f2b89e4e125201f4d6a93ae6ee471ffa09f"`,
    );
    const loaded = await reload(
      table.save().map((chunk) => Uint8Array.from(chunk)),
      tuning,
    );
    expect(digestOf(loaded)).toBe(digestOf(table));
    await expectPlain(loaded, set, [...set.slice(0, 20), ...randomRows(20, 5)], 3);
  });

  test('loads under its own plan, whatever the planner and its estimate of noise would say', async () => {
    const tight = { ...plan, fhe: { ...fhe, widths: [18, 23, 29] } };
    const table = await tableOf(set, tuning, tight);
    expect(keepsBounds(tight, table.groups, tuning)).toBe(false);
    expect((await reload(table.save(), tuning)).plan).toEqual(tight);
  });

  test('is CORRUPT if its parts disagree', async () => {
    const chunks = (await build()).save();
    const damaged = [0, 1, 2, chunks.length - 1].map((at) => chunks.with(at, chunks[at].subarray(4)));
    damaged.push(chunks.with(1, chunks[1].with(0, 9)));
    for (const each of damaged) await expect(reload(each, tuning)).rejects.toMatchObject({ code: 'CORRUPT' });
  });
});
