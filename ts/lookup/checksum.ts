import { checksumParts } from '#kernels/filter';
import { type Run, utf8 } from '../runtime/index.ts';

export const CHECKSUM_BYTES = 32;
const IN_PLACE_BYTES = 1 << 20;

/** A key for `checksum` that only separates its uses. `name` has at most 32 bytes. */
export function domain(name: string): Uint8Array {
  const key = new Uint8Array(CHECKSUM_BYTES);
  key.set(utf8(name));
  return key;
}

/** A collision-resistant hash of the joined parts, and under a secret 32-byte key a PRF. */
export async function checksum(run: Run, key: Uint8Array, ...parts: Uint8Array[]): Promise<Uint8Array> {
  const bytes = parts.reduce((sum, part) => sum + part.length, 0);
  const { out } = await checksumParts(
    run,
    { keyBytes: key, data: parts, bytes },
    { mayRunInPlace: bytes <= IN_PLACE_BYTES },
  );
  return out;
}
