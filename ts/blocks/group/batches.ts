// How work on the curve is cut into kernel calls.
import {
  type Elements,
  type Failure,
  type Kernel,
  type Output,
  type Points,
  PsiError,
  type Run,
} from '../../runtime/index.ts';

export const ELEMENT_BYTES = 32;
/** A decoded element, as kernels keep it for a weighted sum, which would otherwise take its square root again. */
const POINT_BYTES = 120;

const LANES = 4;
/** About 10 ms of multiplications, beside which a call's own cost vanishes. */
const BATCH_ITEMS = 256;
/** A job of no more items takes about a millisecond. */
const IN_PLACE_ITEMS = 16;
const BATCH_TERMS = 4096;
/** A weighted sum's doublings cost as much as some 40 terms, so few terms are not worth a second thread. */
const MIN_BATCH_TERMS = 128;

/** The size of equal batches of at most `most` items that give every thread the same number of them. */
export function batchSize(run: Run, count: number, most: number = BATCH_ITEMS): number {
  const batches = run.threads * Math.ceil(count / (run.threads * most));
  return count === 0 ? LANES : LANES * Math.ceil(count / (batches * LANES));
}

/** Entries `start` to `end` of a packed buffer. */
export function range(
  packed: Uint8Array,
  start: number,
  end: number,
  width: number = ELEMENT_BYTES,
): Uint8Array {
  return packed.subarray(start * width, end * width);
}

/** How many elements a buffer holds, which a peer may have sent. */
export function countElements(elements: Elements, expected?: number): number {
  const count = elements.length / ELEMENT_BYTES;
  if (Number.isInteger(count) && count === (expected ?? count)) return count;
  throw new PsiError(
    'PROTOCOL',
    'The peer sent the wrong number of group elements. Check that it runs veilset.',
  );
}

/** What a kernel takes beside the number of items and the place for its results. */
type Inputs<Args> = NoInfer<Omit<Args, 'count' | 'out'>>;

/** Calls a kernel on items `start` to `end`, and throws if it refuses an element. */
export async function callBatch<Args extends { count: number; out?: Output }>(
  run: Run,
  kernel: Kernel<Args>,
  [start, end]: [number, number],
  inputs: Inputs<Args>,
  out: Uint8Array,
): Promise<void> {
  const args = { ...inputs, count: end - start, out };
  const result = await run.invoke(kernel.declaration, args, { mayRunInPlace: end <= IN_PLACE_ITEMS });
  if (!('detail' in result)) return;
  throw new PsiError('PROTOCOL', 'The peer sent an invalid group element. Check that it runs veilset.', {
    index: start + (result as Failure).detail,
  });
}

/** Runs a kernel, whose `out` takes 32 bytes an item, over all threads. */
export async function mapBatches<Args extends { count: number; out?: Output }>(
  run: Run,
  kernel: Kernel<Args>,
  count: number,
  inputs: (start: number, end: number) => Inputs<Args>,
  most?: number,
): Promise<Uint8Array> {
  const results = new Uint8Array(count * ELEMENT_BYTES);
  await run.each(count, batchSize(run, count, most), (start, end) =>
    callBatch(run, kernel, [start, end], inputs(start, end), range(results, start, end)),
  );
  return results;
}

/** Room for the points behind so many elements. */
export function pointsFor(count: number): Points {
  return new Uint8Array(count * POINT_BYTES);
}

/** Points `start` to `end`, if any are being kept. */
export function pointRange<Points extends Uint8Array | undefined>(
  points: Points,
  start: number,
  end: number,
): Points {
  return (points && range(points, start, end, POINT_BYTES)) as Points;
}

/** Runs a weighted sum of points over all threads, and gives one element for each part of it. */
export async function sumInParts<Args extends { count: number; out?: Output }>(
  run: Run,
  kernel: Kernel<Args>,
  points: Points,
  inputs: (points: Points, start: number, end: number) => Inputs<Args>,
): Promise<Uint8Array> {
  const count = points.length / POINT_BYTES;
  const size = Math.max(MIN_BATCH_TERMS, batchSize(run, count, BATCH_TERMS));
  const parts = new Uint8Array(Math.ceil(count / size) * ELEMENT_BYTES);
  await run.each(count, size, (start, end) => {
    const terms = inputs(pointRange(points, start, end), start, end);
    return callBatch(run, kernel, [start, end], terms, range(parts, start / size, start / size + 1));
  });
  return parts;
}
