// The method without the OPRF: random ids stand for its outputs.
import { describe, expect, it } from 'vitest';
import { pirLocate, pirSearch } from '#kernels/pir';
import { KEYS_BYTES } from '../../ts/blocks/pir/shape.ts';
import { pirClient } from '../../ts/lookup/methods/pir/client.ts';
import { EncodedTable } from '../../ts/lookup/methods/pir/encoded.ts';
import * as plans from '../../ts/lookup/methods/pir/plan.ts';
import { expectedOverflow, planFor } from '../../ts/lookup/methods/pir/planner.ts';
import { pirSender } from '../../ts/lookup/methods/pir/sender.ts';
import { pirSharding } from '../../ts/lookup/methods/pir/sharding.ts';
import { strideOf } from '../../ts/lookup/set/records.ts';
import { readerOf } from '../../ts/lookup/set/stream.ts';
import { concatBytes, toHex, withRun } from '../../ts/runtime/index.ts';
import { recordsOf, rowsOf } from '../lookup/support.ts';
import { seededBytes, seededDraws } from '../support/random.ts';
import { runRoles } from '../support/roles.ts';

const { Parameters, bucketBytes, partBuckets, tableBytes } = plans;

const tuningOf = (labelBytes = 0, more = {}) => ({
  querySize: 1,
  falsePositiveRate: 2 ** -40,
  sealedBytes: labelBytes && labelBytes + 30,
  prefixBits: 0,
  ...more,
});
function rowsFor(seed, count: number, { sealedBytes }) {
  const stride = strideOf(sealedBytes);
  return rowsOf({ segments: [seededBytes(seed, count * stride)], stride, count });
}
const setOf = (rows, { sealedBytes }) => ({ records: recordsOf(rows, strideOf(sealedBytes)), version: '' });
const built = (rows, tuning) => withRun({}, (run) => pirSender.build(run, setOf(rows, tuning), tuning));
const idsOf = (rows) => concatBytes(rows.map((row) => row.subarray(0, 16)));
const labelsOf = (rows) => rows.map((row) => toHex(row.subarray(32)));

/** Each row's sealed label, or undefined, as a client gets them through encrypted queries. */
function retrieved(table, rows) {
  const { parameters, plan } = table;
  const offer = { parameters, sealedBytes: plan.sealedBytes };
  return withRun({}, async (run) => {
    async function retrieve(call) {
      async function* client() {
        yield* call.request;
        return yield* call.answer(offer);
      }
      return (await runRoles(client, (own) => table.answer(own, call.items))).results[0];
    }
    const limits = { maxDownloadBytes: Infinity, callBytes: Infinity };
    const query = { offer, items: rows.length, ids: idsOf(rows), retrieve, ...limits };
    const { positions, sealed } = await (await pirClient.query(run, query))();
    const labels = rows.map(() => undefined);
    positions.forEach((position, at) => {
      labels[position] = toHex(sealed.subarray(at * plan.sealedBytes, (at + 1) * plan.sealedBytes));
    });
    return labels;
  });
}

/** The same from the plain buckets, which is quick enough for every row. */
function searched({ plan: layout, encoded }, rows) {
  const [bytes, size, { sealedBytes }] = [concatBytes(encoded.blocks), bucketBytes(layout), layout];
  const args = { layout, ids: idsOf(rows), count: rows.length };
  return withRun({}, async (run) => {
    const places = new Uint32Array((await pirLocate(run, args)).places.buffer);
    const buckets = Array.from({ length: places.length / 3 }, (_, i) => {
      const at = places[3 * i] * partBuckets(layout) + places[3 * i + 1];
      return bytes.subarray(at * size, (at + 1) * size);
    });
    const { stash } = encoded;
    const { found, sealed } = await pirSearch(run, {
      ...args,
      buckets,
      stash,
      stashed: stash.length,
    });
    return rows.map((_, i) =>
      found[i] ? toHex(sealed.subarray(i * sealedBytes, (i + 1) * sealedBytes)) : undefined,
    );
  });
}

const stashedRows = ({ encoded }, rows) => {
  const ids = new Set(encoded.stash.map((entry) => toHex(entry.subarray(0, 16))));
  return rows.filter((row) => ids.has(row.toString('hex', 0, 16)));
};

describe('a plan', () => {
  it('has the buckets of the specification', () => {
    const forms = [0, 32, 64, 65, 256, 4096].map((labelBytes) => planFor(1000, tuningOf(labelBytes))!);
    expect(
      forms.map(({ tagBytes, pages, choices, capacity }) => [tagBytes, pages, choices, capacity]),
    ).toEqual([
      [5, 1, 1, 1266],
      [5, 2, 1, 197],
      [5, 2, 1, 134],
      [6, 1, 2, 65],
      [6, 1, 2, 22],
      [6, 2, 2, 3],
    ]);
  });

  it('fills a bucket as far as it goes, for every length of label and tag', () => {
    for (let sealed = 0; sealed <= 4126; sealed += sealed === 0 ? 31 : 1) {
      for (let tag = 1; tag <= 8; tag++) {
        const { pages, capacity } = plans.bucketFor(tag, sealed);
        const fits = (entries) => Math.ceil(entries / 4) + entries * (tag + sealed) + 8 <= 6656 * pages;
        if (capacity < 3 || !fits(capacity) || fits(capacity + 1)) expect.unreachable(`${sealed} and ${tag}`);
      }
    }
  });

  it('takes at most 6 bytes an item, and 170 KB for one, at every size up to a billion', () => {
    for (let size = 2 ** 16; size <= 2 ** 30; size *= 1.21) {
      const plan = planFor(size, tuningOf())!;
      expect(tableBytes(plan) / size).toBeLessThanOrEqual(6);
      const { uploadBytes, downloadBytes } = plans.itemBytes(plan);
      expect(KEYS_BYTES + uploadBytes + downloadBytes + plans.MAX_STASH_BYTES).toBeLessThan(168_000);
    }
  });

  it('expects the overflow that Poisson loads have', () => {
    // E[max(0, X − 1)] = mean − 1 + P(X = 0), and E[max(0, X − mean)] = mean × P(X = mean).
    expect(expectedOverflow(3, 1)).toBeCloseTo(2 + Math.exp(-3), 9);
    expect(expectedOverflow(1200, 1200)).toBeCloseTo(Math.sqrt(1200 / (2 * Math.PI)), 2);
  });

  it('derives its tags from the rate, and refuses what ids have no room for', () => {
    const tagBytes = (labelBytes, bits) =>
      planFor(1, tuningOf(labelBytes, { falsePositiveRate: 2 ** -bits }))!.tagBytes;
    expect([4, 8, 8.5, 40, 64].map((bits) => tagBytes(0, bits))).toEqual([1, 1, 2, 5, 8]);
    expect([47, 48, 63].map((bits) => tagBytes(65, bits))).toEqual([6, 7, 8]);
    expect(() => pirSender.checkFits!(1, tuningOf(65, { falsePositiveRate: 2 ** -64 }))).toThrow(
      /at least 2 \*\* -63/,
    );
    expect(() => pirSender.checkFits!(2e10, tuningOf())).toThrow(/too large/);
  });

  it('gives away no prefix bits that would save no time', () => {
    const bits = (size, prefixBits) => planFor(size, tuningOf(0, { prefixBits }))!.prefixBits;
    expect([bits(10, 6), bits(10, 20), bits(2 ** 30, 10), bits(2 ** 30, 20)]).toEqual([6, 8, 10, 17]);
  });

  const sound = { prefixBits: 0, shards: 1, segments: 10, segmentBuckets: 1, tagBytes: 5 };
  it.each([
    { segments: 0 },
    { segmentBuckets: 0 },
    { segments: 13_631_489 },
    { segments: 2 ** 32 - 1, segmentBuckets: 65_535 },
    { shards: 0 },
    { shards: 65 },
    { shards: 3, segments: 13_631_488 / 4 + 1 },
    { tagBytes: 0 },
    { tagBytes: 9 },
    { prefixBits: 25 },
  ])('is refused by the client with %o', (change) => {
    const check = (values) => pirClient.check({ parameters: Parameters.encode(values), sealedBytes: 0 });
    expect(check(sound).prefixBits).toBe(0);
    expect(() => check({ ...sound, ...change })).toThrow(expect.objectContaining({ code: 'PROTOCOL' }));
  });
});

describe('a table', () => {
  it.each([
    [0, 0],
    [0, 1],
    [0, 1700],
    [1, 900],
    [32, 3000],
    [64, 500],
    [65, 0],
    [65, 2000],
    [256, 1500],
    [2180, 100],
    [4096, 1],
    [4096, 100],
  ])('with %i-byte labels holds exactly its %i records', async (labelBytes, size) => {
    const tuning = tuningOf(labelBytes);
    const [rows, others] = [rowsFor('in', size, tuning), rowsFor('out', 50, tuning)];
    const table = await built(rows, tuning);
    expect(await searched(table, [...rows, ...others])).toEqual([
      ...labelsOf(rows),
      ...others.map(() => undefined),
    ]);
    const some = [...rows.slice(-1), ...stashedRows(table, rows).slice(0, 1)];
    expect(await retrieved(table, [others[0], ...some])).toEqual([undefined, ...labelsOf(some)]);
  });

  it.each([0, 32, 4096])(
    'with %i-byte labels keeps in its stash what overfills a bucket',
    async (labelBytes) => {
      const tuning = tuningOf(labelBytes);
      const plan = planFor(10, tuning)!;
      const rows = rowsFor('full', plan.capacity * partBuckets(plan) + 2, tuning);
      const records = recordsOf(rows, rows[0].length);
      const source = readerOf(records);
      const encoded = await withRun({}, (run) =>
        EncodedTable.build(run, { plan, firstPart: 0, parts: 1 }, source),
      );
      expect(stashedRows({ encoded }, rows)).toHaveLength(2);
      expect(await searched({ plan, encoded }, rows)).toEqual(labelsOf(rows));
    },
  );

  it('refuses records that were chosen to share a bucket', async () => {
    const rows = rowsFor('chosen', 4000, tuningOf()).map((row) => row.fill(0, 0, 2));
    await expect(built(rows, tuningOf())).rejects.toMatchObject({ code: 'LIMIT', message: /one bucket/ });
  });

  it('errs at the rate that it was given', async () => {
    const tuning = tuningOf(0, { falsePositiveRate: 2 ** -8 });
    const table = await built(rowsFor('weak', 4000, tuning), tuning);
    const wrong = (await searched(table, rowsFor('absent', 4000, tuning))).filter(
      (label) => label !== undefined,
    );
    const expected = (4000 * (4000 / table.plan.capacity)) / 256;
    expect(expected).toBeLessThan(4000 / 256);
    expect(Math.abs(wrong.length - expected)).toBeLessThan(3 * Math.sqrt(expected));
  });

  it.each([
    [0, 30_000, 0],
    [32, 4000, 2],
    [256, 4000, 0],
  ])(
    'with %i-byte labels follows updates and rebuilds from %i records',
    async (labelBytes, size, prefixBits) => {
      const tuning = tuningOf(labelBytes, { prefixBits });
      const draw = seededDraws('updates');
      let rows = rowsFor('first', size, tuning);
      let table = await built(rows, tuning);
      const [first, firstRows] = [table, rows.slice(0, 200)];
      const kept: boolean[] = [];
      for (const [step, [more, fewer]] of [
        [1, 0],
        [0, 1],
        [2, 2],
        [size / 2, 0],
        [1, 0],
        [0, size],
        [0, size],
      ].entries()) {
        const start = draw(Math.max(1, rows.length - fewer));
        const [added, removed] = [rowsFor(step, more, tuning), rows.slice(start, start + fewer)];
        rows = [...rows.slice(0, start), ...added, ...rows.slice(start + fewer)];
        const set = setOf(rows, tuning);
        const change = { added: setOf(added, tuning).records, removed: setOf(removed, tuning).records };
        const before = table;
        table = await withRun({}, (run) => before.update(run, set, change));
        kept.push(table.accepts(before.parameters));
        const [present, gone] = [[...added.slice(0, 99), ...rows.slice(-99)], removed.slice(0, 99)];
        expect(await searched(table, [...present, ...gone])).toEqual([
          ...labelsOf(present),
          ...gone.map(() => undefined),
        ]);
        // Byte for byte, it is what a replica gets that loads this version.
        const loaded = await withRun({}, (run) =>
          pirSender.load(run, set, tuning, async () => table.parameters),
        );
        const bytesOf = ({ encoded }) => Buffer.concat([...encoded.blocks, ...encoded.stash]);
        expect(bytesOf(table).equals(bytesOf(loaded))).toBe(true);
      }
      expect(kept).toEqual([true, true, true, false, true, false, false]);
      expect(await retrieved(first, firstRows.slice(0, 1))).toEqual(labelsOf(firstRows.slice(0, 1)));
      expect(await searched(first, firstRows)).toEqual(labelsOf(firstRows));
    },
  );

  it('shares with its last version all but the block of a changed bucket', async () => {
    const tuning = tuningOf(32);
    const [rows, added] = [rowsFor('many', 20_000, tuning), rowsFor('one', 1, tuning)];
    const before = await built(rows, tuning);
    const change = { added: setOf(added, tuning).records, removed: setOf([], tuning).records };
    const after = await withRun({}, (run) => before.update(run, setOf([...rows, ...added], tuning), change));
    expect(before.encoded.blocks.length).toBeGreaterThan(5);
    expect(after.encoded.blocks.filter((block) => !before.encoded.blocks.includes(block))).toHaveLength(1);
  });
});

describe('shards', () => {
  /** Builds, saves and loads each, and joins them. Every shard sees all the records, and takes its own. */
  async function gateway(rows, tuning, count: number) {
    const { records } = setOf(rows, tuning);
    const asked: number[][] = [];
    let shards = [];
    const parameters = await pirSharding.prepare(Array(count).fill(rows.length / count), tuning, (plan) =>
      withRun({}, async (run) => {
        shards = [];
        while (shards.length < count) {
          const chunks = (await pirSharding.build(run, records, tuning, plan, shards.length)).save();
          shards.push(await pirSharding.load(run, tuning, async () => chunks.shift()!));
        }
        return shards.map(({ groups }) => groups);
      }),
    );
    async function* ask(run, requests) {
      asked.push(requests.map((each) => each?.kind ?? 0));
      for (const [at, each] of requests.entries()) {
        if (!each) continue;
        expect(each.request.length).toBe(shards[at].requestBytes(each.kind));
        const results: Uint8Array[] = [];
        for await (const result of shards[at].evaluate(run, each.kind, each.request)) results.push(result);
        expect(results.map(({ length }) => length)).toEqual(Array(each.results).fill(each.resultBytes));
        yield* results;
      }
    }
    const table = pirSharding.join(
      parameters,
      shards.map(({ groups }) => groups),
      tuning,
      ask,
    );
    return { table, asked, stashed: shards.flatMap((shard) => stashedRows(shard, rows).slice(0, 1)) };
  }

  it.each([
    [3, 32, 0],
    [2, 256, 0],
    [2, 32, 2],
  ])(
    '%i of them, with %i-byte labels and %i prefix bits, answer as one table',
    async (count, labelBytes, prefixBits) => {
      const tuning = tuningOf(labelBytes, { prefixBits });
      const rows = rowsFor('sharded', 3000 + 500 * (count - 2), tuning);
      const { table, asked, stashed } = await gateway(rows, tuning, count);
      expect(stashed.length > 0).toBe(labelBytes <= 64);
      const some = [rows[1], rows[0], ...stashed.slice(-1)];
      expect(await retrieved(table, [...some, ...rowsFor('absent', 1, tuning)])).toEqual([
        ...labelsOf(some),
        undefined,
      ]);
      // Each query reaches every shard, or with prefix bits one of them.
      const queries = (some.length + 1) * (labelBytes > 64 ? 2 : 1);
      expect(asked[0].reduce((a, b) => a + b)).toBe(prefixBits > 0 ? queries : count * queries);
    },
  );
});
