import { describe, expect, test, vi } from 'vitest';
import { channelPair, connect, PsiError } from '../../ts/index.ts';
import { connectWith } from '../../ts/lookup/index.ts';
import { answerChannel, checkLimits, stateOf, whenIdle } from '../../ts/lookup/internal.ts';
import { Fetch } from '../../ts/lookup/methods/dh/shape.ts';
import { Blinded, Opening, Reply } from '../../ts/lookup/protocol.ts';
import { Announcement } from '../../ts/lookup/v1/messages.ts';
import { deferred } from '../../ts/runtime/index.ts';
import { decodeFrame, encodeFrame } from '../../ts/wire/frames.ts';
import { Link } from '../../ts/wire/link.ts';
import { eventually } from '../support/eventually.ts';
import { recording } from '../support/roles.ts';
import { clientOf, failure, fixedKey, found, names, senderOf } from './support.ts';

function answering(channel, { current, limits, drain, pay = async () => {}, onEvent = () => {}, ...rest }) {
  const gate = async () => ({ identity: channel, pay });
  const host = { ...checkLimits(limits), current: () => stateOf(current()), gate, onEvent, ...rest };
  return answerChannel(channel, host, { drain });
}

/** A client that dials `answerChannel`, as it would a server. */
async function dialling(options) {
  const channels = [];
  const sessions = [];
  const dial = async () => {
    const [near, far] = channelPair();
    channels.push(far);
    sessions.push(answering(far, options(sessions.length)));
    return near;
  };
  return {
    client: await connectWith({ dial, defaultCache: () => undefined }, 'ws://sender'),
    channels,
    sessions,
  };
}

describe('the handshake', () => {
  test.each([
    ['a method', {}, { methods: ['fhe'] }],
    ['prefix bits', { prefixBits: 4 }, { allowPrefixBits: 3 }],
  ])('is MISMATCH on both sides over %s', async (_, theirs, mine) => {
    const [near, far] = channelPair();
    const outcomes = await Promise.allSettled([
      (await senderOf(['a'], theirs)).answer(far),
      connect(near, mine),
    ]);
    expect(outcomes.map(({ reason }) => reason.code)).toEqual(['MISMATCH', 'MISMATCH']);
  });

  test('takes a newer client that still speaks this version, and no other', async () => {
    const sender = await senderOf(['a']);
    const [near, far] = channelPair();
    const answered = expect(sender.answer(far)).rejects.toMatchObject(failure('MISMATCH'));
    const link = new Link(near);
    const greet = async (least) => {
      const stream = await link.open();
      await stream.send(Opening, { versions: { least, most: 9 } });
      return stream.receive(Reply, { atMost: 999 });
    };
    expect((await greet(1)).description).toMatchObject({
      methods: [{ name: 'dh' }],
      rules: 'none/1',
      size: 1,
    });
    await expect(greet(3)).rejects.toMatchObject(failure('MISMATCH'));
    await answered;
  });

  test.each([{ rules: 'email/3' }, { method: 'next' }, { versions: { least: 2, most: 3 } }])(
    'refuses a sender with %j',
    async (newer) => {
      const [near, far] = channelPair();
      const connecting = connect(near);
      const link = new Link(far, { accepts: true });
      const stream = await link.accept();
      await stream.receive(Opening, { atMost: 99 });
      const known = {
        versions: { least: 1, most: 1 },
        method: 'dh',
        rules: 'none/1',
        size: 0,
        version: '00'.repeat(16),
        labelBytes: 0,
      };
      await stream.send(Announcement, { ...known, parameters: new Uint8Array(), ...newer });
      stream.end().catch(() => {});
      await expect(connecting).rejects.toMatchObject(failure('MISMATCH'));
      await eventually(() => expect(link.main.failure.reason.code).toBe('MISMATCH'));
    },
  );
});

describe('proofs', () => {
  test('pass for any of the given keys, and no other key connects', async () => {
    const sender = await senderOf(['a']);
    const client = await clientOf(sender, { publicKey: ['00'.repeat(32), sender.publicKey.toUpperCase()] });
    expect([await found(client, [...names(600), 'a']), await found(client, [])]).toEqual([['a'], []]);
    await expect(clientOf(sender, { publicKey: '00'.repeat(32) })).rejects.toMatchObject(
      failure('VERIFICATION'),
    );
  });

  test('expose a sender that answers with another key, before anything is fetched', async () => {
    const sender = await senderOf(['a'], { prefixBits: 1 });
    const client = await clientOf(sender, { publicKey: sender.publicKey, allowPrefixBits: 1 });
    const answer = vi.spyOn(stateOf(sender).snapshot.tables[0].table, 'answer');
    stateOf(sender).key.set(fixedKey());
    await expect(client.intersect(['a'])).rejects.toMatchObject(failure('VERIFICATION'));
    expect(answer).not.toHaveBeenCalled();
    expect(client.sent.filter(([kind]) => kind === 1)).toHaveLength(4);
  });
});

describe('the gate', () => {
  test('sees each query once, with its token and its padded count of distinct keys', async () => {
    const seen = [];
    let tokens = 0;
    const admit = (query) => seen.push(query) !== 2;
    const client = await clientOf(await senderOf(['a']), { token: async () => `t${tokens++}` }, { admit });
    expect(await found(client, ['a', 'a', 'b'])).toEqual(['a', 'a']);
    const before = Buffer.concat(client.received).length;
    await expect(client.intersect(names(5), { padTo: 100 })).rejects.toMatchObject(failure('UNAUTHORIZED'));
    expect(Buffer.concat(client.received).length - before).toBeLessThan(120);
    expect(await found(client, [...names(4), 'a'], { padTo: 4 })).toEqual(['a']);
    expect(seen).toEqual([
      { token: 't1', items: 2 },
      { token: 't2', items: 100 },
      { token: 't3', items: 8 },
    ]);
  });

  test('passes on QUOTA with its time, and keeps any other error from the client', async () => {
    const errors = [new PsiError('QUOTA', 'Wait.', { retryAfter: 30 }), new Error('db password')];
    const client = await clientOf(await senderOf(['a']), {}, { admit: () => Promise.reject(errors.shift()) });
    await expect(client.intersect(['a'])).rejects.toMatchObject(failure('QUOTA', { retryAfter: 30 }));
    await expect(client.intersect(['a'])).rejects.toMatchObject(
      failure('CONNECTION', { message: expect.not.stringMatching(/password/) }),
    );
    await expect(client.answered).rejects.toThrow('db password');
  });

  test('can refuse a handshake, which is one event and no failure', async () => {
    const sender = await senderOf(['a']);
    const [near, far] = channelPair();
    const events = [];
    const gate = () => Promise.reject(new PsiError('UNAUTHORIZED', 'Who are you?'));
    const answered = answering(far, {
      current: () => sender,
      gate,
      onEvent: (event) => events.push(event),
    });
    await expect(connect(near)).rejects.toMatchObject(failure('UNAUTHORIZED'));
    await answered;
    expect(events).toEqual([{ type: 'refused', code: 'UNAUTHORIZED' }]);
  });

  test('refuses a query above the limit, and goes on', async () => {
    const client = await clientOf(await senderOf(names(3)), {}, { limits: { queryItems: 2 } });
    await expect(client.intersect(names(3))).rejects.toMatchObject(failure('LIMIT'));
    expect(await found(client, names(2))).toEqual(names(2));
  });
});

describe('a connection', () => {
  test('is dialled again after a drop, an idle time or a drain', async () => {
    const sender = await senderOf(['a']);
    const drain = new AbortController();
    const options = [{}, { limits: { idleSeconds: 5 } }, { drain: drain.signal }, {}];
    const { client, channels, sessions } = await dialling((i) => ({ current: () => sender, ...options[i] }));
    for (const end of [() => channels[0].close(), () => sessions[1], () => drain.abort()]) {
      expect(await found(client, ['a'])).toEqual(['a']);
      await end();
    }
    expect(await found(client, ['a'])).toEqual(['a']);
    await client.close();
    expect(await Promise.all(sessions)).toHaveLength(4);
    await expect(client.intersect(['a'])).rejects.toMatchObject(failure('CONNECTION'));
  });

  test('survives a swap to another key and other normalizers', async () => {
    let sender = await senderOf(['a']);
    const events = [];
    const { client } = await dialling(() => ({
      current: () => sender,
      onEvent: (event) => events.push(event.type),
    }));
    expect(await found(client, ['a', 'b'])).toEqual(['a']);
    sender = await senderOf(['b']);
    expect(await found(client, ['a', 'b'])).toEqual(['b']);
    sender = await senderOf(['c@example.com'], { normalize: 'email' });
    expect(await found(client, ['C@example.com'].values())).toEqual(['C@example.com']);
    await client.close();
    expect([client.info.normalize, events]).toEqual(['email', ['query', 'query', 'query']]);
  });

  test('asks again after a swap with the keys as they were read, and returns them as given', async () => {
    let sender = await senderOf(['a']);
    const { client } = await dialling(() => ({ current: () => sender }));
    sender = await senderOf(['b'], { normalize: 'text' });
    const buffer = new Uint8Array(1);
    const list = [buffer, 'x'];
    function* reusing(key) {
      for (buffer[0] of Buffer.from('abc')) yield key;
    }
    const { matches } = await client.intersect(reusing(buffer));
    expect(matches.map(({ index }) => index)).toEqual([1]);
    expect(matches[0].item).toBe(buffer);
    sender = await senderOf([['b', 'x']]);
    expect((await client.intersect(reusing(list))).matches).toEqual([{ index: 1, item: list }]);
    await client.close();
  });

  test('reports each skipped key once, though a swap has it read the keys twice', async () => {
    let sender = await senderOf(['a'], { normalize: 'text' });
    const { client } = await dialling(() => ({ current: () => sender }));
    sender = await senderOf(['ab'], { normalize: 'hex' });
    const skipped = [];
    const { stats } = await client.intersect([' ', 'xyz', 'AB'], {
      onSkip: ({ index }) => skipped.push(index),
    });
    expect([skipped, stats.skipped]).toEqual([[0, 1], 2]);
    await client.close();
  });

  test('never asks again once it has shown its buckets, which another key would double', async () => {
    const first = await senderOf(['a'], { prefixBits: 4 });
    const second = await senderOf(['a'], { prefixBits: 4, normalize: 'text' });
    let sender = first;
    const [near, far] = channelPair();
    const mismatch = { kind: 'error', stream: 2, error: new PsiError('MISMATCH', 'Ask again.') } as const;
    let fetches = 0;
    const swapping = {
      ...near,
      async send(bytes) {
        const { tag } = decodeFrame(bytes) as { tag?: number };
        if (tag !== Fetch.tag || ++fetches > 1) return near.send(bytes);
        sender = second;
        await far.send(encodeFrame(mismatch));
      },
    };
    void answering(far, { current: () => sender }).catch(() => {});
    const client = await connect(swapping, { allowPrefixBits: 4 });
    await expect(client.intersect(['a'])).rejects.toMatchObject(failure('CONNECTION'));
    expect(fetches).toBe(1);
    near.close();
  });

  test('shows an update to the next query, even if an earlier query is answered later', async () => {
    const sender = await senderOf(['a']);
    const [entered, admitted, evaluated] = [deferred(), deferred(), deferred()];
    const admit = async ({ items }) => {
      if (items === 1) await Promise.all([entered.resolve(), admitted.promise]);
      return true;
    };
    const [near, far] = channelPair();
    // The later query's blinded items wait, so that its announcement is the first and its answer the last.
    const delaying = {
      ...near,
      async send(bytes) {
        const { tag, stream } = decodeFrame(bytes) as { tag?: number; stream: number };
        if (tag !== Blinded.tag || stream !== 3) return near.send(bytes);
        void evaluated.promise.then(() => near.send(bytes));
      },
    };
    void sender.answer(far, { admit });
    const client = await connect(delaying);
    const earlier = found(client, ['a']);
    await entered.promise;
    await sender.update({ add: ['b'] });
    const later = found(client, ['a', 'b']);
    await eventually(() => expect(client.info.version).toBe(sender.version));
    admitted.resolve();
    expect(await earlier).toEqual(['a']);
    evaluated.resolve();
    expect([await later, client.info.version]).toEqual([['a', 'b'], sender.version]);
    await client.close();
  });

  test('that is drained finishes its running query first', async () => {
    const sender = await senderOf(['a']);
    const [drain, entered, release] = [new AbortController(), deferred(), deferred()];
    const pay = () => Promise.all([entered.resolve(), release.promise]);
    const { client, sessions } = await dialling(() => ({ current: () => sender, drain: drain.signal, pay }));
    const asking = found(client, ['a']);
    await entered.promise;
    drain.abort();
    const idle = whenIdle(sender).then(() => 'idle');
    expect(await Promise.race([idle, new Promise((resolve) => setTimeout(resolve, 20, 'busy'))])).toBe(
      'busy',
    );
    release.resolve();
    expect(await Promise.all([asking, idle, ...sessions])).toEqual([['a'], 'idle', undefined]);
  });

  test('is ended by a client that stalls in a query, and by an abort', async () => {
    const sender = await senderOf(['a']);
    const [near, far] = channelPair();
    const stream = await new Link(near).open();
    await stream.send(Opening, {
      versions: { least: 1, most: 1 },
      query: { setup: 'dh none/1', items: 9, proof: false },
    });
    await expect(sender.answer(far, { limits: { idleSeconds: 0.05 } })).rejects.toMatchObject(
      failure('TIMEOUT'),
    );
    const stop = new AbortController();
    const client = await clientOf(sender, {}, { signal: stop.signal });
    stop.abort();
    await expect(client.answered).rejects.toMatchObject(failure('ABORTED'));
    await expect(client.intersect(['a'])).rejects.toMatchObject(failure('CONNECTION'));
  });
});

test.each(['intersect', 'token', 'answer'])("a caller's own error in %s stays on its side", async (where) => {
  const sender = await senderOf(['a']);
  const error = new PsiError('LIMIT', 'Another partner holds 1250 items.');
  const stop = new AbortController();
  const signalOf = (name) => (name === where ? stop.signal : undefined);
  const [near, far] = channelPair().map(recording);
  const admit = () => {
    stop.abort(error);
    return new Promise<boolean>(() => {});
  };
  const answered = sender.answer(far, { admit, signal: signalOf('answer') });
  const asked = connect(near, { token: async () => (where === 'token' ? Promise.reject(error) : '') }).then(
    (client) => client.intersect(['a'], { signal: signalOf('intersect') }).finally(() => client.close()),
  );
  const outcomes = await Promise.allSettled([asked, answered]);
  expect(outcomes[where === 'answer' ? 1 : 0].reason).toBe(error);
  expect(Buffer.concat([...near.frames, ...far.frames]).includes('partner')).toBe(false);
});
