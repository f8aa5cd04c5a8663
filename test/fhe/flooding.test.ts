import { expect, test } from 'vitest';
import { chooseFloodedParameters, flood, floodBits, worstNoise } from '../../ts/blocks/fhe/flooding.ts';
import {
  createRing,
  encodePolynomial,
  encodePowers,
  evaluate,
  radicesFor,
  termCount,
} from '../../ts/blocks/fhe/index.ts';
import { bytesOf, withRun } from '../../ts/runtime/index.ts';
import { below, encryptAll, openKey, phaseResidues, received, stored } from './open-key.ts';

const DEGREE = 8192;
const RESULTS = 64;
const power = (base, exponent, q) =>
  exponent === 0n ? 1n : (power((base * base) % q, exponent / 2n, q) * (exponent % 2n ? base : 1n)) % q;
const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(Number(value))), 0);

/** The exact coefficients of a ciphertext's phase. */
async function phaseOf(run, ring, secret, ciphertext) {
  const residues = phaseResidues(ring, secret, ciphertext);
  const q = ring.primes.reduce((product, prime) => product * BigInt(prime), 1n);
  const slots = Uint32Array.from({ length: DEGREE }, (_, i) => i);
  const sums = new Array(DEGREE).fill(0n);
  for (const [j, prime] of ring.primes.entries()) {
    // Encoding slots modulo a prime is its inverse transform.
    const modulo = await createRing(run, { ...ring, plainModulus: prime, primes: [], radices: [] });
    const rows = residues.subarray(j * DEGREE, (j + 1) * DEGREE);
    const coefficients = new Int32Array((await encodePolynomial(run, modulo, [{ slots, rows }])).buffer);
    const p = BigInt(prime);
    const weight = (q / p) * power((q / p) % p, p - 2n, p);
    for (let i = 0; i < DEGREE; i++) sums[i] += weight * BigInt(coefficients[i] + prime);
  }
  return sums.map((sum) => ((sum + q / 2n) % q) - q / 2n);
}

test.each([
  [1589249, [9]],
  [1589249, [4, 3]],
  [65537, [3, 2, 2]],
])('at t = %i and radices %j, a flood drowns the noise and still decrypts', (plainModulus, radices) =>
  withRun({}, async (run) => {
    const circuit = { degree: DEGREE, plainModulus, radices };
    const ring = await createRing(run, chooseFloodedParameters(circuit, RESULTS));
    const { secret, ...key } = openKey(ring);
    const [t, bits] = [BigInt(plainModulus), floodBits(circuit, RESULTS)];
    const powers = encryptAll(ring, key, await encodePowers(run, ring, below('x', DEGREE, plainModulus)));
    const publicKey = bytesOf(encryptAll(ring, key, new Uint32Array(DEGREE)));
    const polynomial = bytesOf(stored(ring, below('polynomial', termCount(ring) * DEGREE, plainModulus)));
    const plaintext = below('added', DEGREE, plainModulus);
    const result = await evaluate(run, ring, run.share(powers), polynomial);
    const phase = (ciphertext) => phaseOf(run, ring, secret, ciphertext);

    // What there is to hide: the evaluation's noise, with that of the encryptions of zero.
    const bare = await phase(await flood(run, ring, result.slice(), { publicKey, bits: 0, plaintext }));
    expect(largest(bare) / plainModulus).toBeLessThan(worstNoise(circuit));
    expect((worstNoise(circuit) * DEGREE * RESULTS) / 2 ** (bits + 1)).toBeLessThanOrEqual(2 ** -40);

    // The flood fills its range, and each of its bits is a fair coin: six deviations are 272.
    const flooded = await flood(run, ring, result.slice(), { publicKey, bits, plaintext });
    const noise = (await phase(flooded)).map((value, i) => (value - bare[i]) / t);
    expect(largest(noise) / 2 ** bits).toBeCloseTo(1, 2);
    for (let bit = 0n; bit <= bits; bit++) {
      const ones = noise.filter((value) => (value >> bit) & 1n).length;
      expect(Math.abs(ones - DEGREE / 2), `bit ${bit}`).toBeLessThan(272);
    }

    // No component keeps its residues, and no two floods are alike.
    const again = await flood(run, ring, result.slice(), { publicKey, bits, plaintext });
    const [before, first, second] = [result, flooded, again].map(({ buffer }) => new Uint32Array(buffer));
    expect(first.filter((residue, i) => residue === before[i] || residue === second[i]).length).toBeLessThan(
      5,
    );

    const original = await phase(result);
    const { kept, ciphertext } = await received(run, ring, flooded);
    const [switched, last] = [await phaseOf(run, kept, secret, ciphertext), BigInt(ring.primes.at(-1))];
    expect(switched.every((value, i) => (value * last - original[i] - BigInt(plaintext[i])) % t === 0n)).toBe(
      true,
    );
  }),
);

test.each([65537, 163841, 1589249])(
  'at t = %i, a flood leaves rounding enough room to fail below 2^-40',
  (t) => {
    let checked = 0;
    for (const places of [1, 2, 3]) {
      for (const terms of [9, 40, 150, 350]) {
        for (const results of [1, 30, 3000]) {
          const circuit = { degree: DEGREE, plainModulus: t, radices: radicesFor(terms, places) };
          const fhe = chooseFloodedParameters(circuit, results);
          if (!fhe) continue;
          // In units of q. The flood, the noise and the first component's rounding are bounded.
          const q = fhe.primes.reduce((product, prime) => product * prime);
          const noise = (t * (2 ** floodBits(circuit, results) + worstNoise(circuit))) / q;
          // The client rounds every component again, to all primes but the last.
          const step = (t * fhe.primes.at(-1)) / q;
          const room = 1 / 2 - noise - t / 2 ** (fhe.widths[0] + 1) - step / 2;
          // The other components' is nearly Gaussian, and its variance is doubled for an unlucky key.
          let [variance, secretPower] = [0, 1];
          for (let i = 1; i <= places; i++) {
            secretPower *= (i * 2 * DEGREE) / 3;
            variance += (2 * secretPower * ((t / 2 ** fhe.widths[i]) ** 2 + step ** 2)) / 12;
          }
          expect(room).toBeGreaterThan(0);
          expect(2 * DEGREE * results * Math.exp(-(room ** 2) / (2 * variance))).toBeLessThan(2 ** -40);
          checked++;
        }
      }
    }
    expect(checked).toBeGreaterThanOrEqual(24);
  },
);
