// Loops over a range of indexes.
import type { Run } from '../runtime/index.ts';

const SLICE = 1 << 16;

/** A loop over millions of indexes that lets the event loop turn. */
export async function forEachIndex(run: Run, count: number, visit: (index: number) => void): Promise<void> {
  for (let start = 0; start < count; start += SLICE) {
    const end = Math.min(count, start + SLICE);
    for (let index = start; index < end; index++) visit(index);
    await run.yieldIfDue();
  }
}

/** The least index in [0, count] from which `reached` holds. */
export function search(count: number, reached: (index: number) => boolean): number {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
