// Permutation-based hashing, behind a pseudorandom permutation of the items.
import { fheDirectLocate } from '#kernels/fhe';
import type { Run } from '../../../runtime/index.ts';
import { ID_BYTES } from '../../set/records.ts';

/** Four words that choose an item's bins, and then its value in the first of them. The next two add 1 and 2. */
export const PLACE_BYTES: number = fheDirectLocate.bytes('places', { count: 1 });
export const VALUE_OFFSET = 16;

export async function locate(
  run: Run,
  seed: Uint8Array,
  bins: number,
  ids: readonly Uint8Array[],
): Promise<Uint8Array> {
  const count = ids.reduce((bytes, view) => bytes + view.length, 0) / ID_BYTES;
  return (await fheDirectLocate(run, { seed, binCount: bins, ids, count })).places;
}
