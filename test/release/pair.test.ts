// Every operation and method of the first release, with it on either side.
import { describe, expect, it, onTestFinished } from 'vitest';
import { SILENT, WEAK_SILENT } from '../../ts/blocks/random-ot/index.ts';
import { MESSAGE_NAMES } from '../support/message-names.ts';
import { messagesOf, recording } from '../support/roles.ts';
import { failureCode, first, names, ROLES, today } from './releases.ts';

// n020 to n029 are common. The sender's keys have their numbers as values.
const SENT = names(30);
const RECEIVED = names(25, 20);
const COMMON = names(10, 20);
const values = { spend: Int32Array.from(SENT.keys()) };
const itemsOf = ({ matches }) => matches.map(({ item }) => item);

describe.each(ROLES)('%s', (_, sending, receiving) => {
  function start(operation: string, both, ofSender = {}, ofReceiver = {}, channels = sending.channelPair()) {
    return [
      sending[operation].send(channels[0], SENT, { ...both, ...ofSender }),
      receiving[operation].receive(channels[1], RECEIVED, { ...both, ...ofReceiver }),
    ];
  }

  async function run(operation: string, both, ...rest) {
    const results = await Promise.all(start(operation, both, ...rest));
    if (both.method !== 'auto') expect(results[1].stats.method).toBe(both.method);
    expect(results[0].stats.method).toBe(results[1].stats.method);
    return results;
  }

  it.each(['auto', 'kkrt', 'psz', 'gbf', 'circuit', 'dh', 'switching', 'fhe'])(
    'intersection by %s',
    async (method) => {
      const [unaware, receiver] = await run('intersection', { method });
      expect(receiver.matches).toEqual(COMMON.map((item, index) => ({ index, item })));
      expect(unaware.matches).toBeUndefined();
      expect((await run('intersection', { method, mutual: true })).map(itemsOf)).toEqual([COMMON, COMMON]);
    },
  );

  describe.each(['auto', 'dh', 'switching'])('by %s', (method) => {
    it('cardinality', async () => {
      const results = await run('cardinality', { method, mutual: true });
      expect(results.map(({ count }) => count)).toEqual([10, 10]);
    });

    it('sum', async () => {
      const total = { count: 10, sums: { spend: 245n }, decimals: { spend: 2 } };
      const results = await run('sum', { method, mutual: true }, { values, decimals: { spend: 2 } });
      expect(results).toMatchObject([total, total]);
    });

    it('union', async () => {
      const [, { missing }] = await run('union', { method });
      expect(missing.sort()).toEqual(names(20).sort());
    });

    it('shares', async () => {
      const [a, b] = await run('shares', { method, items: true }, { values });
      const rows = Array.from(a.shares.spend, (share: bigint, row) => {
        const key = Buffer.from(a.itemShares[row].map((byte, at) => byte ^ b.itemShares[row][at]));
        return `${key.subarray(0, key.indexOf(0x80))}=${BigInt.asIntN(64, share + b.shares.spend[row])}`;
      });
      expect(rows.sort()).toEqual(COMMON.map((key) => `${key}=${Number(key.slice(1))}`));
    });

    it('privateId', async () => {
      const [a, b] = await run('privateId', { method });
      expect(a.ids.slice(20)).toEqual(b.ids.slice(0, 10));
      expect(a.universe).toEqual([...new Set([...a.ids, ...b.ids])].sort());
      expect(b.universe).toEqual(a.universe);
      expect(a.universe).toHaveLength(45);
    });
  });

  it.each(['auto', 'ot', 'silent'])('predicate by %s, with the values on either side', async (method) => {
    const where = [{ spend: { gt: 22, lte: 24 } }, { spend: { eq: 29 } }];
    const own = { spend: RECEIVED.map((_, at) => 20 + at) };
    for (const sides of [
      [{ values }, { where }],
      [{ where }, { values: own }],
    ])
      expect(itemsOf((await run('predicate', { method }, ...sides))[1])).toEqual(['n023', 'n024', 'n029']);
  });

  it('sets that span many frames, with a normalizer', async () => {
    const [a, b] = sending.channelPair();
    const addresses = (from: number, domain: string) =>
      names(40_000, from).map((name) => `${name}@${domain}`);
    const [, receiver] = await Promise.all([
      sending.intersection.send(a, addresses(0, 'EXAMPLE.com'), { normalize: 'email' }),
      receiving.intersection.receive(b, addresses(30_000, 'example.com'), { normalize: 'email' }),
    ]);
    expect(itemsOf(receiver)).toEqual(addresses(30_000, 'example.com').slice(0, 10_000));
  });

  it('an invitation gives a channel for one run after another', async () => {
    const listener = await sending.listen();
    const channels = await Promise.all([listener.accept(), receiving.dial(listener.url)]);
    onTestFinished(async () => {
      for (const each of [...channels, listener]) await each.close();
    });
    expect(itemsOf((await run('intersection', { method: 'auto' }, {}, {}, channels))[1])).toEqual(COMMON);
    expect((await run('cardinality', { method: 'auto' }, {}, {}, channels))[1].count).toBe(10);
  });

  it.each([
    [{ method: 'dh' }, { method: 'kkrt' }],
    [{ normalize: 'text' }, { normalize: 'name' }],
    [{ mutual: true }, {}],
  ])('%o against %o is a mismatch on both sides', async (ofSender, ofReceiver) => {
    const codes = await Promise.all(start('intersection', {}, ofSender, ofReceiver).map(failureCode));
    expect(codes).toEqual(['MISMATCH', 'MISMATCH']);
  });
});

describe('on a link so slow that silent OT pays', () => {
  const keys = names(40_000);
  const kindsSentOn = ({ frames }) =>
    messagesOf(frames)
      .filter(({ tag }) => MESSAGE_NAMES.get(tag) === 'ot.kind')
      .map(({ bytes }) => bytes[0]);

  it.each([
    ['today', 'silent', today, SILENT],
    ['the first release', 'ot', first, 8],
  ])("today's predicate with %s runs by %s", async (_, method, peer, kind) => {
    const [a, b] = today.channelPair().map(recording);
    const [, { stats, matches }] = await Promise.all([
      peer.predicate.send(a, keys, { values: { spend: [...keys.keys()] } }),
      today.predicate.receive(b, keys, { where: { spend: { lt: 7 } }, bandwidth: 0.1 }),
    ]);
    expect([stats.method, matches.length, kindsSentOn(b)]).toEqual([method, 7, [kind]]);
  });

  it.each([
    ['today takes OT extension', today, first, 8],
    ['the first release takes its own silent OT, and is served', first, today, WEAK_SILENT],
  ])('for a switching network, %s', async (_, choosing, other, kind) => {
    const [a, b] = today.channelPair().map(recording);
    const [, { count }] = await Promise.all([
      choosing.cardinality.send(a, keys, { method: 'switching', bandwidth: 0.1 }),
      other.cardinality.receive(b, keys),
    ]);
    expect([count, kindsSentOn(a)]).toEqual([40_000, [kind]]);
  });
});
