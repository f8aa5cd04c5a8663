// Weighted sums of ristretto255 elements, for proofs.

import { curveDecode, curveVartimeSum } from '#kernels/curve';
import type { Elements, Points, Run, Scalars } from '../../runtime/index.ts';
import { batchSize, callBatch, countElements, pointRange, pointsFor, range, sumInParts } from './batches.ts';
import { SCALAR_BYTES } from './scalars.ts';

/** The points behind elements that no other kernel has kept. A bad element is PROTOCOL with its index. */
export async function decode(run: Run, elements: Elements): Promise<Points> {
  const count = countElements(elements);
  const points = pointsFor(count);
  await run.each(count, batchSize(run, count), (start, end) => {
    const inputs = { elements: range(elements, start, end) };
    return callBatch(run, curveDecode, [start, end], inputs, pointRange(points, start, end));
  });
  return points;
}

/** The sum of each point times its weight. Its time depends on the weights, which must be public. */
export async function vartimeSum(run: Run, points: Points, weights: Scalars): Promise<Elements> {
  const parts = await sumInParts(run, curveVartimeSum, points, (part, start, end) => ({
    points: part,
    weights: range(weights, start, end),
  }));
  if (countElements(parts) === 1) return parts;
  const ones = parts.map((_, i) => Number(i % SCALAR_BYTES === 0));
  return vartimeSum(run, await decode(run, parts), ones);
}
