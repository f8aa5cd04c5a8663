// SoftSpokenOT (Roy 2022), semi-honest: correlated OTs at 128 / k bits each. With k = 1 it is IKNP.

import { otExtendReceiver, otExtendSender, otGrowTrees, otPunctureTrees } from '#kernels/ot';
import { Pipeline, type Run, randomBytes } from '../../runtime/index.ts';
import { expect, message, type Role, send } from '../../wire/index.ts';
import { assertLength, bitRange, bytesForBits } from '../bits.ts';
import type { Cost } from '../cost.ts';
import { receiveBaseOts, sendBaseOts } from './base.ts';
import { BLOCK_BYTES, type CotBatch, type CotReceiver, type CotSender } from './correlated.ts';
import { RowCounter, TILE_ROWS } from './tiles.ts';

/** The bits of each small field. A wider one saves traffic, and takes 2^k / k streams for each bit of delta. */
export type FieldBits = 1 | 2 | 4 | 8;

const TreeSums = message.raw('ot.tree-sums');
const Corrections = message.raw('ot.corrections');

/** OTs in one message and one kernel call. */
const BATCH = 32 * TILE_ROWS;
/** The kernels transpose this many OTs at once. */
const SQUARE = 128;
const MAX_OTS = 2 ** 32 * TILE_ROWS;
const STREAM_BYTES_A_SECOND = 1.4e9;

/** About what any extension costs before its first OT: traffic, and seconds of one core for both sides. */
export const OT_SETUP = { bytes: 20_000, seconds: 0.06 } as const;

/** The traffic of one correlated OT, and the seconds of one core that both sides spend on its streams. */
export function softSpokenCost(k: number): Cost {
  const bytes = BLOCK_BYTES / k;
  return { bytes, seconds: (bytes * (2 ** (k + 1) - 1)) / STREAM_BYTES_A_SECOND };
}

/**
 * The k that is quickest on a link of so many Mbit/s, by `softSpokenCost`. Both sides derive it, so the
 * thresholds are part of the protocol.
 */
export function softSpokenWidth(bandwidth: number): FieldBits {
  if (bandwidth < 25) return 8;
  return bandwidth < 700 ? 4 : 2;
}

const wholeSquares = (count: number): number => Math.ceil(count / SQUARE) * SQUARE;

export async function* softSpokenSender(run: Run, k: FieldBits): Role<CotSender> {
  const delta = run.secret(randomBytes(BLOCK_BYTES));
  const { keys, transcript } = yield* receiveBaseOts(run, run.secret(delta.map((byte) => ~byte)));
  const sums = yield* expect(TreeSums, { exactly: otPunctureTrees.bytes('sums', { k }) });
  const trees = await otPunctureTrees(run, { k, delta, keys, sums });
  const leaves = run.share(trees.leaves);
  const rows = new RowCounter(MAX_OTS);

  return {
    delta,
    hashKey: transcript,
    async *extend(count, mode): Role<CotBatch> {
      const first = rows.take(count);
      const drawn = Number(mode === 'random');
      const padded = wholeSquares(count);
      const blocks = new Uint8Array(padded * BLOCK_BYTES);
      const pipeline = new Pipeline(run);
      for (let start = 0; start < padded; start += BATCH) {
        const size = Math.min(BATCH, padded - start);
        const batch = { k, tile: (first + start) / TILE_ROWS, squares: size / SQUARE, drawn };
        const corrections = yield* expect(Corrections, {
          exactly: otExtendSender.bytes('corrections', batch),
        });
        const out = blocks.subarray(start * BLOCK_BYTES, (start + size) * BLOCK_BYTES);
        await pipeline.push(otExtendSender(run, { ...batch, leaves, delta, corrections, blocks: out }));
      }
      await pipeline.drain();
      return { first, blocks: trimmed(blocks, count * BLOCK_BYTES) };
    },
  };
}

export async function* softSpokenReceiver(run: Run, k: FieldBits): Role<CotReceiver> {
  const { zero, one, transcript } = yield* sendBaseOts(run);
  const trees = await otGrowTrees(run, { k, zero, one });
  const leaves = run.share(trees.leaves);
  yield* send(TreeSums, trees.sums);
  const rows = new RowCounter(MAX_OTS);

  return {
    hashKey: transcript,
    async *extend(count, given): Role<CotBatch & { choices: Uint8Array }> {
      const first = rows.take(count);
      const drawn = Number(given === undefined);
      const padded = wholeSquares(count);
      const blocks = new Uint8Array(padded * BLOCK_BYTES);
      const choices = new Uint8Array(padded / 8);
      if (given) {
        assertLength('choices', given, bytesForBits(count));
        choices.set(bitRange(given, 0, count));
      }
      const batches = run.batches(padded, BATCH, (start, end) =>
        otExtendReceiver(run, {
          k,
          leaves,
          tile: (first + start) / TILE_ROWS,
          squares: (end - start) / SQUARE,
          drawn,
          choices: bitRange(choices, start, end),
          blocks: blocks.subarray(start * BLOCK_BYTES, end * BLOCK_BYTES),
        }),
      );
      for await (const { corrections } of batches) yield* send(Corrections, corrections);
      if (count % 8 !== 0) choices[Math.floor(count / 8)] &= (1 << (count % 8)) - 1;
      return {
        first,
        blocks: trimmed(blocks, count * BLOCK_BYTES),
        choices: trimmed(choices, bytesForBits(count)),
      };
    },
  };
}

/** Extension rounds a count up to whole squares. The caller never sees the extra blocks, so they are wiped here. */
function trimmed(bytes: Uint8Array, length: number): Uint8Array {
  return bytes.fill(0, length).subarray(0, length);
}
