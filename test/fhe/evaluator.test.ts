import { describe, expect, test } from 'vitest';
import { fheEvaluateTransformed, fhePackFresh } from '#kernels/fhe';
import { residuesOf, SealEvaluator } from '../../bench/cases/seal-evaluator.ts';
import { unpackResult } from '../../ts/blocks/fhe/evaluator.ts';
import {
  checkParameters,
  chooseParameters,
  createRing,
  encodePolynomial,
  encodePowers,
  evaluate,
  freshBytes,
  packResult,
  powerCount,
  precompute,
  primeAbove,
  resultBytes,
  SecretKey,
  tablesIn,
  termCount,
  unpackFresh,
} from '../../ts/blocks/fhe/index.ts';
import { evaluationNoise, tailFactor } from '../../ts/blocks/fhe/noise.ts';
import { primeBelow } from '../../ts/blocks/fhe/parameters.ts';
import { radixArguments } from '../../ts/blocks/fhe/ring.ts';
import { bytesOf, equalBytes, withRun } from '../../ts/runtime/index.ts';
import { seededBytes } from '../support/random.ts';
import { below, encryptAll, openKey, phaseResidues, received, seal, stored } from './open-key.ts';

const planned = (degree, plainBits, radices, results = 8) =>
  chooseParameters({ degree, plainModulus: primeAbove(2 ** plainBits, degree), radices }, results);

/** A polynomial with random coefficients in every slot, and points that include 0, 1 and -1. */
async function problem(run, parameters) {
  const ring = await createRing(run, parameters);
  const { degree, plainModulus } = ring;
  const rows = below('rows', degree * termCount(ring), plainModulus);
  const slots = Uint32Array.from({ length: degree }, (_, i) => i);
  const points = below('points', degree, plainModulus);
  points.set([0, 1, plainModulus - 1]);
  const polynomial = await encodePolynomial(run, ring, [{ slots, rows: stored(ring, rows) }]);
  return { ring, rows, points, polynomial };
}

describe("the evaluator's residues equal SEAL's, with and without precomputing", () => {
  const wide = (degree) => primeBelow(2 ** 30, degree);
  // The largest prime of each kind, for the bounds of the transform and of the lazy sums.
  const narrow = primeBelow(2 ** 27, 2 ** 15);
  test.each([
    [4096, 40961, [wide(4096), narrow, 65537], [70]],
    [4096, primeBelow(2 ** 25, 4096), [wide(4096), narrow], [2, 20]],
    [4096, 40961, [8257537, 8380417], [3, 2, 2, 2]],
    [4096, 40961, [primeBelow(2 ** 24, 4096), primeBelow(2 ** 22, 4096), wide(4096)], [35, 2]],
    [8192, 65537, [narrow, wide(8192)], [4, 3]],
    [16384, primeBelow(2 ** 25, 16384), [narrow, wide(16384)], [3]],
  ])('at degree %i, t = %i, primes %j and radices %j', (degree, plainModulus, primes, radices) =>
    withRun({}, async (run) => {
      const parameters = { degree, plainModulus, primes, radices, widths: [26, ...radices.map(() => 30)] };
      checkParameters(parameters);
      const ring = await createRing(run, parameters);
      const half = (plainModulus - 1) / 2;
      const inputs = [
        (count, bound) => below(count, count, bound),
        (count, bound) => new Uint32Array(count).fill(bound === plainModulus ? half : bound - 1),
        (count, bound) => new Uint32Array(count).map((_, i) => (i % 3 === 0 ? bound - 1 : half + 1)),
      ];
      for (const input of inputs) {
        const powers = new Uint32Array(2 * powerCount(ring) * primes.length * degree);
        for (let row = 0; row * degree < powers.length; row++) {
          const prime = primes[row % primes.length];
          powers.set(
            input(degree + row, prime)
              .slice(row)
              .map((x) => x % prime),
            row * degree,
          );
        }
        const polynomial = bytesOf(stored(ring, input(termCount(ring) * degree, plainModulus)));
        const ours = await evaluate(run, ring, run.share(powers), polynomial);
        const theirs = new SealEvaluator(seal, ring, bytesOf(powers), polynomial).evaluate();
        expect(equalBytes(ours, bytesOf(theirs))).toBe(true);
        await precompute(run, ring, polynomial);
        expect(run.precomputed(polynomial)).toBeDefined();
        expect(equalBytes(await evaluate(run, ring, run.share(powers), polynomial), ours)).toBe(true);
      }
    }),
  );
});

// The largest products that sums of 16-bit dot products can meet: every limb and half at its bound, and one sign.
test.each([17, 22, 23, 24, 25, 27, 29, 30])(
  'sums of transformed plaintexts hold for a prime of %i bits',
  (bits) =>
    withRun({}, async (run) => {
      const [degree, terms, q] = [4096, 70, primeBelow(2 ** bits, 4096)];
      const ring = await createRing(run, {
        degree,
        plainModulus: 40961,
        primes: [q],
        radices: [terms],
        widths: [],
      });
      const half = 2 ** (Math.ceil(bits / 2) - 1);
      const edge = 2 * half * Math.floor(q / 4 / half - 0.5) + half;
      const [cs, xs] = [
        [edge, q - edge, edge - 1, (q - 1) / 2],
        [0x7fff, -0x8000].map((low) => low + Math.sign(low) * 2 ** 16 * Math.floor(q / 2 ** 17 - 0.5)),
      ];
      const c = (at) => cs[at % 4];
      const x = (at) => xs[(at >> 2) % 2];
      const powers = new Uint32Array(2 * (terms - 1) * degree).map((_, i) => c(i));
      const transformed = new Int32Array(terms * degree).map(
        (_, i) => (x(4 * Math.floor(i / 4 / terms)) + 0x8000) ^ 0x8000,
      );
      const { result } = await fheEvaluateTransformed(run, {
        ring: tablesIn(run, ring),
        ...radixArguments(ring),
        terms,
        powers,
        transformed,
      });
      const expected = (first, at) =>
        Number((BigInt(x(at) + q) * BigInt(first + (terms - 1) * c(at))) % BigInt(q));
      const some = [0, 1, 2, 3, 4, 5, 6, 7];
      expect(some.map((at) => [result[at], result[degree + at]])).toEqual(
        some.map((at) => [expected(1, at), expected(0, at)]),
      );
    }),
);

test('a seed expands as in SEAL, also where a word is rejected', () =>
  withRun({}, async (run) => {
    // Found by search: word 2,805 of this seed's stream is 2^64 - 1 - 492,838,193.
    const rare = new Uint8Array(Uint32Array.of(2503660, ...new Array(15).fill(0)).buffer);
    let prime = primeBelow(2 ** 30, 4096);
    while ((2n ** 64n - 1n) % BigInt(prime) < 492838193n) prime = primeBelow(prime, 4096);
    const ring = await createRing(run, { ...planned(4096, 15, [2]), primes: [prime, 8257537, 7667713] });
    const { context, encryptor } = openKey(ring);
    const saved = encryptor.encryptSymmetricSerializable(seal.PlainText()).saveArray(seal.ComprModeType.none);
    for (const seed of [rare, seededBytes(1, 64), new Uint8Array(64).fill(255)]) {
      saved.set(seed, saved.length - 64);
      const loaded = seal.CipherText();
      loaded.loadArray(context.context, saved);
      const theirs = residuesOf(seal, loaded);
      const { packed } = await fhePackFresh(run, {
        ring: tablesIn(run, ring),
        seeds: seed,
        residues: theirs,
        plaintexts: new Uint32Array(4096),
        count: 1,
        bytesEach: freshBytes(ring),
      });
      expect(equalBytes(await unpackFresh(run, ring, packed, 1), bytesOf(theirs))).toBe(true);
    }
  }));

const CIRCUITS = [
  [4096, 15, [2]],
  [4096, 24, [9]],
  [4096, 15, [13, 12]],
  [4096, 24, [4, 4]],
  [4096, 16, [5, 4, 4]],
  [8192, 22, [3, 3, 2]],
  [16384, 16, [2, 2]],
];

test.each(CIRCUITS)(
  'decrypts to the value in every slot: degree %i, t above 2^%i, radices %j',
  (...circuit) =>
    withRun({}, async (run) => {
      const { ring, rows, points, polynomial } = await problem(run, planned(...circuit));
      const key = await SecretKey.generate(run, ring);
      const query = await key.encrypt(await encodePowers(run, ring, points));
      const powers = run.share(await unpackFresh(run, ring, query, powerCount(ring)));
      const slots = await key.decrypt(
        await packResult(run, ring, await evaluate(run, ring, powers, polynomial)),
      );
      const terms = termCount(ring);
      const horner = (x, slot) =>
        rows
          .subarray(slot * terms, (slot + 1) * terms)
          .reduceRight((sum, c) => (sum * x + c) % ring.plainModulus, 0);
      expect(equalBytes(bytesOf(slots), bytesOf(points.map(horner)))).toBe(true);
    }),
);

/** The coefficients of a ciphertext's phase, in units of q. */
async function phaseOf(run, ring, secret, ciphertext) {
  const { degree, plainModulus } = ring;
  const phase = phaseResidues(ring, secret, ciphertext);
  // Packing gives the phase over t, as a fraction of q.
  const packed = Buffer.from(await packResult(run, { ...ring, widths: [56] }, bytesOf(phase)));
  return Array.from({ length: degree }, (_, i) => {
    const fraction = BigInt(packed.readUIntLE(7 * i, 6)) + (BigInt(packed[7 * i + 6]) << 48n);
    return Number(BigInt.asIntN(56, fraction * BigInt(plainModulus))) / 2 ** 56;
  });
}

test.each(CIRCUITS)('the noise is as planned: degree %i, t above 2^%i, radices %j', (...circuit) =>
  withRun({}, async (run) => {
    const { ring, points, polynomial } = await problem(run, planned(...circuit));
    const { degree, plainModulus, primes, widths } = ring;
    const { secret, ...key } = openKey(ring);
    const powers = encryptAll(ring, key, await encodePowers(run, ring, points));
    const result = await evaluate(run, ring, run.share(powers), polynomial);
    const switched = await received(run, ring, result);
    const deviation = async (ciphertext, within = ring) =>
      Math.hypot(...(await phaseOf(run, within, secret, ciphertext))) / Math.sqrt(degree);

    const predicted = primes.reduce((noise, prime) => noise / prime, evaluationNoise(ring));
    expect(Math.abs(Math.log((await deviation(result)) / predicted))).toBeLessThan(0.2);
    // After switching, the bound stays within the half of q that decrypts. The first component's rounding is bounded outright.
    const rounding = plainModulus / 2 ** widths[0];
    const rest = Math.sqrt((await deviation(switched.ciphertext, switched.kept)) ** 2 - rounding ** 2 / 12);
    const bound = rest * tailFactor(degree, 8) + rounding / 2;
    expect(bound).toBeGreaterThan(0.1);
    expect(bound).toBeLessThan(0.58);
  }),
);

test('refuses ciphertexts of the wrong length or out of range, and brings any result into range', () =>
  withRun({}, async (run) => {
    const ring = await createRing(run, planned(4096, 15, [2]));
    const protocol = { name: 'PsiError', code: 'PROTOCOL' };
    const withFirstResidue = (value) => {
      const packed = Buffer.alloc(freshBytes(ring));
      packed.writeUInt32LE(value, 64);
      return packed;
    };
    await unpackFresh(run, ring, withFirstResidue(ring.primes[0] - 1), 1);
    await expect(unpackFresh(run, ring, withFirstResidue(ring.primes[0]), 1)).rejects.toMatchObject(protocol);
    await expect(
      unpackFresh(run, ring, new Uint8Array(freshBytes(ring)).fill(255, -4), 1),
    ).rejects.toMatchObject(protocol);
    await expect(unpackFresh(run, ring, new Uint8Array(freshBytes(ring) - 1), 1)).rejects.toMatchObject(
      protocol,
    );
    await expect(unpackResult(run, ring, new Uint8Array(resultBytes(ring) + 1))).rejects.toMatchObject(
      protocol,
    );
    for (const packed of [seededBytes(1, resultBytes(ring)), new Uint8Array(resultBytes(ring)).fill(255)]) {
      const residues = await unpackResult(run, ring, packed);
      expect(residues.every((x, i) => x < ring.primes[Math.floor(i / 4096) % (ring.primes.length - 1)])).toBe(
        true,
      );
    }
  }));

test('prepared encryptions of zero are each used once', () =>
  withRun({}, async (run) => {
    const ring = await createRing(run, planned(4096, 15, [2]));
    const key = await SecretKey.generate(run, ring);
    key.prepare(7);
    const packed = Buffer.concat(
      await Promise.all([5, 1, 6].map((count) => key.encrypt(new Uint32Array(4096 * count)))),
    );
    const seeds = Array.from({ length: 12 }, (_, i) =>
      packed.toString('hex', i * freshBytes(ring), i * freshBytes(ring) + 64),
    );
    expect(new Set(seeds).size).toBe(12);
  }));
