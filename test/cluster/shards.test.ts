import { expect, it } from 'vitest';
import { watchPublished } from '../../ts/cluster/follow.ts';
import { openSender } from '../../ts/cluster/index.ts';
import { prepareDistributed } from '../../ts/cluster/prepare.ts';
import { serveShard } from '../../ts/cluster/shard.ts';
import { startClusterWorker } from '../../ts/cluster/worker.ts';
import { connect, Sender } from '../../ts/index.ts';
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
