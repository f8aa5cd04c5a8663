import { curveVartimeSum } from '#kernels/curve';
import type { Run } from '../../runtime/index.ts';
import { batchSize, callBatch, countElements, ELEMENT_BYTES, range } from './batches.ts';
import { SCALAR_BYTES } from './scalars.ts';

const BATCH_TERMS = 2048;
/** Emptying the buckets costs as much as some 70 terms, so fewer are not worth a second thread. */
const MIN_BATCH_TERMS = 128;

/** The sum of each element times its weight. Its time depends on the weights, which must be public. */
export async function vartimeSum(run: Run, elements: Uint8Array, weights: Uint8Array): Promise<Uint8Array> {
  const count = countElements(elements, weights.length / SCALAR_BYTES);
  const size = Math.max(MIN_BATCH_TERMS, batchSize(run, count, BATCH_TERMS));
  const parts = Math.max(1, Math.ceil(count / size));
  const sums = new Uint8Array(parts * ELEMENT_BYTES);
  await run.each(count, size, (start, end) =>
    callBatch(
      run,
      curveVartimeSum,
      [start, end],
      { elements: range(elements, start, end), weights: range(weights, start, end) },
      range(sums, start / size, start / size + 1),
    ),
  );
  if (parts === 1) return sums;
  const ones = new Uint8Array(parts * SCALAR_BYTES).map((_, i) => Number(i % SCALAR_BYTES === 0));
  return vartimeSum(run, sums, ones);
}
