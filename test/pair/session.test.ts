import { blake3 } from '@noble/hashes/blake3.js';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { CHARACTERISTIC_METHODS } from '../../ts/pair/characteristic/index.ts';
import { cardinality, intersection, shares, sum, union } from '../../ts/pair/index.ts';
import { Hello } from '../../ts/pair/session/greeting.ts';
import {
  defineOperation,
  known,
  readColumns,
  toMatches,
  VALUE_OPTIONS,
} from '../../ts/pair/session/index.ts';
import { concatBytes, PsiError, utf8, withRun } from '../../ts/runtime/index.ts';
import { channelPair, expect as expectMessage, send } from '../../ts/wire/index.ts';
import { expectNoWasmLeak } from '../support/guards.ts';
import { messagesOf, playRole } from '../support/roles.ts';
import { codes, failures, pair } from './support.ts';

const costing = (bytes: number, seconds: number, maxItems = 2 ** 24) => ({
  maxItems,
  cost: () => ({ bytes, seconds }),
});
const methods = {
  heavy: costing(1e8, 1),
  slow: costing(1e3, 10),
  small: costing(0, 0, 2),
};
const namedOnly = { weak: async () => ({ ...costing(0, 0), bothMustName: true }) };

/** Has no messages of its own, and returns what the session gave it. */
const echo = {
  options: VALUE_OPTIONS,
  keep: () => ({ items: true }),
  prepare: (keys, options, run) => options.values && readColumns(run, keys, options),
  async *role({ keys, run, ...session }, columns) {
    yield* [];
    return known({ ...session, keys: { ...keys, digests: keys.digests.slice() }, columns });
  },
};
const probe = defineOperation({ name: 'probe', methods, namedOnly, allowsMutual: true }, echo, echo);
const three = [...'abc'];

const failWith = (senderOptions, receiverOptions = {}, theirs: unknown = three, operation = probe) =>
  failures(
    (channel) => operation.send(channel, theirs, senderOptions),
    (channel) => operation.receive(channel, three, receiverOptions),
  );

afterEach(async () => {
  vi.useRealTimers();
  await expectNoWasmLeak();
});

describe('keys', () => {
  test("are hashed as noble's keyed BLAKE3 does, under a fresh seed that both sides hold", async () => {
    const keys = [0, 1, 63, 64, 65, 1024, 1025, 65_535].map((length) => 'k'.repeat(length));
    const [{ sender, receiver }, again] = [await pair(probe, keys, keys), await pair(probe, keys, keys)];
    const key = blake3(utf8('digests'), { key: sender.seed });
    expect(sender.keys.digests).toEqual(
      concatBytes(keys.map((item) => blake3(utf8(item), { key, dkLen: 16 }))),
    );
    expect(receiver.keys.digests).toEqual(sender.keys.digests);
    expect(again.sender.seed).not.toEqual(sender.seed);
  });

  test('count once, across batches, and only that count is public', async () => {
    async function* many() {
      for (let index = 0; index < 40_000; index++) yield index % 1000 === 7 ? ' ' : `${index % 17_000}`;
    }
    const skips: number[] = [];
    const { sender, receiver } = await pair(
      probe,
      many(),
      new Set(three),
      { normalize: 'text' },
      { onSkip: ({ index }) => skips.push(index) },
    );
    expect([receiver.senderSize, sender.receiverSize, sender.stats.skipped, skips[1]]).toEqual([
      16_983, 3, 40, 1007,
    ]);
    expect(await withRun({}, (run) => toMatches(run, sender.keys, (number) => number === 7))).toEqual(
      [8, 17_008, 34_008].map((index) => ({ index, item: '8' })),
    );
  });

  test('come back in matches as the caller gave them', async () => {
    const mine = [utf8('a'), ['x', 'y'], 'b', 'a', ['a']];
    const { receiver } = await pair(intersection, ['a', ['x', 'y']], mine, { method: 'dh' });
    expect(receiver.matches.map(({ index }) => index)).toEqual([0, 1, 3, 4]);
    for (const { index, item } of receiver.matches) expect(item).toBe(mine[index]);
  });
});

describe('the method', () => {
  test.each([
    ['the cheapest at 100 Mbit/s', {}, {}, 'slow'],
    ['the cheapest on a fast link', { bandwidth: 1000 }, { bandwidth: Infinity }, 'heavy'],
    ['the cheapest at the lower bandwidth', { bandwidth: 10 }, { bandwidth: 1000 }, 'slow'],
    ['what the sender names', { method: 'heavy' }, { method: 'auto' }, 'heavy'],
    ['what the receiver names', {}, { method: 'heavy' }, 'heavy'],
    ['a weak one if both name it', { method: 'weak' }, { method: 'weak' }, 'weak'],
  ])('is %s', async (_name, senderOptions, receiverOptions, method) => {
    const { sender, receiver } = await pair(probe, three, three, {}, senderOptions, receiverOptions);
    expect([sender.stats.method, receiver.stats.method]).toEqual([method, method]);
  });

  test('is one that both releases have, whatever their estimates', async () => {
    const older = defineOperation(
      { name: 'probe', methods: { heavy: costing(1e12, 1), old: costing(0, 0) } },
      echo,
      echo,
    );
    for (const mixed of [
      { ...probe, send: older.send },
      { ...probe, receive: older.receive },
    ]) {
      expect((await pair(mixed, three, three)).sender.stats.method).toBe('heavy');
    }
    expect(codes(await failWith({}, { method: 'slow' }, three, { ...probe, send: older.send }))).toEqual([
      'MISMATCH',
      'MISMATCH',
    ]);
  });

  test('of cardinality is dh for small sets or slow links, and switching otherwise', async () => {
    const choice = async (size: number, bandwidth: number) => {
      const spec = { name: 'probe', methods: CHARACTERISTIC_METHODS };
      const keys = Array.from({ length: size }, (_, index) => `${index}`);
      return (await pair(defineOperation(spec, echo, echo), keys, keys, { bandwidth })).sender.stats.method;
    };
    expect([await choice(20, 100), await choice(20_000, 2), await choice(20_000, 100)]).toEqual([
      'dh',
      'dh',
      'switching',
    ]);
  });
});

describe('both sides get MISMATCH', () => {
  test.each([
    [/method/, { method: 'heavy' }, { method: 'slow' }],
    [/both sides name it/, { method: 'weak' }, {}],
    [/normalizers/, { normalize: 'email' }, {}],
    [/normalizers/, { normalize: ['name', 'text'] }, { normalize: 'name' }],
    [/mutual/, {}, { mutual: true }],
  ])('for %s', async (text, senderOptions, receiverOptions) => {
    for (const error of await failWith(senderOptions, receiverOptions, [])) {
      expect(error).toMatchObject({ code: 'MISMATCH', message: expect.stringMatching(text) });
    }
  });

  test('for different operations, equal roles, or item shares on one side', async () => {
    for (const [first, second, options] of [
      [cardinality.send, union.receive],
      [cardinality.send, cardinality.send],
      [cardinality.receive, cardinality.receive],
      [shares.send, shares.receive, { items: true }],
    ]) {
      const errors = await failures(
        (channel) => first(channel, three, options),
        (channel) => second(channel, three),
      );
      expect(codes(errors)).toEqual(['MISMATCH', 'MISMATCH']);
    }
  });

  test('for versions that do not overlap', async () => {
    async function* future() {
      const hello = yield* expectMessage(Hello, { atMost: 1000 });
      yield* send(Hello, { ...hello, receives: true, versions: { least: 9, most: 12 } });
    }
    const errors = await failures(
      (channel) => probe.send(channel, three),
      (channel) => playRole(channel, future),
    );
    expect(codes(errors)).toEqual(['MISMATCH', 'MISMATCH']);
  });

  test('without waiting for the keys', async () => {
    const stalled = { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) };
    expect(codes(await failWith({ mutual: true }, {}, stalled))).toEqual(['MISMATCH', 'MISMATCH']);
  });
});

test.each([
  [{}, { maxPeerItems: 2 }, /maxPeerItems/],
  [{ maxPeerItems: 0 }, {}, /maxPeerItems/],
  [{ method: 'small' }, {}, /at most 2 distinct keys/],
])('both sides get LIMIT for %j and %j', async (senderOptions, receiverOptions, text) => {
  for (const error of await failWith(senderOptions, receiverOptions)) {
    expect(error).toMatchObject({ code: 'LIMIT', message: expect.stringMatching(text) });
  }
});

describe('bad input', () => {
  const values = (v: unknown) => ({ values: { v } });

  test.each([
    [/keys.*a string/, 'secret', {}],
    [/keys\[1\].*a number/, ['secret', 4], {}, 1],
    [/keys\[1\]/, ['secret', '\ud800'], {}, 1],
    [/Unknown option 'mutal'/, three, { mutal: true }],
    [/'method' must be/, three, { method: 'toString' }],
    [/'bandwidth' must be/, three, { bandwidth: Number.NaN }],
    [/"normalize" must be/, three, { normalize: 'emial' }],
    [/must be an object of columns/, three, { values: [1, 2, 3] }],
    [/has 2 values for 3 keys/, three, values([1, 2])],
    [/must be an array of integers/, three, values(new Float64Array(3))],
    [/\[1\] is not a finite/, three, values([1, Number.NaN, 3]), 1],
    [/\[2\] has a fraction/, three, values([1, 2, 0.5]), 2],
    [/\[0\] is too large/, three, values([2 ** 53, 2, 3]), 0],
    [/\[0\] does not fit/, three, values([2n ** 63n, 2, 3]), 0],
    [/\[1\] must be an integer/, three, values([1, '2', 3]), 1],
    [/names no column/, three, { ...values([1, 2, 3]), decimals: { w: 2 } }],
    [/from 0 to 38/, three, { ...values([1, 2, 3]), decimals: { v: -1 } }],
    [/keys\[2\] repeats/, ['secret', 'b', 'secret'], values([1, 2, 3]), 2],
    [
      /more than a signed 64-bit/,
      ['b', 'secret', 'secret'],
      { ...values([1, 2n ** 63n - 1n, 1]), repeats: 'sum' },
      1,
    ],
  ])(
    '%s ends both sides, and tells the peer no more than that',
    async (text, keys, options, index?: number) => {
      const [own, peer] = await failWith(options, {}, keys);
      expect(own).toMatchObject({ code: 'INVALID_INPUT', message: expect.stringMatching(text) });
      expect([own.index, peer.code, peer.index]).toEqual([index, 'INVALID_INPUT', undefined]);
      expect(peer.message).not.toMatch(text);
      expect(own.message).not.toContain('secret');
    },
  );

  test.each([
    [sum, undefined],
    [sum, { values: {} }],
    [shares, {}],
    [shares, { values: {} }],
    [shares, { items: true, mutual: true }],
  ])('covers missing columns, and mutual where there is none (%#)', async (operation, options) => {
    expect(codes(await failWith(options, {}, three, operation))).toEqual(['INVALID_INPUT', 'INVALID_INPUT']);
  });

  test.each([
    [cardinality, [null], {}],
    [cardinality, three, { nonsense: 1 }],
    [sum, three, {}],
    [sum, three, values([1])],
    [shares, three, values(new Float64Array(3))],
  ])('is found while the peer is absent (%#)', (operation, keys, options) =>
    expect(operation.send(channelPair()[0], keys, options)).rejects.toMatchObject({ code: 'INVALID_INPUT' }),
  );

  test('includes anything but a channel', () =>
    expect(cardinality.send('ws://localhost', three)).rejects.toMatchObject({ code: 'INVALID_INPUT' }));

  test("from a failing source is the caller's own error, whose text the peer never sees", async () => {
    const failure = new Error('secret');
    const source = {
      [Symbol.iterator]: () => ({
        next() {
          throw failure;
        },
      }),
    };
    const [own, peer] = await failWith({}, {}, source);
    expect(own).toBe(failure);
    expect(peer).toMatchObject({ code: 'CONNECTION', message: expect.not.stringContaining('secret') });
  });

  test.each(['source', 'onSkip', 'onProgress', 'signal'])(
    "that the caller's %s brings from a run with someone else stays on this side too",
    async (way) => {
      const failure = new PsiError('LIMIT', 'Another partner has a secret number of keys.');
      const fail = () => {
        throw failure;
      };
      const controller = new AbortController();
      const [own, peer] = await failWith(
        {
          normalize: 'text',
          ...{
            onSkip: { onSkip: fail },
            onProgress: { onProgress: fail },
            signal: { signal: controller.signal, onProgress: () => controller.abort(failure) },
          }[way],
        },
        { normalize: 'text' },
        way === 'source' ? { [Symbol.asyncIterator]: () => ({ next: async () => fail() }) } : ['a', ' '],
      );
      expect(own).toBe(failure);
      expect(peer).toMatchObject({ code: 'CONNECTION', message: expect.not.stringContaining('secret') });
    },
  );
});

describe('the channel', () => {
  test('carries run after run, with roles swapped, and stats that add up', async () => {
    const [a, b] = channelPair();
    const chain = async (channel, first, second) => [
      await first(channel, three),
      await second(channel, ['c', 'd']),
    ];
    const [left, right] = await Promise.all([
      chain(a, cardinality.send, union.receive),
      chain(b, cardinality.receive, union.send),
    ]);
    expect([right[0].count, left[1].missing]).toEqual([3, []]);
    const { sender, receiver, frames } = await pair(cardinality, three, three);
    const [sent, received] = frames.map((list) => concatBytes(list).length);
    expect(sender.stats).toEqual({
      method: 'dh',
      security: 'semi-honest',
      bytesSent: sent,
      bytesReceived: received,
      ms: expect.any(Number),
      skipped: 0,
    });
    expect(receiver.stats).toMatchObject({ bytesSent: received, bytesReceived: sent });
  });

  test('is closed by a failed run', async () => {
    const [a] = channelPair();
    const close = vi.spyOn(a, 'close');
    await expect(cardinality.send(a, [1])).rejects.toBeInstanceOf(PsiError);
    expect(close).toHaveBeenCalled();
  });

  test('stays open after an error in building the result', async () => {
    const late = {
      async *role() {
        yield* [];
        return () => {
          throw new PsiError('PROTOCOL', 'Late.');
        };
      },
    };
    const operation = defineOperation({ name: 'probe', methods }, echo, late);
    const [a, b] = channelPair();
    const outcomes = await Promise.allSettled([operation.send(a, three), operation.receive(b, three)]);
    expect(outcomes.map(({ status }) => status)).toEqual(['fulfilled', 'rejected']);
    await Promise.all([probe.send(a, three), probe.receive(b, three)]);
  });

  test.each(['reading', 'hints', 'switching', 'comparing'])(
    'is given up on an abort while %s',
    async (when) => {
      const controller = new AbortController();
      const onProgress = ({ phase }) => phase === when && controller.abort();
      const errors = await failWith(
        {},
        { method: 'switching', signal: controller.signal, onProgress },
        three,
        cardinality,
      );
      expect(codes(errors)).toEqual(['CONNECTION', 'ABORTED']);
    },
  );

  test('is kept alive by heartbeats while one side reads its keys for half an hour', async () => {
    vi.useFakeTimers({
      toFake: ['setInterval', 'clearInterval', 'setTimeout', 'clearTimeout', 'performance'],
    });
    const pause = () => new Promise(setImmediate);
    async function* slow() {
      yield 'a';
      for (let seconds = 0; seconds < 1800; seconds++) {
        await pause();
        vi.advanceTimersByTime(1000);
      }
    }
    await pair(probe, three, three);
    expect((await pair(probe, slow(), three)).receiver.senderSize).toBe(1);
  });
});

test("the handshake's layout is that of version 1, with three more fields and the openings", async () => {
  const { frames } = await pair(sum, three, three, { method: 'dh' }, { values: { v: [1, 2, 3] } });
  const text = (value: string) =>
    `${value.length.toString(16).padStart(2, '0')}000000${Buffer.from(value).toString('hex')}`;
  const [hello, opening, ready] = messagesOf(frames[0]).map(({ bytes }) =>
    Buffer.from(bytes).toString('hex'),
  );
  const fields = [
    '01000200',
    text('sum'),
    '00',
    text('dh'),
    '03000000',
    text('switching'),
    text('dh'),
    text('opprf'),
    text('none/1'),
    '00',
    '0000000000005940',
  ];
  expect(hello).toMatch(new RegExp(`^${fields.join('')}.{64}00.{64}02$`));
  expect(opening).toHaveLength(64);
  expect(ready).toBe(`03000000${text('[{"name":"v","decimals":0,"bits":64}]')}`);
});
