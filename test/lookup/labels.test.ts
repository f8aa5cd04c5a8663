import { ristretto255_oprf } from '@noble/curves/ed25519.js';
import { expect, test } from 'vitest';
import { Sender } from '../../ts/index.ts';
import { senderFromRecords, stateOf } from '../../ts/lookup/internal.ts';
import { packEntries } from '../../ts/lookup/set/entries.ts';
import { loadSodium, utf8, withRun } from '../../ts/runtime/index.ts';
import { seededBytes } from '../support/random.ts';
import { shapeOf } from '../support/roles.ts';
import { clientOf, failure, fixedKey, names, recordsOf, rowsOf, senderOf } from './support.ts';

const labelsOf = async (client, items) => (await client.intersect(items)).matches.map(({ label }) => label);

test('labels of any length and either type return exactly, and an entry may have none', async () => {
  const labels = [
    '',
    '\uFEFFZoë 😀\0',
    'x'.repeat(4096),
    undefined,
    ...[0, 1, 255, 4096].map((n) => seededBytes(n, n)),
  ];
  const items = names(labels.length);
  const client = await clientOf(
    await senderOf(items.map((item, i) => (labels[i] === undefined ? item : { item, label: labels[i] }))),
  );
  expect(client.info.labeled).toBe(true);
  expect(await labelsOf(client, [...items, 'absent', items[1]])).toEqual([...labels, labels[1]]);
});

test.each([1, 14, 16, 30, 190, 191, 4096])(
  "a label padded to %i bytes opens with libsodium, under noble's OPRF output",
  async (labelBytes) => {
    const sodium = await loadSodium();
    const entries = names(6).map((item, i) => ({
      item,
      label: i ? seededBytes(i, labelBytes) : Uint8Array.of(255),
    }));
    const rows = rowsOf(stateOf(await senderOf(entries, { key: fixedKey(), labelBytes })).local.records);
    for (const { item, label } of entries) {
      const output = ristretto255_oprf.voprf.evaluate(fixedKey(), utf8(item));
      const sealed = rows.find((row) => row.subarray(0, 16).equals(output.subarray(0, 16))).subarray(32);
      const text = Buffer.from(
        sodium.crypto_aead_chacha20poly1305_ietf_decrypt(
          null,
          sealed.subarray(12),
          null,
          sealed.subarray(0, 12),
          output.subarray(32),
        ),
      );
      expect(text.readUInt16LE()).toBe(4 * label.length + 2);
      expect(text.subarray(2)).toEqual(Buffer.concat([label], labelBytes));
    }
  },
);

test('replicas seal a label alike, any other label takes another nonce, and the version follows the contents', async () => {
  const make = (label) => senderOf([{ item: 'a', label }], { key: fixedKey() });
  const [one, two, text] = await Promise.all([make(utf8('x')), make(utf8('x')), make('x')]);
  const nonce = (sender) => rowsOf(stateOf(sender).local.records)[0].subarray(32, 44);
  const others = [
    text,
    await make(utf8('y')),
    await senderOf([{ item: 'b', label: utf8('x') }], { key: fixedKey() }),
  ];
  expect(nonce(one)).toEqual(nonce(two));
  expect(new Set([one, ...others].map((sender) => nonce(sender).toString('hex'))).size).toBe(4);
  expect(one.version).toBe(two.version);
  expect(one.version).not.toBe(text.version);
});

test('the width is the longest label, rounded up to 16, and skipped entries do not count', async () => {
  const entries = [
    { item: ' ', label: 'x'.repeat(99) },
    { item: 'a', label: 'x'.repeat(17) },
  ];
  const sender = await senderOf(entries, { normalize: 'text' });
  await sender.update({ add: [{ item: 'b', label: 'é'.repeat(16) }] });
  await expect(
    sender.update({ add: ['c', { item: 'd', label: `${'é'.repeat(16)}x` }] }),
  ).rejects.toMatchObject(failure('INVALID_INPUT', { index: 1 }));
  expect(await labelsOf(await clientOf(sender), ['a', 'b', 'c'])).toEqual(['x'.repeat(17), 'é'.repeat(16)]);
});

test.each([
  ['too long', 'x'.repeat(4097), {}],
  ['longer than labelBytes', new Uint8Array(9), { labelBytes: 8 }],
  ['a number', 5, {}],
  ['a lone surrogate', '\ud800', {}],
  ['in a set without labels', 'x', { labelBytes: 0 }],
])('a label that is %s is refused', async (_, label, options) => {
  await expect(Sender.create(['a', { item: 'b', label }], options)).rejects.toMatchObject(
    failure('INVALID_INPUT', { index: 1 }),
  );
});

test('a first label after 2^18 entries needs labelBytes', async () => {
  const entries = [...Array(2 ** 18).fill('a'), { item: 'b', label: 'x' }];
  const read = (labelBytes) =>
    withRun({}, async (run) => {
      const reading = { total: 0, skipped: 0, labelBytes };
      for await (const _ of packEntries(run, entries, { normalize: 'none' }, reading));
      return reading.total;
    });
  await expect(read(undefined)).rejects.toThrow(/labelBytes/);
  expect(await read(16)).toBe(entries.length);
});

test('one key with two labels is an error, or takes the last, however far apart they are', async () => {
  const filler = names(1100).map((item) => ({ item, label: '' }));
  const entries = [
    { item: 'a', label: '1' },
    { item: 'a', label: '1' },
    ...filler,
    { item: 'a', label: '2' },
  ];
  await expect(Sender.create(entries, { labelBytes: 2048 })).rejects.toMatchObject(
    failure('INVALID_INPUT', { index: 1102 }),
  );
  const sender = await senderOf(entries, { labelBytes: 2048, onConflict: 'last' });
  expect(await labelsOf(await clientOf(sender), ['a', filler[9].item])).toEqual(['2', '']);
});

test('a forged label fails locally, and the sender sees the same as for any other query', async () => {
  const { key, settings, local } = stateOf(await senderOf([{ item: 'a', label: 'x' }]));
  const [row] = rowsOf(local.records);
  row[50] ^= 1;
  const sender = await senderFromRecords({ key, settings, records: recordsOf([row], row.length) });
  const [hit, miss] = [await clientOf(sender), await clientOf(sender)];
  await expect(hit.intersect(['a'])).rejects.toMatchObject(failure('VERIFICATION'));
  await miss.intersect(['b']);
  expect(shapeOf(hit.sent)).toEqual(shapeOf(miss.sent));
  expect(hit.sent.map((frame) => frame[0])).toEqual(miss.sent.map((frame) => frame[0]));
});
