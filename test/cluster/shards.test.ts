import { expect, it } from 'vitest';
import { packKeys } from '../../ts/blocks/keys/index.ts';
import { watchPublished } from '../../ts/cluster/follow.ts';
import { openSender } from '../../ts/cluster/index.ts';
import { prepareDistributed } from '../../ts/cluster/prepare.ts';
import { serveShard } from '../../ts/cluster/shard.ts';
import { startClusterWorker } from '../../ts/cluster/worker.ts';
import { connect, Sender } from '../../ts/index.ts';
import { evaluatorOf, stateOf } from '../../ts/lookup/internal.ts';
import { withRun } from '../../ts/runtime/index.ts';
import { clientOf, fixedKey } from '../lookup/support.ts';
import { names, owned } from '../node/support.ts';
import { eventually } from '../support/eventually.ts';
import { ask, s3Location, valkey, veilset } from './support.ts';

const options = { method: 'fhe', querySize: 64 };
const entriesOf = (count, word) => names(count).map((item, i) => ({ item, label: `${word} ${i}` }));
const probe = names(60, 2960);

async function publisher(shards) {
  const [{ url: redis }, location] = [await valkey(), s3Location()];
  await owned(startClusterWorker({ redis }));
  return {
    location,
    publish: (entries) => prepareDistributed(entries, { ...options, redis, location, shards }),
  };
}

it('four shards answer as one process, follow a new version, and fail rather than miss a match', async () => {
  const { location, publish } = await publisher(4);
  await publish(entriesOf(3000, 'old'));
  const start = (shard, port = '0') => veilset('serve', location, '--shard', `${shard}`, '--port', port);
  const shards = [0, 1, 2, 3].map((shard) => start(shard));
  const urls = await Promise.all(shards.map((shard) => shard.url));
  const gateway = veilset('serve', location, '--port', '0', '--shard-url', urls.join(','));
  const client = await owned(connect(await gateway.url));
  const matches = async () => (await client.intersect(probe)).matches;

  const expected = await ask(await owned(Sender.create(entriesOf(3000, 'old'), options)), probe);
  expect(expected).toHaveLength(40);
  expect(await matches()).toEqual(expected);
  expect(await ask(await owned(openSender(location)), probe)).toEqual(expected);

  await shards[2].kill();
  await expect(matches()).rejects.toMatchObject({ code: 'CONNECTION' });
  await start(2, new URL(urls[2]).port).url;
  expect(await matches()).toEqual(expected);

  await publish(entriesOf(2990, 'new'));
  const next = entriesOf(2990, 'new')
    .slice(2960)
    .map((entry, index) => ({ ...entry, index }));
  let answer = expected;
  while (answer.length === 40) {
    expect(answer).toEqual(expected);
    answer = await matches();
  }
  expect(answer).toEqual(next);
  await eventually(() => expect(gateway.count('"type":"connect"')).toBe(1));
});

it('a gateway refuses too few shards, or shards out of order', async () => {
  const { location, publish } = await publisher(3);
  await publish(names(2));
  const urls = [];
  for (const shard of [0, 1, 2]) urls.push((await owned(serveShard(location, shard, { port: 0 }))).url);
  await expect(serveShard(location, 3, { port: 0 })).rejects.toThrow(/no shard 3/);
  await expect(watchPublished(location, { shards: urls.slice(1) })).rejects.toThrow(/has 3 shards/);
  await expect(watchPublished(location, { shards: [urls[0], urls[0], urls[2]] })).rejects.toThrow(/Shard 1/);
  await expect(connect(urls[0])).rejects.toMatchObject({ code: 'CONNECTION' });
  const { sender } = await watchPublished(location, { shards: urls });
  expect(await ask(await owned(sender), names(3))).toHaveLength(2);
});

it.each([
  [3, {}],
  [2, { prefixBits: 3 }],
])(
  '%i shards of pir, with %o, hold every item, and cost a client no more than one table',
  async (shards, more) => {
    const [{ url: redis }, location] = [await valkey(), s3Location()];
    await owned(startClusterWorker({ redis }));
    const [entries, settings] = [entriesOf(3000, 'of'), { method: 'pir', key: fixedKey(), ...more }];
    await prepareDistributed(entries, { ...settings, redis, location, shards });
    const urls = [];
    while (urls.length < shards) urls.push((await owned(serveShard(location, urls.length, { port: 0 }))).url);
    const gateway = await owned((await watchPublished(location, { shards: urls })).sender);

    // Three shards' shares of the ids end within the slices that begin with these bytes.
    const { records } = stateOf(await owned(Sender.create(entries, settings))).local;
    const firstBytes = await withRun({}, async (run) => {
      const [evaluate, bytes] = [await evaluatorOf(run, fixedKey(), settings), []];
      for await (const keys of packKeys(run, names(3000))) {
        bytes.push(...(await evaluate(keys, 16, 'items')).filter((_, at) => at % 16 === 0));
      }
      return bytes;
    });
    const edges = entries.filter((_, at) => [85, 170].includes(firstBytes[at]));
    expect([edges.length > 10, records.countIn(8, 85) + records.countIn(8, 170)]).toEqual([
      true,
      edges.length,
    ]);
    const client = await clientOf(gateway, { allowPrefixBits: 3 });
    const { matches } = await client.intersect([...edges.map(({ item }) => item), 'absent']);
    expect(matches).toEqual(edges.map((entry, index) => ({ ...entry, index })));
    const { stats } = await client.intersect(names(1));
    expect(stats.bytesSent + stats.bytesReceived).toBeLessThan(190_000);
    await expect(
      prepareDistributed([], { ...settings, prefixBits: 3, redis, location, shards: 3 }),
    ).rejects.toThrow(/power of two/);
  },
);
