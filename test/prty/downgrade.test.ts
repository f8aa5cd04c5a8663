// With security: 'malicious' on one side, nothing that the other side claims gets anything weaker to run.
import { describe, expect, it } from 'vitest';
import * as operations from '../../ts/pair/index.ts';
import { METHODS, NAMED_ONLY } from '../../ts/pair/intersection/methods.ts';
import { Hello } from '../../ts/pair/session/greeting.ts';
import { Choice } from '../../ts/pair/session/handshake.ts';
import { channelPair } from '../../ts/wire/index.ts';
import { claiming, pair, speakingVersion1 } from '../pair/support.ts';
import { MESSAGE_NAMES } from '../support/message-names.ts';
import { messagesOf, recording } from '../support/roles.ts';

const { intersection } = operations;
const STRONG = ['prty', 'voprf'];
const WEAK = Object.keys({ ...METHODS, ...NAMED_ONLY }).filter((name) => !STRONG.includes(name));
const demand = { security: 'malicious' };

/** What the demanding side ends with, and the names of all that it sent besides the handshake. */
async function against(role: 'send' | 'receive', lie, peerOptions = {}) {
  const [own, other] = channelPair().map(recording);
  const [outcome] = await Promise.all([
    intersection[role](own, ['a', 'b'], demand).catch((error) => error),
    intersection[role === 'send' ? 'receive' : 'send'](lie(other), ['b'], peerOptions).catch(() => {}),
  ]);
  const names = messagesOf(own.frames).map(({ tag }) => MESSAGE_NAMES.get(tag));
  return { outcome, sent: names.filter((name) => !name.startsWith('pair.')) };
}

describe.each(['send', 'receive'])('a side that demands it, and is to %s', (role) => {
  it.each([
    ['an old version', speakingVersion1],
    ['only weak methods', (channel) => claiming(channel, Hello, { knownMethods: WEAK })],
    ...WEAK.map((method) => [`a wish for ${method}`, (channel) => claiming(channel, Hello, { method })]),
  ])('refuses %s before it uses a key', async (_, lie) => {
    const { outcome, sent } = await against(role, lie);
    expect([outcome.code, sent]).toEqual(['MISMATCH', []]);
  });

  it.each([1e-9, 1e12])('runs a strong method at a claimed bandwidth of %d', async (bandwidth) => {
    const { outcome } = await against(role, (channel) => channel, { bandwidth });
    expect(outcome.stats).toMatchObject({ method: 'voprf', security: 'malicious' });
  });
});

it.each(WEAK)('a sender that demands it refuses a receiver that goes on to choose %s', async (method) => {
  const { outcome, sent } = await against('send', (channel) => claiming(channel, Choice, { method }));
  expect([outcome.code, sent]).toEqual(['PROTOCOL', []]);
});

it.each(Object.entries(operations).filter(([name]) => name !== 'intersection'))(
  '%s refuses the demand at once, without a peer',
  async (_, operation) => {
    const refusal = await operation.receive(channelPair()[0], ['a'], demand).catch((error) => error);
    expect(refusal).toMatchObject({
      code: 'MISMATCH',
      message: expect.stringContaining('Only an intersection'),
    });
  },
);

it('says in stats what a run held against', async () => {
  for (const [method, security] of Object.entries({ dh: 'semi-honest', voprf: 'malicious' })) {
    const { sender, receiver } = await pair(intersection, ['a'], ['a'], { method });
    expect([sender.stats.security, receiver.stats.security]).toEqual([security, security]);
  }
});
