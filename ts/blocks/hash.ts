// Keyed BLAKE3 of packed keys, of rows and of single messages.
import { digestPacked, digestRows } from '#kernels/digest';
import type { Run } from '../runtime/index.ts';

/** The size of a hash key, and of the longest hash. */
export const HASH_BYTES = 32;

const BATCH_ROWS = 1 << 16;

/** Hashes each key of a batch to `width` bytes. */
export async function hashPacked(
  run: Run,
  key: Uint8Array,
  { count, bytes, offsets }: { count: number; bytes: Uint8Array; offsets: Uint32Array },
  width: number,
): Promise<Uint8Array> {
  return (await digestPacked(run, { key, bytes, offsets, count, width })).hashes;
}

/** Hashes each row of `rowBytes` to `width` bytes. */
export async function hashRows(
  run: Run,
  key: Uint8Array,
  rows: Uint8Array,
  rowBytes: number,
  width = HASH_BYTES,
): Promise<Uint8Array> {
  const count = rows.length / rowBytes;
  const hashes = new Uint8Array(count * width);
  await run.each(count, BATCH_ROWS, (start, end) => {
    const some = rows.subarray(start * rowBytes, end * rowBytes);
    const out = hashes.subarray(start * width, end * width);
    return digestRows(run, { key, rows: some, rowBytes, count: end - start, width, hashes: out });
  });
  return hashes;
}

/** Hashes one message, which must not be empty. */
export function hashMessage(run: Run, key: Uint8Array, message: Uint8Array): Promise<Uint8Array> {
  return hashRows(run, key, message, message.length);
}
