import { chacha8 } from '@noble/ciphers/chacha.js';
import { blake3 } from '@noble/hashes/blake3.js';
import { describe, expect, test } from 'vitest';
import { silentExpandReceiver, silentExpandSender } from '#kernels/silent';
import {
  GROUP_MESSAGE_BYTES,
  GROUP_OTS,
  INSTANCE,
  TREE_DEPTH,
  WEAK_INSTANCE,
} from '../../ts/blocks/random-ot/ferret-parameters.ts';
import { utf8 } from '../../ts/runtime/index.ts';
import { bitAt } from '../compare/shares.ts';
import { callKernel } from '../support/kernels.ts';
import { seededBytes } from '../support/random.ts';

const toBig = (bytes) => BigInt(`0x${Buffer.from(bytes).reverse().toString('hex')}`);
const toBytes = (value) => Buffer.from(value.toString(16).padStart(32, '0'), 'hex').reverse();
const blockAt = (blocks, at) => toBig(blocks.subarray(16 * at, 16 * at + 16));

const key = seededBytes('key', 32);
const delta = seededBytes('delta', 16);

describe.each([INSTANCE, WEAK_INSTANCE])('a secret of 2^$secretBits places', ({ secretBits, baseOts }) => {
  const base = seededBytes('base', 16 * baseOts);

  /** The base OT that group 0 spends on a level of a tree. */
  const baseOt = (level, lane) => 2 ** secretBits + 4 * level + lane;

  /** In group 0, a tweak is a reachable block of BLAKE3's output. */
  function hash(label, block, tweak, bytes) {
    const reader = blake3.create({ key: blake3(utf8(label), { key }) }).update(toBytes(block));
    reader.xof(0);
    // Seeks to an output block, which noble has no public call for.
    Object.assign(reader, { chunkOut: tweak, posOut: 64 });
    return reader.xof(bytes);
  }

  const xorAll = (blocks) => blocks.reduce((sum, block) => sum ^ block);

  /** One tree of the group: a trunk of nine levels, whose ends fan out under the pads of two more. */
  function plainTree(lane) {
    const message = [];
    function halfTree(depth, numbersBefore) {
      let nodes = [toBig(delta)];
      for (let level = 0; level < depth; level++) {
        const lefts = nodes.map((node, index) =>
          toBig(hash('trees', node, 4 * (numbersBefore + 2 ** level + index) + lane, 16)),
        );
        nodes = nodes.flatMap((node, index) => [lefts[index], node ^ lefts[index]]);
        message.push(xorAll(lefts) ^ blockAt(base, baseOt(message.length, lane)));
      }
      return nodes;
    }
    const [ends, pads] = [halfTree(9, 0), halfTree(2, 1024)];
    const fans = ends.map((end, index) => hash('trees', end, 4 * (512 + index) + lane, 64));
    for (const [way, pad] of pads.entries()) message.push(pad ^ xorAll(fans.map((fan) => blockAt(fan, way))));
    return { leaves: fans.flatMap((fan) => pads.map((_, way) => blockAt(fan, way))), message };
  }

  /** Ten columns for each output. Each bit of the keystream is used at most once. */
  function plainColumns() {
    const [split, lacking] = secretBits === 17 ? [15, 2] : [14, 4];
    const quads = Math.ceil((10 * GROUP_OTS) / (8 * split));
    const stream = new Uint32Array(
      chacha8(blake3(utf8('matrix'), { key }), new Uint8Array(12), new Uint8Array(256 * quads)).buffer,
    );
    const columns = [];
    for (let quad = 0; quad < quads; quad++) {
      const word = (w, lane) => stream[64 * quad + 16 * lane + w];
      const spare = (w, lane) =>
        (word(split + ((w * lacking) >> 5), lane) >>> ((w * lacking) % 32)) % 2 ** lacking;
      for (let w = 0; w < split; w++) {
        for (let lane = 0; lane < 4; lane++) columns.push(word(w, lane) % 2 ** secretBits);
        for (let lane = 0; lane < 4; lane++)
          columns.push((word(w, lane) >>> secretBits) + 2 ** (32 - secretBits) * spare(w, lane));
      }
    }
    return columns;
  }

  /** With 0 bits, the correlated blocks take the place of the pads for choice 0. */
  async function expandSender(count, bits) {
    const one = new Uint8Array((count * (bits || 128)) / 8);
    const { message, zero } = await callKernel(silentExpandSender, {
      key,
      delta,
      base,
      secretBits,
      serial: 0,
      count,
      bits,
      one,
    });
    return [message, zero, one];
  }

  test("the sender's expansion equals plain trees plus a plain sparse product", async () => {
    const [message, blocks] = await expandSender(GROUP_OTS, 0);
    const trees = [0, 1, 2, 3].map(plainTree);
    const columns = plainColumns();
    for (let at = 0; at < GROUP_MESSAGE_BYTES / 16; at++)
      expect(blockAt(message, at)).toBe(trees[at % 4].message[at >> 2]);
    const expected = (at) =>
      xorAll(columns.slice(10 * at, 10 * at + 10).map((column) => blockAt(base, column))) ^
      trees[at % 4].leaves[at >> 2];
    expect(Array.from({ length: GROUP_OTS }).findIndex((_, at) => blockAt(blocks, at) !== expected(at))).toBe(
      -1,
    );
  });

  test.each([
    [24, 1],
    [1, 8],
    [11, 16],
    [12, 16],
    [7, 72],
    [5, 128],
    [6, 136],
    [9, 512],
  ])("%i pads of %i bits are noble's BLAKE3 of the blocks, without and with delta", async (count, bits) => {
    const [, blocks] = await expandSender(count, 0);
    const [, ...pads] = await expandSender(count, bits);
    for (const [choice, offset] of [0n, toBig(delta)].entries()) {
      for (let at = 0; at < count; at++) {
        const expected = hash('pads', blockAt(blocks, at) ^ offset, at, Math.ceil(bits / 8));
        if (bits === 1) expect(bitAt(pads[choice], at)).toBe(bitAt(expected, at % 4));
        else expect(pads[choice].subarray((at * bits) / 8, ((at + 1) * bits) / 8)).toEqual(expected);
      }
    }
  });

  test.each([
    ['all zero', new Uint8Array(baseOts / 8)],
    ['all one', new Uint8Array(baseOts / 8).fill(255)],
    ['random', seededBytes('choices', baseOts / 8)],
  ])(
    "the receiver's choices are that product plus one noisy leaf a tree, for %s base choices",
    async (_, bits) => {
      const [message, sent] = await expandSender(GROUP_OTS, 0);
      const shifted = base.map((byte, at) => byte ^ (delta[at % 16] * bitAt(bits, at >> 4)));
      const args = {
        key,
        baseChoices: bits,
        base: shifted,
        secretBits,
        serial: 0,
        count: GROUP_OTS,
        bits: 0,
        message,
      };
      const { choices, pads: blocks } = await callKernel(silentExpandReceiver, args);
      expect(
        blocks.every((byte, at) => byte === (sent[at] ^ (delta[at % 16] * bitAt(choices, at >> 4)))),
      ).toBe(true);

      const columns = plainColumns();
      const noisy = [...Array(GROUP_OTS).keys()].filter((at) =>
        columns
          .slice(10 * at, 10 * at + 10)
          .reduce((sum, column) => sum ^ bitAt(bits, column), bitAt(choices, at)),
      );
      const paths = [0, 1, 2, 3].map((lane) => {
        let leaf = 0;
        for (let level = 0; level < TREE_DEPTH; level++)
          leaf = 2 * leaf + 1 - bitAt(bits, baseOt(level, lane));
        return 4 * leaf + lane;
      });
      expect(noisy).toEqual(paths.sort((a, b) => a - b));
    },
  );
});
