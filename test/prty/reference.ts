// Plain, slow versions of what the kernels of prty compute, on BigInt and noble.
import { blake3 } from '@noble/hashes/blake3.js';
import { concatBytes } from '../../ts/runtime/index.ts';
import { bit, record, xor } from '../ot/reference.ts';

export const GENERATOR = 0x11bcb6cce6906958aa17f2231050eb39n;

export const toBigInt = (bytes: Uint8Array) => BigInt(`0x0${Buffer.from(bytes).reverse().toString('hex')}`);

/** Bit 0 is the parity, and the rest is value(x) * g(x). */
export function codeword(value: Uint8Array) {
  let product = 0n;
  for (let i = 0; i < 8 * value.length; i++) if (bit(value, i)) product ^= GENERATOR << BigInt(i);
  return (product << 1n) | BigInt(product.toString(2).replaceAll('0', '').length % 2);
}

/** C(value) * delta. */
export function masked(value: Uint8Array, delta: Uint8Array) {
  const word = codeword(value);
  const at = (position: number) => 15 * Number((word >> BigInt(position)) & 1n);
  return delta.map((byte, i) => byte & (at(2 * i) | (at(2 * i + 1) << 4)));
}

export function evaluate({ storeKey, outputKey, valueBytes, columns, rows, rowBytes, delta }, digest) {
  const hash = blake3(digest, { key: storeKey, dkLen: 64 });
  const start = Number(toBigInt(hash.subarray(32, 40)) % BigInt(columns - 255));
  let sum = delta ? masked(hash.subarray(48, 48 + valueBytes), delta) : new Uint8Array(rowBytes);
  for (let i = 0; i < 256; i++) if (bit(hash, i)) sum = xor(sum, record(rows, start + i, rowBytes));
  return blake3(concatBytes([digest, sum]), { key: outputKey, dkLen: 64 });
}
