// Hashing breaks the correlation of OTs, and turns their blocks into independent pads.
import { otPads } from '#kernels/ot';
import type { Run } from '../../runtime/index.ts';
import { BLOCK_BYTES, type CotBatch } from './correlated.ts';

/** The offset of the receiver's own pads, and of the sender's for choice 0. For choice 1 it is delta. */
export const NO_OFFSET = new Uint8Array(BLOCK_BYTES);

/** The OTs in one kernel call: about 1 MB of pads, and whole bytes of choices. */
export const padBatch = (bytes: number): number => 8 * Math.ceil(2 ** 17 / Math.max(bytes, BLOCK_BYTES));

/** The arguments common to the kernels that hash OTs `start` to `end` of a batch. */
export function padArguments(
  hashKey: Uint8Array,
  { first, blocks }: CotBatch,
  start: number,
  end: number,
): { key: Uint8Array; first: number; blocks: Uint8Array } {
  return {
    key: hashKey,
    first: first + start,
    blocks: blocks.subarray(start * BLOCK_BYTES, end * BLOCK_BYTES),
  };
}

/** Fills `pads` with the `bytes`-byte hash of each block ⊕ offset. */
export function hashBlocks(
  run: Run,
  hashKey: Uint8Array,
  batch: CotBatch,
  { offset, bytes, pads }: { offset: Uint8Array; bytes: number; pads: Uint8Array },
): Promise<void> {
  return run.each(batch.blocks.length / BLOCK_BYTES, padBatch(bytes), (start, end) =>
    otPads(run, {
      ...padArguments(hashKey, batch, start, end),
      offset,
      count: end - start,
      bytes,
      pads: pads.subarray(start * bytes, end * bytes),
    }),
  );
}

/** As `hashBlocks`, into a new array. */
export async function padsOf(
  run: Run,
  hashKey: Uint8Array,
  batch: CotBatch,
  offset: Uint8Array,
  bytes: number,
): Promise<Uint8Array> {
  const pads = new Uint8Array((batch.blocks.length / BLOCK_BYTES) * bytes);
  await hashBlocks(run, hashKey, batch, { offset, bytes, pads });
  return pads;
}
