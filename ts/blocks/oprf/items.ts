// An OPRF's inputs and outputs, in any suite.
import type { Run } from '../../runtime/index.ts';
import { batchSize } from '../group/batches.ts';

/** Item `i` is `bytes[offsets[i] .. offsets[i + 1]]`. */
export interface Items {
  readonly count: number;
  readonly bytes: Uint8Array;
  readonly offsets: Uint32Array;
}

export const OUTPUT_BYTES = 64;

/** Long items make batches shorter, so that hashing them does not hold a thread. */
const BATCH_BYTES = 1 << 20;

/** Calls `work` on batches of at most `most` items, over all threads. */
export function eachBatch(
  run: Run,
  { count, bytes, offsets }: Items,
  work: (batch: Omit<Items, 'count'>, start: number, end: number) => Promise<void>,
  most?: number,
): Promise<void> {
  const visit = async (start: number, end: number): Promise<void> => {
    const batch = bytes.subarray(offsets[start], offsets[end]);
    if (batch.length <= BATCH_BYTES || end - start === 1) {
      return work({ bytes: batch, offsets: offsets.subarray(start, end + 1) }, start, end);
    }
    const middle = (start + end) >>> 1;
    await visit(start, middle);
    await visit(middle, end);
  };
  return run.each(count, batchSize(run, count, most), visit);
}

export function outputsFor({ count }: Items, outputBytes: number): Uint8Array {
  if (outputBytes > OUTPUT_BYTES) throw new RangeError(`An output has only ${OUTPUT_BYTES} bytes`);
  return new Uint8Array(count * outputBytes);
}
