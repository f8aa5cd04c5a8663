import { createHash } from 'node:crypto';
import { ristretto255_oprf } from '@noble/curves/ed25519.js';
import { describe, expect, test } from 'vitest';
import { senderFromBuckets, stateOf } from '../../ts/lookup/internal.ts';
import { Fetch } from '../../ts/lookup/methods/dh/shape.ts';
import { Blinded } from '../../ts/lookup/protocol.ts';
import { concatBytes, utf8 } from '../../ts/runtime/index.ts';
import { contains, messagesOf, shapeOf } from '../support/roles.ts';
import { clientOf, crowdedSender, failure, fixedKey, found, names, saved, senderOf } from './support.ts';

const sentAs = ({ tag }, frames) =>
  messagesOf(frames)
    .filter((sent) => sent.tag === tag)
    .map(({ bytes }) => bytes);
const outputOf = (item) => ristretto255_oprf.voprf.evaluate(fixedKey(), utf8(item));

test('no item, hash of one, label or key is on the wire, and no item or label in a saved set', async () => {
  const sender = await senderOf(
    names(20).map((item) => ({ item, label: 'the secret label' })),
    { key: fixedKey() },
  );
  const client = await clientOf(sender);
  await client.intersect(names(4, 18));
  const file = Buffer.from(await saved(sender));
  const hashes = (item) =>
    ['sha256', 'sha512'].map((name) => createHash(name).update(item).digest().subarray(0, 8));
  for (const secret of [
    'secret label',
    ...names(4, 18).flatMap((item) => [item, ...hashes(item), outputOf(item).subarray(32, 40)]),
  ]) {
    expect([contains(client.sent, secret), contains(client.received, secret), file.includes(secret)]).toEqual(
      [false, false, false],
    );
  }
  expect(contains(client.received, fixedKey())).toBe(false);
});

test('blinds are fresh, and with padTo all queries look alike', async () => {
  const sender = await senderOf(names(20));
  const clients = [];
  for (const items of [names(8), names(8), names(3, 50), []]) {
    clients.push(await clientOf(sender));
    await clients.at(-1).intersect(items, { padTo: 8 });
    expect(shapeOf(clients.at(-1).sent)).toEqual(shapeOf(clients[0].sent));
  }
  const elements = Buffer.concat(clients.flatMap(({ sent }) => sentAs(Blinded, sent)))
    .toString('hex')
    .match(/.{64}/g);
  expect(new Set(elements).size).toBe(32);
});

test('a download tells nothing of the order in which items came', async () => {
  const download = async (first, later) => {
    const sender = await senderOf(first, { key: fixedKey() });
    await sender.update({ add: later });
    const client = await clientOf(sender);
    await client.intersect([]);
    return messagesOf(client.received);
  };
  expect(await download(names(90), names(10, 90))).toEqual(await download(names(99, 1).reverse(), names(1)));
});

describe('prefixBits', () => {
  test('shows the sender sorted buckets, those of dummies too, and downloads only them', async () => {
    const client = await clientOf(await crowdedSender(20_000, names(4), { prefixBits: 8 }), {
      allowPrefixBits: 8,
    });
    const { matches, stats } = await client.intersect(names(4, 2));
    expect([matches.length, stats.bytesReceived < 4500]).toEqual([2, true]);
    await client.intersect(names(4, 2), { padTo: 40 });
    const [plain, padded] = sentAs(Fetch, client.sent).map((bytes) => Fetch.decode(bytes).prefixes);
    expect(plain).toEqual([...new Set(Uint8Array.from(names(4, 2), (item) => outputOf(item)[0]).sort())]);
    expect(padded).toEqual(expect.arrayContaining(plain));
    expect(padded).toEqual([...Uint8Array.from(padded).sort()]);
    expect(padded.length).toBeGreaterThan(20);
    expect(await found(client, [])).toEqual([]);
  });

  test.each([1, 24])('of %i reads each bucket from a store once, on demand', async (prefixBits) => {
    const local = await crowdedSender(prefixBits === 1 ? 180_000 : 10, names(2), { prefixBits });
    const { key, settings, local: set } = stateOf(local);
    const reads = [];
    let spoil = (bytes) => bytes;
    const read = async (bucket) =>
      reads.push(bucket) && spoil(concatBytes(set.records.range(prefixBits, bucket)));
    const sender = await senderFromBuckets({ key, settings, size: set.size, digest: set.digest, read });
    const client = await clientOf(sender, { allowPrefixBits: 24 });
    expect([await found(client, names(2, 1)), sender.version]).toEqual([names(1, 1), local.version]);
    expect([...new Set(reads)]).toEqual(reads);
    await expect(sender.update({ add: ['a'] })).rejects.toMatchObject(failure('UNSUPPORTED'));
    for (spoil of [(bytes) => bytes.subarray(1), () => concatBytes(set.records.segments)]) {
      await expect(client.intersect(names(1))).rejects.toMatchObject(failure('CONNECTION'));
    }
  });
});
