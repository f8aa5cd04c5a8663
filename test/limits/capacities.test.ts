// The documented limits past which something waits or gives way, and those that need a stand-in.
import { readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as turn } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { prepareDistributed } from '../../ts/cluster/prepare.ts';
import { TaskQueue } from '../../ts/cluster/queue.ts';
import { Workspace } from '../../ts/cluster/workspace.ts';
import { dial } from '../../ts/index.ts';
import { memoryCache } from '../../ts/lookup/index.ts';
import { memoryQuotaStore } from '../../ts/lookup/service/quota.ts';
import { fileCache, listen } from '../../ts/node/index.ts';
import { deferred } from '../../ts/runtime/index.ts';
import { veilset } from '../cli/harness.ts';
import { clientOf, found, senderOf } from '../lookup/support.ts';
import { owned, temporaryDirectory } from '../node/support.ts';
import { eventually } from '../support/eventually.ts';

test('the 65th caller that waits for accept is dropped', async () => {
  const listener = await owned(listen());
  const callers = [];
  while (callers.length < 65) callers.push(await owned(dial(listener.url)));
  await expect(callers[64].receive()).rejects.toMatchObject({ code: 'CONNECTION' });
  for (const [i, caller] of callers.slice(0, 64).entries()) {
    await caller.send(Uint8Array.of(i));
    expect([...(await (await listener.accept()).receive())]).toEqual([i]);
  }
});

test('the ninth query on a connection waits for another to end', async () => {
  const release = deferred<boolean>();
  const admit = vi.fn(() => release.promise);
  const client = await clientOf(await senderOf(['a']), {}, { admit });
  const asking = Array.from({ length: 9 }, () => found(client, ['a']));
  await eventually(() => expect(admit.mock.calls.length).toBeGreaterThanOrEqual(8));
  for (let turns = 0; turns < 100; turns++) await turn();
  expect(admit).toHaveBeenCalledTimes(8);
  release.resolve(true);
  expect(await Promise.all(asking)).toEqual(Array(9).fill(['a']));
});

test('the memory cache forgets its oldest entry past 512 MB', async () => {
  const [cache, megabyte] = [memoryCache(), new Uint8Array(2 ** 20)];
  const holds = async (key) => (await cache.get(key)) !== undefined;
  for (let i = 0; i < 512; i++) await cache.set(`${i}`, megabyte);
  expect(await holds('0')).toBe(true);
  await cache.set('one more byte', new Uint8Array(1));
  expect([await holds('0'), await holds('1')]).toEqual([false, true]);
});

test.each([
  [29.9, true],
  [30.1, false],
])('after %d days, whether a fileCache keeps a filter is %s', async (days, kept) => {
  const directory = await temporaryDirectory();
  await fileCache(directory).set('old', Uint8Array.of(1));
  const written = Date.now() / 1000 - days * 86_400;
  utimesSync(join(directory, readdirSync(directory)[0]), written, written);
  const later = fileCache(directory);
  await later.set('new', Uint8Array.of(2));
  expect((await later.get('old')) !== undefined).toBe(kept);
});

test('a quota forgets its oldest identities past 2^20, and no sooner', async () => {
  const store = memoryQuotaStore(() => 0);
  const passes = async (id) => (await store.take(`${id}`, 1, { items: 1, seconds: 60 })).ok;
  for (let id = 0; id < 2 ** 20; id++) void passes(id);
  expect(await passes(0)).toBe(false);
  await passes('one more');
  expect([await passes(1024), await passes(1023)]).toEqual([false, true]);
});

test('a preparation is refused once a range would pass 1 GB', async () => {
  // One prefix bit allows two ranges. The queue stands in for workers that have drafted this many entries.
  const drafts = Math.floor(2 ** 31 / (4096 + 66)) + 1;
  const submit = vi.fn(async ({ kind }) => kind);
  vi.spyOn(TaskQueue, 'open').mockImplementationOnce(async (_, store) => ({
    workspace: new Workspace(store, 'token'),
    submit,
    results: async () => [drafts],
    close() {},
  }));
  const options = { location: await temporaryDirectory(), prefixBits: 1, labelBytes: 4096 };
  await expect(prepareDistributed(['a'], options)).rejects.toMatchObject({
    code: 'LIMIT',
    message: expect.stringContaining('2 GB'),
  });
  expect(submit).toHaveBeenCalledOnce();
});

test('the command line takes at most 18 decimals', async () => {
  const { status, stderr } = await veilset('pair sum - --as sender --listen 0 --decimals 19'.split(' '));
  expect([status, stderr]).toEqual([2, expect.stringContaining('18')]);
});
