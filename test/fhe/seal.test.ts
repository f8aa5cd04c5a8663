// What the adapter takes for granted about SEAL and node-seal.
import { createHash } from 'node:crypto';
import { afterEach, expect, test, vi } from 'vitest';
import { fhePackFresh } from '#kernels/fhe';
import { createRing, encodePolynomial, freshBytes, unpackFresh } from '../../ts/blocks/fhe/index.ts';
import { tablesIn } from '../../ts/blocks/fhe/ring.ts';
import { startSeal } from '../../ts/blocks/fhe/seal-context.ts';
import { SealKeys } from '../../ts/blocks/fhe/seal-keys.ts';
import wasm from '../../ts/generated/workers/seal-wasm.ts';
import { withRun } from '../../ts/runtime/index.ts';
import { below, phaseResidues } from './open-key.ts';
import { planWith } from './support.ts';

const ring = planWith([3, 2]).fhe;
const code = await WebAssembly.compile(Buffer.from(wasm, 'base64'));
const instance = await startSeal(code);
const keys = new SealKeys(instance, ring);
const digestOf = (view) => createHash('sha256').update(view).digest('hex');

afterEach(() => vi.restoreAllMocks());

function firstZero() {
  keys.generate(0);
  const zero = keys.encryptZero(0, 64).map(digestOf);
  keys.drop(0);
  return zero;
}

test("keys and encryptions come from the platform's generator, also after the memory is put back", () => {
  expect(new Set([...firstZero(), ...firstZero(), ...firstZero()]).size).toBe(6);
  vi.spyOn(crypto, 'getRandomValues').mockImplementation((bytes) => bytes.fill(0));
  expect(firstZero()).toEqual(firstZero());
});

/** A key's coefficients, and the error in each of two encryptions of zero, once for every prime. */
async function secretAndErrors(run, key) {
  const { degree, plainModulus: t, primes } = ring;
  const whole = await createRing(run, ring);
  const slots = Uint32Array.from({ length: degree }, (_, i) => i);
  // The ciphertext (0, 1) decrypts to the key.
  const kept = degree * (primes.length - 1);
  const residues = keys.decrypt(key, new Uint32Array(2 * kept).fill(1, kept));
  const secret = Int32Array.from(residues, (x) => (2 * x > t ? x - t : x));
  const expand = async (seed, first, plaintext) => {
    const { packed } = await fhePackFresh(run, {
      ring: tablesIn(run, whole),
      seeds: seed,
      residues: first,
      plaintexts: plaintext,
      count: 1,
      bytesEach: freshBytes(ring),
    });
    return new Uint32Array((await unpackFresh(run, whole, packed, 1)).buffer);
  };
  const transformed = await expand(new Uint8Array(64), new Uint32Array(kept + degree), residues);
  const errors = [];
  for (const [seed, first] of [keys.encryptZero(key, 64), keys.encryptZero(key, 64)]) {
    const ciphertext = await expand(seed, first, new Uint32Array(degree));
    const phase = phaseResidues(ring, BigUint64Array.from(transformed, BigInt), ciphertext);
    const byPrime = [];
    for (const [j, prime] of primes.entries()) {
      // Encoding slots modulo a prime is its inverse transform.
      const modulo = await createRing(run, { ...ring, plainModulus: prime, primes: [], radices: [] });
      const rows = phase.subarray(j * degree, (j + 1) * degree);
      const coefficients = new Int32Array((await encodePolynomial(run, modulo, [{ slots, rows }])).buffer);
      byPrime.push(Float64Array.from(coefficients, (x) => x / t));
    }
    errors.push(byPrime);
  }
  return { secret, errors };
}

test('each key is ternary and new, and each encryption of zero has t times a new error under every prime', () =>
  withRun({}, async (run) => {
    const drawn = [];
    for (let key = 0; key < 3; key++) {
      keys.generate(key);
      const { secret, errors } = await secretAndErrors(run, key);
      keys.drop(key);
      expect(new Set(secret)).toEqual(new Set([-1, 0, 1]));
      // Six deviations are 181.
      for (const value of [-1, 0, 1])
        expect(Math.abs(secret.filter((x) => x === value).length - 4096 / 3)).toBeLessThan(181);
      for (const [error, ...others] of errors) {
        for (const other of others) expect(digestOf(other)).toBe(digestOf(error));
        expect(error.every((x) => Number.isInteger(x) && Math.abs(x) <= 21)).toBe(true);
        // The security table and the noise model both take this variance. Six deviations are 1.4.
        expect(Math.abs(Math.hypot(...error) ** 2 / 4096 - 10.5)).toBeLessThan(1.4);
      }
      drawn.push(secret, ...errors.map(([error]) => error));
    }
    expect(new Set(drawn.map(digestOf)).size).toBe(9);
  }));

test("no object is left for node-seal's finalizer, which would free it in a memory that was put back", () => {
  const spyOn = (method) => vi.spyOn(FinalizationRegistry.prototype, method);
  const [register, unregister] = [spyOn('register'), spyOn('unregister')];
  keys.generate(0);
  keys.encryptZero(0, 64);
  keys.decrypt(0, below('result', 2 * 4096 * (ring.primes.length - 1), ring.primes.at(-1)));
  keys.drop(0);
  const when = ({ mock }, position) =>
    new Map(mock.calls.map((given, i) => [given[position], mock.invocationCallOrder[i]]));
  const [registered, unregistered] = [when(register, 2), when(unregister, 0)];
  expect(registered.size).toBeGreaterThan(0);
  const left = [...registered].filter(([token, order]) => !(unregistered.get(token) > order));
  expect(left.map(([token]) => Object.keys(token))).toEqual([]);
});

test('no trace of a key or its use outlasts the last key', () => {
  const memory = () => Buffer.from(instance.memory.buffer);
  const before = digestOf(memory());
  for (const key of [1, 2]) keys.generate(key);
  const residues = below('result', 2 * 4096 * (ring.primes.length - 1), ring.primes.at(-1));
  const plaintext = keys.decrypt(2, residues);
  const [, zero] = keys.encryptZero(1, 64);
  keys.drop(1);
  // SEAL has left the encryption of zero behind, and the other key must still work.
  expect(memory().includes(Buffer.from(BigUint64Array.from(zero.subarray(100, 108), BigInt).buffer))).toBe(
    true,
  );
  expect(keys.decrypt(2, residues)).toEqual(plaintext);
  keys.drop(2);
  expect(digestOf(memory())).toBe(before);
});

test('a transparent ciphertext decrypts like any other', () => {
  keys.generate(3);
  const plaintext = keys.decrypt(3, new Uint32Array(3 * 4096 * (ring.primes.length - 1)));
  keys.drop(3);
  expect(plaintext).toEqual(new Uint32Array(4096));
});

test('a failure to instantiate rejects', async () => {
  vi.spyOn(WebAssembly, 'instantiate').mockRejectedValue(new RangeError('No memory'));
  await expect(startSeal(code)).rejects.toThrow('No memory');
});
