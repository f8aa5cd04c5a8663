import { PsiError } from '../../runtime/index.ts';
import { type Field, field, protocolError } from '../../wire/index.ts';

/** BGV with ring degree N, plain modulus t, and a modulus q that is the product of `primes`. */
export interface RingParameters {
  readonly degree: number;
  readonly plainModulus: number;
  readonly primes: readonly number[];
}

export interface FheParameters extends RingParameters {
  /** The mixed radix in which exponents are written: see wasm/fhe/evaluate.cpp. */
  readonly radices: readonly number[];
  /** Bits a coefficient in each of a result's `radices.length + 1` components. */
  readonly widths: readonly number[];
}

/** The most bits of q for 128-bit security with ternary secrets, by degree (Bossuat et al. 2024). */
export const MAX_MODULUS_BITS: Readonly<Record<number, number>> = { 4096: 106, 8192: 214, 16384: 430 };

// What the kernels' arithmetic allows.
export const MAX_PRIME_BITS = 30;
export const MAX_PRIMES = 14;
export const MAX_WIDTH = 56;
const MAX_PLAIN_BITS = 25;
const MAX_PLACES = 4;
const MAX_TERMS = 4096;
/** The fresh ciphertexts of one evaluation, unpacked. Both sides hold them at once. */
const MAX_POWERS_BYTES = 128 << 20;

/** Primes this small that are 1 modulo 2^16 have a faster transform: see wasm/fhe/narrow.hpp. */
export const NARROW_PRIME_BITS = 27;

export const SEED_BYTES = 64;

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export const bitLength = (value: number): number => 32 - Math.clz32(value);

/** An upper bound on the bits of q. */
const modulusBits = ({ primes }: RingParameters): number => sum(primes.map(bitLength));

/** How many coefficients a polynomial has. */
export const termCount = ({ radices }: FheParameters): number =>
  radices.reduce((all, radix) => all * radix, 1);

/** The radices with the least sum whose product reaches `terms`. */
export function radicesFor(terms: number, places: number): number[] {
  const radices = new Array<number>(places).fill(Math.max(2, Math.floor(terms ** (1 / places))));
  for (let i = 0; radices.reduce((all, radix) => all * radix) < terms; i++) radices[i % places]++;
  return radices;
}

/** How many fresh ciphertexts an evaluation takes. */
export const powerCount = ({ radices }: FheParameters): number => sum(radices) - radices.length;

/** A stored coefficient modulo t. */
export const plainBytes = ({ plainModulus }: RingParameters): number => (plainModulus < 2 ** 16 ? 2 : 4);

/** A stored polynomial: one plaintext for each term. */
export const polynomialBytes = (parameters: FheParameters): number =>
  termCount(parameters) * parameters.degree * plainBytes(parameters);

/** One component of an unpacked ciphertext. */
export const componentBytes = ({ degree, primes }: RingParameters): number => 4 * degree * primes.length;

/** A polynomial whose plaintexts are transformed modulo each prime. */
export const transformedBytes = (parameters: FheParameters): number =>
  termCount(parameters) * componentBytes(parameters);

/** A fresh ciphertext on the wire. */
export const freshBytes = (parameters: RingParameters): number =>
  SEED_BYTES + (parameters.degree / 8) * modulusBits(parameters);

/** A result on the wire. */
export const resultBytes = ({ degree, widths }: FheParameters): number => (degree / 8) * sum(widths);

export const parametersField = field.struct({
  degree: field.u32,
  plainModulus: field.u32,
  primes: field.list(field.u32),
  radices: field.list(field.u16),
  widths: field.list(field.u8),
}) as Field<FheParameters>;

function isWellFormed({ degree, plainModulus, primes, radices, widths }: FheParameters): boolean {
  const within = (value: number, least: number, most: number): boolean => value >= least && value <= most;
  return (
    within(primes.length, 2, MAX_PRIMES) &&
    within(radices.length, 1, MAX_PLACES) &&
    widths.length === radices.length + 1 &&
    plainModulus < 2 ** MAX_PLAIN_BITS &&
    isNttPrime(plainModulus, degree) &&
    new Set(primes).size === primes.length &&
    primes.every(
      (prime) => within(prime, plainModulus + 1, 2 ** MAX_PRIME_BITS) && isNttPrime(prime, degree),
    ) &&
    radices.every((radix) => radix >= 2) &&
    widths.every((width) => within(width, bitLength(plainModulus), MAX_WIDTH))
  );
}

/** Every kernel, and SEAL, may rely on parameters that have passed this. */
export function checkParameters(parameters: FheParameters): void {
  if (!(modulusBits(parameters) <= MAX_MODULUS_BITS[parameters.degree])) {
    throw protocolError('its encryption parameters are not known to give 128-bit security');
  }
  if (!isWellFormed(parameters)) throw protocolError('its encryption parameters are malformed');
  const powersBytes = 2 * componentBytes(parameters) * powerCount(parameters);
  if (termCount(parameters) > MAX_TERMS || powersBytes > MAX_POWERS_BYTES) {
    throw new PsiError('LIMIT', "The peer's encryption parameters need more memory than a query may take.");
  }
}

// Primes that are 1 modulo 2N, so that they have the roots of unity that the NTT needs.

export function isNttPrime(value: number, degree: number): boolean {
  if (value % (2 * degree) !== 1 || value === 1) return false;
  for (let divisor = 3; divisor * divisor <= value; divisor += 2) if (value % divisor === 0) return false;
  return true;
}

export function primeAbove(bound: number, degree: number): number {
  let value = 2 * degree * Math.ceil(bound / (2 * degree)) + 1;
  while (!isNttPrime(value, degree)) value += 2 * degree;
  return value;
}

/** The results of `primeBelow`, since a planner asks for the same few primes thousands of times. */
const known = new Map<number, number>();

/** The greatest prime below `bound`, or 0. */
export function primeBelow(bound: number, degree: number): number {
  if (bound <= 2 * degree) return 0;
  const key = bound * 32 + Math.log2(degree);
  let value = known.get(key);
  if (value === undefined) {
    value = 2 * degree * Math.floor((bound - 2) / (2 * degree)) + 1;
    while (value > 1 && !isNttPrime(value, degree)) value -= 2 * degree;
    value = value > 1 ? value : 0;
    known.set(key, value);
  }
  return value;
}
