// Lookups between the two releases, and what the first one stored.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { failureCode, first, names, ROLES, today } from './releases.ts';

async function owned(making) {
  const made = await making;
  onTestFinished(async () => void (await made.close()));
  return made;
}

function folder() {
  const path = mkdtempSync(join(tmpdir(), 'veilset-release-'));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

const labelOf = (item: string) => `é${item}`;
const entriesOf = (items: string[], labels) =>
  labels ? items.map((item) => ({ item, label: labelOf(item) })) : items;

const SETS = {
  dh: { options: { method: 'dh' } },
  'dh with labels': { options: { method: 'dh' }, labels: true },
  'dh in prefix buckets': { options: { method: 'dh', prefixBits: 4 } },
  'dh with labels in prefix buckets': { options: { method: 'dh', prefixBits: 4 }, labels: true },
  fhe: { options: { method: 'fhe', querySize: 4 } },
  'fhe with labels': { options: { method: 'fhe', querySize: 4 }, labels: true },
  'fhe-direct': { options: { method: 'fhe-direct', querySize: 4 } },
};
const HELD = names(60);
const ASKED = ['n000', 'n060', 'n059', 'none', 'n000'];
const CHANGE = (labels) => ({ add: entriesOf(['n060'], labels), remove: ['n000'] });

const matchesAt = (indexes: number[], labels) =>
  indexes.map((index) => ({ index, item: ASKED[index], ...(labels && { label: labelOf(ASKED[index]) }) }));
const BEFORE = [0, 2, 4];
const AFTER = [1, 2];

const serving = (release, sender, options = {}) => owned(release.serve(sender, { port: 0, ...options }));
const clientOf = (release, to, options = {}) =>
  owned(release.connect(to, { cache: false, allowPrefixBits: 4, ...options }));

async function askOnce(release, url: string, options, items = ASKED) {
  const client = await clientOf(release, url, options);
  return client.intersect(items).finally(() => client.close());
}

describe.each(ROLES)('%s', (_, sending, asking) => {
  const create = (entries, options = {}) => owned(sending.Sender.create(entries, options));

  it.each(Object.entries(SETS))('%s, then with proofs after an update', async (_, { options, labels }) => {
    const sender = await create(entriesOf(HELD, labels), options);
    const { url } = await serving(sending, sender);
    const plain = await clientOf(asking, url);
    const proved = await clientOf(asking, url, { publicKey: sender.publicKey });
    const { method, version } = sender;
    expect(plain.info).toMatchObject({ method, version, size: 60, normalize: 'none', labeled: !!labels });
    expect(await plain.intersect(ASKED)).toMatchObject({
      matches: matchesAt(BEFORE, labels),
      stats: { method: options.method },
    });
    await sender.update(CHANGE(labels));
    expect((await proved.intersect(ASKED, { padTo: 6 })).matches).toEqual(matchesAt(AFTER, labels));
    expect(proved.info.version).toBe(sender.version);
  });

  it.each([false, true])('a cached filter is reused, and follows by a delta (labels: %s)', async (labels) => {
    const sender = await create(entriesOf([...HELD, ...names(5000, 100)], labels), { method: 'dh' });
    const { url } = await serving(sending, sender);
    const cache = asking.fileCache(folder());
    const whole = await askOnce(asking, url, { cache });
    const again = await askOnce(asking, url, { cache });
    await sender.update(CHANGE(labels));
    await sender.update({ add: entriesOf(names(3, 9000), labels) });
    const delta = await askOnce(asking, url, { cache });
    expect([whole, again, delta].map(({ matches }) => matches)).toEqual(
      [BEFORE, BEFORE, AFTER].map((indexes) => matchesAt(indexes, labels)),
    );
    for (const { stats } of [again, delta])
      expect(stats.bytesReceived).toBeLessThan(whole.stats.bytesReceived / 5);
  });

  it('a large query and small ones share a channel of the caller', async () => {
    const [near, far] = asking.channelPair();
    const sender = await create(names(3000));
    const admitted = [];
    const answering = sender.answer(far, { admit: (query) => admitted.push(query) > 0 });
    const client = await asking.connect(near, { token: 't', cache: false });
    const results = await Promise.all(
      [names(5000, 2000), [], ['n007']].map((keys) => client.intersect(keys)),
    );
    await client.close();
    await answering;
    expect(results.map(({ matches }) => matches.map(({ item }) => item))).toEqual([
      names(1000, 2000),
      [],
      ['n007'],
    ]);
    expect(admitted).toContainEqual({ token: 't', items: 5000 });
  });

  it.each([
    ['text', ' \u00c9mile ', 'E\u0301mile'],
    ['name', 'Müller', 'MÜLLER'],
    ['email', 'Ada@Example.com', ' ada@example.com'],
    ['email-gmail', 'a.da+x@gmail.com', 'ada@gmail.com'],
    ['phone', '+44 20 7946 0958', '+442079460958'],
    ['hex', 'ABCD', 'abcd'],
    [
      ['name', 'date'],
      ['Ada', '1815-12-10'],
      ['ADA', '1815-12-10'],
    ],
  ])('the normalizer %s is adopted', async (normalize, held, asked) => {
    const { url } = await serving(sending, await create([held], { normalize }));
    expect((await askOnce(asking, url, {}, [asked])).matches).toEqual([{ index: 0, item: asked }]);
  });

  it('a swap to another key and method reaches a connected client', async () => {
    const server = await serving(sending, await sending.Sender.create(['n000']));
    const client = await clientOf(asking, server.url);
    expect((await client.intersect(['n000', 'n001'])).matches).toEqual([{ index: 0, item: 'n000' }]);
    await server.swap(await create(['n001'], { method: 'fhe', querySize: 2 }));
    expect((await client.intersect(['n000', 'n001'])).matches).toEqual([{ index: 1, item: 'n001' }]);
  });

  it('refusals keep their codes', async () => {
    const { url } = await serving(sending, await create(HELD, { prefixBits: 4 }), {
      authorize: ({ token }) => (token === 'good' ? 'someone' : null),
      quota: { items: 500, seconds: 3600 },
      limits: { queryItems: 1000 },
    });
    const { publicKey } = await create([]);
    const ask = (options, items = ASKED) => askOnce(asking, url, { token: 'good', ...options }, items);
    expect(await failureCode(ask({ token: 'bad' }))).toBe('UNAUTHORIZED');
    expect(await failureCode(ask({ publicKey }))).toBe('VERIFICATION');
    expect(await failureCode(ask({ methods: ['fhe'] }))).toBe('MISMATCH');
    expect(await failureCode(ask({ allowPrefixBits: 3 }))).toBe('MISMATCH');
    expect(await failureCode(ask({}, names(1001)))).toBe('LIMIT');
    await expect(ask({}, names(900))).rejects.toMatchObject({
      code: 'QUOTA',
      retryAfter: expect.any(Number),
    });
    expect((await ask({})).matches).toEqual(matchesAt(BEFORE, false));
  });

  it('the OPRF gives the same outputs', async () => {
    const key = await asking.generateKey();
    expect(await sending.evaluate(key, names(3))).toEqual(await asking.evaluate(key, names(3)));
  });
});

it('a client of the first release is told that it lacks the suite fourq', async () => {
  const { url } = await serving(today, await owned(today.Sender.create(HELD, { suite: 'fourq' })));
  await expect(askOnce(first, url, {})).rejects.toMatchObject({ message: expect.stringContaining('fourq') });
});

describe('what the first release stored', () => {
  async function saved(entries, options) {
    const path = join(folder(), 'old.set');
    const old = await owned(first.Sender.create(entries, options));
    await first.saveSender(old, path);
    return { old, path };
  }

  it.each(Object.entries(SETS))('a set for %s opens, updates and saves', async (_, { options, labels }) => {
    const { old, path } = await saved(entriesOf(HELD, labels), options);
    const sender = await owned(today.loadSender(path));
    const { size, method, version, publicKey } = old;
    expect(sender).toMatchObject({ size, method, version, publicKey });
    const { url } = await serving(today, sender);
    expect((await askOnce(first, url, { publicKey })).matches).toEqual(matchesAt(BEFORE, labels));

    await sender.update(CHANGE(labels));
    await today.saveSender(sender, path);
    const again = await serving(today, await owned(today.loadSender(path)));
    expect((await askOnce(today, again.url, { publicKey })).matches).toEqual(matchesAt(AFTER, labels));
  });

  it.each([
    ['first', false],
    ['first', true],
    ['today', false],
    ['today', true],
  ])('a cached filter outlives the server’s upgrade (client: %s, labels: %s)', async (client, labels) => {
    const { old, path } = await saved(entriesOf([...HELD, ...names(5000, 100)], labels), { method: 'dh' });
    const directory = folder();
    const before = await first.serve(old, { port: 0 });
    const whole = await askOnce(first, before.url, { cache: first.fileCache(directory) });
    await before.close();

    const sender = await owned(today.loadSender(path));
    const { url } = await serving(today, sender, { port: Number(new URL(before.url).port) });
    const release = { first, today }[client];
    for (const indexes of [BEFORE, AFTER]) {
      const { matches, stats } = await askOnce(release, url, { cache: release.fileCache(directory) });
      expect(matches).toEqual(matchesAt(indexes, labels));
      expect(stats.bytesReceived).toBeLessThan(whole.stats.bytesReceived / 5);
      await sender.update(CHANGE(labels));
    }
  });
});
