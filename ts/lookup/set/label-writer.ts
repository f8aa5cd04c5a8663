import { labelsSeal } from '#kernels/filter';
import type { LabelBatch } from '../../blocks/keys/index.ts';
import { type Run, randomBytes } from '../../runtime/index.ts';

/** Drafts from whole OPRF outputs. Nonces are random, since a counter would repeat after a restore. */
export async function sealLabels(
  run: Run,
  outputs: Uint8Array,
  { texts, offsets }: LabelBatch,
  positions: Uint32Array,
  labelBytes: number,
): Promise<Uint8Array> {
  const count = positions.length;
  const nonces = randomBytes(labelsSeal.bytes('nonces', { count }));
  return (await labelsSeal(run, { outputs, texts, offsets, nonces, positions, count, labelBytes })).drafts;
}
