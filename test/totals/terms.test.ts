import { describe, expect, test } from 'vitest';
import { cardinality, sum, totals } from '../../ts/pair/index.ts';
import { Ready } from '../../ts/pair/session/handshake.ts';
import { PsiError } from '../../ts/runtime/index.ts';
import { channelPair } from '../../ts/wire/index.ts';
import { altering, claiming, codes, failures } from '../pair/support.ts';
import { MESSAGE_NAMES } from '../support/message-names.ts';
import { messagesOf, recording } from '../support/roles.ts';
import { KINDS, names, run } from './support.ts';

const values = { spend: [1, 2] };
const noisy = (noise) => ({
  values,
  announcedSize: 5,
  noise: { epsilon: 1, clamp: { spend: [0, 9] }, ...noise },
});

test.each([
  ...[0, -1, 1e-7, Number.NaN, Infinity, '1', undefined].map((epsilon) => [
    /"epsilon" must be .* Give/,
    noisy({ epsilon }),
  ]),
  [/"spend" needs a clamp. Set "clamp"/, noisy({ clamp: undefined })],
  [/names the column "other"/, noisy({ clamp: { spend: [0, 9], other: [0, 9] } })],
  ...[5, [0], [0, 'many'], [0, Infinity], new Array(2)].map((spend) => [
    /must be two numbers/,
    noisy({ clamp: { spend } }),
  ]),
  ...[
    [1, 9],
    [-9, -1],
    [9, 0],
    [0, 0],
    [0, 2n ** 63n],
  ].map((spend) => [/must rise from 0 or less/, noisy({ clamp: { spend } })]),
  [/more decimals than the column/, noisy({ clamp: { spend: [0, 9.5] } })],
  [/Unknown option 'noise.delta'/, noisy({ delta: 1e-9 })],
  [/Set "announcedSize"/, { ...noisy(), announcedSize: undefined }],
  [/'announcedSize' must be/, { announcedSize: 0 }],
  [/'minCount' must be/, { minCount: 1.5 }],
  [/nothing to release/, { hideCount: true }],
  [/no mutual form/, { mutual: true }],
])('without a peer, the sender is told %s', async (message, options) => {
  await expect(totals.send(channelPair()[0], names(2), options)).rejects.toMatchObject({
    code: 'INVALID_INPUT',
    message: expect.stringMatching(message),
  });
});

test.each(['send', 'receive'])("totals.%s refuses security: 'malicious'", async (role) => {
  const call = totals[role](channelPair()[0], names(2), { security: 'malicious' });
  await expect(call).rejects.toMatchObject({ code: 'MISMATCH' });
});

test('with noise, a record has one key of each kind, though it may be given twice', async () => {
  const send = (email) => (channel) =>
    totals.send(channel, [{ email: 'a' }, { email }], { ...noisy(), normalize: KINDS });
  const receive = (channel) => totals.receive(channel, [], { normalize: KINDS });
  expect((await failures(send(['b', 'c']), receive))[0]).toMatchObject({ code: 'INVALID_INPUT', index: 1 });
  expect(codes(await failures(send(['b', 'b']), receive))).toEqual(['no error', 'no error']);
});

test('more than announcedSize is LIMIT, and the peer is not told the true size', async () => {
  const [own, peer] = await failures(
    (channel) => totals.send(channel, [...names(137), ...names(137)], { announcedSize: 136 }),
    (channel) => totals.receive(channel, names(2)),
  );
  expect(own).toMatchObject({ code: 'LIMIT', message: expect.stringContaining('137 distinct keys') });
  expect(peer.message).not.toContain('137');
});

describe('onTerms', () => {
  test('shows both sides the same terms', async () => {
    const seen = [];
    const terms = {
      ...noisy({ clamp: { spend: [-1, '9.5'] } }),
      decimals: { spend: 1 },
      hideCount: true,
      minCount: 3,
    };
    await run(names(2), names(4), terms, { onTerms: (each) => seen.push(each) });
    const expected = {
      ...{ method: 'opprf', security: 'semi-honest', senderSize: 5, receiverSize: 4, mutual: false },
      ...{ decimals: { spend: 1 }, hideCount: true, minCount: 3 },
      noise: { epsilon: 1, clamp: { spend: [-10n, 95n] }, deviation: { spend: expect.closeTo(297, 0) } },
    };
    expect(seen).toEqual([expected, expected]);
  });

  test.each([0, 1])(
    'lets side %i refuse before it uses a key, and keeps its reason to itself',
    async (side) => {
      const refusal = new PsiError('LIMIT', 'A private reason.');
      const options = [0, 1].map((each) => (each === side ? { onTerms: () => Promise.reject(refusal) } : {}));
      const channels = channelPair().map(recording);
      const outcomes = await Promise.allSettled([
        totals.send(channels[0], names(2), options[0]),
        totals.receive(channels[1], names(2), options[1]),
      ]);
      expect(outcomes[side].reason).toBe(refusal);
      expect(outcomes[1 - side].reason.message).not.toContain('private');
      const sent = messagesOf(channels[side].frames).map(({ tag }) => MESSAGE_NAMES.get(tag));
      expect(sent.filter((name) => !name.startsWith('pair.'))).toEqual([]);
    },
  );
});

test.each([
  { epsilon: 0 },
  { epsilon: 1e-300 },
  { clamps: [] },
  { clamps: [['0', '1e400']] },
  { clamps: [['5', '9']] },
  { minCount: -1 },
  { hideCount: 'yes' },
  { sizes: [2 ** 24] },
  { sizes: [2, 3], ofRecords: true },
  { columns: [], clamps: [], hideCount: true },
])("a sender's terms with %j are PROTOCOL", async (claim) => {
  const lie = (bytes) => {
    const ready = Ready.decode(bytes);
    return Ready.encode({ ...ready, terms: JSON.stringify({ ...JSON.parse(ready.terms), ...claim }) });
  };
  const errors = await failures(
    (channel) => totals.send(altering(channel, Ready, lie), names(2), noisy()),
    (channel) => totals.receive(channel, names(2)),
  );
  expect(errors[1].code).toBe('PROTOCOL');
});

test.each([
  [2 ** 20, 100, 'opprf'],
  [2 ** 20, 10_000, 'switching'],
  [100, 100, 'dh'],
])('for %i keys at %i Mbit/s, auto counts and sums by %s', async (size, bandwidth, method) => {
  for (const [operation, options] of [[cardinality], [sum, { values }]]) {
    const onTerms = (terms) => Promise.reject(terms);
    const [, chosen] = await failures(
      (channel) => operation.send(claiming(channel, Ready, { size }), names(2), { ...options, bandwidth }),
      (channel) => operation.receive(channel, names(size > 100 ? 2 ** 16 : size), { bandwidth, onTerms }),
    );
    expect(chosen.method).toBe(method);
  }
});
