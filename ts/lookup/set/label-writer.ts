import kernels from '#kernels/filter';
import type { LabelBatch } from '../../blocks/keys/index.ts';
import { output, type Run, randomBytes } from '../../runtime/index.ts';
import { draftStrideOf } from './merge.ts';

const NONCE_BYTES = 12;

/** Drafts from whole OPRF outputs. Nonces are random, since a counter would repeat after a restore. */
export async function sealLabels(
  run: Run,
  outputs: Uint8Array,
  { texts, offsets }: LabelBatch,
  positions: Uint32Array,
  labelBytes: number,
): Promise<Uint8Array> {
  const count = positions.length;
  const { outputs: drafts } = await run.call(kernels, 'labels_seal', [
    outputs,
    texts,
    offsets,
    randomBytes(count * NONCE_BYTES),
    positions,
    count,
    labelBytes,
    output(count * draftStrideOf(labelBytes)),
  ]);
  return drafts[0];
}
