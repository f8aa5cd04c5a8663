import { createHash } from 'node:crypto';
import { ristretto255, ristretto255_hasher } from '@noble/curves/ed25519.js';
import { blake3 } from '@noble/hashes/blake3.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { handler } from '../../ts/http.ts';
import { countMatches, Sender } from '../../ts/index.ts';
import { domain } from '../../ts/lookup/checksum.ts';
import { stateOf } from '../../ts/lookup/internal.ts';
import { Blinded, Evaluate, Evaluated } from '../../ts/lookup/protocol.ts';
import { toHex, utf8 } from '../../ts/runtime/index.ts';
import { contains, messagesOf, shapeOf } from '../support/roles.ts';
import { httpClient, post, withHeader } from './http-support.ts';
import { clientOf, failure, fixedKey, loaded, names, rowsOf, saved, senderOf } from './support.ts';

const counting = (entries, options = {}) =>
  senderOf(entries, { reveal: 'count', key: fixedKey(), ...options });
const count = async (client, items, options?) => (await countMatches(client, items, options)).count;
const secretKey = BigInt(`0x${toHex(fixedKey().reverse())}`);
const elementsIn = (frames, { tag }) =>
  messagesOf(frames).flatMap((sent) => (sent.tag === tag ? toHex(sent.bytes).match(/.{64}/g) : []));

test('the count is that of the distinct common keys, through updates, saving and either carrier', async () => {
  const items = fc.array(fc.constantFrom(...names(12)), { maxLength: 10 });
  const property = fc.asyncProperty(
    items,
    items,
    items,
    items,
    fc.nat(9),
    async (first, add, remove, mine, padTo) => {
      const before = await counting(first);
      await before.update({ add, remove });
      const sender = await loaded(await saved(before));
      const held = new Set([...first.filter((item) => !remove.includes(item)), ...add]);
      const client = await (padTo % 2 ? httpClient(handler(sender)) : clientOf(sender));
      expect(await count(client, mine, { padTo })).toBe(new Set(mine.filter((item) => held.has(item))).size);
    },
  );
  await fc.assert(property, { seed: 16, numRuns: 20 });
});

test('it works by fhe, with a normalizer, and past the size of a usual message', async () => {
  const client = await clientOf(await counting(names(700), { method: 'fhe', normalize: 'email' }));
  const { count: found, stats } = await countMatches(client, [
    ...names(600, 300),
    'USER0@example.com',
    'nonsense',
  ]);
  expect([found, stats.method, stats.skipped, client.info.reveal]).toEqual([401, 'fhe', 1, 'count']);
});

test("a set's ids are those that noble computes", async () => {
  const [row] = rowsOf(stateOf(await counting(['ada'])).local.records);
  const digest = blake3(utf8('ada'), { key: domain('veilset/2 count item') });
  const element = ristretto255_hasher.hashToCurve(digest, { DST: 'veilset/2 count' }).multiply(secretKey);
  expect(toHex(row)).toBe(
    toHex(blake3(element.toBytes(), { key: domain('veilset/2 count output'), dkLen: 16 })),
  );
});

test('the sender shuffles the whole query afresh, and the client blinds afresh', async () => {
  const client = await clientOf(await counting(names(5)));
  const orders = [];
  for (let round = 0; round < 2; round++) {
    client.sent.length = client.received.length = 0;
    await countMatches(client, names(600));
    const [blinded, evaluated] = [elementsIn(client.sent, Blinded), elementsIn(client.received, Evaluated)];
    const places = blinded
      .slice(0, 40)
      .map((hex) => evaluated.indexOf(ristretto255.Point.fromHex(hex).multiply(secretKey).toHex()));
    expect(Math.min(...places)).toBeGreaterThanOrEqual(0);
    expect(places.filter((place, at) => place === at).length).toBeLessThan(6);
    orders.push([blinded[0], places.join()]);
  }
  expect(new Set(orders.flat()).size).toBe(4);
  expect(shapeOf(client.received).filter(([tag]) => tag === Evaluated.tag)).toEqual([
    [Evaluated.tag, 600 * 32],
  ]);
  for (const secret of [names(1)[0], createHash('sha256').update(names(1)[0]).digest()]) {
    expect(contains(client.sent, secret)).toBe(false);
  }
});

test('each kind of set answers only its own question', async () => {
  const [counts, matches] = [await counting(['a']), await senderOf(['a'])];
  await expect((await clientOf(counts)).intersect(['a'])).rejects.toMatchObject(
    failure('MISMATCH', { message: expect.stringContaining('countMatches') }),
  );
  await expect(count(await clientOf(matches), ['a'])).rejects.toMatchObject(failure('MISMATCH'));
  await expect(count({}, ['a'])).rejects.toMatchObject(failure('INVALID_INPUT'));
  await expect(clientOf(counts, { remember: true })).rejects.toMatchObject(failure('MISMATCH'));
  await expect(clientOf(counts, { publicKey: matches.publicKey })).rejects.toThrow(/no proofs/);
  expect(counts.publicKey).toBeUndefined();
});

test.each([
  [[{ item: 'a', label: 'b' }], {}],
  [[], { labelBytes: 16 }],
  [[], { normalize: { email: 'email' } }],
  [[], { suite: 'fourq' }],
  [[], { method: 'fhe-direct' }],
])('%j with %j is refused', async (entries, options) => {
  await expect(Sender.create(entries, { reveal: 'count', ...options })).rejects.toMatchObject(
    failure('INVALID_INPUT'),
  );
});

test('a query is one call of at most 65,536 items, without a proof', async () => {
  const handle = handler(await counting(['a']));
  const client = await httpClient(handle);
  await expect(count(client, ['a'], { padTo: 65_537 })).rejects.toMatchObject(failure('LIMIT'));
  await count(client, ['a', 'b']);
  const { body } = client.log[1].init;
  for (const changes of [{ proof: true }, { items: 3, evaluations: 3 }]) {
    expect((await post(handle, withHeader(body, Evaluate, changes))).status).toBe(400);
  }
});
