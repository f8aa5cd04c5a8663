// The flags and variables that the stories in the other files do not use.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { decodeFrame } from '../../ts/wire/frames.ts';
import { freePorts } from '../cluster/servers.ts';
import { connectWithSocket, found, selfSignedCertificate, upgradeStatus } from '../node/support.ts';
import { folder, pairUp, serving, start, veilset } from './harness.ts';

const SET = { stdin: 'ada\nalan\n' };
const failing = (status, text) => ({ status, stderr: expect.stringContaining(text) });

test.each([
  [['--no-header', '-c', '1'], 'id,note\nada,x\n', ['id', 'ada']],
  [['--header', '-c', '1'], '1,2\n3,4\n', ['3']],
  [['--format', 'list'], 'a,b\nc,d\n', ['a,b', 'c,d']],
  [['--separator', '!', '-c', 'id'], 'id!note\na,b!c\n', ['a,b']],
  [['--encoding', 'shift_jis'], Buffer.of(0x82, 0xa0, 0x0a), ['あ']],
])('%j decides how a file is read', async (flags, stdin, keys) => {
  const at = folder();
  await veilset(['prepare', '-', ...flags, '--out', at('a.set')], { stdin });
  expect(JSON.parse((await veilset(['inspect', at('a.set'), '--json'])).stdout).size).toBe(keys.length);
  expect(await found(await connectWithSocket(await serving([at('a.set')])), keys)).toEqual(keys);
});

test('the JSON of prepare and inspect has these fields, and no others', async () => {
  const at = folder();
  const flags = ['--false-positive-rate', '2^-50', '--prefix-bits', '2', '--query-size', '9', '--json'];
  const prepared = JSON.parse((await veilset(['prepare', '-', ...flags, '--out', at('store/')], SET)).stdout);
  expect(Object.keys(prepared)).toEqual(['size', 'method', 'version', 'publicKey']);
  expect(JSON.parse((await veilset(['inspect', at('store'), '--json'])).stdout)).toEqual({
    ...prepared,
    normalize: 'text',
    rulesVersion: 2,
    labelBytes: 0,
    querySize: 9,
    falsePositiveRate: 2 ** -50,
    prefixBits: 2,
  });
});

test("a query's terms bind the server", async () => {
  const url = await serving(['-', '--prefix-bits', '1'], SET);
  const ask = (...flags) => veilset(['query', url, '-', ...flags], SET);
  const allowed = ['--allow-prefix-bits', '1'];
  expect(await ask()).toMatchObject(failing(1, '--allow-prefix-bits'));
  expect(await ask(...allowed, '--methods', 'fhe,fhe-direct')).toMatchObject(failing(1, 'MISMATCH'));
  expect(await ask(...allowed, '--max-download-bytes', '1')).toMatchObject(
    failing(1, '--max-download-bytes'),
  );
  expect(await ask(...allowed, '--methods', 'dh', '--no-cache')).toMatchObject({
    status: 0,
    stdout: SET.stdin,
  });
});

test('a server takes its address, its certificate and a port for metrics', async () => {
  const { key, cert } = selfSignedCertificate();
  const at = folder({ key, cert });
  const [port] = await freePorts(1);
  const tls = ['--tls-key', at('key'), '--tls-cert', at('cert')];
  const url = await serving(
    ['-', '--host', 'localhost', '--path', '/psi', ...tls, '--metrics-port', `${port}`],
    SET,
  );
  expect(url).toMatch(/^wss:\/\/localhost:\d+\/psi$/);
  expect(await found(await connectWithSocket(url, { ca: cert }), ['ada'])).toEqual(['ada']);

  const metrics = await (await fetch(`http://localhost:${port}/metrics`)).text();
  expect(metrics.match(/(?<=^# TYPE veilset_)\w+/gm).sort()).toEqual([
    'connections',
    'errors_total',
    'failures_total',
    'items_total',
    'queries_total',
    'query_seconds',
    'refusals_total',
    'set_items',
    'swaps_total',
  ]);
});

test('a server takes its origins and limits', async () => {
  const url = await serving(
    ['-', '--origins', 'https://a.example,https://b.example', '--query-items', '1'],
    SET,
  );
  expect(await upgradeStatus(url, { origin: 'https://b.example' })).toBe(101);
  expect(await upgradeStatus(url, { origin: 'http://localhost' })).toBe(403);
  expect(await veilset(['query', url, '-'], SET)).toMatchObject(failing(1, 'LIMIT'));

  const hasty = await serving(['-', '--idle-seconds', '0.1'], SET);
  const [farewell] = await once(new WebSocket(hasty), 'message');
  expect(decodeFrame(farewell)).toEqual({ kind: 'end', stream: 0 });

  const narrow = await serving(['-', '--connections', '1'], SET);
  await connectWithSocket(narrow);
  expect(await upgradeStatus(narrow)).toBe(429);
});

test('the address of Valkey comes from a flag, a file or a variable, and an outage refuses by default', async () => {
  const redis = `redis://127.0.0.1:${(await freePorts(1))[0]}`;
  const at = folder({ redis });
  const ask = async (flags, env = {}) =>
    veilset(['query', await serving(['-', ...flags], { ...SET, env }), '-'], SET);
  expect(await ask(['--redis-file', at('redis')])).toMatchObject(failing(1, 'QUOTA'));
  expect(await ask([], { VEILSET_REDIS: redis })).toMatchObject(failing(1, 'QUOTA'));
  expect(await ask(['--redis', redis, '--quota-fail-open'])).toMatchObject({ status: 0 });
  expect(await ask(['--redis', redis, '--no-quota'])).toMatchObject({ status: 0 });
});

test("a cluster's secret comes from a flag, a file or a variable", async () => {
  const at = folder({ secret: 'short' });
  const worker = ['worker', '--redis', `redis://127.0.0.1:${(await freePorts(1))[0]}`];
  for (const ended of [
    veilset([...worker, '--secret', 'short']),
    veilset([...worker, '--secret-file', at('secret')]),
    veilset(worker, { env: { VEILSET_CLUSTER_SECRET: 'short' } }),
  ]) {
    expect(await ended).toMatchObject(failing(2, 'at least 16 random characters'));
  }
});

test.each(['--connect', '--connect-file'])(
  '%s joins a pairing, and --max-peer-items bounds it',
  async (flag) => {
    const at = folder({ 'a.txt': SET.stdin });
    const side = (role) => ['pair', 'intersection', at('a.txt'), '--as', role];
    const url = await start([...side('sender'), '--listen', '0', '--max-peer-items', '1']).url;
    writeFileSync(at('url'), `${url}\n`);
    const joined = await veilset([...side('receiver'), flag, flag === '--connect' ? url : at('url')]);
    expect(joined).toMatchObject(failing(1, 'LIMIT'));
  },
);

test('--bandwidth steers the choice of a method', async () => {
  const at = folder({ 'a.txt': Array.from({ length: 5000 }, (_, i) => `item ${i}`).join('\n') });
  const methodAt = async (mbit) => {
    const flags = [at('a.txt'), '--bandwidth', mbit, '--json'];
    return JSON.parse((await pairUp('intersection', flags, flags)).receiver.stdout).stats.method;
  };
  expect(await methodAt('0.01')).not.toBe(await methodAt('10000'));
});

test('--decimal-mark reads the values, and --where-file the conditions', async () => {
  const at = folder({
    'a.csv': 'id;spend\na;1,500\nb;2,500\n',
    'b.txt': 'a\nb\n',
    where: '\nspend>1\r\nspend<2\r\n',
  });
  const values = ['-c', 'id', '--value', 'spend', '--decimals', '3', '--decimal-mark', ','];
  const { receiver } = await pairUp(
    'predicate',
    [at('a.csv'), ...values],
    [at('b.txt'), '--where-file', at('where')],
  );
  expect(receiver.stdout).toBe('a\n');
});

test('VEILSET_DEBUG adds a stack trace', async () => {
  expect((await veilset(['worker'], { env: { VEILSET_DEBUG: '1' } })).stderr).toMatch(/\n\s+at /);
});
