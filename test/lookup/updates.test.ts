import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Sender } from '../../ts/index.ts';
import { chooseMethod, settingsFrom, tuningOf } from '../../ts/lookup/internal.ts';

import { deferred } from '../../ts/runtime/index.ts';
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

const UNIVERSE = names(10);

test.each([
  ['dh', { labelBytes: 8 }, 12],
  ['dh', { falsePositiveRate: 2 ** -30 }, 8],
  ['dh', { labelBytes: 8, prefixBits: 2 }, 5],
  ['fhe', { labelBytes: 8, querySize: 10 }, 1],
])('any history of %s with %j equals a plain Map', async (method, options, numRuns) => {
  const item = fc.constantFrom(...UNIVERSE);
  const label = options.labelBytes ? fc.constantFrom(undefined, 'x', 'y') : fc.constant(undefined);
  const step = fc.oneof(
    {
      weight: 4,
      arbitrary: fc.record({
        add: fc.array(fc.tuple(item, label), { maxLength: 4 }),
        remove: fc.array(item, { maxLength: 4 }),
      }),
    },
    { weight: 2, arbitrary: fc.constant('query') },
    { weight: 2, arbitrary: fc.constantFrom('save', 'load', 'reconnect') },
  );
  const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 24 }), async (steps) => {
    // The bystanders make a delta smaller than the whole filter.
    let sender = await senderOf(names(20, 100), { method, ...options });
    let model = new Map();
    let file = { bytes: await saved(sender), model: new Map() };
    const connecting = { cache: mapCache(), allowPrefixBits: 2 };
    let client = await clientOf(sender, connecting);
    for (const step of [...steps, 'query']) {
      if (step === 'save') file = { bytes: await saved(sender), model: new Map(model) };
      if (step === 'load') [sender, model] = [await loaded(file.bytes), new Map(file.model)];
      if (step === 'load' || step === 'reconnect') client = await clientOf(sender, connecting);
      if (step === 'query') {
        const { matches } = await client.intersect(UNIVERSE);
        expect(new Map(matches.map(({ item, label }) => [item, label]))).toEqual(model);
        expect(client.info).toMatchObject({ size: 20 + model.size, version: sender.version });
      }
      if (typeof step === 'string') continue;
      const removed = step.remove.filter((item) => model.delete(item)).length;
      const added = step.add.filter(([item, label]) => model.size < model.set(item, label).size).length;
      const add = step.add.map(([item, label]) => (label ? { item, label } : item));
      expect(await sender.update({ add, remove: step.remove }, { onConflict: 'last' })).toEqual({
        added,
        removed,
        skipped: 0,
      });
    }
  });
  await fc.assert(property, { seed: 4, numRuns });
});

test('the version follows the key and the contents, not the way there', async () => {
  const [direct, roundabout, otherKey] = await Promise.all([
    senderOf(['a', 'b'], { key: fixedKey() }),
    senderOf(['c', 'b'], { key: fixedKey() }),
    senderOf(['a', 'b'], { key: fixedKey(8) }),
  ]);
  expect(roundabout.version).not.toBe(direct.version);
  await roundabout.update({ add: ['a'], remove: ['c', 'absent'] });
  expect([roundabout.version, roundabout.publicKey]).toEqual([direct.version, direct.publicKey]);
  expect(otherKey.version).not.toBe(direct.version);
});

test('one bad entry, or an abort, changes nothing', async () => {
  const sender = await senderOf(['a']);
  const { version } = sender;
  await expect(sender.update({ remove: ['a'], add: ['b', null] })).rejects.toMatchObject(
    failure('INVALID_INPUT', { index: 1 }),
  );
  for (const change of [
    undefined,
    ['b'],
    { add: 'b' },
    { delete: ['a'] },
    { remove: [{ item: 'a', label: 'x' }] },
  ]) {
    await expect(sender.update(change)).rejects.toMatchObject(failure('INVALID_INPUT'));
  }
  const stop = new AbortController();
  await expect(
    sender.update({ add: ['b'] }, { signal: stop.signal, onProgress: () => stop.abort() }),
  ).rejects.toMatchObject(failure('ABORTED'));
  expect(await sender.update({})).toEqual({ added: 0, removed: 0, skipped: 0 });
  expect(sender.version).toBe(version);
});

test('updates take effect in the order of their calls, and queries go on meanwhile', async () => {
  const sender = await senderOf(['old']);
  const client = await clientOf(sender);
  const release = deferred();
  async function* slowly() {
    await release.promise;
    yield* ['new', 'brief'];
  }
  const updates = [sender.update({ remove: ['old'], add: slowly() }), sender.update({ remove: ['brief'] })];
  expect(await found(client, ['old', 'new'])).toEqual(['old']);
  release.resolve();
  await Promise.all(updates);
  expect(await found(client, ['old', 'new', 'brief'])).toEqual(['new']);
});

test('a query that has begun sees the set from before an update', async () => {
  const sender = await senderOf(['old']);
  const admit = async () => Boolean(await sender.update({ remove: ['old'], add: ['new'] }));
  const client = await clientOf(sender, {}, { admit });
  expect(await found(client, ['old', 'new'])).toEqual(['old']);
  expect(await found(client, ['old', 'new'])).toEqual(['new']);
});

test('a client fetches only the net change, across the parts of its filter', async () => {
  const sender = await crowdedSender(100_000, names(50));
  const client = await clientOf(sender);
  const ask = async () => client.intersect(names(200));
  expect((await ask()).stats.bytesReceived).toBeGreaterThan(500_000);
  const unchanged = (await ask()).stats.bytesReceived;
  await sender.update({ add: names(400, 50) });
  await sender.update({ remove: names(300, 150) });
  const { matches, stats } = await ask();
  expect(matches).toHaveLength(150);
  expect(stats.bytesReceived - unchanged).toBeLessThan(1000);
});

test('a set that outgrows its tags is downloaded afresh, which keeps the stated rate', async () => {
  const sender = await senderOf(names(400));
  const client = await clientOf(sender);
  const download = async (first, count) => {
    await sender.update({ add: names(count, first) });
    const { matches, stats } = await client.intersect(names(2, first + count - 1));
    expect(matches).toHaveLength(1);
    return stats.bytesReceived;
  };
  await client.intersect([]);
  expect(await download(400, 248)).toBeLessThan(1900);
  expect(await download(648, 1)).toBeGreaterThan(3000);
  expect(await download(649, 1)).toBeLessThan(400);
});

test("'auto' takes dh until its download exceeds ten fhe queries", async () => {
  const choose = (size, labelBytes = 0, options = {}) =>
    chooseMethod(size, tuningOf(settingsFrom({ ...options, labelBytes })));
  expect([await choose(0), await choose(2 ** 20), await choose(2 ** 24, 0, { prefixBits: 8 })]).toEqual([
    'dh',
    'dh',
    'dh',
  ]);
  expect([await choose(2 ** 22, 0, { querySize: 1 }), await choose(2 ** 21, 32, { querySize: 1 })]).toEqual([
    'fhe',
    'fhe',
  ]);
});

test('a closed sender ends its clients, and refuses further use', async () => {
  const sender = await Sender.create(['a']);
  const client = await clientOf(sender);
  await Promise.all([sender.close(), sender.close(), client.answered]);
  await expect(client.intersect(['a'])).rejects.toMatchObject(failure('CONNECTION'));
  await expect(sender.update({ add: ['b'] })).rejects.toThrow(/closed/);
  await expect(clientOf(sender)).rejects.toMatchObject(failure('CONNECTION'));
  await expect(saved(sender)).rejects.toThrow(/closed/);
});
