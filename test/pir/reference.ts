// The scheme's arithmetic in plain BigInt and libsodium, to check the kernels against.
import { loadSodium } from '../../ts/runtime/index.ts';

export const N = 4096;
export const PRIMES = [132710401n, 132120577n, 67043329n, 65929217n];
export const PRIME_BITS = [27, 27, 26, 26];
export const M = PRIMES.reduce((a, b) => a * b);

export const mod = (x: bigint, q: bigint) => ((x % q) + q) % q;
export const centred = (x: bigint, q: bigint) => mod(x + q / 2n, q) - q / 2n;
/** round(M / 2^shift) */
export const scale = (shift: number) => (M + (1n << BigInt(shift - 1))) >> BigInt(shift);

function power(base: bigint, exponent: bigint, q: bigint): bigint {
  if (exponent === 0n) return 1n;
  return (power((base * base) % q, exponent / 2n, q) * (exponent % 2n ? base : 1n)) % q;
}

/** The coefficients of the polynomial whose value i is at root^(2j + 1), where j is i with its bits reversed. */
export function interpolate(values: bigint[], q: bigint) {
  let root = 0n;
  for (let base = 2n; power(root, 4096n, q) !== q - 1n; base++) root = power(base, (q - 1n) / 8192n, q);
  const powers = [1n];
  while (powers.length < 2 * N) powers.push((powers.at(-1)! * root) % q);
  const inverse = (exponent: number) => powers[(2 * N - exponent) % (2 * N)];
  // Decimation in time takes its input in bit-reversed order.
  const x = [...values];
  for (let half = 1; half < N; half *= 2) {
    for (let start = 0; start < N; start += 2 * half) {
      for (let k = 0; k < half; k++) {
        const [low, high] = [x[start + k], x[start + k + half] * inverse((k * N) / half)];
        [x[start + k], x[start + k + half]] = [(low + high) % q, mod(low - high, q)];
      }
    }
  }
  const unscale = power(4096n, q - 2n, q);
  return x.map((value, i) => (value * inverse(i) * unscale) % q);
}

/** From one row of values for each prime to coefficients modulo M. */
export function coefficientsOf(rows: bigint[][]) {
  const residues = rows.map((row, j) => interpolate(row, PRIMES[j]));
  const weights = PRIMES.map((q) => (M / q) * power(M / q, q - 2n, q));
  return residues[0].map((_, i) => weights.reduce((sum, weight, j) => sum + weight * residues[j][i], 0n) % M);
}

/** The exact product modulo X^N + 1, of coefficients within 2^110 by small ones, as one product of integers. */
export function multiply(large: bigint[], small: number[]) {
  const pack = (values: bigint[]) =>
    BigInt(
      `0x${values
        .map((x) => x.toString(16).padStart(36, '0'))
        .reverse()
        .join('')}`,
    );
  const signed = (values: bigint[]) =>
    pack(values.map((x) => (x > 0n ? x : 0n))) - pack(values.map((x) => (x < 0n ? -x : 0n)));
  const offset = 1n << 140n;
  const digits = (signed(large) * signed(small.map(BigInt)) + pack(Array(2 * N).fill(offset)))
    .toString(16)
    .padStart(2 * N * 36, '0');
  const digit = (i: number) => BigInt(`0x${digits.substr((2 * N - 1 - i) * 36, 36)}`);
  return large.map((_, i) => digit(i) - digit(i + N));
}

export function substitute(x: number[], exponent: number) {
  const result = Array<number>(N);
  x.forEach((value, i) => {
    result[(i * exponent) % N] = (i * exponent) % (2 * N) < N ? value : 0 - value;
  });
  return result;
}

/** Numbers of the given widths, lowest bit first. */
export function bitReader(bytes: Uint8Array) {
  let [at, pending, filled] = [0, 0n, 0n];
  return (width: number, count = N) =>
    Array.from({ length: count }, () => {
      for (; filled < width; filled += 8n) pending |= BigInt(bytes[at++]) << filled;
      const value = BigInt.asUintN(width, pending);
      pending >>= BigInt(width);
      filled -= BigInt(width);
      return value;
    });
}

async function keystream(key: Uint8Array, nonce: bigint, length: number) {
  const sodium = await loadSodium();
  return new Uint8Array(
    sodium.crypto_stream_chacha20(length, key, new Uint8Array(BigUint64Array.of(nonce).buffer)),
  ).buffer;
}

export async function secretOf(secret: Uint8Array) {
  return Array.from(
    new BigUint64Array(await keystream(secret, 0n, 8 * N)),
    (word) => Number((word * 3n) >> 64n) - 1,
  );
}

export async function uniformOf(seed: Uint8Array, nonce: number) {
  const rows = PRIMES.map(async (q, j) => {
    const words = new Uint32Array(await keystream(seed, (BigInt(j) << 32n) | BigInt(nonce), 20_000));
    return Array.from(words, (word) => BigInt(word % 2 ** PRIME_BITS[j]))
      .filter((value) => value < q)
      .slice(0, N);
  });
  return coefficientsOf(await Promise.all(rows));
}

/** A page's signed coefficients. */
export function pageCoefficients(page: Uint8Array) {
  const streams = [0, 1, 2, 3].map((lane) =>
    bitReader(page.filter((_, at) => (at >> 2) % 4 === lane))(13, N / 4),
  );
  return Array.from({ length: N }, (_, i) => Number(BigInt.asIntN(13, streams[i % 4][i >> 2])));
}

export const mean = (values: number[]) => values.reduce((a, b) => a + b) / values.length;
export const moment = (values: number[], order: number) => mean(values.map((value) => value ** order));
