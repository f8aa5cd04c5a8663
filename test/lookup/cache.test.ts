import { expect, test, vi } from 'vitest';
import { channelPair } from '../../ts/index.ts';
import { connectWith, memoryCache } from '../../ts/lookup/index.ts';
import {
  clientOf,
  crowdedSender,
  failure,
  fixedKey,
  found,
  loaded,
  mapCache,
  names,
  saved,
  senderOf,
} from './support.ts';

const ASKED = names(3, 498);
const WHOLE = 2500;

async function visit(sender, cache, expected = ASKED.slice(0, 2)) {
  const client = await clientOf(sender, { cache });
  const { matches, stats } = await client.intersect(ASKED);
  expect(matches.map(({ item }) => item)).toEqual(expected);
  return stats.bytesReceived > WHOLE ? 'download' : 'cached';
}

test('a returning client fetches nothing, or only the changes, even from a reloaded sender', async () => {
  const [sender, cache] = [await senderOf(names(500)), mapCache()];
  expect([await visit(sender, cache), await visit(sender, cache), await visit(sender, false)]).toEqual([
    'download',
    'cached',
    'download',
  ]);
  await sender.update({ add: [ASKED[2]], remove: [ASKED[0]] });
  expect(await visit(await loaded(await saved(sender)), cache, ASKED.slice(1))).toBe('cached');
  expect(await visit(sender, cache, ASKED.slice(1))).toBe('cached');
});

test('a delta rewrites only the parts that it touches', async () => {
  const [sender, cache] = [await crowdedSender(100_000, names(500)), mapCache()];
  await visit(sender, cache);
  const set = vi.spyOn(cache, 'set');
  await sender.update({ add: [ASKED[2]] });
  await visit(sender, cache, ASKED);
  expect([cache.entries.size, set.mock.calls.length]).toEqual([3, 2]);
  expect(await visit(sender, cache, ASKED)).toBe('cached');
});

test('a sender that restarts from an older file is not taken for the history that the client knows', async () => {
  const [sender, cache] = [await senderOf(names(500)), mapCache()];
  const older = await saved(sender);
  await sender.update({ add: [ASKED[2]] });
  await visit(sender, cache, ASKED);
  const restarted = await loaded(older);
  await restarted.update({ add: ['another'] });
  expect(await visit(restarted, cache)).toBe('cached');
});

test('damaged, missing, stale and foreign entries cause a download, and are replaced', async () => {
  const [sender, cache] = [await senderOf(names(500), { key: fixedKey() }), mapCache()];
  const [foreign, stale] = [mapCache(), mapCache()];
  await visit(await senderOf(names(501)), foreign, ASKED);
  await visit(await senderOf(names(501), { key: fixedKey() }), stale, ASKED);
  await visit(sender, cache);
  for (const [position, key] of [...cache.entries.keys()].entries()) {
    const good = cache.entries.get(key);
    const others = [foreign, stale].map(({ entries }) => [...entries.values()][position]);
    for (const bad of [
      undefined,
      'text',
      new Uint8Array(),
      good.slice(1),
      good.with(40, good[40] ^ 1),
      ...others,
    ]) {
      cache.entries.set(key, bad);
      expect([await visit(sender, cache), await visit(sender, cache)]).toEqual(['download', 'cached']);
    }
  }
});

test('storage that fails or hangs is no failure', async () => {
  const sender = await senderOf(names(500));
  const refuse = () => {
    throw new Error('The disk is full.');
  };
  expect(await visit(sender, { get: refuse, set: async () => refuse() })).toBe('download');
  const hang = () => {
    queueMicrotask(() => vi.advanceTimersByTime(5000));
    return new Promise(() => {});
  };
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  expect(await visit(sender, { get: hang, set: hang }).finally(() => vi.useRealTimers())).toBe('download');
});

test("the default cache keeps each address's filter apart, and a new key replaces the old one", async () => {
  const cache = mapCache();
  let sender = await senderOf(names(500));
  const platform = {
    defaultCache: () => cache,
    async dial() {
      const [near, far] = channelPair();
      sender.answer(far);
      return near;
    },
  };
  const downloads = async (to) => {
    const client = await connectWith(platform, to);
    const { stats } = await client.intersect(ASKED).finally(() => client.close());
    return stats.bytesReceived > WHOLE;
  };
  expect([await downloads('ws://a'), await downloads('ws://a'), await downloads('ws://b')]).toEqual([
    true,
    false,
    true,
  ]);
  expect([await downloads(await platform.dial()), await downloads(await platform.dial())]).toEqual([
    true,
    true,
  ]);
  sender = await senderOf(names(500));
  expect([await downloads('ws://a'), cache.entries.size]).toEqual([true, 4]);
});

test('maxDownloadBytes refuses a filter before it is sent, and allows a delta', async () => {
  const [sender, cache] = [await senderOf(names(500)), memoryCache()];
  const frugal = await clientOf(sender, { maxDownloadBytes: 1000 });
  await expect(frugal.intersect(ASKED)).rejects.toMatchObject(failure('LIMIT'));
  expect(Buffer.concat(frugal.received).length).toBeLessThan(1000);
  await visit(sender, cache);
  await sender.update({ add: [ASKED[2]] });
  expect(await found(await clientOf(sender, { cache, maxDownloadBytes: 1000 }), ASKED)).toEqual(ASKED);
});
