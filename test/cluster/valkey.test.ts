// Valkey when it is there, but of no use: silent, demoted or full.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { expect, it, onTestFinished } from 'vitest';
import { redisQuotaStore } from '../../ts/cluster/index.ts';
import { withStore } from '../../ts/cluster/open-store.ts';
import { prepareDistributed } from '../../ts/cluster/prepare.ts';
import { QUEUE, TaskQueue } from '../../ts/cluster/queue.ts';
import { startClusterWorker } from '../../ts/cluster/worker.ts';
import { withRun } from '../../ts/runtime/index.ts';
import { names, owned, temporaryDirectory } from '../node/support.ts';
import { eventually } from '../support/eventually.ts';
import { valkey } from './support.ts';

function clientOf(url) {
  const client = new Redis(url);
  onTestFinished(() => client.disconnect());
  return client;
}

/** An address that leads to `relay.to` as of each connection, or without one to silence. */
async function relayTo(to?) {
  const sockets = [];
  const server = createServer((near) => {
    sockets.push(near.on('error', () => {}));
    if (!relay.to) return;
    const far = connect(new URL(relay.to).port, '127.0.0.1');
    sockets.push(far.on('error', () => {}));
    near.pipe(far).pipe(near);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  const freeze = () => sockets.map((socket) => socket.unpipe());
  const relay = { to, url: `redis://127.0.0.1:${server.address().port}`, freeze };
  return relay;
}

const take = (store) => store.take('id', 1, { items: 1000, seconds: 60 });

it('a quota store leaves a connection that has gone silent', async () => {
  const relay = await relayTo((await valkey()).url);
  const store = await owned(redisQuotaStore(relay.url));
  expect(await take(store)).toEqual({ ok: true });
  relay.freeze();
  await expect(take(store)).rejects.toMatchObject({ code: 'CONNECTION' });
  await eventually(async () => expect(await take(store)).toEqual({ ok: true }));
});

it('a quota store follows a failover', async () => {
  const [old, next] = [await valkey(), await valkey()];
  const relay = await relayTo(old.url);
  const store = await owned(redisQuotaStore(relay.url));
  expect(await take(store)).toEqual({ ok: true });
  await clientOf(old.url).replicaof('127.0.0.1', new URL(next.url).port);
  relay.to = next.url;
  await expect(take(store)).rejects.toThrow(/READONLY/);
  await eventually(async () => expect(await take(store)).toEqual({ ok: true }));
});

it('a worker gives up on a port that never answers', async () => {
  await expect(startClusterWorker({ redis: (await relayTo()).url })).rejects.toThrow(/Cannot reach/);
});

it('a coordinator and a worker say that Valkey is full', async () => {
  const [{ url: redis }, lines] = [await valkey(), []];
  await clientOf(redis).config('SET', 'maxmemory', '1');
  await expect(
    prepareDistributed(['item'], { redis, location: await temporaryDirectory() }),
  ).rejects.toMatchObject({
    code: 'CONNECTION',
    message: expect.stringContaining('(OOM)'),
  });
  await owned(startClusterWorker({ redis, log: (line) => lines.push(JSON.parse(line)) }));
  await eventually(() =>
    expect(lines.at(-1)).toMatchObject({
      type: 'error',
      during: 'queue',
      message: expect.stringContaining('(OOM)'),
    }),
  );
});

it('a worker that is stopped hands its task back at no cost to it', async () => {
  const [{ url: redis }, location] = [await valkey(), await temporaryDirectory()];
  const queue = await owned(new Queue(QUEUE, { connection: clientOf(redis) }));
  const prepared = prepareDistributed(names(4000), { redis, location, method: 'dh', labelBytes: 0 });
  await eventually(async () => expect(await queue.getWaitingCount()).toBe(1));
  const worker = await startClusterWorker({ redis });
  while ((await queue.getActiveCount()) === 0);
  await worker.close();
  expect((await queue.getWaiting()).map((job) => [job.attemptsStarted, job.attemptsMade])).toEqual([[1, 0]]);
  await owned(startClusterWorker({ redis }));
  expect(await prepared).toMatchObject({ size: 4000 });
});

it('a coordinator that dies while it hands out tasks keeps its workspace, though Valkey lost its data', async () => {
  const [{ url }, location] = [await valkey(), await temporaryDirectory()];
  const submit = (meanwhile = async () => {}) =>
    withRun({}, (run) =>
      withStore(location, async (store) => {
        const queue = await TaskQueue.open(run, store, url, undefined);
        await meanwhile();
        return queue.submit({ kind: 'prepare', chunk: 'first' }).finally(() => queue.close());
      }),
    );
  // A task's name is keyed by its workspace.
  const task = await submit(() => clientOf(url).flushall());
  expect(await submit()).toBe(task);
});

it('a preparation says when it takes over the key of an unfinished one', async () => {
  const [{ url: redis }, location] = [await valkey(), await temporaryDirectory()];
  let reuses = 0;
  const prepare = (entries) =>
    prepareDistributed(entries, { redis, location, method: 'dh', onKeyReused: () => reuses++ });
  function* cutShort() {
    yield 'item';
    throw new Error('cut short');
  }
  await owned(startClusterWorker({ redis }));
  await expect(prepare(cutShort())).rejects.toThrow('cut short');
  const counts = [reuses];
  for (const entries of [['resumed'], ['fresh']]) counts.push(await prepare(entries).then(() => reuses));
  expect(counts).toEqual([0, 1, 1]);
});
