import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, it, onTestFinished, vi } from 'vitest';
import { openSender } from '../../ts/cluster/index.ts';
import { withStore } from '../../ts/cluster/open-store.ts';
import { prepareDistributed } from '../../ts/cluster/prepare.ts';
import { updatePublished } from '../../ts/cluster/update.ts';
import { startClusterWorker } from '../../ts/cluster/worker.ts';
import { Sender } from '../../ts/index.ts';
import { generateKey } from '../../ts/oprf.ts';
import { names, owned, temporaryDirectory } from '../node/support.ts';
import { ask, s3Location, valkey } from './support.ts';

async function cluster(options = {}) {
  const { url: redis } = await valkey();
  const lines = [];
  for (let i = 0; i < 2; i++)
    await owned(startClusterWorker({ redis, log: (line) => lines.push(line), ...options }));
  return { redis, lines };
}

const labelled = (count) =>
  names(count).map((item, i) => ({ item, label: i % 2 ? `label ${i}` : Uint8Array.of(i) }));
const probe = ['USER7@example.com', ...names(12, 4995), 'nobody', 'user8@example.com'];

it.each([
  ['an empty set', [], {}],
  ['repeats and skipped keys', [...names(5000), ' ', ...names(5000, 2)], { normalize: 'email' }],
  [
    'labels, the last of which wins',
    [...labelled(5000), { item: probe.at(-1), label: 'a later and much longer one' }],
    { onConflict: 'last' },
  ],
  ['prefixBits', labelled(5000), { prefixBits: 10 }],
  ['one prefix bit', names(5000), { prefixBits: 1 }],
  ['wide labels, in several runs a chunk', labelled(5000), { labelBytes: 1024, method: 'dh' }],
  ['fhe', labelled(5000), { method: 'fhe', querySize: 16 }],
  ['fourq', labelled(5000), { suite: 'fourq' }],
])('answers exactly as a locally prepared set: %s', async (_, entries, settings) => {
  const { redis } = await cluster();
  const [location, options] = [s3Location(), { ...settings, key: await generateKey() }];
  const skips = [vi.fn(), vi.fn()];
  const local = await owned(Sender.create(entries, { ...options, onSkip: skips[0] }));
  const prepared = await prepareDistributed(entries, { ...options, onSkip: skips[1], redis, location });
  const published = await owned(openSender(location));
  const { size, version, method, publicKey } = local;
  for (const set of [prepared, published]) expect(set).toMatchObject({ size, version, method, publicKey });
  expect(skips[1].mock.calls).toEqual(skips[0].mock.calls);
  const matches = await ask(published, probe);
  expect(matches).toEqual(await ask(local, probe));
  expect(matches.length > 5).toBe(entries.length > 0);

  const change = { add: ['nobody@example.com'], remove: names(3, 4995) };
  const counts = await updatePublished(location, (set) => set.update(change, {}));
  expect(counts).toEqual({ ...(await local.update(change)), size: local.size });
  const asked = [...probe, ...change.add];
  expect(await ask(await owned(openSender(location)), asked)).toEqual(await ask(local, asked));
  expect(await withStore(location, (store) => store.list('work'))).toEqual([]);
});

it('puts neither the key nor an item in the queue, the logs or the chunks', async () => {
  const { redis, lines } = await cluster();
  const [location, key] = [await temporaryDirectory(), await generateKey()];
  const client = new Redis(redis);
  const monitor = await client.monitor();
  onTestFinished(() => [client, monitor].forEach((connection) => void connection.disconnect()));
  const commands = [];
  monitor.on('monitor', (_, words) => commands.push(words.join(' ')));
  let chunks = [];
  const onProgress = ({ phase, done }) => {
    if (phase !== 'merge' || done !== 4) return;
    const paths = readdirSync(join(location, 'work'), { recursive: true }).map((name) =>
      join(location, 'work', name),
    );
    chunks = paths.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, 'latin1'));
  };
  await prepareDistributed(labelled(5000), { redis, location, key, onProgress });

  const encodings = ['hex', 'base64', 'latin1'].map((encoding) => Buffer.from(key).toString(encoding));
  for (const texts of [commands, lines, chunks]) {
    expect(texts.length).toBeGreaterThan(5);
    for (const secret of ['@example.com', 'label 1', ...encodings])
      expect(texts.join().includes(secret)).toBe(false);
  }
  expect(await client.keys('veilset:preparing:*')).toEqual([]);
});

it('reports bad input by its position, and keeps the published version', async () => {
  const { redis } = await cluster();
  const location = s3Location();
  const { version } = await prepareDistributed(['first'], { redis, location });
  const conflict = [...labelled(4200), { item: names(1)[0], label: 'other' }];
  for (const entries of [conflict, [...names(4200), 42]]) {
    await expect(prepareDistributed(entries, { redis, location })).rejects.toMatchObject({
      code: 'INVALID_INPUT',
      index: 4200,
    });
  }
  expect((await owned(openSender(location))).version).toBe(version);
});

it('mixes nothing of an interrupted preparation into one of other input', async () => {
  const { redis } = await cluster();
  const [location, controller] = [s3Location(), new AbortController()];
  const onProgress = ({ phase }) => phase === 'merge' && controller.abort();
  const first = prepareDistributed(names(5000), { redis, location, onProgress, signal: controller.signal });
  await expect(first).rejects.toMatchObject({ code: 'ABORTED' });
  await expect(openSender(location)).rejects.toThrow(/No set is published/);
  await prepareDistributed([...names(4999), 'other'], { redis, location });
  const matches = await ask(await owned(openSender(location)), [...names(2, 4998), 'other']);
  expect(matches.map((match) => match.index)).toEqual([0, 2]);
});

it('publishes no version of which a part was cleaned up meanwhile, and starts over', async () => {
  const { redis } = await cluster();
  const location = await temporaryDirectory();
  const onProgress = ({ phase, done, total }) => {
    if (phase === 'merge' && done === total) rmSync(join(location, 'sets'), { recursive: true });
  };
  await expect(prepareDistributed(names(50), { redis, location, onProgress })).rejects.toMatchObject({
    code: 'CORRUPT',
  });
  await expect(openSender(location)).rejects.toThrow(/No set is published/);
  await prepareDistributed(names(50), { redis, location });
  expect(await owned(openSender(location))).toMatchObject({ size: 50 });
});

it('S3 and a directory read alike past the end of an object', async () => {
  for (const location of [s3Location(), await temporaryDirectory()]) {
    const reads = await withStore(location, async (store) => {
      await store.put('object', [Uint8Array.of(1, 2, 3)]);
      return Promise.all([
        store.get('object', { start: 2, end: 9 }),
        store.get('object', { start: 5, end: 9 }),
        store.get('other'),
      ]);
    });
    expect(reads).toEqual([Uint8Array.of(3), new Uint8Array(), undefined]);
  }
});

it('with a secret, needs it on the workers', async () => {
  const secret = 'a'.repeat(32);
  const { redis } = await cluster({ secret });
  expect(await prepareDistributed(['item'], { redis, location: s3Location(), secret })).toMatchObject({
    size: 1,
  });
  await expect(
    prepareDistributed(['item'], { redis, location: s3Location(), secret: 'b'.repeat(32) }),
  ).rejects.toThrow(/same secret/);
});

it('explains wrong options, a missing bucket, wrong credentials and an absent Valkey', async () => {
  const server = await valkey();
  const attempt = (options) =>
    prepareDistributed(['item'], { redis: server.url, location: s3Location(), ...options }).catch(
      (error) => error.code,
    );
  const wrong = [
    { shards: 2, method: 'dh' },
    { shards: 2, prefixBits: 4 },
    { secret: 'short' },
    { key: new Uint8Array(32) },
    { typo: 1 },
    { redis: 'localhost' },
    { location: 'gs://bucket' },
    { location: 's3://no-such-bucket/set' },
  ];
  expect(await Promise.all(wrong.map(attempt))).toEqual(wrong.map(() => 'INVALID_INPUT'));
  expect(await attempt({ method: 'fhe-direct' })).toBe('UNSUPPORTED');
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'wrong');
  await expect(openSender(s3Location()).finally(vi.unstubAllEnvs)).rejects.toMatchObject({
    code: 'UNAUTHORIZED',
  });
  await server.stop();
  expect(await attempt({})).toBe('CONNECTION');
});
