import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { connect, Sender } from '../../ts/index.ts';
import { expectNoWasmLeak } from '../support/guards.ts';
import { seededBytes } from '../support/random.ts';
import { clientOf, failure, fixedKey, found, names, senderOf } from './support.ts';

describe('results', () => {
  test('equal the plain intersection', async () => {
    const item = fc.oneof(
      fc.string({ unit: fc.constantFrom('a', 'ü', '😀'), maxLength: 2 }),
      fc.array(fc.constantFrom(0, 97, 255), { maxLength: 2 }).map((bytes) => Uint8Array.from(bytes)),
    );
    const keys = fc.array(
      fc.oneof({ arbitrary: item, weight: 4 }, fc.array(item, { minLength: 1, maxLength: 2 })),
      { maxLength: 40, size: 'max' },
    );
    const spell = (key) =>
      (Array.isArray(key) ? key : [key]).map((part) => Buffer.from(part).toString('hex')).join();
    const property = fc.asyncProperty(keys, keys, async (theirs, mine) => {
      const sender = await senderOf(theirs);
      const plain = new Set(theirs.map(spell));
      expect(sender.size).toBe(plain.size);
      const { matches } = await (await clientOf(sender)).intersect(mine);
      expect(matches).toEqual(
        mine.map((item, index) => ({ index, item })).filter(({ item }) => plain.has(spell(item))),
      );
    });
    await fc.assert(property, {
      seed: 1,
      numRuns: 30,
      examples: [
        [[], []],
        [[], ['a']],
        [['a'], []],
      ],
    });
  });

  test('hold for items of 0 to 65,535 bytes, and for a client larger than the sender', async () => {
    const items = [0, 1, 63, 64, 65_534, 65_535].map((length) => seededBytes(length, length));
    const compound = [items[5], items[4]];
    const client = await clientOf(await senderOf([...items, compound]));
    const nearly = items[5].with(65_534, items[5][65_534] ^ 1);
    expect(await found(client, [...names(1200), nearly, compound, ...items])).toEqual([compound, ...items]);
  });

  test('come from streamed inputs, even ones that reuse a buffer', async () => {
    async function* entries() {
      const [item, label] = [new Uint8Array(1), new Uint8Array(1)];
      for (let i = 0; i < 10; i++) yield { item: item.fill(i), label: label.fill(100 + i) };
    }
    const client = await clientOf(await senderOf(entries()));
    const { matches } = await client.intersect(new Set([Uint8Array.of(3), Uint8Array.of(10)]));
    expect(matches).toEqual([{ index: 0, item: Uint8Array.of(3), label: Uint8Array.of(103) }]);
  });

  test("use the sender's normalizers, and report skipped keys", async () => {
    const sender = await senderOf(
      [
        ['Müller', '1980-04-03'],
        [' ', '1980-04-03'],
      ],
      { normalize: ['name', 'date'] },
    );
    const client = await clientOf(sender);
    expect(client.info).toEqual({
      method: 'dh',
      size: 1,
      version: sender.version,
      normalize: ['name', 'date'],
      labeled: false,
    });
    const skipped = [];
    const items = [
      ['', '03/04/1980'],
      ['MÜLLER', '03/04/1980'],
    ];
    const { matches, stats } = await client.intersect(items, {
      dateOrder: 'dmy',
      onSkip: ({ index }) => skipped.push(index),
    });
    expect([matches, skipped, stats.skipped]).toEqual([[{ index: 1, item: items[1] }], [0], 1]);
  });

  test('are right for many concurrent queries, which share one download', async () => {
    const client = await clientOf(await senderOf(names(2000)));
    const results = await Promise.all(
      Array.from({ length: 20 }, (_, i) => client.intersect(names(2, 1989 + i))),
    );
    expect(results.map(({ matches }) => matches.length)).toEqual([
      ...Array(10).fill(2),
      1,
      ...Array(9).fill(0),
    ]);
    expect(results.filter(({ stats }) => stats.bytesReceived > 10_000)).toHaveLength(1);
  });

  test.each([2 ** -4, 0.02])('are wrong at no more than a stated rate of %f', async (rate) => {
    const sender = await senderOf(names(1500), { falsePositiveRate: rate, key: fixedKey() });
    const client = await clientOf(sender);
    expect(await found(client, names(300))).toHaveLength(300);
    const measured = (await found(client, names(4000, 10_000))).length / 4000;
    // A fresh filter has room to grow by half.
    expect(measured).toBeGreaterThan((0.7 * rate) / 1.5);
    expect(measured).toBeLessThan(rate);
  });

  test("are the same with 'fhe', labels and proofs included", async () => {
    const sender = await senderOf(
      names(50).map((item, i) => ({ item, label: `n${i}` })),
      { method: 'fhe', querySize: 8 },
    );
    const client = await clientOf(sender, { publicKey: sender.publicKey });
    await sender.update({ remove: names(1, 48), add: [{ item: 'new', label: 'x' }] });
    const { matches, stats } = await client.intersect([...names(3, 48), 'new'], { padTo: 8 });
    expect(matches.map(({ index, label }) => [index, label])).toEqual([
      [1, 'n49'],
      [3, 'x'],
    ]);
    expect(stats.method).toBe('fhe');
  });
});

test('traffic is 64 bytes an item and at most 5.4 a tag, and stats count all of it', async () => {
  const client = await clientOf(await senderOf(names(4000)));
  const first = (await client.intersect(['a'])).stats;
  const total = (frames) => frames.reduce((sum, frame) => sum + frame.length, 0);
  expect([first.bytesSent, first.bytesReceived]).toEqual([total(client.sent), total(client.received)]);
  expect(first.bytesReceived).toBeLessThan(5.4 * 4000);
  const { bytesSent, bytesReceived } = (await client.intersect(names(1024))).stats;
  expect(bytesSent + bytesReceived - 64 * 1024).toBeLessThan(300);
});

test('progress reaches its total, and an abort leaves the client usable', async () => {
  const seen = [];
  const sender = await senderOf(names(1500), { onProgress: (progress) => seen.push(progress) });
  expect(seen[0]).toEqual({ phase: 'prepare', done: 1024, total: 1500 });
  expect(seen.at(-1)).toEqual({ phase: 'prepare', done: 1500, total: 1500 });
  const client = await clientOf(sender);
  for (const phase of ['query', 'download']) {
    const stop = new AbortController();
    const onProgress = (progress) => progress.phase === phase && stop.abort();
    await expect(client.intersect(names(600), { signal: stop.signal, onProgress })).rejects.toMatchObject(
      failure('ABORTED'),
    );
  }
  expect(await found(client, names(2, 1499))).toEqual(names(1, 1499));
  const stop = new AbortController();
  const creating = Sender.create(names(9000), { signal: stop.signal, onProgress: () => stop.abort() });
  await expect(creating).rejects.toMatchObject(failure('ABORTED'));
  await expectNoWasmLeak();
});

describe('bad input', () => {
  test.each([
    ['a bare string', 'abc', {}, /entries/],
    ['a number', ['a', 5], {}, /entries\[1\]/],
    ['an unknown option', [], { normalise: 'text' }, /normalise/],
    ['null options', [], null, /options/],
    ['an unknown method', [], { method: 'rsa' }, /method/],
    ['a short key', [], { key: new Uint8Array(16) }, /key/],
    ['a zero key', [], { key: new Uint8Array(32) }, /key/],
    ['a rate of 0', [], { falsePositiveRate: 0 }, /falsePositiveRate/],
    ['prefixBits with fhe', [], { method: 'fhe', prefixBits: 4 }, /prefixBits/],
    ['an entry without its label', [{ item: 'a', lable: 'b' }], {}, /entries\[0\]/],
  ])('to create is named: %s', async (_, entries, options, named) => {
    await expect(Sender.create(entries, options)).rejects.toMatchObject(
      failure('INVALID_INPUT', { message: expect.stringMatching(named) }),
    );
  });

  test('to a client is refused before anything is sent', async () => {
    const sender = await senderOf(['a']);
    const client = await clientOf(sender);
    const before = client.sent.length;
    await expect(client.intersect('a')).rejects.toMatchObject(failure('INVALID_INPUT'));
    await expect(client.intersect(['a', null])).rejects.toMatchObject(failure('INVALID_INPUT', { index: 1 }));
    await expect(client.intersect(['a'], { pad: 1 })).rejects.toMatchObject(failure('INVALID_INPUT'));
    expect(client.sent).toHaveLength(before);
    for (const options of [
      { publicKey: 'abc' },
      { publicKey: [] },
      { methods: ['rsa'] },
      { cache: true },
      { token: () => 5 },
    ]) {
      await expect(clientOf(sender, options)).rejects.toMatchObject(failure('INVALID_INPUT'));
    }
    await expect(connect(5)).rejects.toMatchObject(failure('INVALID_INPUT'));
  });
});

test('a sender and a client show only their public members', async () => {
  const sender = await senderOf(['a']);
  const members = (value) => Object.getOwnPropertyNames(Object.getPrototypeOf(value)).sort();
  expect(members(sender)).toEqual([
    'answer',
    'close',
    'constructor',
    'cursor',
    'method',
    'publicKey',
    'size',
    'update',
    'version',
  ]);
  expect(members(await clientOf(sender))).toEqual(['close', 'constructor', 'info', 'intersect']);
  expect(() => new Sender()).toThrow(/Sender.create/);
});
