// The waits of docs/errors-and-limits.md, on a clock that the test moves.
import { setImmediate as turn } from 'node:timers/promises';
import { beforeEach, expect, test, vi } from 'vitest';
import { channelPair, connect } from '../../ts/index.ts';
import { serve } from '../../ts/node/index.ts';
import { startService } from '../../ts/node/service.ts';
import { cardinality } from '../../ts/pair/index.ts';
import { deferred, handled } from '../../ts/runtime/index.ts';
import { dialWith } from '../../ts/wire/dial.ts';
import { Link } from '../../ts/wire/index.ts';
import { senderOf } from '../lookup/support.ts';
import { owned } from '../node/support.ts';
import { stopClock } from '../support/clock.ts';
import { messagesOf, recording } from '../support/roles.ts';
import { agreeableGreeting } from './peer.ts';

beforeEach(() => stopClock());

/** Checks that the work outlasts `least` seconds, and lets no more than `most` pass. Gives its error's code. */
async function endsBetween(least: number, most: number, work: Promise<unknown>) {
  const ended = vi.fn((error) => error.code);
  const outcome = work.then(() => ended({}), ended);
  for (let seconds = 0; seconds < most; seconds++) {
    if (seconds === least) expect(ended).not.toHaveBeenCalled();
    vi.advanceTimersByTime(1000);
    // A heartbeat needs these to cross a socket.
    for (let turns = 0; turns < 3; turns++) await turn();
  }
  return outcome;
}

test('connecting may take 20 s', async () => {
  const open = () => ({ channel: channelPair()[0], opened: deferred().promise });
  expect(await endsBetween(19, 20, dialWith(open, 'ws://server.invalid'))).toBe('TIMEOUT');
});

test('a peer may be silent for 30 s', async () => {
  expect(await endsBetween(30, 33, new Link(channelPair()[0]).accept())).toBe('TIMEOUT');
});

test.each([
  ['start', 599, 600, 1, () => {}],
  ['read its keys', 3598, 3600, 3, agreeableGreeting],
  ['take a later step', 599, 660, 5, (channel) => agreeableGreeting(channel, { size: 1, terms: 'null' })],
])('the peer of a pairing may take its time to %s', async (_, least, most, messagesBefore, peer) => {
  const [near, far] = channelPair().map(recording);
  void peer(far);
  const receiving = handled(cardinality.receive(near, ['a'], { method: 'dh' }));
  while (messagesOf(near.frames).length < messagesBefore) await turn();
  await turn();
  expect(await endsBetween(least, most, receiving)).toBe('TIMEOUT');
});

/** A query that the server has begun, and that never ends by itself. */
async function stuckQuery(start) {
  const entered = deferred();
  const take = () => {
    entered.resolve();
    return deferred().promise;
  };
  const server = await owned(start({ port: 0, quota: { items: 9, seconds: 9, store: { take } } }));
  const asking = handled((await owned(connect(server.url))).intersect(['a']));
  await entered.promise;
  return { server, asking };
}

test('a query may run for 30 s after its server has closed', async () => {
  const sender = await senderOf(['a']);
  const { server, asking } = await stuckQuery((options) => serve(sender, options));
  void server.close();
  expect(await endsBetween(29, 30, asking)).toBe('CONNECTION');
});

test('a query may run for 5 minutes on a set that has been replaced', async () => {
  const [old, next] = [await senderOf(['a']), await senderOf(['b'])];
  const { server, asking } = await stuckQuery((options) => startService(old, options));
  server.follow(({ swap }) => swap(next));
  expect(await endsBetween(299, 300, asking)).toBe('CONNECTION');
});
