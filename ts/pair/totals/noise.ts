// The discrete Laplace distribution, which gives the integer x a chance in proportion to exp(-|x| / scale).
// It is sampled exactly, in integers (Canonne, Kamath and Steinke 2020, Algorithms 1 and 2): the gaps between
// floating-point numbers would give the true value away.
import { randomBytes, toHex } from '../../runtime/index.ts';

/** A positive fraction. */
export interface Scale {
  readonly numerator: bigint;
  readonly denominator: bigint;
}

/** A uniformly random integer from 0 to `bound` - 1. */
export type Uniform = (bound: bigint) => bigint;

/** A sample takes about 20 draws. Each is padded to this many, so that its time does not show its size. */
const PADDED_DRAWS = 1024;
/** Noise exceeds this many times its scale with probability below 2^-90. */
const TAIL_SCALES = 64n;

/** True with probability exp(-numerator / denominator), for a fraction of at most 1. */
function happens(uniform: Uniform, numerator: bigint, denominator: bigint): boolean {
  let step = 1n;
  while (uniform(denominator * step) < numerator) step++;
  return step % 2n === 1n;
}

export function drawLaplace({ numerator, denominator }: Scale, uniform: Uniform): bigint {
  for (;;) {
    const remainder = uniform(numerator);
    if (!happens(uniform, remainder, numerator)) continue;
    let quotient = 0n;
    while (happens(uniform, 1n, 1n)) quotient++;
    const size = (remainder + numerator * quotient) / denominator;
    const isNegative = uniform(2n) === 1n;
    // Zero would otherwise count twice.
    if (!isNegative || size > 0n) return isNegative ? -size : size;
  }
}

/** A sample from the platform's random bytes. */
export function sampleNoise(scale: Scale): bigint {
  // Every draw is of one length, with room for the sampler's largest bound.
  const bytes = Math.ceil(scale.numerator.toString(2).length / 8) + 8;
  const range = 1n << BigInt(8 * bytes);
  let draws = 0;
  const uniform: Uniform = (bound) => {
    for (;;) {
      draws++;
      const random = randomBytes(bytes);
      const drawn = BigInt(`0x${toHex(random)}`);
      random.fill(0);
      if (drawn < range - (range % bound)) return drawn % bound;
    }
  };
  const noise = drawLaplace(scale, uniform);
  while (draws < PADDED_DRAWS) uniform(scale.numerator);
  return noise;
}

export const noiseBound = ({ numerator, denominator }: Scale): bigint =>
  (TAIL_SCALES * numerator) / denominator + 1n;

/** The standard deviation: about 1.41 times the scale, and less for a scale near 1 or below. */
export function deviationOf({ numerator, denominator }: Scale): number {
  return Math.SQRT1_2 / Math.sinh(Number(denominator) / Number(numerator) / 2);
}
