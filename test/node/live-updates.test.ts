// Updates of a published set, in a directory. The cluster tests repeat the main ones on S3 and Valkey.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { watchPublished } from '../../ts/cluster/follow.ts';
import { openSender } from '../../ts/cluster/index.ts';
import { publishSender } from '../../ts/cluster/publish.ts';
import { updatePublished } from '../../ts/cluster/update.ts';
import { channelPair, connect, Sender } from '../../ts/index.ts';
import { startService } from '../../ts/node/service.ts';
import { generateKey } from '../../ts/oprf.ts';
import { folder, veilset } from '../cli/harness.ts';
import { eventually } from '../support/eventually.ts';
import { seededDraws } from '../support/random.ts';
import { unpack } from './shard-fixture.ts';
import { found, names, owned, temporaryDirectory } from './support.ts';

const manifestOf = (location) => JSON.parse(fs.readFileSync(join(location, 'manifest.json'), 'utf8'));
const folderOf = (location) => join(location, 'sets', manifestOf(location).set.folder);
const pathOf = (location, { sha256, suffix }) =>
  join(folderOf(location), suffix ? `${sha256}-${suffix}` : sha256);

const update = (location, { add = [], remove = [] }, options = {}) =>
  updatePublished(location, (set) => set.update({ add, remove }, options));

async function published(entries, options = {}) {
  const location = await temporaryDirectory();
  const sender = await owned(Sender.create(entries, options));
  await publishSender(sender, location);
  return { location, sender };
}

async function replicaOf(location, options = {}) {
  const events = [];
  const { sender, watch } = await watchPublished(location);
  const log = (line) => events.push(JSON.parse(line));
  const service = await owned(startService(sender, { port: 0, log, ...options }));
  return { ...service, sender, events, start: () => service.follow(watch) };
}

async function labelsIn(sender, items) {
  const [near, far] = channelPair();
  void sender.answer(far);
  const client = await connect(near, { allowPrefixBits: 8 });
  const { matches } = await client.intersect(items).finally(() => client.close());
  return new Map(matches.map(({ item, label }) => [item, label]));
}

it.each([
  ['whole', { method: 'dh' }, 40],
  ['by buckets', { prefixBits: 4 }, 8],
  ['by fhe', { method: 'fhe', querySize: 40 }, 2],
])('random updates of a set that is served %s equal those of a map', async (name, options, rounds) => {
  const draw = seededDraws(name);
  const universe = names(30);
  const some = () => universe.filter(() => draw(8) === 0);
  const model = new Map(universe.slice(0, 15).map((item) => [item, 'first']));
  const entries = [...model].map(([item, label]) => ({ item, label }));
  const { location, sender: local } = await published(entries, { ...options, labelBytes: 8 });
  for (let round = 0; round < rounds; round++) {
    const change = { remove: some(), add: some().map((item) => ({ item, label: `${draw(2)}` })) };
    for (const item of change.remove) model.delete(item);
    for (const { item, label } of change.add) model.set(item, label);
    const cursor = `at ${round}`;
    expect(await update(location, change, { cursor })).toEqual({
      ...(await local.update(change)),
      size: model.size,
    });
    const opened = await openSender(location);
    expect(opened).toMatchObject({ version: local.version, size: model.size, cursor });
    if (round % 8 === 1) expect(await labelsIn(opened, universe)).toEqual(model);
    await opened.close();
  }
  expect(manifestOf(location).set.updates.pending).toBeLessThan(32);
});

it('a replica applies only the change, also across a fresh copy of the set, and drops no client', async () => {
  const { location } = await published(['stays', 'goes']);
  const replica = await replicaOf(location);
  const client = await owned(connect(replica.url));
  for (const item of names(33)) await update(location, { add: [item], remove: ['goes'] });
  const { saved, updates } = manifestOf(location).set;
  expect(updates.pending).toBe(0);
  fs.rmSync(pathOf(location, saved[0]));

  replica.start();
  await eventually(() =>
    expect(replica.events).toContainEqual(expect.objectContaining({ type: 'swap', size: 34 })),
  );
  expect(await found(client, ['stays', 'goes', ...names(40)])).toEqual(['stays', ...names(33)]);
  expect(replica.events.filter(({ type }) => type === 'connect' || type === 'error')).toHaveLength(1);
});

it('a replica that lags past the listed changes loads the set again', async () => {
  const { location } = await published([]);
  const replica = await replicaOf(location);
  for (const item of names(65)) await update(location, { add: [item] });
  replica.start();
  const client = await owned(connect(replica.url));
  await eventually(async () => expect(await found(client, names(70))).toEqual(names(65)));
  await expect(replica.sender.update({})).rejects.toThrow('closed');
});

it('a damaged or misleading change leaves a replica on its version, and is logged', async () => {
  const { location } = await published(['a']);
  const replica = await replicaOf(location);
  await update(location, { add: ['b'] });
  await update(location, { add: ['c'] });
  const path = pathOf(location, manifestOf(location).set.updates.changes[1].added[0]);
  fs.writeFileSync(path, fs.readFileSync(path).reverse());
  await expect(openSender(location)).rejects.toMatchObject({ code: 'CORRUPT' });
  replica.start();
  await eventually(() =>
    expect(replica.events).toContainEqual(expect.objectContaining({ during: 'reload', code: 'CORRUPT' })),
  );
  expect(await found(await owned(connect(replica.url)), ['a', 'b', 'c'])).toEqual(['a']);
});

it.each([0, 3])('updates at once lose nothing, with %i prefix bits', async (prefixBits) => {
  const { location } = await published(['old'], { prefixBits });
  const results = await Promise.all(
    names(6).map((item) => update(location, { add: [item], remove: ['old'] })),
  );
  expect(results.map(({ size }) => size).sort()).toEqual([1, 2, 3, 4, 5, 6]);
  expect([...(await labelsIn(await owned(openSender(location)), ['old', ...names(6)])).keys()]).toEqual(
    names(6),
  );
});

it('an update that a new preparation overtakes is refused, and leaves that whole', async () => {
  const { location } = await published(['old']);
  const next = await owned(Sender.create(['new']));
  const overtaken = updatePublished(location, async (set) => {
    await publishSender(next, location);
    return set.update({ add: ['more'], remove: [] }, {});
  });
  await expect(overtaken).rejects.toMatchObject({ code: 'MISMATCH' });
  expect((await owned(openSender(location))).version).toBe(next.version);
});

it('what an update has replaced stays for ten minutes, and then goes', async () => {
  const { location } = await published(names(50), { prefixBits: 1 });
  const count = () => fs.readdirSync(folderOf(location)).length;
  const [before, reader] = [count(), await owned(openSender(location))];
  await update(location, { remove: names(1) });
  await update(location, { add: names(1) });
  expect((await labelsIn(reader, names(2))).size).toBe(2);
  expect(count()).toBe(before + 4);
  const now = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 601_000);
  onTestFinished(() => now.mockRestore());
  await update(location, {}, { cursor: 'later' });
  expect(count()).toBe(before);
  expect((await labelsIn(await owned(openSender(location)), names(50))).size).toBe(50);
});

it('an update that changes nothing writes nothing', async () => {
  const { location } = await published(['a']);
  expect(await update(location, { add: ['a'], remove: ['b'] })).toMatchObject({ added: 0, removed: 0 });
  expect([manifestOf(location).format, fs.readdirSync(folderOf(location)).length]).toEqual([1, 1]);
});

it('a set in shards is refused', async () => {
  const location = await temporaryDirectory();
  unpack(location);
  await expect(update(location, { add: ['a'] })).rejects.toMatchObject({ code: 'UNSUPPORTED' });
});

it('the command updates a store, and inspect shows its cursor', async () => {
  const at = folder({ 'set.txt': 'Ada@example.com\nalan@example.com\n', 'gone.txt': 'ADA@example.com\n' });
  const store = `${at('store')}/`;
  await veilset(['prepare', at('set.txt'), '--normalize', 'email', '--out', store]);
  const words = ['update', store, '--add', '-', '--remove', at('gone.txt'), '--cursor', '7', '--json'];
  const { stdout } = await veilset(words, { stdin: 'grace@example.com\nedsger@example.com\n' });
  expect(JSON.parse(stdout)).toEqual({ added: 2, removed: 1, skipped: 0 });
  expect(JSON.parse((await veilset(['inspect', store, '--json'])).stdout)).toMatchObject({
    size: 3,
    cursor: '7',
  });
});

it('while the key changes, a query over HTTP may begin at either replica and end at the other', async () => {
  const { location } = await published(['a', 'old']);
  const [ahead, behind] = [
    await replicaOf(location, { http: true }),
    await replicaOf(location, { http: true }),
  ];
  await publishSender(await owned(Sender.create(['a', 'new'], { key: await generateKey() })), location);
  ahead.start();
  await eventually(() => expect(ahead.events).toContainEqual(expect.objectContaining({ type: 'swap' })));

  /** Describing and evaluating go to one replica, and all that follows to the other. */
  const ask = async (first, second, onTurn = () => {}) => {
    let requests = 0;
    const fetcher = (url, init) => {
      if (++requests === 3) onTurn();
      return fetch(
        url.replace(new URL(first.httpUrl).host, new URL((requests < 3 ? first : second).httpUrl).host),
        init,
      );
    };
    return found(await owned(connect(first.httpUrl, { fetch: fetcher, cache: false })), ['a', 'old', 'new']);
  };
  expect(await ask(behind, ahead)).toEqual(['a', 'old']);
  expect(await ask(ahead, behind, behind.start)).toEqual(['a', 'new']);
  const queries = ({ events }) => events.filter(({ type }) => type === 'query').length;
  expect([queries(ahead), queries(behind)]).toEqual([1, 1]);
});

it.each(['changes', 'buckets'])('the second format of a set with %s still opens', async (layout) => {
  const sender = await owned(openSender(join(import.meta.dirname, '../fixtures/published', `2-${layout}`)));
  expect(sender.cursor).toBe('2');
  expect(Object.fromEntries(await labelsIn(sender, ['Ada', 'Alan', 'Grace']))).toEqual({
    Ada: '1815',
    Alan: '1912',
  });
});
