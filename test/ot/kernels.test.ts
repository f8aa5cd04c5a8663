import { blake3 } from '@noble/hashes/blake3.js';
import { describe, expect, test } from 'vitest';
import { otCodeReceive, otExtendReceiver, otGrowTrees, otPunctureTrees } from '#kernels/ot';
import { NONE } from '../../ts/blocks/bins/index.ts';
import { hashBlocks } from '../../ts/blocks/ot/index.ts';
import { concatBytes, withRun } from '../../ts/runtime/index.ts';
import { callKernel } from '../support/kernels.ts';
import { range } from '../support/lists.ts';
import { seededBytes } from '../support/random.ts';
import { bit, keystream, laneStream, packBits, record, tweakedHash, xor } from './reference.ts';

const key = seededBytes('key', 32);

describe('BLAKE3', () => {
  test('the reference seeks to the output block that noble reaches in order', () => {
    expect(tweakedHash(key, 3, key, 64)).toEqual(blake3(key, { key, dkLen: 256 }).subarray(192));
  });

  test.each([1, 7, 16, 17, 64, 150])('makes pads of %i bytes, with tweaks that cross 2^32', async (bytes) => {
    const [count, first] = [7, 2 ** 32 - 2];
    const blocks = seededBytes('blocks', 16 * count);
    const offset = seededBytes('offset', 16);
    const pads = new Uint8Array(count * bytes);
    await withRun({}, (run) => hashBlocks(run, key, { first, blocks }, { offset, bytes, pads }));
    for (const i of range(count)) {
      const block = xor(record(blocks, i, 16), offset);
      const messages = bytes <= 16 ? [block] : range(3).map((part) => Uint8Array.of(...block, part, 0, 0, 0));
      const expected = concatBytes(messages.map((message) => tweakedHash(key, first + i, message, 64)));
      expect(record(pads, i, bytes)).toEqual(expected.subarray(0, bytes));
    }
  });
});

describe.each([1, 2, 4, 8])('SoftSpokenOT with k = %i', (k) => {
  const groups = 128 / k;
  const [zero, one] = ['zero', 'one'].map((name) => seededBytes(name, 128 * 32));
  const grow = () => callKernel(otGrowTrees, { k, zero, one });

  test('grows its trees by ChaCha20', async () => {
    const { leaves } = await grow();
    for (const leaf of range(2 ** k)) {
      let node = record(leaf & 1 ? one : zero, 128 - k, 32);
      for (let level = 1; level < k; level++) node = record(keystream(node, 1, 64), (leaf >> level) & 1, 32);
      expect(record(leaves, (groups - 1) * 2 ** k + leaf, 32)).toEqual(node);
    }
  });

  test.each([0x00, 0xff, 0x6c])(
    'gives the sender all leaves but the one that delta = %i names',
    async (byte) => {
      const { leaves, sums } = await grow();
      const delta = new Uint8Array(16).fill(byte);
      const keys = concatBytes(range(128).map((i) => record(bit(delta, i) ? zero : one, i, 32)));
      const { leaves: punctured } = await callKernel(otPunctureTrees, { k, delta, keys, sums });
      const expected = range(groups * 2 ** k).map((at) => {
        const hidden = (byte >> (((at >> k) * k) % 8)) & (2 ** k - 1);
        return at % 2 ** k === 0 ? new Uint8Array(32) : record(leaves, at ^ hidden, 32);
      });
      expect(Buffer.from(punctured).equals(concatBytes(expected))).toBe(true);
    },
  );

  test('sums and transposes the streams', async () => {
    const { leaves } = await grow();
    const [tile, squares] = [5, 17];
    const choices = new Uint8Array(16 * squares);
    const { blocks } = await callKernel(otExtendReceiver, { k, leaves, tile, squares, drawn: 1, choices });
    const streams = range(groups * 2 ** k).map((leaf) => laneStream(record(leaves, leaf, 32), tile, 2));
    const streamsOf = (group: number) => streams.slice(group * 2 ** k, (group + 1) * 2 ** k);
    const columns = range(128).map((column) =>
      streamsOf(Math.floor(column / k))
        .filter((_, leaf) => (leaf >> (column % k)) & 1)
        .reduce(xor),
    );
    expect(choices).toEqual(
      streamsOf(0)
        .reduce(xor)
        .subarray(0, 16 * squares),
    );
    const expected = packBits(128 * 128 * squares, (at) => bit(columns[at % 128], at >> 7));
    expect(Buffer.from(blocks).equals(expected)).toBe(true);
  });
});

describe('extension over a code', () => {
  const keys = seededBytes('keys', 64);
  const parity = (word: number) => range(8).reduce((sum, i) => sum ^ ((word >> i) & 1), 0);
  const encode = (rowBytes: number, input: Uint8Array) =>
    rowBytes === 32
      ? packBits(256, (j) => parity(input[0] & j))
      : tweakedHash(record(keys, 0, 32), 0, input, rowBytes);

  test.each([32, 56, 64])(
    'gives the corrections and outputs of the reference for rows of %i bytes',
    async (rowBytes) => {
      const [tile, count, bytes, inputBytes] = [3, 2051, 20, rowBytes === 32 ? 1 : 16];
      const seeds = ['zero', 'one'].map((name) => seededBytes(name, 8 * rowBytes * 32));
      const inputs = rowBytes === 32 ? Uint8Array.from(range(count)) : seededBytes('inputs', 16 * count);
      // Digests come through a cuckoo table, in reverse and with empty bins.
      const entryOf = (row: number) => (row % 5 === 0 ? NONE : 4 * (count - 1 - row) + (row % 3));
      const entries = rowBytes === 32 ? undefined : Uint32Array.from(range(count), entryOf);
      const [zero, one] = seeds;
      const args = { rowBytes, keyBytes: keys, zero, one, tile, inputs, entries, count, bytes };
      const { corrections, outputs } = await callKernel(otCodeReceive, args);

      const columns = seeds.map((all) =>
        range(8 * rowBytes).map((c) => laneStream(record(all, c, 32), tile, 2)),
      );
      for (const row of [...range(256), 2047, 2048, 2050]) {
        const [t, u] = columns.map((all) => packBits(8 * rowBytes, (c) => bit(all[c], row)));
        const entry = entries ? entries[row] : 4 * row;
        const codeword = encode(
          rowBytes,
          entry === NONE ? new Uint8Array(16) : record(inputs, entry >> 2, inputBytes),
        );
        expect(record(corrections, row, rowBytes)).toEqual(xor(xor(t, u), codeword));
        const tweak = (entry & 3) * 2 ** 32 + 2048 * tile + row;
        expect(record(outputs, row, bytes)).toEqual(tweakedHash(record(keys, 1, 32), tweak, t, bytes));
      }
    },
  );
});
