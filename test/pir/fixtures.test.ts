// What was stored stays readable, and a bucket keeps the bytes that released clients search.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { pirKeys, pirOpen, pirQueries } from '#kernels/pir';
import { PAGE_BYTES, shapeFor } from '../../ts/blocks/pir/shape.ts';
import { senderFromTables, stateOf, tuningOf } from '../../ts/lookup/internal.ts';
import { pirSharding } from '../../ts/lookup/methods/pir/sharding.ts';
import { withRun } from '../../ts/runtime/index.ts';
import { clientOf, loaded, names } from '../lookup/support.ts';
import { seededBytes } from '../support/random.ts';

const file = readFileSync(new URL('../fixtures/lookup/pir-1.json.gz', import.meta.url));
const bytesOf = (text: string) => new Uint8Array(Buffer.from(text, 'base64'));

test.each(JSON.parse(gunzipSync(file).toString()))(
  'a saved set and its two shards open whole, with $labelBytes-byte labels',
  async ({ version, set, shards: stored }) => {
    const sender = await loaded(bytesOf(set));
    const { key, settings, local } = stateOf(sender);
    const tuning = tuningOf(settings);
    const load = (chunks) => withRun({}, (run) => pirSharding.load(run, tuning, async () => chunks.shift()));
    const shards = await Promise.all(stored.map((chunks) => load(chunks.map(bytesOf))));
    async function* ask(run, requests) {
      for (const [at, each] of requests.entries())
        if (each) yield* shards[at].evaluate(run, each.kind, each.request);
    }
    const gateway = await senderFromTables({ key, settings, size: 12, digest: local.digest }, () =>
      pirSharding.join(bytesOf(stored[0][0]), [0, 0], tuning, ask),
    );
    for (const each of [sender, gateway]) {
      const { matches } = await (await clientOf(each)).intersect(names(2, 11));
      expect([each.version, matches]).toEqual([
        version,
        [{ index: 0, item: names(1, 11)[0], label: 'note 11' }],
      ]);
    }
    await gateway.close();
    await expect(
      load(stored[0].map((chunk, at) => bytesOf(chunk).subarray(at === 1 ? 1 : 0))),
    ).rejects.toMatchObject({ code: 'CORRUPT' });
  },
);

test('a request keeps its bytes, and a recorded answer to it opens', () =>
  withRun({}, async (run) => {
    const recorded = JSON.parse(
      readFileSync(new URL('../fixtures/lookup/pir-exchange-1.json', import.meta.url), 'utf8'),
    );
    const [secret, seed] = [seededBytes('secret', 32), seededBytes('seed', 32)];
    const shape = shapeFor(100, 1, 1)!;
    const { keys } = await pirKeys(run, { secret, seed, fanOut: shape.fanOut });
    const { queries } = await pirQueries(run, {
      secret,
      seed,
      shape,
      places: Uint32Array.of(0, 77, 0),
      first: 0,
      count: 1,
    });
    expect(createHash('sha256').update(keys).update(queries).digest('hex')).toBe(recorded.request);
    const { pages } = await pirOpen(run, { secret, answers: bytesOf(recorded.answer), count: 1 });
    expect(pages).toEqual(seededBytes('table', 78 * PAGE_BYTES).subarray(77 * PAGE_BYTES));
  }));
