import { blake3 } from '@noble/hashes/blake3.js';
import { expect, test } from 'vitest';
import { compareHashBits } from '#kernels/compare';
import { hashTags, maskAsReceiver, maskAsSender } from '../../ts/blocks/compare/index.ts';
import { allOf, anyOf, gatesOfReceiver, gatesOfSender } from '../../ts/blocks/gates/index.ts';
import { concatBytes, withRun } from '../../ts/runtime/index.ts';
import { seededBytes } from '../support/random.ts';
import { messagesOf } from '../support/roles.ts';
import { bias, bitAt, open, overOt } from './shares.ts';

const withGates = (role) =>
  overOt(
    (run, ots) => role(run, gatesOfSender(run, ots), 0),
    (run, ots) => role(run, gatesOfReceiver(run, ots), 1),
  );

test.each([0, 1, 17, 140_000])('AND is right on planes of %i bytes', async (bytes) => {
  const share = (name, side) => seededBytes(`${name}${side}`, bytes);
  const [x, y] = ['x', 'y'].map((name) => open(share(name, 0), share(name, 1)));
  const { results } = await withGates((_, gates, side) => gates.and(share('x', side), share('y', side)));
  const product = open(...results);
  expect(product.length).toBe(bytes);
  expect(product.every((byte, at) => byte === (x[at] & y[at]))).toBe(true);
});

test('openings and output shares look random when every input share is zero', async () => {
  const zeros = new Uint8Array(4096);
  const { results, frames } = await withGates((_, gates) => gates.and(zeros, zeros));
  const openings = frames.map((sent) => messagesOf(sent).at(-1).bytes);
  for (const bits of [...results, ...openings, open(...openings)]) expect(bias(bits)).toBeLessThan(6);
});

test('an OR of ANDs of any lengths equals the plain formula', async () => {
  const lengths = [1, 2, 3, 7];
  const lists = (side) =>
    lengths.map((length) => Array.from({ length }, (_, at) => seededBytes(`${side}/${length}/${at}`, 512)));
  const { results } = await withGates(async function* (run, gates, side) {
    return yield* anyOf(run, gates, yield* allOf(run, gates, lists(side)));
  });
  const [left, right] = [lists(0), lists(1)];
  const plain = (byte) =>
    left.reduce(
      (any, list, i) => any | list.reduce((all, plane, j) => all & (plane[byte] ^ right[i][j][byte]), 255),
      0,
    );
  expect(open(...results)).toEqual(new Uint8Array(512).map((_, byte) => plain(byte)));
});

test.each([1001, 2 ** 19 + 3])(
  'masks of %i rows are equal exactly where the shared bit is 1, and never repeat',
  async (rows) => {
    const shares = [0, 1].map((side) => seededBytes(side, Math.ceil(rows / 8)));
    const { results } = await overOt(
      (run, ots) => maskAsSender(run, ots, rows, shares[0]),
      (run, ots) => maskAsReceiver(run, ots, rows, shares[1]),
    );
    const [sent, received] = results.map(({ buffer }) => new BigUint64Array(buffer));
    const bits = open(...shares);
    expect(sent.length).toBe(2 * rows);
    expect(sent.findIndex((half, at) => Number(half === received[at]) !== bitAt(bits, at >> 1))).toBe(-1);
    expect(sent.sort().some((half, at) => half === sent[at - 1])).toBe(false);
  },
);

test("a pad of one bit is a bit of noble's BLAKE3 of its block, without and with delta", async () => {
  const [key, delta] = [seededBytes('key', 32), seededBytes('delta', 16)];
  const blocks = seededBytes('blocks', 16 * 24)
    .fill(0, 0, 16)
    .fill(0xff, 16, 32);
  const outputs = [new Uint8Array(3), new Uint8Array(3)];
  const [zero, one] = outputs;
  await withRun({}, (run) => compareHashBits(run, { key, first: 3, blocks, bytes: 3, zero, delta, one }));
  for (let at = 0; at < 24; at++) {
    const block = blocks.subarray(16 * at, 16 * at + 16);
    const hashes = [block, open(block, delta)].map((input) =>
      blake3(input, { key, dkLen: 2048 }).subarray(64 * (3 + at)),
    );
    expect(outputs.map((plane) => bitAt(plane, at))).toEqual(hashes.map((hash) => bitAt(hash, at % 4)));
  }
});

test.each([6, 11, 16])('a tag of %i bytes is keyed BLAKE3 of its value and its mask', async (width) => {
  const [key, values, masks] = [
    seededBytes('key', 32),
    seededBytes('values', 16 * 7),
    seededBytes('masks', 16 * 7),
  ];
  const tags = await withRun({}, (run) => hashTags(run, key, values, masks, width));
  const plain = (row) =>
    blake3(concatBytes([values, masks].map((rows) => rows.subarray(16 * row, 16 * row + 16))), {
      key,
      dkLen: width,
    });
  expect(tags).toEqual(concatBytes(Array.from({ length: 7 }, (_, row) => plain(row))));
});
