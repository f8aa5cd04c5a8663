import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { redisQuotaStore } from '../../ts/cluster/index.ts';
import { connect, dial, Sender } from '../../ts/index.ts';
import { listen, saveSender } from '../../ts/node/index.ts';
import { startService } from '../../ts/node/service.ts';
import { updateSetFile } from '../../ts/node/set-file.ts';
import { watchSetFile } from '../../ts/node/watch.ts';
import { eventually } from '../support/eventually.ts';
import { found, names, owned, temporaryDirectory } from './support.ts';

const get = (url, path) => fetch(`${url.replace('ws', 'http')}${path}`);

it('has a health route, metrics and JSON logs that hold no item or token', async () => {
  const lines = [];
  const authorize = ({ token }) => JSON.parse(token).name;
  const options = { port: 0, authorize, quota: { items: 5, seconds: 60 }, log: (line) => lines.push(line) };
  const sender = await Sender.create(names(20));
  const service = await owned(startService(sender, options));
  const client = await owned(connect(service.url, { token: '{"name":"secret-name"}' }));
  await client.intersect(names(4));
  await expect(client.intersect(names(4))).rejects.toMatchObject({ code: 'QUOTA' });
  await expect(connect(service.url, { token: 'secret-token' })).rejects.toMatchObject({
    code: 'UNAUTHORIZED',
  });

  expect(await (await get(service.url, '/healthz')).json()).toEqual({ status: 'ok' });
  expect([(await get(service.url, '/')).status, (await get(service.url, '/other')).status]).toEqual([
    426, 404,
  ]);
  const expected = [
    'set_items 20',
    'connections 1',
    'queries_total 1',
    'items_total 4',
    'refusals_total{code="QUOTA"} 1',
  ];
  await eventually(async () => {
    const metrics = (await (await get(service.url, '/metrics')).text()).split('\n');
    expect(metrics).toEqual(expect.arrayContaining(expected.map((line) => `veilset_${line}`)));
  });

  await service.close();
  await expect(sender.update({ add: ['x'] })).rejects.toThrow(/closed/);
  expect(lines.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ type: 'query', items: 4 }),
  );
  expect(lines.join()).not.toMatch(/user|secret/);
});

it('can move its metrics to another port', async () => {
  const spare = await listen();
  await spare.close();
  const metricsPort = Number(new URL(spare.url).port);
  const service = await owned(startService(await Sender.create([]), { port: 0, metricsPort }));
  expect((await get(service.url, '/metrics')).status).toBe(404);
  expect((await get(`ws://127.0.0.1:${metricsPort}`, '/metrics')).status).toBe(200);
});

it('follows a replaced file without dropping a client, and keeps its set when the file is damaged', async () => {
  const path = join(await temporaryDirectory(), 'set');
  await saveSender(await owned(Sender.create(['a'])), path);
  const events = [];
  const { sender, watch } = await watchSetFile(path);
  const service = await owned(
    startService(sender, { port: 0, log: (line) => events.push(JSON.parse(line)) }),
  );
  service.follow(watch);
  const client = await owned(connect(service.url));
  const sees = (items) => eventually(async () => expect(await found(client, ['a', 'b', 'c'])).toEqual(items));

  await updateSetFile(path, (set) => set.update({ add: ['b'] }));
  await sees(['a', 'b']);
  await writeFile(path, 'damaged');
  await eventually(() =>
    expect(events).toContainEqual(expect.objectContaining({ during: 'reload', code: 'CORRUPT' })),
  );
  await sees(['a', 'b']);
  await saveSender(await owned(Sender.create(['c'])), path);
  await sees(['c']);
  expect(events.filter(({ type }) => ['connect', 'disconnect', 'failed'].includes(type))).toHaveLength(1);
});

/** Asks, and then stops reading, so that its query stays open on the server. */
async function stallOn(url) {
  const channel = await dial(url);
  let isStalled = false;
  const send = (bytes) => (isStalled ? Promise.resolve() : channel.send(bytes));
  const receive = async () => {
    const bytes = await channel.receive();
    isStalled ||= asked;
    return bytes;
  };
  let asked = false;
  const client = await owned(connect({ send, receive, close: () => channel.close() }));
  asked = true;
  client.intersect(['a']).catch(() => {});
  await eventually(() => expect(isStalled).toBe(true));
}

it('clients that stall in mid-exchange hold back no later version, and only so many old ones', async () => {
  const events = [];
  const senders = [await Sender.create(['a'])];
  const service = await owned(
    startService(senders[0], { port: 0, log: (line) => events.push(JSON.parse(line)) }),
  );
  let swap: (next: Sender) => Promise<void>;
  service.follow(async (follower) => {
    swap = follower.swap;
  });
  for (const item of names(9)) {
    await stallOn(service.url);
    senders.push(await Sender.create([item]));
    await swap(senders.at(-1));
  }
  expect(await found(await owned(connect(service.url)), ['a', ...names(9)])).toEqual(names(1, 8));
  expect(events.filter(({ type }) => type === 'warning')).toHaveLength(1);
  await expect(senders[0].update({})).rejects.toThrow('closed');
  await senders[1].update({});
});

it('starts labelled counters at 0, outlasts a load balancer, and tells a caller when to return', async () => {
  const service = await owned(startService(await Sender.create([]), { port: 0, limits: { connections: 1 } }));
  const response = await get(service.url, '/metrics');
  const series = [
    'refusals_total{code="QUOTA"}',
    'failures_total{code="TIMEOUT"}',
    'errors_total{during="quota"}',
  ];
  expect((await response.text()).split('\n')).toEqual(
    expect.arrayContaining(series.map((name) => `veilset_${name} 0`)),
  );
  expect(response.headers.get('keep-alive')).toBe('timeout=75');
  await owned(connect(service.url));
  await expect(connect(service.url)).rejects.toMatchObject({ code: 'LIMIT', retryAfter: 5 });
});

it('logs and counts each query that a dead quota store lets pass', async () => {
  const dead = await listen();
  await dead.close();
  const store = await owned(redisQuotaStore(`redis://${new URL(dead.url).host}`, { failOpen: true }));
  const lines = [];
  const options = {
    port: 0,
    quota: { items: 1, seconds: 60, store },
    log: (line) => lines.push(JSON.parse(line)),
  };
  const service = await owned(startService(await Sender.create(['a']), options));
  expect(await found(await owned(connect(service.url)), ['a', 'b'])).toEqual(['a']);
  expect(lines).toContainEqual(
    expect.objectContaining({ type: 'error', during: 'quota', code: 'CONNECTION' }),
  );
  expect(await (await get(service.url, '/metrics')).text()).toMatch(/errors_total\{during="quota"\} [1-9]/);
});
