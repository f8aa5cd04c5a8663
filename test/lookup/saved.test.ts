import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { channelPair, connect, Sender } from '../../ts/index.ts';
import { describeSender, encodeSender } from '../../ts/lookup/internal.ts';
import { decodeFrame } from '../../ts/wire/frames.ts';
import { expectNoWasmLeak } from '../support/guards.ts';
import { messagesOf, recording } from '../support/roles.ts';
import {
  clientOf,
  crowdedSender,
  failure,
  found,
  loaded,
  mapCache,
  names,
  saved,
  senderOf,
} from './support.ts';

const fixture = (name) => readFileSync(new URL(`../fixtures/lookup/${name}`, import.meta.url));
const fromHex = (text) => Uint8Array.from(Buffer.from(text, 'hex'));

test('a saved set keeps every setting, and reads from pieces of any size in a reused buffer', async () => {
  const options = { normalize: ['name', 'text'], querySize: 7, falsePositiveRate: 1e-9, prefixBits: 3 };
  const sender = await crowdedSender(20_000, [['Ada', 'x']], options);
  const bytes = await saved(sender);
  async function* pieces() {
    const buffer = Buffer.alloc(5000);
    for (let at = 0, size = 0; at < bytes.length; at += size, size = (size * 2 + 1) % 4999) {
      const piece = bytes.subarray(at, at + size);
      buffer.set(piece);
      yield buffer.subarray(0, piece.length);
    }
  }
  const copy = await Sender.load(pieces());
  expect(describeSender(copy)).toEqual(describeSender(sender));
  expect(await found(await clientOf(copy, { allowPrefixBits: 3 }), [['ADA', 'x']])).toHaveLength(1);
  await copy.close();
});

test('saving takes the set as it was at the start, whatever happens to the sender meanwhile', async () => {
  const sender = await senderOf(['a']);
  const { version } = sender;
  const pieces = [];
  for await (const piece of encodeSender(sender)) {
    if (pieces.push(piece) > 1) continue;
    await sender.update({ add: ['b'] });
    await sender.close();
  }
  expect((await loaded(Buffer.concat(pieces))).version).toBe(version);
});

test('any truncated, altered, longer or spliced file is CORRUPT, and a newer format UNSUPPORTED', async () => {
  const sender = await senderOf(['a']);
  await sender.update({ add: ['b'] });
  const [bytes, again] = [await saved(sender), await saved(sender)];
  const damaged = [
    Buffer.concat([bytes, Uint8Array.of(0)]),
    Buffer.concat([bytes.subarray(0, -36), again.subarray(-36)]),
    ...Array.from(bytes, (_, at) => bytes.subarray(0, at)),
    ...Array.from(bytes, (byte, at) => bytes.with(at, byte ^ (1 << (at % 8)))),
  ];
  for (const file of damaged) await expect(Sender.load([file])).rejects.toMatchObject(failure('CORRUPT'));
  await expect(Sender.load([bytes.with(8, 3).with(12, 0xfc)])).rejects.toMatchObject(failure('UNSUPPORTED'));
  await expect(Sender.load(['text'])).rejects.toMatchObject(failure('INVALID_INPUT'));
  await expectNoWasmLeak();
});

// These files were written by the first release. Never write them again: add others beside them.
describe('format 1', () => {
  const recorded = JSON.parse(fixture('exchanges-1.json').toString());

  test('of a saved set and a cached filter still loads, and a delta joins the two', async () => {
    const cache = mapCache();
    for (const [key, value] of Object.entries(JSON.parse(fixture('filter-cache-1.json').toString()))) {
      cache.entries.set(key, fromHex(value));
    }
    const client = await clientOf(await loaded(fixture('dh-1.set')), { cache, maxDownloadBytes: 200 });
    const { matches } = await client.intersect([...names(2), 'NEW@example.com']);
    expect(matches.map(({ index, label }) => [index, label])).toEqual([
      [1, 'label 1'],
      [2, Uint8Array.of(1, 2)],
    ]);
  });

  test('of the wire gets the recorded answers from a sender', async () => {
    const [near, far] = channelPair();
    const answered = (await loaded(fixture('dh-1.set'))).answer(far);
    const frames = [];
    for (const frame of recorded.client.map(fromHex)) {
      await near.send(frame);
      if (decodeFrame(frame).kind !== 'end') continue;
      do frames.push(await near.receive());
      while (decodeFrame(frames.at(-1)).kind !== 'end');
    }
    await answered;
    expect(messagesOf(frames)).toEqual(messagesOf(recorded.sender.map(fromHex)));
  });

  test('of the wire is what a client sends to a sender of that version, but for its blinded item', async () => {
    const [near, far] = channelPair().map(recording);
    const answered = (await loaded(fixture('dh-1.set'))).answer(far);
    // The sender hears the recorded greeting, which offers version 1 alone.
    const greeting = recorded.client.map(fromHex).find((frame) => decodeFrame(frame).kind === 'message');
    const isGreeting = (frame) => decodeFrame(frame).kind === 'message' && decodeFrame(frame).stream === 1;
    const send = (frame) => near.send(isGreeting(frame) ? greeting : frame);
    const client = await connect({ ...near, send }, { token: 'token' });
    expect((await client.intersect(['new@example.com'])).matches).toHaveLength(1);
    await Promise.all([client.close(), answered]);
    const unblinded = (frames) => messagesOf(frames).toSpliced(2, 1);
    expect(unblinded(near.frames)).toEqual(unblinded(recorded.client.map(fromHex)));
  });
});
