import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { connect, dial, Sender } from '../../ts/index.ts';
import { Opening } from '../../ts/lookup/protocol.ts';
import { DEFAULT_QUOTA, memoryQuotaStore } from '../../ts/lookup/service/quota.ts';
import { identifyPeer, parseProxies } from '../../ts/node/peer-address.ts';
import { serve } from '../../ts/node/serve.ts';
import { Link } from '../../ts/wire/index.ts';
import { connectWithSocket, found, names, owned, serving, upgradeStatus } from './support.ts';

describe('origins', () => {
  const listed = ['https://App.example.com/', 'chrome-extension://abc'];
  it.each([
    [undefined, 'http://localhost:5173', undefined, 101],
    [undefined, 'http://[::1]:3000', undefined, 101],
    [undefined, 'https://example.com', undefined, 403],
    [undefined, 'https://localhost.example.com', undefined, 403],
    [undefined, 'null', undefined, 403],
    [undefined, 'https://example.com', 'example.com:8080', 101],
    [undefined, 'http://localhost', 'example.com', 403],
    [listed, 'https://app.example.com', undefined, 101],
    [listed, 'chrome-extension://abc', undefined, 101],
    [listed, 'http://app.example.com', undefined, 403],
    [listed, 'http://localhost', undefined, 403],
    [listed, 'null', undefined, 403],
    ['*', 'https://example.com', undefined, 101],
    [(origin) => origin.endsWith('.org'), 'https://example.org', undefined, 101],
    [async () => false, 'https://example.org', undefined, 403],
    [(origin) => new URL(origin).port === '', 'null', undefined, 403],
  ])('%s, for a page at %s and the host %s, gives %i', async (origins, origin, host, status) => {
    const { url } = await serving({ origins });
    expect(await upgradeStatus(url, { origin, ...(host && { host }) })).toBe(status);
  });

  it("bind a page that speaks the protocol's version 8", async () => {
    const { url } = await serving();
    await expect(
      connectWithSocket(url, { protocolVersion: 8, origin: 'https://example.com' }),
    ).rejects.toThrow('403');
  });
});

describe('a peer', () => {
  const peerOf = (remoteAddress, headers = {}, proxies = []) =>
    identifyPeer(
      { socket: { remoteAddress }, headers: { host: 'localhost:80', ...headers } },
      parseProxies(proxies),
    );

  it.each([
    ['::ffff:192.0.2.1', undefined, [], '192.0.2.1'],
    ['2001:db8:1:2:aaaa::1', undefined, [], '2001:db8:1:2::/64'],
    ['192.0.2.1', '198.51.100.1', [], '192.0.2.1'],
    ['10.0.0.1', '203.0.113.9, 198.51.100.1', ['10.0.0.1'], '198.51.100.1'],
    ['::ffff:10.0.0.1', '198.51.100.1:4711, 10.0.0.7', ['10.0.0.0/8'], '198.51.100.1'],
    ['::1', '[2001:db8::5]:80', ['::1'], '2001:db8::/64'],
    ['10.0.0.1', '198.51.100.1, junk', ['10.0.0.1'], '10.0.0.1'],
    [undefined, '198.51.100.1', ['127.0.0.1'], '198.51.100.1'],
  ])('at %s, forwarded for %s and trusting %j, counts as %s', (address, forwarded, proxies, network) => {
    expect(peerOf(address, forwarded && { 'x-forwarded-for': forwarded }, proxies).network).toBe(network);
  });

  it('is local only if it is on this machine and speaks for itself', () => {
    const peers = [
      peerOf('127.0.0.1'),
      peerOf('::1'),
      peerOf('192.0.2.1'),
      peerOf('127.0.0.1', { 'x-forwarded-for': '127.0.0.1' }),
      peerOf('127.0.0.1', { host: 'example.com' }),
    ];
    expect(peers.map(({ isLocal }) => isLocal)).toEqual([true, true, false, false, false]);
  });
});

describe('the default quota', () => {
  /** Announces a query just past it, and tells how the server replies. */
  async function announce(url) {
    const link = new Link(await dial(url));
    const stream = await link.open();
    const query = { setup: 'dh none/1', items: DEFAULT_QUOTA.items + 1, proof: false };
    await stream.send(Opening, { versions: { least: 1, most: 1 }, query });
    const outcome = await stream.nextTag().then(
      () => 'answered',
      ({ code }) => code,
    );
    await link.main.fail(new Error('done'));
    return outcome;
  }

  it('spares local callers of a server that shows no sign of a deployment, and warns once', async () => {
    const { url, events } = await serving();
    expect([await announce(url), await announce(url)]).toEqual(['answered', 'answered']);
    expect(events.filter(({ type }) => type === 'warning')).toEqual([
      { type: 'warning', message: expect.stringContaining('trustProxy') },
    ]);
  });

  // nginx, as it comes, sends the upstream's own name as Host, and no header that names the client.
  it.each([
    { authorize: () => 'anyone' },
    { trustProxy: ['127.0.0.1'] },
    { origins: '*' },
    { http: true },
    { host: '0.0.0.0' },
  ])('holds for local callers too with %o', async (options) => {
    expect(await announce((await serving(options)).url)).toBe('QUOTA');
  });
});

describe('authorize', () => {
  it('sees the token and the request, at the handshake and again at each query', async () => {
    const valid = new Set(['good']);
    const { url } = await serving({
      authorize: async ({ token, request }) => (valid.has(token) ? request.url : null),
    });
    await expect(connect(url)).rejects.toMatchObject({ code: 'UNAUTHORIZED' });
    const client = await owned(connect(url, { token: 'good' }));
    expect(await found(client, names(1))).toEqual(names(1));
    valid.clear();
    await expect(client.intersect(names(1))).rejects.toMatchObject({ code: 'UNAUTHORIZED' });
  });

  it.each([() => true, () => '', () => undefined, () => Promise.reject(new Error('db password'))])(
    'refuses on %s',
    async (authorize) => {
      const error = await connect((await serving({ authorize })).url).catch((failure) => failure);
      expect([error.code, error.message.includes('password')]).toEqual(['UNAUTHORIZED', false]);
    },
  );
});

describe('a quota', () => {
  const quota = { items: 10, seconds: 3600 };

  it('counts padding, holds across reconnects, and says when to retry', async () => {
    const { url } = await serving({ quota });
    await (await owned(connect(url))).intersect(names(1), { padTo: 8 });
    const client = await owned(connect(url));
    const error = await client.intersect(names(3)).catch((failure) => failure);
    expect(error.code).toBe('QUOTA');
    expect(error.retryAfter).toBeGreaterThan(3500);
    expect(error.retryAfter).toBeLessThanOrEqual(3600);
    expect(await found(client, names(2))).toEqual(names(2));
    await expect(client.intersect(names(11))).rejects.toThrow('counts as 11. Waiting will not help.');
  });

  it.each([
    [50, 0, /allows 50 items in 3600 seconds, and this query counts as 64\. Waiting will not help\.$/],
    [200, 3, /allows 200 items in 3600 seconds, and this query counts as 64\. Try again in \d+ seconds\.$/],
  ])('of %i admits %i checks by pir, and then says what one costs', async (items, admitted, message) => {
    const sender = await owned(Sender.create(names(3), { method: 'pir' }));
    const { url } = await owned(serve(sender, { port: 0, quota: { items, seconds: 3600 } }));
    const client = await owned(connect(url));
    for (let check = 0; check < admitted; check++) await client.intersect(names(1));
    await expect(client.intersect(names(1))).rejects.toThrow(message);
  });

  it('holds across concurrent connections, for each identity', async () => {
    const { url } = await serving({ quota, authorize: ({ token }) => token });
    const ask = async (token) =>
      (await owned(connect(url, { token }))).intersect(names(3)).then(
        () => token,
        (error) => error.code,
      );
    const outcomes = await Promise.all([...'aaaaaabbbbbb'].map(ask));
    expect(outcomes.sort().join('')).toBe(`${'QUOTA'.repeat(6)}aaabbb`);
  });

  it('charges an aborted query', async () => {
    const [store, controller] = [memoryQuotaStore(), new AbortController()];
    const take = (...request) => store.take(...request).finally(() => controller.abort());
    const client = await owned(connect((await serving({ quota: { ...quota, store: { take } } })).url));
    await expect(client.intersect(names(10), { signal: controller.signal })).rejects.toMatchObject({
      code: 'ABORTED',
    });
    await expect(client.intersect(names(1))).rejects.toMatchObject({ code: 'QUOTA' });
  });

  it('follows X-Forwarded-For only from a trusted proxy, by /64', async () => {
    for (const [trustProxy, expected] of [
      [['127.0.0.1'], [true, false, true]],
      [[], [true, false, false]],
    ]) {
      const { url } = await serving({ quota, trustProxy });
      const outcomes = [];
      for (const address of ['2001:db8::1', '2001:db8::2', '2001:db8:0:1::1']) {
        const client = await connectWithSocket(url, { headers: { 'x-forwarded-for': address } });
        outcomes.push(
          await client.intersect(names(10)).then(
            () => true,
            () => false,
          ),
        );
      }
      expect(outcomes).toEqual(expected);
    }
  });

  it('fails closed when its store does', async () => {
    const take = vi.fn().mockRejectedValueOnce(new Error('down')).mockResolvedValue({ ok: true });
    const { url, events } = await serving({ quota: { ...quota, store: { take } } });
    const client = await owned(connect(url));
    await expect(client.intersect(names(1))).rejects.toMatchObject({ code: 'QUOTA', retryAfter: 5 });
    expect(events).toContainEqual(expect.objectContaining({ type: 'error', during: 'quota' }));
    expect(await found(client, names(2))).toEqual(names(2));
    expect(take).toHaveBeenLastCalledWith('127.0.0.1', 2, quota);
  });

  it('never lets more through in any window, and keeps its word on retryAfter', () => {
    const step = fc.record({
      wait: fc.nat(40_000),
      items: fc.integer({ min: 1, max: 100 }),
      obeys: fc.boolean(),
    });
    const property = fc.asyncProperty(fc.array(step, { maxLength: 60, size: 'max' }), async (steps) => {
      let now = 0;
      const store = memoryQuotaStore(() => now);
      const take = (items) => store.take('id', items, { items: 100, seconds: 60 });
      const granted = [];
      const spentWithin = (ms) =>
        granted.reduce((sum, { at, items }) => sum + (now - at < ms ? items : 0), 0);
      for (const { wait, items, obeys } of steps) {
        now += wait;
        const { ok, retryAfter } = await take(items);
        if (!ok) {
          expect(spentWithin(60_000 * (1 + 1 / 32)) + items).toBeGreaterThan(100);
          if (!obeys) continue;
          now += 1000 * retryAfter;
          expect(await take(items)).toEqual({ ok: true });
        }
        granted.push({ at: now, items });
        expect(spentWithin(60_000)).toBeLessThanOrEqual(100);
      }
    });
    return fc.assert(property, { seed: 4, numRuns: 100 });
  });
});
