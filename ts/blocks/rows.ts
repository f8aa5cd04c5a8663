// Small steps on packed rows and bits.
import { rowsPresent, rowsSelect, rowsXor } from '#kernels/switching';
import type { Run } from '../runtime/index.ts';
import { bitRange, bytesForBits } from './bits.ts';

const STEP_BYTES = 1 << 21;

export async function xorBytes(run: Run, a: Uint8Array, b: Uint8Array): Promise<Uint8Array> {
  const sum = new Uint8Array(a.length);
  await run.each(a.length, STEP_BYTES, (start, end) => {
    const [left, right, out] = [a, b, sum].map((bytes) => bytes.subarray(start, end));
    return rowsXor(run, { a: left, b: right, bytes: end - start, out });
  });
  return sum;
}

export const invert = (run: Run, bits: Uint8Array): Promise<Uint8Array> =>
  xorBytes(run, bits, new Uint8Array(bits.length).fill(0xff));

/** As `xorBytes`, for two secrets that have no further use: it wipes both. */
export async function xorAndWipe(run: Run, a: Uint8Array, b: Uint8Array): Promise<Uint8Array> {
  try {
    return await xorBytes(run, a, b);
  } finally {
    run.wipe(a, b);
  }
}

/** Row i is that of `ifSet` where bit i is set, and else that of `ifClear`. The bits may be secret. */
export async function selectRows(
  run: Run,
  bits: Uint8Array,
  ifClear: Uint8Array,
  ifSet: Uint8Array,
  width: number,
): Promise<Uint8Array> {
  const selected = new Uint8Array(ifClear.length);
  await run.each(ifClear.length / width, 8 * Math.ceil(STEP_BYTES / width / 8), (start, end) => {
    const [clear, set, out] = [ifClear, ifSet, selected].map((rows) =>
      rows.subarray(start * width, end * width),
    );
    return rowsSelect(run, {
      bits: bitRange(bits, start, end),
      ifClear: clear,
      ifSet: set,
      count: end - start,
      width,
      out,
    });
  });
  return selected;
}

/** A bit for each word, set where it is not NONE. */
export async function presentBits(run: Run, words: Uint32Array): Promise<Uint8Array> {
  const bits = new Uint8Array(bytesForBits(words.length));
  await run.each(words.length, STEP_BYTES / 4, (start, end) =>
    rowsPresent(run, {
      words: words.subarray(start, end),
      count: end - start,
      bits: bitRange(bits, start, end),
    }),
  );
  return bits;
}
