import fc from 'fast-check';
import { expect, test } from 'vitest';
import { handler } from '../../ts/http.ts';
import { normalizeKey, Sender } from '../../ts/index.ts';
import { httpClient } from './http-support.ts';
import { clientOf, failure, loaded, saved, senderOf } from './support.ts';

const normalize = { email: 'email', phone: 'phone', person: ['name', 'date'] };
const ada = {
  email: ['ada@example.com', 'al@example.org'],
  phone: '+442079460000',
  person: ['Byron', '1815-12-10'],
};

test.each(['dh', 'fhe'])(
  'by %s, a record matches once, by its first key that the set holds',
  async (method) => {
    const entries = [
      { item: ada, label: 'ada' },
      { item: { phone: '+442079460001' }, label: 'alan' },
    ];
    const sender = await loaded(await saved(await senderOf(entries, { method, normalize, querySize: 8 })));
    const client = await httpClient(handler(sender), { normalize });
    const records = [
      { email: 'nobody@example.com', person: ['BYRON', '1815-12-10'], note: 1 },
      { email: ['x@example.com', 'AL@example.org'], phone: '020 7946 0001' },
      { phone: '020 7946 0002' },
    ];
    expect((await client.intersect(records, { country: 'GB' })).matches).toEqual([
      { index: 0, item: records[0], by: 'person', label: 'ada' },
      { index: 1, item: records[1], by: 'email', label: 'ada' },
    ]);
    expect([client.info.size, client.info.normalize]).toEqual([5, normalize]);
    expect(await sender.update({ remove: [ada] })).toEqual({ added: 0, removed: 4, skipped: 0 });
    expect((await client.intersect(records, { country: 'GB' })).matches).toEqual([
      { index: 1, item: records[1], by: 'phone', label: 'alan' },
    ]);
  },
);

test("a client must name the set's kinds itself, so that a sender cannot choose which fields are read", async () => {
  const [records, keys] = [await senderOf([ada], { normalize }), await senderOf(['a'])];
  const others = [
    undefined,
    'email',
    { email: 'email' },
    { phone: 'phone', email: 'email', person: ['name', 'date'] },
  ];
  for (const given of others) {
    await expect(clientOf(records, { normalize: given })).rejects.toMatchObject(failure('MISMATCH'));
  }
  await expect(clientOf(keys, { normalize })).rejects.toMatchObject(failure('MISMATCH'));
});

test('a record without a usable key is skipped, and one that lost a key keeps its label for the others', async () => {
  const skips = [];
  const entries = [
    { email: 'no address' },
    { email: 'bad', phone: ada.phone },
    {},
    { email: 'b@example.com' },
  ];
  const labelled = entries.map((item, index) => ({ item, label: `${index}` }));
  const sender = await senderOf(labelled, {
    normalize,
    onSkip: ({ index, kind }) => skips.push([index, kind]),
  });
  expect(skips).toEqual([
    [0, undefined],
    [1, 'email'],
    [2, undefined],
  ]);
  const { matches, stats } = await (await clientOf(sender, { normalize })).intersect(entries);
  expect([matches.map(({ label }) => label), stats.skipped]).toEqual([['1', '3'], 2]);
});

test.each([
  [{ email: 5 }, /\[0\]\.email/],
  [{ person: 'Byron' }, /\[0\]\.person/],
  [{ person: ['Byron', '1815-12-10', 'London'] }, /\[0\]\.person/],
  [{ Email: 'ada@example.com' }, /\[0\]\.Email/],
  ['ada@example.com', /must be a record/],
])('the record %j is refused by name, on either side', async (record, message) => {
  const invalid = failure('INVALID_INPUT', { index: 0, message: expect.stringMatching(message) });
  await expect(Sender.create([record], { normalize })).rejects.toMatchObject(invalid);
  await expect(
    (await clientOf(await senderOf([], { normalize }), { normalize })).intersect([record]),
  ).rejects.toMatchObject(invalid);
});

test('a label beside the fields of a record is refused, and a key that two records share follows onConflict', async () => {
  await expect(Sender.create([{ ...ada, label: 'ada' }], { normalize })).rejects.toThrow(
    /a label but no item/,
  );
  const entries = [
    { item: ada, label: 'first' },
    { item: { phone: ada.phone }, label: 'second' },
  ];
  await expect(Sender.create(entries, { normalize })).rejects.toMatchObject(
    failure('INVALID_INPUT', { index: 1 }),
  );
  const client = await clientOf(await senderOf(entries, { normalize, onConflict: 'last' }), { normalize });
  const { matches } = await client.intersect([{ phone: ada.phone }, { email: ada.email }]);
  expect(matches.map(({ label }) => label)).toEqual(['second', 'first']);
});

test('matches equal a plain join, in which keys of different kinds never meet', async () => {
  const kinds = { a: 'text', b: 'text' };
  const keys = fc.array(fc.constantFrom('p', 'q', 'r', 'S', 's'), { maxLength: 2 });
  const records = fc.array(fc.record({ a: keys, b: keys }), { maxLength: 4 });
  const property = fc.asyncProperty(records, records, async (theirs, mine) => {
    const holds = async (kind, key) => {
      const held = await Promise.all(
        theirs.flatMap((record) => record[kind].map((each) => normalizeKey(each, 'text'))),
      );
      return held.includes(await normalizeKey(key, 'text'));
    };
    const expected = [];
    for (const [index, item] of mine.entries()) {
      const has = async (kind) =>
        (await Promise.all(item[kind].map((key) => holds(kind, key)))).includes(true);
      const by = (await has('a')) ? 'a' : (await has('b')) ? 'b' : undefined;
      if (by) expected.push({ index, item, by });
    }
    const client = await clientOf(await senderOf(theirs, { normalize: kinds }), { normalize: kinds });
    expect((await client.intersect(mine)).matches).toEqual(expected);
  });
  await fc.assert(property, { seed: 16, numRuns: 25 });
});

test('a cursor changes with the set or not at all, is saved, and is never sent', async () => {
  const sender = await senderOf(['a'], { cursor: 'position 1' });
  const { version } = sender;
  await expect(sender.update({ add: [5] }, { cursor: 'position 2' })).rejects.toMatchObject(
    failure('INVALID_INPUT'),
  );
  expect(sender.cursor).toBe('position 1');
  await sender.update({}, { cursor: 'position 3' });
  expect(sender.version).toBe(version);
  await sender.update({ add: ['b'] });
  const copy = await loaded(await saved(sender));
  const client = await clientOf(copy);
  await client.intersect(['a']);
  expect([copy.cursor, Buffer.concat(client.received).includes('position')]).toEqual(['position 3', false]);
  expect((await loaded(await saved(await senderOf(['a'])))).cursor).toBeUndefined();
});
