// What the second release stored and said must work with this one.
import { afterEach, expect, test, vi } from 'vitest';
import { handler } from '../../ts/http.ts';
import { countMatches } from '../../ts/index.ts';
import { Evaluate } from '../../ts/lookup/protocol.ts';
import { fromHex, toHex } from '../../ts/runtime/index.ts';
import { fixture, KINDS, RECORDED_AT, recordsOf } from './fixtures.ts';
import { httpClient, post, split } from './http-support.ts';
import { clientOf, loaded, mapCache, names } from './support.ts';

afterEach(() => vi.restoreAllMocks());

test('a saved set of format 2 opens, and a client catches up on it with what it had remembered', async () => {
  const sender = await loaded(fixture('records-2.set'));
  expect([sender.size, sender.cursor]).toEqual([100, 'position 7']);
  const cache = mapCache();
  for (const [name, value] of Object.entries(JSON.parse(fixture('outputs-cache-1.json'))))
    cache.entries.set(name, fromHex(value));
  const client = await httpClient(handler(sender), {
    normalize: KINDS,
    cache,
    remember: true,
    maxDownloadBytes: 200,
  });
  const { matches } = await client.intersect(recordsOf(2));
  expect(matches.map(({ index, label }) => [index, label])).toEqual([[1, 'user1@e']]);
  expect(Evaluate.decode(split(client.log[1].init.body)[0].subarray(8)).evaluations).toBe(0);
});

test('a saved set that reveals only a count still counts', async () => {
  const client = await clientOf(await loaded(fixture('count-2.set')));
  expect((await countMatches(client, names(4, 1))).count).toBe(2);
});

test.each(Object.entries(JSON.parse(fixture('calls-2.json'))))(
  'the recorded calls to %s get the recorded replies',
  async (set, calls) => {
    vi.spyOn(Date, 'now').mockReturnValue(RECORDED_AT);
    const handle = handler(await loaded(fixture(set)));
    for (const { url, body, reply } of calls) {
      const response = await (body ? post(handle, fromHex(body)) : handle(new Request(url)));
      expect(toHex(new Uint8Array(await response.arrayBuffer()))).toBe(reply);
    }
  },
);
