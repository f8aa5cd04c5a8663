import dns from 'node:dns';
import { once } from 'node:events';
import { createServer } from 'node:http';
import net from 'node:net';
import { Worker } from 'node:worker_threads';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { configure, connect, dial } from '../../ts/index.ts';
import { veilset } from '../cli/harness.ts';
import { eventually } from '../support/eventually.ts';
import { found, owned, serving } from './support.ts';

afterEach(() => {
  configure({ proxy: undefined });
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

function environment(variables: Record<string, string>) {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

/** A proxy whose every tunnel leads to the port of `target`. Without one, it never answers. */
async function proxyTo(target?: string, credentials?: string) {
  const asked: string[] = [];
  const sockets: net.Socket[] = [];
  const server = createServer().on('connect', (request, socket: net.Socket) => {
    asked.push(request.url);
    sockets.push(socket.on('error', () => {}));
    if (!target) return socket.resume();
    if (credentials && request.headers['proxy-authorization'] !== `Basic ${btoa(credentials)}`)
      return socket.end('HTTP/1.1 407 Who\r\n\r\n');
    const onward = net.connect(Number(new URL(target).port), '127.0.0.1').on('error', () => {});
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    sockets.push(onward);
    socket.pipe(onward).pipe(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { host: `127.0.0.1:${server.address().port}`, asked, sockets };
}

const CARRIERS = ['ws', 'http'];

async function servingBy(carrier: string, options = {}, entries?: string[]) {
  const { server, url } = await serving({ ...options, http: true }, entries);
  return { server, url: url.replace('ws', carrier) };
}

const ask = async (url: string) => found(await owned(connect(url)), ['ada', 'alan']);

test.each(CARRIERS)(
  'a client goes through the configured proxy, with its password, by %s',
  async (carrier) => {
    const { url } = await servingBy(carrier, {}, ['ada']);
    const { host, asked } = await proxyTo(url, 'me:p@ss');
    configure({ proxy: `http://me:p%40ss@${host}` });
    expect(await ask(url)).toEqual(['ada']);
    expect(new Set(asked)).toEqual(new Set([new URL(url).host]));

    configure({ proxy: `http://me:hunter2@${host}` });
    const { code, message } = await ask(url).catch((error) => error);
    expect(code).toBe('CONNECTION');
    expect(message).toContain(`the proxy ${host} with its password`);
    expect(message).not.toContain('hunter2');
  },
);

test('the environment counts only when asked for, and NO_PROXY exempts a host', async () => {
  const { url } = await serving({}, ['ada']);
  const { host, asked } = await proxyTo(url);
  const tunnels = async (variables, proxy?: string) => {
    environment({ HTTP_PROXY: `http://${host}`, ...variables });
    configure({ proxy });
    expect(await ask(url)).toEqual(['ada']);
    return asked.splice(0).length;
  };
  expect(await tunnels({})).toBe(0);
  expect(await tunnels({}, 'env')).toBe(1);
  expect(await tunnels({ NODE_USE_ENV_PROXY: '1' })).toBe(1);
  expect(await tunnels({ NODE_USE_ENV_PROXY: '1' }, '')).toBe(0);
  expect(await tunnels({ NO_PROXY: 'localhost, 127.0.0.1' }, 'env')).toBe(0);
});

test('HTTPS_PROXY may be a bare host and port, and an abort leaves no connection to it', async () => {
  const { host, asked, sockets } = await proxyTo();
  environment({ HTTPS_PROXY: host });
  configure({ proxy: 'env' });
  const stopping = new AbortController();
  const dialing = dial(`wss://${host}`, { signal: stopping.signal });
  await eventually(() => expect(asked).toEqual([host]));
  stopping.abort();
  await expect(dialing).rejects.toMatchObject({ code: 'ABORTED' });
  await eventually(() => expect(sockets[0].readableEnded || sockets[0].destroyed).toBe(true));
});

test.each(CARRIERS)(
  'a failed direct connection mentions the proxy that the environment names, by %s',
  async (carrier) => {
    const { url, server } = await servingBy(carrier);
    await server.close();
    environment({});
    await expect(connect(url)).rejects.toThrow(/server is running\.$/);
    environment({ HTTP_PROXY: url.replace('ws', 'http') });
    await expect(connect(url)).rejects.toThrow('--proxy env');
  },
);

test('a proxy that is no HTTP URL is refused', async () => {
  expect(() => configure({ proxy: 'socks5://127.0.0.1' })).toThrow("'proxy' must be 'env', or an http://");
  const { url } = await serving();
  environment({ ALL_PROXY: 'socks5://127.0.0.1', NODE_USE_ENV_PROXY: '1' });
  await expect(connect(url)).rejects.toMatchObject({ code: 'INVALID_INPUT' });
});

test('the command takes --proxy', async () => {
  const { url } = await serving({}, ['ada']);
  const { host, asked } = await proxyTo(url);
  const { stdout } = await veilset(['query', url, '-', '--proxy', `http://${host}`], { stdin: 'ada\n' });
  expect([stdout, asked.length]).toEqual(['ada\n', 1]);
});

test.each(CARRIERS)('a client names itself, by %s', async (carrier) => {
  const authorize = ({ request }) => (/^veilset\/\d/.test(request.headers['user-agent']) ? 'known' : null);
  expect(await ask((await servingBy(carrier, { authorize }, ['ada'])).url)).toEqual(['ada']);
});

test.each(CARRIERS)("a host's first address may take a second to answer, by %s", async (carrier) => {
  // A listener that is busy, with a full backlog, drops a first packet, which is sent again after a second.
  const busy = new Int32Array(new SharedArrayBuffer(4));
  const worker = new Worker(
    `const { parentPort, workerData } = require('node:worker_threads');
    const server = require('node:http').createServer((_, response) => response.writeHead(401).end());
    server.listen({ host: '127.0.0.1', port: 0, backlog: 1 }, () => {
      parentPort.postMessage(server.address().port);
      Atomics.wait(workerData, 0, 0);
    });`,
    { eval: true, workerData: busy },
  );
  onTestFinished(() => void worker.terminate());
  const [port] = await once(worker, 'message');
  for (const _ of [1, 2])
    await once(
      net.connect(port, '127.0.0.1').on('error', () => {}),
      'connect',
    );
  // The host's second address has a server that has stopped.
  const stopped = net.createServer().listen(port, '127.0.0.2');
  await once(stopped, 'listening');
  await once(stopped.close(), 'close');
  const addresses = ['127.0.0.1', '127.0.0.2'].map((address) => ({ address, family: 4 }));
  vi.spyOn(dns, 'lookup').mockImplementation((_, __, callback) => callback(null, addresses));
  setTimeout(() => Atomics.notify(busy, 0), 500);
  await expect(connect(`${carrier}://both.test:${port}`)).rejects.toMatchObject({ code: 'UNAUTHORIZED' });
});
