// Packed bits: bit i is bit i % 8 of byte i / 8.

export const bytesForBits = (count: number): number => Math.ceil(count / 8);

/** The bytes that hold bits `start` to `end`, where `start` is a multiple of 8. */
export const bitRange = (bits: Uint8Array, start: number, end: number): Uint8Array =>
  bits.subarray(start / 8, bytesForBits(end));

export function bitAt(bits: Uint8Array, index: number): boolean {
  return ((bits[index >> 3] >> (index & 7)) & 1) === 1;
}

/** From a list of zeros and ones. */
export function packBits(bits: ArrayLike<number>): Uint8Array {
  const packed = new Uint8Array(bytesForBits(bits.length));
  for (let at = 0; at < bits.length; at++) packed[at >> 3] |= bits[at] << (at & 7);
  return packed;
}

export function countBits(bits: Uint8Array): number {
  let count = 0;
  for (const byte of bits) {
    const pairs = byte - ((byte >> 1) & 0x55);
    const nibbles = (pairs & 0x33) + ((pairs >> 2) & 0x33);
    count += (nibbles + (nibbles >> 4)) & 0x0f;
  }
  return count;
}

/** Guards a kernel against a caller's buffer that is shorter than its count says. */
export function assertLength(name: string, view: { length: number }, length: number): void {
  if (view.length < length)
    throw new RangeError(`${name} has length ${view.length}, where ${length} is needed`);
}

/** Views of `count` equal planes. A plane holds one bit for each of many rows. */
export function splitPlanes(joined: Uint8Array, count: number): Uint8Array[] {
  const bytes = joined.length / count;
  return Array.from({ length: count }, (_, at) => joined.subarray(at * bytes, (at + 1) * bytes));
}
