// SEAL's saved objects, from bare coefficients and back. Its loader only ever sees headers written here.

/** SEAL's magic number, header size and version 4.1, without compression. */
const MAGIC = 0x01_04_10_a1_5en;
/** An array has a header of its own, and its length. */
const ARRAY_HEADER_BYTES = 24;
export const PLAINTEXT_HEADER_BYTES = 64 + ARRAY_HEADER_BYTES;
/** A public key is saved as a ciphertext. */
export const CIPHERTEXT_HEADER_BYTES = 89 + ARRAY_HEADER_BYTES;
/** The double 1.0, which is the scale outside CKKS. */
export const UNIT_SCALE = 0x3ff0_0000_0000_0000n;

const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

export function writeFields(saved: Uint8Array, at: number, fields: readonly (number | bigint)[]): void {
  for (const [i, value] of fields.entries()) viewOf(saved).setBigUint64(at + 8 * i, BigInt(value), true);
}

/**
 * A saved object that ends in an array of 64-bit words, with its own fields left blank, and that array as
 * twice as many 32-bit ones.
 */
export function frame(headerBytes: number, count: number): { saved: Uint8Array; halves: Uint32Array } {
  // The object starts a little way into its buffer, so that the array is aligned.
  const start = 8 * Math.ceil(headerBytes / 8);
  const buffer = new ArrayBuffer(start + 8 * count);
  const saved = new Uint8Array(buffer, start - headerBytes);
  writeFields(saved, 0, [MAGIC, saved.length]);
  writeFields(saved, headerBytes - ARRAY_HEADER_BYTES, [MAGIC, ARRAY_HEADER_BYTES + 8 * count, count]);
  return { saved, halves: new Uint32Array(buffer, start) };
}

/** The first `count` words of a saved object's array, and zeros past its end. Wipes `saved`. */
export function takeArray(saved: Uint8Array, headerBytes: number, count: number): Uint32Array<ArrayBuffer> {
  const [view, words] = [viewOf(saved), new Uint32Array(count)];
  const present = Math.min(count, view.getUint32(headerBytes - 8, true));
  for (let i = 0; i < present; i++) words[i] = view.getUint32(headerBytes + 8 * i, true);
  saved.fill(0);
  return words;
}
