import { loadSeal, plaintextOf, residuesOf, wholeContext } from '../../bench/cases/seal-evaluator.ts';
import { unpackResult } from '../../ts/blocks/fhe/evaluator.ts';
import { createRing, packResult, plainBytes } from '../../ts/blocks/fhe/index.ts';
import { seededBytes } from '../support/random.ts';

export const seal = await loadSeal();

export const below = (seed, count, bound) =>
  new Uint32Array(seededBytes(seed, 4 * count).buffer).map((word) => word % bound);

/** Residues modulo t, as a table holds them. */
export function stored(ring, values) {
  const t = ring.plainModulus;
  return (plainBytes(ring) === 2 ? Int16Array : Int32Array).from(values, (x) => (2 * x > t ? x - t : x));
}

/** A result as the client's SEAL gets it, and the ring that it is in. */
export async function received(run, ring, result) {
  const ciphertext = new Uint8Array(
    (await unpackResult(run, ring, await packResult(run, ring, result))).buffer,
  );
  return { ciphertext, kept: await createRing(run, { ...ring, primes: ring.primes.slice(0, -1) }) };
}

/** SEAL with a key whose secret the test can read. */
export function openKey(ring) {
  const context = wholeContext(seal, ring);
  const generator = seal.KeyGenerator(context.context);
  const encryptor = seal.Encryptor(context.context, generator.createPublicKey(), generator.secretKey());
  const saved = generator.secretKey().saveArray(seal.ComprModeType.none);
  const secret = new BigUint64Array(saved.slice(-8 * ring.degree * (ring.primes.length + 1)).buffer);
  return { context, encryptor, secret };
}

/** Unpacked ciphertexts of plaintexts that lie back to back. */
export function encryptAll({ degree, primes }, { context, encryptor }, plaintexts) {
  const words = 2 * degree * primes.length;
  const ciphertexts = new Uint32Array((plaintexts.length / degree) * words);
  for (let i = 0; i * degree < plaintexts.length; i++) {
    const plaintext = plaintextOf(seal, context, plaintexts.subarray(i * degree, (i + 1) * degree));
    ciphertexts.set(residuesOf(seal, encryptor.encryptSymmetric(plaintext)), i * words);
  }
  return ciphertexts;
}

/** A ciphertext's phase, in NTT form. */
export function phaseResidues({ degree, primes }, secret, ciphertext) {
  const [residues, words] = [new Uint32Array(ciphertext.buffer), degree * primes.length];
  return new Uint32Array(words).map((_, i) => {
    let sum = 0n;
    for (let at = residues.length - words + i; at >= 0; at -= words)
      sum = sum * secret[i] + BigInt(residues[at]);
    return Number(sum % BigInt(primes[Math.floor(i / degree)]));
  });
}
