import { describe, expect, it, vi } from 'vitest';
import { LabelWriter } from '../../ts/blocks/keys/index.ts';
import { cardinality, intersection } from '../../ts/pair/index.ts';
import { channelPair } from '../../ts/wire/index.ts';
import { codes, failures, pair, speakingVersion1 } from '../pair/support.ts';
import { pick, seededBytes, seededDraws, seededSets } from '../support/random.ts';
import { contains, shapeOf } from '../support/roles.ts';

const KINDS = { email: 'none', phone: 'none', person: ['none', 'none'] };
const voprf = { method: 'voprf', security: 'malicious' };

const keysOf = (record, kind: string): string[] =>
  (kind === 'person' ? [record.person?.join('+')] : [record[kind]].flat()).filter(Boolean);

/** What the documentation promises, worked out in the clear. */
function plainJoin(entries, records) {
  const owners = (kind: string, key: string) =>
    entries.filter(({ item }) => keysOf(item, kind).includes(key));
  const firstKey = (record, isMatch) =>
    Object.keys(KINDS)
      .flatMap((by) => keysOf(record, by).map((key) => ({ by, key })))
      .find(({ by, key }) => owners(by, key).length === 1 && isMatch(by, key));
  return {
    receiver: records.flatMap((item, index) => {
      const hit = firstKey(item, () => true);
      return hit ? [{ index, item, by: hit.by, label: owners(hit.by, hit.key)[0].label }] : [];
    }),
    sender: entries.flatMap(({ item }, index) => {
      const hit = firstKey(item, (by, key) => records.some((record) => keysOf(record, by).includes(key)));
      return hit ? [{ index, item, by: hit.by }] : [];
    }),
  };
}

/** Keys from small pools, so that records share them, and kinds point to different records. */
function randomRecords(draw, count: number, pool: number) {
  const key = () => `key ${draw(pool)}`;
  return Array.from({ length: count }, () => ({
    email: pick([null, '', key(), [key(), key()], []], draw),
    phone: pick([undefined, key(), key()], draw),
    person: pick([null, [key(), 'born']], draw),
  }));
}

describe('records', () => {
  it.each([...[1, 2, 3, 4, 5, 6, 7, 8].map((seed) => ['voprf', seed, 2 * seed ** 2]), ['prty', 9, 300]])(
    'equal a plain join by %s, seed %i',
    async (method, seed, size) => {
      const draw = seededDraws(seed);
      const entries = randomRecords(draw, size, size + 2).map((item, at) => ({ item, label: `label ${at}` }));
      const records = randomRecords(draw, 1 + draw(2 * size), size + 2);
      const expected = plainJoin(entries, records);
      const mutual = seed % 2 === 0;
      const { sender, receiver } = await pair(intersection, entries, records, {
        method,
        mutual,
        normalize: KINDS,
      });
      expect(receiver.matches).toStrictEqual(expected.receiver);
      expect(sender.matches).toStrictEqual(mutual ? expected.sender : undefined);
      expect(receiver.stats).toMatchObject({ method, security: 'malicious' });
    },
  );

  it('match by the first kind, within a kind only, and never by a blank or a shared key', async () => {
    const entries = [
      { item: { email: 'ada', phone: '1' }, label: 'Ada' },
      { item: { email: 'bob', phone: '2' }, label: 'Bob' },
      { item: { email: 'office', phone: '3' }, label: 'Cy' },
      { item: { email: 'office', phone: '' }, label: 'Di' },
    ];
    const records = [
      { email: 'ada', phone: '2' },
      { email: 'eve', phone: '2' },
      { email: 'office', phone: '' },
      { email: '1', phone: 'bob' },
      { email: 'office', phone: '3' },
    ];
    const skips = [];
    const onSkip = (skip) => skips.push(skip);
    const { sender, receiver } = await pair(intersection, entries, records, { normalize: KINDS }, { onSkip });
    expect(receiver.matches.map(({ index, by, label }) => [index, by, label])).toEqual([
      [0, 'email', 'Ada'],
      [1, 'phone', 'Bob'],
      [4, 'phone', 'Cy'],
    ]);
    const reason = 'a key that another record has too';
    expect(skips).toEqual([
      { index: 2, reason, kind: 'email' },
      { index: 3, reason },
    ]);
    expect(sender.stats.skipped).toBe(1);
  });

  it.each([
    ['no label', undefined, undefined, 1],
    ['the same label', 'Ada', 'Ada', 1],
    ['another label', 'Ada', 'Eve', 0],
  ])('that repeat with %s', async (_, label, second, count) => {
    const item = { email: 'ada', phone: '1' };
    const entries = [label, second].map((label) => (label ? { item, label } : item));
    const { sender, receiver } = await pair(intersection, entries, [item], {
      normalize: KINDS,
      mutual: true,
    });
    expect(receiver.matches.map((match) => match.label)).toEqual(count ? [label] : []);
    expect([sender.matches.length, sender.stats.skipped]).toEqual(count ? [2, 0] : [0, 2]);
  });

  it('are a MISMATCH with other kinds or another order, and are refused by other operations', async () => {
    const errors = await failures(
      (channel) => intersection.send(channel, [], { normalize: { a: 'none', b: 'none' } }),
      (channel) => intersection.receive(channel, [], { normalize: { b: 'none', a: 'none' } }),
    );
    expect(codes(errors)).toEqual(['MISMATCH', 'MISMATCH']);
    await expect(pair(cardinality, [], [], { normalize: KINDS })).rejects.toThrow('takes no records');
  });
});

describe('labels', () => {
  it('come back at every length, with their type', async () => {
    const lengths = [...Array.from({ length: 131 }, (_, length) => length), 4095, 4096];
    const labels = [
      ...lengths.map((length) => seededBytes(length, length)),
      ...lengths.map((length) => 'é'.repeat(length >> 1) + 'x'.repeat(length & 1)),
      '\ufeff=1+1\n',
    ];
    const entries = [...labels.map((label, at) => ({ item: `${at}`, label })), 'bare'];
    const keys = [...labels.map((_, at) => `${at}`), 'bare', 'absent'];
    const { receiver } = await pair(intersection, entries, keys, voprf);
    expect(receiver.matches).toStrictEqual([
      ...labels.map((label, index) => ({ index, item: `${index}`, label })),
      { index: labels.length, item: 'bare' },
    ]);
  });

  it.each([
    [700, 3],
    [3, 700],
  ])('reach their keys when %i meet %i, over several batches', async (theirs, mine) => {
    const { first, second, common } = seededSets(1, theirs, mine, 2);
    const entries = first.map((item) => ({ item, label: item.toUpperCase() }));
    const columns = { labelBytes: 4000, labelColumns: ['Name'] };
    const { sender, receiver } = await pair(intersection, entries, second, { mutual: true }, columns);
    expect(receiver.matches.map(({ label }) => label.toLowerCase()).sort()).toEqual(common);
    expect(sender.matches.map(({ item }) => item).sort()).toEqual(common);
    expect(receiver.labelColumns).toEqual(['Name']);
  });

  it('may repeat with their key, but a key with two of them is skipped and reported', async () => {
    const entries = ['a1', 'b1', 'a1', 'b2', 'b1'].map(([item, label]) => ({ item, label }));
    const skipped = [];
    const onSkip = ({ index }) => skipped.push(index);
    const { sender, receiver } = await pair(intersection, entries, ['b', 'a'], {}, { onSkip });
    expect(receiver.matches).toEqual([{ index: 1, item: 'a', label: '1' }]);
    expect([skipped, sender.stats.skipped]).toEqual([[1, 3, 4], 3]);
  });

  it.each([
    [[{ item: 'a', label: 'long' }], { labelBytes: 3 }, 'keys[0] is longer than 3 bytes'],
    [['a', { item: 'b', label: 7 }], {}, 'The label of keys[1] is a number'],
    [[{ item: 'a' }], {}, 'has an item but no label'],
    [['a'], { labelBytes: 4097 }, "'labelBytes' must be"],
    [['a'], { labelColumns: [] }, "'labelColumns' must be"],
  ])('are refused in %j with %j', async (entries, options, text) => {
    const [error] = await failures(
      (channel) => intersection.send(channel, entries, options),
      (channel) => intersection.receive(channel, ['a']),
    );
    expect(error).toMatchObject({ code: 'INVALID_INPUT', message: expect.stringContaining(text) });
  });

  it('are refused past 1 GiB in all', async () => {
    const length = vi
      .spyOn(LabelWriter.prototype, 'length', 'get')
      .mockReturnValueOnce(0)
      .mockReturnValueOnce(2 ** 30 + 1);
    const sending = intersection
      .send(channelPair()[0], [{ item: 'a', label: 'b' }])
      .finally(() => length.mockRestore());
    await expect(sending).rejects.toMatchObject({ code: 'LIMIT', message: expect.stringContaining('1 GiB') });
  });

  it('are never dropped in silence, for a method or a release that has none', async () => {
    const send = (channel) => intersection.send(channel, [{ item: 'a', label: 'b' }]);
    const named = await failures(send, (channel) => intersection.receive(channel, ['a'], { method: 'kkrt' }));
    expect(codes(named)).toEqual(['MISMATCH', 'MISMATCH']);
    expect(named[0].message).toContain("'kkrt' cannot pair with labels");
    const [old] = await failures(
      (channel) => send(speakingVersion1(channel)),
      (channel) => intersection.receive(speakingVersion1(channel), ['a']),
    );
    expect(old.code).toMatch(/MISMATCH|PROTOCOL/);
  });
});

describe.each(['voprf', 'prty'])('what travels by %s', (method) => {
  const normalize = { email: 'none', phone: 'none' };
  const recordsOf = (keys: string[]) => keys.map((key) => ({ email: key, phone: `tel ${key}` }));

  it('has the same types and sizes whatever matches, and shows no key or label', async () => {
    const runs = [];
    for (const common of [0, 20]) {
      const { first, second } = seededSets(common, 20, 20, common);
      const entries = recordsOf(first).map((item, at) => ({
        item,
        label: 'secret'.repeat(1 + (at % (2 + common))),
      }));
      runs.push(
        await pair(intersection, entries, recordsOf(second), { method, normalize }, { labelBytes: 200 }),
      );
      expect(runs.at(-1).receiver.matches).toHaveLength(common);
      for (const text of ['secret', '@example.com'])
        expect(contains(runs.at(-1).frames.flat(), text)).toBe(false);
    }
    expect(runs[0].frames.map(shapeOf)).toEqual(runs[1].frames.map(shapeOf));
  });
});
