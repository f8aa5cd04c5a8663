// A frame that takes longer than a peer may be silent, on a clock that the test moves.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setImmediate as turn } from 'node:timers/promises';
import { beforeEach, expect, it, onTestFinished, vi } from 'vitest';
import { WebSocket } from 'ws';
import { socketChannel as pageChannel } from '../../ts/browser/socket-channel.ts';
import { dial } from '../../ts/index.ts';
import { listen } from '../../ts/node/index.ts';
import { handled } from '../../ts/runtime/index.ts';
import { dialWith } from '../../ts/wire/dial.ts';
import { Link, message } from '../../ts/wire/index.ts';
import { owned } from '../node/support.ts';
import { stopClock } from '../support/clock.ts';

vi.stubGlobal('WebSocket', WebSocket);
beforeEach(() => stopClock());

const Large = message.raw('test.large');
const BYTES = 300_000;
/** 24 kbit/s. */
const BYTES_A_SECOND = 3000;

const dialAsPage = (address: string) =>
  dialWith((url) => {
    const socket = new WebSocket(url);
    return { channel: pageChannel(socket), opened: once(socket, 'open') };
  }, address);

/** Two links over TCP. What is sent from now on moves only as `pass` lets the seconds go by. */
async function linked(dialer) {
  const listener = await owned(listen());
  const url = new URL(listener.url);
  const { port } = url;
  const ways = [];
  let isSlow = false;
  const middle = createServer((near) => {
    const far = connect(Number(port), '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      const way = { to: to.setNoDelay(), held: Buffer.alloc(0) };
      ways.push(way);
      from.on('error', () => {});
      from.on('data', (chunk) => {
        if (isSlow) way.held = Buffer.concat([way.held, chunk]);
        else to.write(chunk);
      });
    }
  }).listen(0, '127.0.0.1');
  await once(middle, 'listening');
  onTestFinished(() => {
    for (const { to } of ways) to.destroy();
    middle.close();
  });
  url.port = middle.address().port;
  const channels = await Promise.all([listener.accept(), dialer(url.href)]);
  isSlow = true;
  async function pass(seconds: number, bytes: number) {
    for (let second = 0; second < seconds; second++) {
      for (const way of ways) {
        way.to.write(way.held.subarray(0, bytes));
        way.held = way.held.subarray(bytes);
      }
      for (let turns = 0; turns < 5; turns++) await turn();
      vi.advanceTimersByTime(1000);
    }
  }
  return { links: channels.map((channel) => new Link(channel)), pass };
}

it.each([
  ['to a Node client', dial, 1],
  ['to a server', dial, 0],
  ['to a page', dialAsPage, 1],
])('a long message gets %s while its bytes flow', async (_, dialer, to) => {
  const { links, pass } = await linked(dialer);
  const receiving = handled(links[to].main.receive(Large, { exactly: BYTES }));
  handled(links[1 - to].main.send(Large, new Uint8Array(BYTES)));
  await pass(BYTES / BYTES_A_SECOND + 20, BYTES_A_SECOND);
  expect(await receiving).toHaveLength(BYTES);
});

it.each([
  ['a Node client', dial, BYTES, 30],
  ['a page that waits for little', dialAsPage, 1000, 30],
  ['a page that waits for a whole frame', dialAsPage, BYTES, 159],
])('%s still notices a dead network', async (_, dialer, atMost, seconds) => {
  const { links, pass } = await linked(dialer);
  const receiving = handled(links[1].main.receive(Large, { atMost }));
  await pass(seconds, 0);
  expect(links[1].alive).toBe(true);
  await pass(3, 0);
  await expect(receiving).rejects.toThrow(`silent for ${seconds} s`);
});
