import { expect, onTestFinished, test, vi } from 'vitest';
import { handler } from '../../ts/http.ts';
import { RememberedOutputs } from '../../ts/lookup/client/remembered.ts';
import { Blinded } from '../../ts/lookup/protocol.ts';
import { withRun } from '../../ts/runtime/index.ts';
import { packed } from '../oprf/numbers.ts';
import { messagesOf, shapeOf } from '../support/roles.ts';
import { httpClient } from './http-support.ts';
import { clientOf, failure, fixedKey, found, mapCache, names, senderOf } from './support.ts';

const labelled = (items) => items.map((item) => ({ item, label: item }));

/** Asks with a new client, and tells what that cost. */
async function visit(sender, items, options, asking = {}) {
  const charged = [];
  const client = await clientOf(
    sender,
    { remember: true, ...options },
    { admit: ({ items }) => charged.push(items) > 0 },
  );
  const { matches } = await client.intersect(items, asking);
  const bytes = messagesOf(client.sent).reduce(
    (sum, { tag, bytes }) => sum + (tag === Blinded.tag ? bytes.length : 0),
    0,
  );
  return { labels: matches.map(({ label }) => label), charged, evaluated: bytes / 32, sent: client.sent };
}

test('a second sync evaluates and charges only its new keys, and sees who has joined or left', async () => {
  const [sender, cache] = [await senderOf(labelled(names(3))), mapCache()];
  expect(await visit(sender, names(2240), { cache })).toMatchObject({ charged: [2240], evaluated: 2240 });
  await sender.update({ remove: names(1), add: labelled([...names(1, 1000), ...names(1, 2245)]) });
  expect(await visit(sender, names(2250), { cache })).toMatchObject({
    labels: [...names(2, 1), ...names(1, 1000), ...names(1, 2245)],
    charged: [10],
    evaluated: 10,
  });
  expect(await visit(sender, names(2250), { cache })).toMatchObject({ charged: [1], evaluated: 0 });
  expect(await visit(sender, names(20), { cache, remember: false })).toMatchObject({
    charged: [20],
    evaluated: 20,
  });
});

test('padTo rounds the new keys up, and retrieving still covers the whole query', async () => {
  const [sender, cache] = [await senderOf(labelled(names(3)), { method: 'fhe', querySize: 8 }), mapCache()];
  await visit(sender, names(90), { cache });
  const visits = [];
  for (const items of [names(90), names(95), names(10, 3).concat(names(90, 2))]) {
    visits.push(await visit(sender, items, { cache }, { padTo: 50 }));
    expect(visits.at(-1)).toMatchObject({ charged: [100], evaluated: 50 });
    expect(shapeOf(visits.at(-1).sent)).toEqual(shapeOf(visits[0].sent));
  }
  expect(visits.map(({ labels }) => labels)).toEqual([names(3), names(3), names(1, 2)]);
});

test('a client with publicKey reuses only outputs that were proved', async () => {
  const [sender, cache] = [await senderOf(labelled(names(3))), mapCache()];
  const proved = { cache, publicKey: sender.publicKey };
  const evaluated = [];
  for (const options of [{ cache }, proved, proved, { cache }])
    evaluated.push((await visit(sender, names(5), options)).evaluated);
  expect(evaluated).toEqual([5, 5, 0, 0]);
});

test('outputs of another key or normalizer are never used, also when the set is swapped under a client', async () => {
  let sender = await senderOf(['a'], { key: fixedKey(1) });
  const cache = mapCache();
  const client = await httpClient(
    handler(() => sender),
    { remember: true, cache },
  );
  expect(await found(client, ['a', 'B'])).toEqual(['a']);
  sender = await senderOf(['a', 'c'], { key: fixedKey(2) });
  expect(await found(client, ['a', 'B', 'c'])).toEqual(['a', 'c']);
  sender = await senderOf(['a', 'b'], { key: fixedKey(2), normalize: 'name' });
  expect(await found(client, ['a', 'B', 'c'])).toEqual(['a', 'B']);
  expect([...cache.entries.keys()].filter((name) => name.includes('outputs'))).toHaveLength(1);
});

test('after a new key, the calls of a padded query do not show whether its item was asked before', async () => {
  const calls = [];
  for (const item of ['a', 'b']) {
    let sender = await senderOf(['a'], { key: fixedKey(1) });
    const client = await httpClient(
      handler(() => sender),
      { remember: true },
    );
    await client.intersect(['a']);
    sender = await senderOf(['a', 'b'], { key: fixedKey(2) });
    expect((await client.intersect([item], { padTo: 4 })).matches).toHaveLength(1);
    calls.push(client.log.map(({ method, init }) => [method, init.body?.length]));
  }
  expect(calls[1]).toEqual(calls[0]);
});

test('nor does a key that changes for one call show whether a padded query has any new item', async () => {
  const [usual, other] = await Promise.all([1, 2].map((key) => senderOf(['a'], { key: fixedKey(key) })));
  const calls = [];
  for (const last of ['c', 'd']) {
    const next = [];
    const client = await httpClient(
      handler(() => next.pop() ?? usual),
      { remember: true },
    );
    await client.intersect(['a', 'b', 'c']);
    next.push(other);
    expect((await client.intersect(['a', 'b', last], { padTo: 2 })).matches).toHaveLength(1);
    calls.push(client.log.map(({ method, init }) => [method, init.body?.length]));
  }
  expect(calls[1]).toEqual(calls[0]);
});

test('what a failed query has paid for is kept, and a damaged entry only costs a new evaluation', async () => {
  const [sender, cache] = [await senderOf(labelled(names(3))), mapCache()];
  await expect(visit(sender, names(5), { cache, maxDownloadBytes: 1 })).rejects.toMatchObject(
    failure('LIMIT'),
  );
  const [[name, entry]] = cache.entries;
  expect(Buffer.from(entry).includes('user')).toBe(false);
  expect(await visit(sender, names(5), { cache })).toMatchObject({ labels: names(3), evaluated: 0 });
  cache.entries.set(name, entry.with(-1, entry.at(-1) ^ 1));
  expect(await visit(sender, names(5), { cache })).toMatchObject({ labels: names(3), evaluated: 5 });
});

test('a row that another replaces is wiped', async () => {
  const set = vi.spyOn(Map.prototype, 'set');
  onTestFinished(() => set.mockRestore());
  const described = { suite: 'fourq', publicKey: '00', rules: '' };
  const remembered = new RememberedOutputs(undefined, false);
  const keys = { count: 1, batch: () => packed([Uint8Array.of(1)]) };
  await withRun({}, async (run) => {
    // Two queries miss the same item, and a third recalls it.
    const recall = () => remembered.recall(run, described, keys);
    for (const { complete } of [await recall(), await recall()])
      await complete(described, new Uint8Array(64).fill(7), 1);
    expect((await recall()).missing).toEqual([]);
  });
  const rows = set.mock.calls.filter(
    ([name, row]) => typeof name === 'string' && row?.length === 16 + 1 + 64,
  );
  expect(rows.map(([, row]) => row.at(-1))).toEqual([0, 7, 7]);
});
