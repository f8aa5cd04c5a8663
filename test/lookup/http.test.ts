import { IncomingMessage } from 'node:http';
import { Socket } from 'node:net';
import { describe, expect, test, vi } from 'vitest';
import { handler } from '../../ts/http.ts';
import { connect, PsiError } from '../../ts/index.ts';
import { Evaluate, Retrieve } from '../../ts/lookup/protocol.ts';
import { viewOf } from '../../ts/runtime/index.ts';
import { owned, serving } from '../node/support.ts';
import { ADDRESS, httpClient } from './http-support.ts';
import { clientOf, crowdedSender, failure, fixedKey, found, names, senderOf } from './support.ts';

const key = fixedKey();
const callsOf = (log, { tag }) =>
  log.filter(({ init }) => init.body && viewOf(init.body).getUint32(0, true) === tag);
const outline = (log) => log.map(({ method, status }) => `${method} ${status}`);

describe('over HTTP', () => {
  test("the handler refuses what is no Request, and takes a framework's own class", async () => {
    const handle = handler(await senderOf(names(2)));
    for (const wrong of [
      new IncomingMessage(new Socket()),
      { req: new Request(ADDRESS) },
      ADDRESS,
      undefined,
    ]) {
      await expect(handle(wrong)).rejects.toMatchObject(
        failure('INVALID_INPUT', { message: expect.stringContaining('serve(sender, { http: true })') }),
      );
    }
    const client = await httpClient(({ url, method, headers, body, signal }) =>
      handle({ url, method, headers, body, signal }),
    );
    expect(await found(client, names(3))).toEqual(names(2));
  });

  test('dh takes one request to connect, GETs for its filter, and then one request a query', async () => {
    const sender = await senderOf(names(50).map((item) => ({ item, label: item })));
    const client = await httpClient(handler(sender), { publicKey: sender.publicKey });
    expect(outline(client.log.splice(0))).toEqual(['POST 200']);
    expect((await client.intersect(names(2, 49))).matches).toEqual([
      { index: 0, item: names(1, 49)[0], label: names(1, 49)[0] },
    ]);
    expect(client.log.map(({ headers }) => headers.get('cache-control'))).toEqual([
      'no-store',
      'public, max-age=86400, immutable',
    ]);
    expect(outline(client.log.splice(0))).toEqual(['POST 200', 'GET 200']);
    expect(await found(client, names(3, 48))).toEqual(names(2, 48));
    expect(outline(client.log.splice(0))).toEqual(['POST 200']);
    await sender.update({ add: names(1, 50), remove: names(1, 48) });
    expect(await found(client, names(3, 48))).toEqual(names(2, 49));
    expect(outline(client.log)).toEqual(['POST 200', 'POST 200']);
  });

  test.each([
    ['fhe', {}],
    ['fhe-direct', {}],
    ['dh', { prefixBits: 6 }],
  ])('%s %j takes two requests, each to another replica, and pays once', async (method, options) => {
    const events = [];
    const take = vi.fn(async () => ({ ok: true }));
    const settings = {
      onEvent: (event) => events.push(event),
      quota: { items: 1e5, seconds: 1, store: { take } },
    };
    const senders = [0, 1].map(() => senderOf(['abcd', 'efgh'], { method, key, querySize: 2, ...options }));
    const replicas = (await Promise.all(senders)).map((sender) => handler(sender, settings));
    const client = await httpClient(replicas, { allowPrefixBits: 6 });
    expect(await found(client, ['ijkl', 'efgh'])).toEqual(['efgh']);
    expect(outline(client.log)).toEqual(Array(3).fill('POST 200'));
    expect(events).toMatchObject([{ type: 'query', method, items: 2 }]);
    expect(take.mock.calls.map(([id]) => id)).toEqual(['everyone', 'everyone\nlater']);
  });

  test('a large filter comes in parts, and by POST where its table has gone, with no reply above 4 MB', async () => {
    const sender = await crowdedSender(900_000, names(2));
    const handle = handler(sender);
    let requests = 0;
    const updating = async (request) => {
      if (++requests === 4) await sender.update({ add: names(1, 2) });
      return requests < 4 || request.method === 'POST' ? handle(request) : new Response('', { status: 405 });
    };
    const client = await httpClient(updating);
    expect(await found(client, names(2, 1))).toContain(names(1, 1)[0]);
    const posts = callsOf(client.log, Retrieve);
    expect(posts).toHaveLength(2);
    expect(Math.max(...client.log.map(({ reply }) => reply.length))).toBeLessThan(4e6);
    expect(await found(client, names(4))).toEqual(names(3));
  });

  test('a replica that lags answers from its own version, or has the client retry without evaluating again', async () => {
    const [ahead, behind] = await Promise.all(
      [0, 1].map(() => senderOf(names(5), { method: 'fhe', key, querySize: 2 })),
    );
    const [first, second] = [handler(ahead), handler(behind)];
    await ahead.update({ add: names(1, 5) });
    const near = await httpClient([first, first, second]);
    expect(await found(near, names(2, 4))).toEqual(names(1, 4));
    expect(near.info.version).toBe(behind.version);

    const replanned = await senderOf(names(6), { method: 'fhe', key, querySize: 20_000 });
    expect(replanned.version).toBe(ahead.version);
    const far = await httpClient([first, first, ...Array(3).fill(handler(replanned))]);
    expect(await found(far, names(2, 5))).toEqual(names(1, 5));
    expect(outline(far.log).slice(2)).toEqual(['POST 409', 'POST 409', 'POST 200']);
    expect(callsOf(far.log, Evaluate)).toHaveLength(1);
  });

  test('a new key between two calls starts the query again, unless a prefix has left', async () => {
    const ask = async (options) => {
      const [old, fresh] = await Promise.all(
        [1, 2].map((byte) => senderOf(names(3), { ...options, key: fixedKey(byte) })),
      );
      let requests = 0;
      const client = await httpClient(
        handler(() => (++requests <= 2 ? old : fresh)),
        { allowPrefixBits: 2 },
      );
      const outcome = await found(client, names(2, 2)).catch(({ code }) => code);
      return [outcome, callsOf(client.log, Evaluate).length];
    };
    expect(await ask({})).toEqual([names(1, 2), 2]);
    expect(await ask({ prefixBits: 2 })).toEqual(['CONNECTION', 1]);
  });

  test("the traffic is within 5% of a channel's, and stats count it", async () => {
    const sender = await senderOf(names(2000));
    const [client, other] = [await httpClient(handler(sender)), await clientOf(sender)];
    const [{ stats }, { stats: usual }] = await Promise.all(
      [client, other].map((each) => each.intersect(names(600))),
    );
    expect(stats.bytesReceived).toBe(client.log.reduce((sum, { reply }) => sum + reply.length, 0));
    expect((stats.bytesSent + stats.bytesReceived) / (usual.bytesSent + usual.bytesReceived)).toBeCloseTo(
      1,
      1,
    );
  });
});

describe('the handler', () => {
  test('takes the token from a header alone, and keeps an authorized filter out of shared caches', async () => {
    const handle = handler(await senderOf(names(2)), {
      authorize: ({ token }) => (token === 'good' ? 'ada' : null),
    });
    await expect(httpClient(handle, { token: 'bad' })).rejects.toMatchObject(failure('UNAUTHORIZED'));
    await expect(httpClient(handle, { token: 'a\nb' })).rejects.toMatchObject(failure('INVALID_INPUT'));
    const client = await httpClient(handle, { token: 'good' });
    await client.intersect([]);
    const { url, headers } = client.log.at(-1);
    expect([url.includes('good'), headers.get('cache-control')]).toEqual([
      false,
      expect.stringMatching(/^private,/),
    ]);
    const refused = await handle(new Request(url));
    expect([refused.status, refused.headers.get('cache-control')]).toEqual([401, 'no-store']);
  });

  test('counts each address apart, and gives the usual statuses', async () => {
    const options = { quota: { items: 3, seconds: 60 }, limits: { queryItems: 5 } };
    const address = (request) => request.headers.get('authorization') ?? undefined;
    const handle = handler(await senderOf(names(2)), { ...options, address });
    const [one, two] = await Promise.all(['1', '2'].map((token) => httpClient(handle, { token })));
    await one.intersect(names(3));
    await expect(one.intersect(names(1))).rejects.toMatchObject(failure('QUOTA', { retryAfter: 60 }));
    expect([one.log.at(-1).status, one.log.at(-1).headers.get('retry-after')]).toEqual([429, '60']);
    await expect(two.intersect(names(6))).rejects.toMatchObject(failure('LIMIT'));
    expect(two.log.at(-1).status).toBe(413);
    expect(await found(two, names(3))).toEqual(names(2));
  });

  const listed = ['https://shop.test'];
  test.each([
    [undefined, { origin: 'https://app.test' }, [204, 'https://app.test', 'true']],
    [
      undefined,
      { origin: 'https://public.test', 'sec-fetch-site': 'same-origin' },
      [204, 'https://public.test', 'true'],
    ],
    [undefined, { origin: 'https://shop.test' }, [403, null, null]],
    [listed, { origin: 'https://shop.test' }, [204, 'https://shop.test', 'true']],
    [listed, { origin: 'https://evil.test' }, [403, null, null]],
    ['*', { origin: 'https://shop.test' }, [204, '*', null]],
  ])('with the origins %j answers a preflight from %j', async (origins, headers, expected) => {
    const response = await handler(await senderOf([]), { origins })(
      new Request(ADDRESS, { method: 'OPTIONS', headers }),
    );
    const allowed = ['origin', 'credentials'].map((name) =>
      response.headers.get(`access-control-allow-${name}`),
    );
    expect([response.status, ...allowed]).toEqual(expected);
  });

  test("keeps a fault of the application's own from the client", async () => {
    const events = [];
    const error = new PsiError('LIMIT', 'db password');
    const handle = handler(() => Promise.reject(error), { onEvent: (event) => events.push(event) });
    const hidden = failure('CONNECTION', { message: expect.not.stringContaining('password') });
    await expect(httpClient(handle)).rejects.toMatchObject(hidden);
    expect(events).toContainEqual({ type: 'error', during: 'reload', error });
    expect(() => handler({})).toThrow(/Expected a Sender/);
  });

  test.each([
    [404, 'CONNECTION', /path/],
    [200, 'CONNECTION', /path/],
    [401, 'UNAUTHORIZED', /token/],
    [413, 'LIMIT', /4 MB/],
  ])('is told from a page that answers %i in its place', async (status, code, advice) => {
    const foreign = async () => new Response('<html>', { status });
    await expect(httpClient(foreign)).rejects.toMatchObject(
      failure(code, { message: expect.stringMatching(advice) }),
    );
  });
});

test('serve answers HTTP at the same address, under one quota, and only when asked to', async () => {
  const { server } = await serving({ http: true, path: '/psi', quota: { items: 4, seconds: 60 } });
  const [overHttp, overSocket] = await Promise.all(
    [server.httpUrl, server.url].map((url) => owned(connect(url))),
  );
  expect([await found(overHttp, names(2)), await found(overSocket, names(2))]).toEqual([names(2), names(2)]);
  await expect(overHttp.intersect(names(1))).rejects.toMatchObject(failure('QUOTA'));
  await expect(connect(`${server.httpUrl}/other`)).rejects.toThrow(/404/);
  await expect(connect((await serving()).url.replace('ws', 'http'))).rejects.toThrow(/option 'http'/);
});
