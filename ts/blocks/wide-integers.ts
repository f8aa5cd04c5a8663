// Signed integers of 128 bits, little-endian, in which sums of 64-bit values never overflow.
import { viewOf } from '../runtime/index.ts';

export const WIDE_BYTES = 16;

export interface WideValues {
  readonly values: BigInt64Array;
  /** Present where repeats were added: a row's exact total is its value plus 2^64 times its carry. */
  readonly carries?: Int32Array;
}

/** Row i has entry `numbers[i]` of each column, or zeros where that is past the columns' end. */
export function wideRows(columns: readonly WideValues[], numbers: Uint32Array): Int32Array {
  const rows = new Int32Array(4 * columns.length * numbers.length);
  columns.forEach(({ values, carries }, column) => {
    const words = new Int32Array(values.buffer);
    numbers.forEach((number, row) => {
      if (number >= values.length) return;
      const at = 4 * (row * columns.length + column);
      rows[at] = words[2 * number];
      rows[at + 1] = words[2 * number + 1];
      rows[at + 2] = (rows[at + 1] >> 31) + (carries?.[number] ?? 0);
      rows[at + 3] = rows[at + 2] >> 31;
    });
  });
  return rows;
}

export function readWide(bytes: Uint8Array): bigint[] {
  const view = viewOf(bytes);
  return Array.from({ length: bytes.length / WIDE_BYTES }, (_, number) => {
    const at = WIDE_BYTES * number;
    return (view.getBigInt64(at + 8, true) << 64n) + view.getBigUint64(at, true);
  });
}

export function writeWide(numbers: readonly bigint[]): Uint8Array {
  return new Uint8Array(BigInt64Array.from(numbers.flatMap((number) => [number, number >> 64n])).buffer);
}
