// A receiver that announces one key, knows a few members of the sender's set, and flips bits of its rows.
// Each flipped bit adds a bit of the sender's secret to a known member's mask, where a short search finds it.
import { blake3 } from '@noble/hashes/blake3.js';
import { beforeEach, expect, it } from 'vitest';
import { otCodeEvaluateChoices } from '#kernels/ot';
import { binChoices, binCount } from '../../ts/blocks/bins/index.ts';
import { hashPacked, hashRows } from '../../ts/blocks/hash.ts';
import { packKeys } from '../../ts/blocks/keys/index.ts';
import { sendRandomOt, softSpokenSender } from '../../ts/blocks/ot/index.ts';
import { Corrections } from '../../ts/blocks/prty/oprf.ts';
import { intersection } from '../../ts/pair/index.ts';
import { Gaps, Tags } from '../../ts/pair/intersection/join/tags.ts';
import { maskBytes } from '../../ts/pair/intersection/masks.ts';
import { METHODS } from '../../ts/pair/intersection/methods.ts';
import { defineOperation, deriveSeed, known } from '../../ts/pair/session/index.ts';
import { concatBytes, toHex } from '../../ts/runtime/index.ts';
import { channelPair, message, expect as receive, send } from '../../ts/wire/index.ts';
import { bit, laneStream, packBits, record, tweakedHash, xor } from '../ot/reference.ts';
import { altering } from '../pair/support.ts';
import { seedChance } from '../support/chance.ts';
import { messagesOf, recording } from '../support/roles.ts';

beforeEach(seedChance);

const range = (count: number) => Array.from({ length: count }, (_, i) => i);
const PHONE_BOOK = range(10_000).map((number) => `+1555${String(number).padStart(4, '0')}`);
const MEMBERS = PHONE_BOOK.filter((_, at) => at % 5 === 3);
/** A dozen suffice, with a search of 2^15 hashes for each bin. Twice as many keep this test short. */
const KNOWN = MEMBERS.slice(0, 24);
const [BINS, BITS] = [binCount(1), 448];

async function digestsOf(session, keys: string[]) {
  const seed = await deriveSeed(session, 'digests');
  const parts = [];
  for await (const batch of packKeys(session.run, keys))
    parts.push(await hashPacked(session.run, seed, batch, 16));
  return concatBytes(parts);
}

async function* listMembers(session) {
  const { run } = session;
  const cot = yield* softSpokenSender(run, 1);
  const seeds = yield* sendRandomOt(run, cot, { count: BITS, bytes: 32 });
  const keys = await hashRows(run, cot.hashKey, Uint8Array.of(0, 1), 1);
  const [t, u] = [seeds.zero, seeds.one].map((all) => {
    const columns = range(BITS).map((column) => laneStream(record(all, column, 32), 0));
    return range(BINS).map((bin) => packBits(BITS, (column) => bit(columns[column], bin)));
  });

  // Each bin of a known member gets that member's codeword, with a range of bits of its own flipped.
  const digests = await digestsOf(session, KNOWN);
  const bins = await binChoices(run, { data: digests, count: KNOWN.length, width: 16 }, BINS);
  const probes = [
    ...new Map([...bins].map((bin, at) => [bin, { bin, member: Math.floor(at / 3), way: at % 3 }])).values(),
  ];
  const width = Math.ceil(BITS / probes.length);
  const spread = (probe: number, bits: number) =>
    packBits(BITS, (at) => (Math.floor(at / width) === probe ? (bits >> (at % width)) & 1 : 0));
  const choices = range(BINS).map(() => new Uint8Array(BITS / 8));
  for (const [probe, { bin, member }] of probes.entries()) {
    const codeword = blake3(record(digests, member, 16), { key: record(keys, 0, 32), dkLen: BITS / 8 });
    choices[bin] = xor(codeword, spread(probe, -1));
  }
  yield* send(
    message.raw('ot.rows'),
    concatBytes(choices.map((choice, bin) => xor(xor(t[bin], u[bin]), choice))),
  );

  const bytes = maskBytes(session, { ways: 3 });
  const sent = yield* receive(message.raw('intersection.masks'), { exactly: 3 * MEMBERS.length * bytes });
  const masks = new Set(range(3 * MEMBERS.length).map((at) => toHex(record(sent, at, bytes))));
  let secret = new Uint8Array(BITS / 8);
  for (const [probe, { bin, way }] of probes.entries()) {
    const maskIf = (guess: number) =>
      tweakedHash(record(keys, 1, 32), way * 2 ** 32 + bin, xor(t[bin], spread(probe, guess)), bytes);
    secret = xor(
      secret,
      spread(
        probe,
        range(2 ** width).findIndex((guess) => masks.has(toHex(maskIf(guess)))),
      ),
    );
  }

  // With the secret, it computes the mask of any number, as the sender does.
  const matrix = choices.map((choice, bin) =>
    xor(
      t[bin],
      choice.map((byte, at) => byte & secret[at]),
    ),
  );
  const rows = { rowBytes: BITS / 8, keys, secret, matrix, firstRow: 0, rowCount: BINS, bytes };
  const book = { digests: await digestsOf(session, PHONE_BOOK), count: PHONE_BOOK.length };
  const { out } = await otCodeEvaluateChoices(run, { ...rows, ...book });
  return known({ listed: PHONE_BOOK.filter((_, at) => masks.has(toHex(record(out, 3 * at, bytes)))) });
}

it("lists a sender's whole set under kkrt, unnoticed", async () => {
  const deviating = defineOperation(
    { name: 'intersection', methods: { kkrt: METHODS.kkrt } },
    {},
    { role: listMembers },
  );
  const [a, b] = channelPair();
  const [sender, { listed }] = await Promise.all([
    intersection.send(a, MEMBERS, { method: 'kkrt', maxPeerItems: 1 }),
    deviating.receive(b, ['anything']),
  ]);
  expect(listed.join()).toBe(MEMBERS.join());
  expect(sender.stats.security).toBe('semi-honest');
});

it('ends in an abort under prty, before any tag is sent', async () => {
  // As above, each of 64 rows has a range of positions of its own flipped.
  const flipRanges = (corrections: Uint8Array) => {
    for (const position of range(256))
      corrections[16 * position + (position >> 5)] ^= 1 << ((position >> 2) & 7);
    return corrections;
  };
  const [a, b] = channelPair().map(recording);
  const [sender] = await Promise.allSettled([
    intersection.send(a, MEMBERS, { method: 'prty', maxPeerItems: KNOWN.length }),
    intersection.receive(altering(b, Corrections, flipRanges), KNOWN),
  ]);
  expect(sender.reason).toMatchObject({
    code: 'PROTOCOL',
    message: expect.stringContaining('consistency check'),
  });
  expect(messagesOf(a.frames).filter(({ tag }) => tag === Gaps.tag || tag === Tags.tag)).toEqual([]);
});
