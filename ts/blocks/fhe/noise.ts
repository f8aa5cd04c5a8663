// The noise of a result, and the smallest moduli that still decrypt it.
//
// A ciphertext's phase is m + t·e, and decrypts while every coefficient stays below q / 2. The model
// is the usual average-case one: coefficients are sums of thousands of uncorrelated terms, so their
// variances add, and a ring product multiplies two variances and N.
import {
  bitLength,
  type FheParameters,
  MAX_MODULUS_BITS,
  MAX_PRIME_BITS,
  MAX_PRIMES,
  MAX_WIDTH,
  NARROW_PRIME_BITS,
  primeBelow,
  sum,
} from './parameters.ts';

export type Circuit = Pick<FheParameters, 'degree' | 'plainModulus' | 'radices'>;

const FAILURE_BITS = 40;
/** SEAL's errors are centred binomial, from 21 pairs of coins. */
const ERROR_VARIANCE = 10.5;
/** Room for a key or an error that is larger than average, which makes the tails heavier than Gaussian. */
const VARIANCE_MARGIN = 2;
/** Of the variance that a result may have, the part for rounding each component after the first. */
const ROUNDING_SHARE = 1 / 8;
/** How much finer than any component's width the modulus is under which a result is decrypted. */
const SPARE_BITS = 3;

/** The standard deviation of a result's phase, before modulus switching. */
export function evaluationNoise({ degree, plainModulus, radices }: Circuit): number {
  const uniform = plainModulus ** 2 / 12;
  const fresh = uniform + plainModulus ** 2 * ERROR_VARIANCE;
  return Math.sqrt(
    radices.reduce((variance, radix) => variance * (1 + (radix - 1) * degree * fresh), uniform),
  );
}

/** How many deviations no coefficient of `results` ciphertexts exceeds, but with probability 2^-40. */
export function tailFactor(degree: number, results: number): number {
  return Math.sqrt(2 * VARIANCE_MARGIN * Math.LN2 * (FAILURE_BITS + Math.log2(2 * degree * results)));
}

/**
 * A component is rounded twice: to its width, and by the client to the `keptBits` of all primes but the
 * last. Each time component i gains t·ε·s^i, in units of q. A ternary s^i has a variance of i! (2N/3)^i.
 */
function roundingVariance(circuit: Circuit, component: number, width: number, keptBits = Infinity): number {
  let variance = (circuit.plainModulus ** 2 * (4 ** -width + 4 ** -keptBits)) / 12;
  for (let i = 1; i <= component; i++) variance *= (i * 2 * circuit.degree) / 3;
  return variance;
}

function laterRoundings(circuit: Circuit, widths: readonly number[], keptBits: number): number {
  return sum(widths.slice(1).map((width, i) => roundingVariance(circuit, i + 1, width, keptBits)));
}

/** What is left of one half, in units of q, after the worst rounding of the first component. */
const headroom = ({ plainModulus }: Circuit, firstWidth: number, keptBits = Infinity): number =>
  Math.max(0, 1 - plainModulus * (2 ** -firstWidth + 2 ** -keptBits)) / 2;

const bitsOf = (primes: readonly number[]): number => sum(primes.map(Math.log2));

/** Some coefficient of `results` ciphertexts decrypts wrongly with probability at most 2^-(this). */
export function failureBits(parameters: FheParameters, results: number): number {
  const { degree, primes, widths } = parameters;
  const keptBits = bitsOf(primes.slice(0, -1));
  const evaluation = evaluationNoise(parameters) / 2 ** bitsOf(primes);
  const variance = VARIANCE_MARGIN * (evaluation ** 2 + laterRoundings(parameters, widths, keptBits));
  const room = headroom(parameters, widths[0], keptBits);
  return room ** 2 / (2 * variance * Math.LN2) - Math.log2(2 * degree * results);
}

/** Nearly equal sizes, as few as can add up to `bits`, largest first. */
function sizesOf(bits: number): number[] {
  const count = Math.ceil(bits / MAX_PRIME_BITS);
  return Array.from({ length: count }, (_, i) => Math.floor((bits + count - 1 - i) / count));
}

/** Primes just below powers of two, that have `leastBits` in all and `keptBits` without the last. */
function primesFor(leastBits: number, keptBits: number, circuit: Circuit): number[] | undefined {
  const { degree, plainModulus } = circuit;
  const kept = Math.floor(keptBits) + 1;
  for (let bits = Math.ceil(leastBits); bits <= MAX_MODULUS_BITS[degree]; bits++) {
    const even = sizesOf(bits);
    const sizes = sum(even.slice(0, -1)) >= kept ? even : [...sizesOf(kept), bits - kept];
    const primes: number[] = [];
    for (const size of sizes) {
      const step = size <= NARROW_PRIME_BITS ? 2 ** 16 : 2 * degree;
      primes.push(primeBelow(Math.min(2 ** size, primes.at(-1) ?? Infinity), step / 2));
    }
    const enough = bitsOf(primes) >= leastBits && bitsOf(primes.slice(0, -1)) >= keptBits;
    if (enough && primes.length <= MAX_PRIMES && primes.at(-1)! > plainModulus) return primes;
  }
  return undefined;
}

/**
 * Parameters under which `results` ciphertexts all decrypt but with probability 2^-40, or undefined if
 * none are secure at this degree. `noise` is the deviation to allow for, if more is added to a result.
 */
export function chooseParameters(
  circuit: Circuit,
  results: number,
  noise: number = evaluationNoise(circuit),
): FheParameters | undefined {
  const { degree, plainModulus, radices } = circuit;
  const widths = [bitLength(plainModulus) + 2];
  const allowed = (keptBits?: number): number =>
    (headroom(circuit, widths[0], keptBits) / tailFactor(degree, results)) ** 2;
  for (let component = 1; component <= radices.length; component++) {
    const excess = roundingVariance(circuit, component, 0) / (allowed() * ROUNDING_SHARE);
    widths.push(Math.ceil(Math.log2(excess) / 2));
  }
  const widest = Math.max(...widths);
  if (widest > MAX_WIDTH) return undefined;
  const keptBits = widest + SPARE_BITS;
  const left = allowed(keptBits) - laterRoundings(circuit, widths, keptBits);
  const primes = primesFor(Math.log2(noise / Math.sqrt(left)), keptBits, circuit);
  return primes && { degree, plainModulus, primes, radices, widths };
}
