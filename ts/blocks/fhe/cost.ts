// The one model of traffic and time by which `fhe`, `fhe-direct` and the `fhe` pairing choose their parameters.
// The times are rough, and serve only to weigh work against traffic.
import type { Cost } from '../cost.ts';
import {
  type FheParameters,
  freshBytes,
  NARROW_PRIME_BITS,
  powerCount,
  resultBytes,
  termCount,
  transformedBytes,
} from './parameters.ts';

// Nanoseconds for one residue, on both sides together.
/** Of a fresh ciphertext: encrypting, packing, and expanding its seed. */
const FRESH_NS = 180;
/** Of a plaintext: multiplying it into the sum, and transforming it first unless that is precomputed. */
const TERM_NS = { precomputed: 0.7, narrow: 3.1, wide: 4.3 };
/** More for a plaintext that is made anew for each query. */
const ENCODE_NS = 1.7;
/** Of a result's component: packing and decrypting, and re-randomizing it if it is flooded. */
const COMPONENT_NS = { plain: 50, flooded: 90 };

const MULTIPLICATION_NS = 0.5;

/** One query: the client sends `bundles` sets of powers, and each is answered by `results` ciphertexts. */
export interface Workload {
  readonly bundles: number;
  readonly results: number;
  /** The client also sends a public key, and every polynomial is made for this query alone. */
  readonly flooded?: boolean;
  /** The memory that the sender has for transformed plaintexts. */
  readonly precomputeBytes?: number;
}

export function queryCost(
  fhe: FheParameters,
  { bundles, results, flooded, precomputeBytes = 0 }: Workload,
): Cost {
  const fresh = bundles * (powerCount(fhe) + (flooded ? 1 : 0));
  const all = bundles * results;
  const precomputed = Math.min(all, Math.floor(precomputeBytes / transformedBytes(fhe)));
  const transformNs = fhe.primes[0] < 2 ** NARROW_PRIME_BITS ? TERM_NS.narrow : TERM_NS.wide;
  const termNs =
    precomputed * TERM_NS.precomputed + (all - precomputed) * (transformNs + (flooded ? ENCODE_NS : 0));
  const componentNs = all * (flooded ? COMPONENT_NS.flooded : COMPONENT_NS.plain);
  const residueNs = fresh * FRESH_NS + termCount(fhe) * termNs + fhe.widths.length * componentNs;
  return {
    bytes: fresh * freshBytes(fhe) + all * resultBytes(fhe),
    seconds: (fhe.degree * fhe.primes.length * residueNs) / 1e9,
  };
}

/** The multiplications that interpolating `points` points takes, in partitions of `terms` with `parts` values each. */
export const interpolationWork = (points: number, terms: number, parts: number): number =>
  points * terms * (3 + parts / 2);

export const interpolationSeconds = (work: number): number => (work * MULTIPLICATION_NS) / 1e9;
