// Scalars: 32 little-endian bytes, below the group's order l = 2^252 + about 2^124.4.

import { curveScalarInvert } from '#kernels/curve';
import { type Run, randomBytes, type Scalars } from '../../runtime/index.ts';
import { mapBatches, range } from './batches.ts';

export const SCALAR_BYTES = 32;

const ORDER = 2n ** 252n + 27742317777372353535851937790883648493n;
const BATCH_SCALARS = 16_384;

/** Whether the bytes are one canonical, non-zero scalar. It reads them all, without a branch. */
export function isScalar(bytes: Uint8Array): boolean {
  if (bytes.length !== SCALAR_BYTES) return false;
  let borrow = 0;
  let bits = 0;
  for (let i = 0; i < SCALAR_BYTES; i++) {
    borrow = (bytes[i] - Number((ORDER >> BigInt(8 * i)) & 0xffn) + borrow) >> 8;
    bits |= bytes[i];
  }
  return (borrow & -bits) < 0;
}

/** Uniform below 2^252, which is within 2^-127 of uniform among the non-zero scalars. */
export function randomScalars(count: number): Scalars {
  const scalars = randomBytes(count * SCALAR_BYTES);
  for (let top = SCALAR_BYTES - 1; top < scalars.length; top += SCALAR_BYTES) scalars[top] &= 0x0f;
  return scalars;
}

/** None may be zero. */
export function invertScalars(run: Run, scalars: Scalars): Promise<Scalars> {
  return mapBatches(
    run,
    curveScalarInvert,
    scalars.length / SCALAR_BYTES,
    (start, end) => ({ scalars: range(scalars, start, end) }),
    BATCH_SCALARS,
  );
}
