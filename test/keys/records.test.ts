import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DigestedKeys, dropSharedKeys, numberRecords } from '../../ts/blocks/keys/digested-keys.ts';
import {
  checkAhead,
  describeRules,
  EncodedKeys,
  KeyIndex,
  NO_KEY,
  normalizeKey,
  readRules,
} from '../../ts/blocks/keys/index.ts';
import { withRun } from '../../ts/runtime/index.ts';

const KINDS = { email: 'email', phone: 'phone', person: ['name', 'date'] };
const seed = Promise.resolve(new Uint8Array(32));
const STORES = {
  'one list': () => ({ newStore: () => new EncodedKeys() }),
  'a list for each kind': (run) => ({ listPerKind: true, newStore: () => new DigestedKeys(run, seed) }),
};

function read(records, normalize = KINDS) {
  const skips = [];
  const options = { normalize, onSkip: (skip) => skips.push(skip), ...STORES['one list']() };
  return withRun({}, async (run) =>
    structuredClone({ ...(await KeyIndex.read(run, records, options)), skips }),
  );
}

const identity = ({ encodings, digests }, number) =>
  String(encodings[number] ?? digests.subarray(16 * number, 16 * number + 16));

test.each(Object.keys(STORES))(
  'in %s, records match as in a plain join, by their first key',
  async (name) => {
    const field = fc.option(fc.array(fc.constantFrom(...'abcdefgh', ''), { maxLength: 5 }));
    const records = fc.array(fc.record({ x: field, y: field }), { maxLength: 12 });
    for (const [ours, theirs] of fc.sample(fc.tuple(records, records), { seed: 3, numRuns: 40 })) {
      const found = [];
      await withRun({}, async (run) => {
        const options = { normalize: { x: 'none', y: 'none' }, batchKeys: 3, ...STORES[name](run) };
        const [own, peer] = [
          await KeyIndex.read(run, ours, options),
          await KeyIndex.read(run, theirs, options),
        ];
        const held = peer.lists.flatMap(({ store, numbers }) => [...numbers].map((n) => identity(store, n)));
        await own.forEachMatch(
          run,
          (number, list) => held.includes(identity(own.lists[list].store, number)),
          (position, _, by) => found.push([position, by]),
        );
      });
      const shares = (record, kind) =>
        record[kind]?.some((k) => k && theirs.some((t) => t[kind]?.includes(k)));
      const joined = ours.map((record, at) => [at, ['x', 'y'].find((kind) => shares(record, kind))]);
      expect(found).toEqual(joined.filter(([, by]) => by));
    }
  },
);

test("a record's key is encoded behind its kind's name", async () => {
  const { lists } = await read([{ a: 'x', b: ['y', 'z'], other: 5 }], { a: 'none', b: ['none', 'none'] });
  expect(lists[0].store.encodings.map((bytes) => [...bytes])).toEqual([
    [255, 2, 0, 1, 97, 0, 1, 120],
    [255, 3, 0, 1, 98, 0, 1, 121, 0, 1, 122],
  ]);
});

test('a record without a usable key is skipped, and a lost key of any other is reported', async () => {
  const { skipped, skips, lists } = await read([
    { email: ['A@example.com', 'a@example.com'], phone: null, person: [['Müller', '1980-04-23']] },
    { email: 'nobody', phone: '+44 20 7946 0000', person: ['Müller', null] },
    { email: 'nobody', phone: '' },
    { id: 7, person: [] },
  ]);
  expect([skipped, lists[0].count, [...lists[0].positions]]).toEqual([2, 3, [0, 0, 0, 1]]);
  expect(skips).toEqual([
    { index: 1, kind: 'email', reason: 'not an e-mail address' },
    { index: 1, kind: 'person', reason: 'a blank part' },
    { index: 2, reason: 'not an e-mail address' },
    { index: 3, reason: 'blank' },
  ]);
});

test.each([
  ['a@example.com', 'items[1] is a string, but must be a record: { email, phone, person }'],
  [{ phone: 4915112345678 }, 'items[1].phone holds a number'],
  [{ email: [['a@example.com', 'b']] }, 'items[1].email holds a list where a key belongs'],
  [{ person: 'Müller' }, 'items[1].person holds a string, but its keys have 2 parts'],
  [{ person: ['a', 'b', 'c'] }, 'items[1].person holds a list of 3'],
  [{ person: ['a', 1980] }, 'items[1].person has a part that is a number'],
  [{ person: ['a', '03/04/1980'] }, 'items[1].person is a date that reads both'],
  [{ email: 'a@example.com', Phones: [] }, 'items[1].Phones is not a kind of key. Call the field "phone"'],
])('%j is refused, by its field', async (record, message) => {
  await expect(read([{}, record])).rejects.toMatchObject({
    code: 'INVALID_INPUT',
    index: 1,
    message: expect.stringContaining(message),
  });
});

test.each([
  [{}, '1 to 8 kinds'],
  [Object.fromEntries([...'abcdefghi'].map((name) => [name, 'text'])), '1 to 8 kinds'],
  [{ label: 'text' }, 'cannot be called "label"'],
  [{ 'a=b': 'text' }, '"a=b" cannot name a kind'],
  [{ mail: 'e-mail' }, '"normalize.mail" must be one of'],
])('the kinds %j are refused', (kinds, message) => expect(read([], kinds)).rejects.toThrow(message));

test("a key that a sender's records share is replaced and reported", () =>
  withRun({}, async (run) => {
    const records = [{ x: ['a', 'a'], y: 's' }, { y: 's' }, { x: 's' }];
    const options = { normalize: { x: 'none', y: 'none' }, ...STORES['a list for each kind'](run) };
    const index = await KeyIndex.read(run, records, options);
    expect([[...index.owners(0)], [...index.owners(1)]]).toEqual([[0, 2], [NO_KEY]]);
    const digests = () => index.lists.map(({ store }) => String(store.digests));
    const [before, skips] = [digests(), []];
    expect(await dropSharedKeys(run, index, ({ index, kind }) => skips.push([index, kind]))).toBe(1);
    expect(digests().map((now, list) => now === before[list])).toEqual([true, false]);
    expect(skips).toEqual([
      [0, 'y'],
      [1, undefined],
    ]);
  }));

test('records repeat each other if all their keys do, in any order and kind for kind', () =>
  withRun({}, async (run) => {
    const records = [
      { x: ['a', 'b'] },
      { x: 'b' },
      { x: ['b', 'a', 'a'] },
      { y: 'b' },
      {},
      { x: 'b', y: 'b' },
      { y: 'b' },
    ];
    const options = { normalize: { x: 'none', y: 'none' }, ...STORES['a list for each kind'](run) };
    const { count, numbers } = await numberRecords(run, await KeyIndex.read(run, records, options));
    expect([count, [...numbers]]).toEqual([5, [0, 1, 0, 2, 3, 4, 2]]);
  }));

test('a stream that was checked ahead is still whole, though it reuses its buffer', () =>
  withRun({}, async (run) => {
    async function* stream() {
      const buffer = new Uint16Array(1);
      for (; buffer[0] < 5000; buffer[0]++) yield new Uint8Array(buffer.buffer);
    }
    const seen = [];
    for await (const key of await checkAhead(run, stream(), {})) seen.push(key[0] + 256 * key[1]);
    expect(seen).toEqual([...Array(5000).keys()]);
  }));

test('rules are described with their version, and read back', () => {
  expect(describeRules(KINDS, 2)).toBe('email=email/2;phone=phone/2;person=name/2,date/2');
  expect(readRules(describeRules(KINDS, 2))).toEqual({ normalize: KINDS, rulesVersion: 2 });
  expect(readRules('none/1,hex/1')).toEqual({ normalize: ['none', 'hex'], rulesVersion: 1 });
  for (const unknown of [
    'email/3',
    'none/2',
    'name/1,date/2',
    'a=text/2;a=text/2',
    'item=text/2',
    'a=',
    '',
  ]) {
    expect(readRules(unknown)).toBeUndefined();
  }
});

test('normalizeKey gives what would be compared', async () => {
  const bytes = Uint8Array.of(97);
  expect(await normalizeKey('020 7946 0000', 'phone', { country: 'GB' })).toBe('+442079460000');
  expect(await normalizeKey([' MÜLLER', bytes], ['name', 'none'])).toEqual(['müller', bytes]);
  expect(await normalizeKey('nobody', 'email')).toBeNull();
  await expect(normalizeKey(5, 'text')).rejects.toMatchObject({ code: 'INVALID_INPUT' });
});
