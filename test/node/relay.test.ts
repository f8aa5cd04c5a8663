import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { WebSocket } from 'ws';
import { dial, invite } from '../../ts/index.ts';
import { relay } from '../../ts/node/index.ts';
import { PING_MS } from '../../ts/node/relay.ts';
import { intersection } from '../../ts/pair/index.ts';
import { toHex, utf8 } from '../../ts/runtime/index.ts';
import { MAX_CALLS_PER_ROOM } from '../../ts/wire/invite.ts';
import { refusalMessage } from '../../ts/wire/refusals.ts';
import { eventually } from '../support/eventually.ts';
import { owned, serving, upgradeStatus } from './support.ts';

afterEach(() => vi.useRealTimers());

const relaying = (options = {}) => owned(relay({ port: 0, ...options }));
const get = (url, path) => fetch(url.replace('ws', 'http') + path);
const metric = async (url, name) =>
  Number(new RegExp(`^veilset_relay_${name} (\\d+)`, 'm').exec(await (await get(url, '/metrics')).text())[1]);

async function meet(url) {
  const invitation = await owned(invite(url));
  const [caller, inviter] = await Promise.all([owned(dial(invitation.url)), owned(invitation.accept())]);
  return { invitation, caller, inviter };
}

/** A bare socket to the relay, and the first message that it gets. */
function bare(url, options = {}) {
  const socket = new WebSocket(url, options).on('error', () => {});
  onTestFinished(() => socket.terminate());
  return { socket, first: once(socket, 'message').then(([data]) => new Uint8Array(data)) };
}
const from = (address) => ({ headers: { 'x-forwarded-for': address } });

describe('a meeting through a relay', () => {
  it('runs an operation, and goes on once the invitation is withdrawn', async () => {
    const { url } = await relaying({ path: '/meet' });
    const { invitation, caller, inviter } = await meet(url.replace('ws', 'http'));
    expect(invitation.url).toMatch(/^ws:\/\/127\.0\.0\.1:\d+\/meet\/[0-9a-f]{32}#[0-9a-f]{32}$/);
    await invitation.close();
    const [{ matches }] = await Promise.all([
      intersection.receive(caller, ['a', 'b', 'c']),
      intersection.send(inviter, ['c', 'd', 'a']),
    ]);
    expect(matches.map(({ item }) => item)).toEqual(['a', 'c']);
    await expect(dial(invitation.url)).rejects.toMatchObject({
      code: 'UNAUTHORIZED',
      message: expect.stringMatching(/used/),
    });
    await expect(invitation.accept()).rejects.toThrow(/closed/);
  });

  it('is not used up by callers without the secret', async () => {
    const invitation = await owned(invite((await relaying()).url));
    const [room] = invitation.url.split('#');
    for (let i = 0; i <= MAX_CALLS_PER_ROOM; i++)
      await expect(dial(`${room}#${'0'.repeat(32)}`)).rejects.toThrow(/different secrets/);
    await once(bare(room).socket, 'open');
    const caller = await owned(dial(invitation.url));
    await caller.send(utf8('hello'));
    expect(await (await owned(invitation.accept())).receive()).toEqual(utf8('hello'));
  });

  it('shows the relay neither the secret nor a message', async () => {
    const server = createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => server.close());
    const { url } = await owned(relay({ server }));
    const seen = [];
    server.on('upgrade', (request, socket) => {
      seen.push(Buffer.from(request.url + request.rawHeaders));
      socket.on('data', (data) => seen.push(Buffer.from(data)));
    });
    const { invitation, caller, inviter } = await meet(url);
    await caller.send(utf8('ada@example.com'));
    await inviter.receive();
    const [room, secret] = invitation.url.split('/').at(-1).split('#');
    const all = Buffer.concat(seen);
    const holds = [room, secret, Buffer.from(secret, 'hex'), 'ada@example.com'].map((part) =>
      all.includes(part),
    );
    expect(holds).toEqual([true, false, false, false]);
  });

  it('delivers what a party sent before it left, and then closes', async () => {
    const { caller, inviter } = await meet((await relaying()).url);
    await caller.send(utf8('bye'));
    caller.close();
    expect(await inviter.receive()).toEqual(utf8('bye'));
    await expect(inviter.receive()).rejects.toMatchObject({ code: 'CONNECTION' });
  });

  it('tells every party when it stops', async () => {
    const running = await relaying();
    const { invitation, caller, inviter } = await meet(running.url);
    await running.close();
    for (const waiting of [() => invitation.accept(), () => caller.receive(), () => inviter.receive()])
      await expect(waiting()).rejects.toThrow(/relay has stopped/);
  });

  it('holds a sender back while its peer reads nothing, and loses nothing', async () => {
    const { url } = await relaying();
    const { caller, inviter } = await meet(url);
    const messages = 400;
    let sent = 0;
    const sending = (async () => {
      for (; sent < messages; sent++) await caller.send(new Uint8Array(1 << 18).fill(sent));
    })();
    let before = -1;
    while (before !== sent) {
      before = sent;
      await new Promise((resolve) => setTimeout(resolve, 200));
    }
    // The kernel's buffers hold some of it.
    expect(await metric(url, 'bytes_total')).toBeLessThan((messages << 18) / 2);
    for (let i = 0; i < messages; i++) expect((await inviter.receive())[99]).toBe(i % 256);
    await sending;
  });

  it.each([
    ['no URL', 'relay.example.com', /must be a URL/],
    ['an invitation', `ws://127.0.0.1/room#${'0'.repeat(32)}`, /is an invitation/],
  ])('refuses %s as the address', (_, address, message) =>
    expect(invite(address)).rejects.toMatchObject({
      code: 'INVALID_INPUT',
      message: expect.stringMatching(message),
    }),
  );

  it('fails at once on a server that is no relay, or on an aborted signal', async () => {
    const { url } = await serving();
    await expect(invite(url)).rejects.toMatchObject({ code: 'CONNECTION' });
    await expect(invite(url, { signal: AbortSignal.abort() })).rejects.toMatchObject({ code: 'ABORTED' });
  });
});

describe("a relay's limits", () => {
  it('bound the rooms, and free one when its inviter leaves', async () => {
    const { url } = await relaying({ limits: { rooms: 1 } });
    const first = await invite(url);
    await expect(invite(url)).rejects.toMatchObject({ code: 'LIMIT' });
    await first.close();
    await eventually(async () => expect(await metric(url, 'rooms')).toBe(0));
    await owned(invite(url));
  });

  it("leave other addresses their rooms and calls, and bound one room's calls", async () => {
    const { url } = await relaying({ limits: { rooms: 128 }, trustProxy: ['127.0.0.1'] });
    const open = (address) => bare(`${url}/invite`, from(address)).first;
    const notices = await Promise.all(Array.from({ length: 16 }, () => open('192.0.2.1')));
    expect(await open('192.0.2.1')).toEqual(refusalMessage('full'));
    expect(await open('192.0.2.2')).toHaveLength(17);

    const call = (room, address) => bare(`${url}/${toHex(notices[room].subarray(1))}`, from(address));
    for (let i = 0; i < 16; i++) await once(call(0, '192.0.2.3').socket, 'open');
    expect(await call(1, '192.0.2.3').first).toEqual(refusalMessage('full'));
    expect(await call(0, '192.0.2.4').first).toEqual(refusalMessage('full'));
    await once(call(1, '192.0.2.4').socket, 'open');
    expect(await metric(url, 'calls')).toBe(17);
  });

  it('end an invitation, and a silent call, after waitSeconds', async () => {
    const { url } = await relaying({ limits: { waitSeconds: 15 } });
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const { invitation, caller } = await meet(url);
    vi.advanceTimersByTime(15_000);
    vi.useRealTimers();
    await expect(invitation.accept()).rejects.toMatchObject({ code: 'TIMEOUT' });
    await expect(caller.receive()).rejects.toMatchObject({ code: 'TIMEOUT' });
  });

  it("bound a room's bytes, and those of an address", async () => {
    const { url } = await relaying({ limits: { roomBytes: 100_000 } });
    const carry = async (bytes) => {
      const { caller, inviter } = await meet(url);
      await caller.send(new Uint8Array(bytes));
      await inviter.receive();
      await caller.send(new Uint8Array(1));
      await inviter.receive();
    };
    await expect(carry(100_000)).rejects.toMatchObject({ code: 'LIMIT' });
    for (let i = 0; i < 3; i++) await carry(90_000);
    await expect(carry(90_000)).rejects.toMatchObject({ code: 'LIMIT' });
  });

  it('drop a party that answers no ping, and keep one that does', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    const { url } = await relaying();
    const [alive, dead] = [true, false].map((autoPong) => bare(`${url}/invite`, { autoPong }));
    await Promise.all([alive.first, dead.first]);
    const dropped = once(dead.socket, 'close');
    for (let beat = 0; beat < 5; beat++) {
      vi.advanceTimersByTime(PING_MS);
      await once(alive.socket, 'ping');
      alive.socket.ping();
      await once(alive.socket, 'pong');
    }
    await dropped;
    expect(alive.socket.readyState).toBe(WebSocket.OPEN);
  });

  it.each([{ limits: { rooms: 0 } }, { limits: { waitSeconds: 1e9 } }, { quota: false }, { port: -1 }])(
    'refuse the options %j',
    (options) => expect(relay(options)).rejects.toMatchObject({ code: 'INVALID_INPUT' }),
  );
});

describe("a relay's server", () => {
  it('admits only the pages that it should', async () => {
    const { url } = await relaying({ origins: ['https://app.example.com'] });
    const status = (origin) => upgradeStatus(`${url}/invite`, { origin });
    expect([await status('https://app.example.com'), await status('https://example.org')]).toEqual([
      101, 403,
    ]);
  });

  it('has a health route, and metrics that name no room or address', async () => {
    const { url } = await relaying();
    const { invitation } = await meet(url);
    expect((await get(url, '/healthz')).status).toBe(200);
    expect([await metric(url, 'rooms'), await metric(url, 'calls')]).toEqual([1, 1]);
    const text = await (await get(url, '/metrics')).text();
    expect(text).not.toContain(new URL(invitation.url).pathname.slice(1));
    expect(text).not.toContain('127.0.0.1');
  });
});
