// Evaluations whose results tell the key's holder their plaintexts, and nothing else about the polynomials
// (Chen, Laine and Rindal 2017, section 5.2).
import { fheFlood } from '#kernels/fhe';
import { type Region, type Run, randomBytes } from '../../runtime/index.ts';
import { encodePowers } from './batching.ts';
import { evaluate, packResult, unpackFresh } from './evaluator.ts';
import { type Circuit, chooseParameters, tailFactor } from './noise.ts';
import { componentBytes, type FheParameters, freshBytes, powerCount } from './parameters.ts';
import { type Ring, tablesIn } from './ring.ts';
import type { SecretKey } from './secret-key.ts';

const DISTANCE_BITS = 40;
/** No coefficient of an error, SEAL's or ours, is larger. */
const MAX_ERROR = 21;

/**
 * The largest that a result's noise can be before flooding, in units of t. Privacy rests on this, so it
 * is the worst case and no estimate: a ring product is at most N times the product of its factors' sizes.
 */
export function worstNoise({ degree, plainModulus, radices }: Circuit): number {
  const fresh = plainModulus * (MAX_ERROR + 1 / 2);
  const evaluated = radices.reduce((size, radix) => size * (1 + (radix - 1) * degree * fresh), 1 / 2);
  const zeros = radices.reduce((size, _, place) => size + 2 * MAX_ERROR * degree ** (place + 1), 0);
  // An added plaintext, and the one that decrypts, count a half each.
  return evaluated + zeros + 1;
}

/**
 * A flood is uniform in [-2^bits, 2^bits), so a noise of e moves it by e / 2^(bits + 1) in statistical
 * distance. Over every coefficient of `results` ciphertexts that adds up to at most 2^-40.
 */
export function floodBits(circuit: Circuit, results: number): number {
  return Math.ceil(Math.log2(worstNoise(circuit) * circuit.degree * results)) + DISTANCE_BITS - 1;
}

/** As `chooseParameters`. The flood is bounded, and gets under half of the room; rounding has the rest. */
export function chooseFloodedParameters(circuit: Circuit, results: number): FheParameters | undefined {
  const flood = circuit.plainModulus * 2 ** floodBits(circuit, results);
  return chooseParameters(circuit, results, (2 * flood) / tailFactor(circuit.degree, results));
}

/** For one call of a kernel that draws random values. */
export const freshSeed = (run: Run): Uint8Array => run.secret(randomBytes(32));

export const floodedQueryBytes = (fhe: FheParameters): number => (powerCount(fhe) + 1) * freshBytes(fhe);

/** The powers of `slots`, and then an encryption of zero, which is a public key. */
export async function encryptQuery(
  run: Run,
  ring: Ring,
  key: SecretKey,
  slots: Uint32Array,
): Promise<Uint8Array> {
  const powers = await encodePowers(run, ring, slots);
  const plaintexts = new Uint32Array(powers.length + ring.degree);
  plaintexts.set(powers);
  powers.fill(0);
  return key.encrypt(plaintexts).finally(() => plaintexts.fill(0));
}

/** Re-randomizes and floods an unpacked result in place, and adds `plaintext` to it. */
export async function flood(
  run: Run,
  ring: Ring,
  result: Uint8Array,
  { publicKey, bits, plaintext }: { publicKey: Region | Uint8Array; bits: number; plaintext?: Uint32Array },
): Promise<Uint8Array> {
  const components = ring.widths.length;
  await fheFlood(run, {
    ring: tablesIn(run, ring),
    result,
    components,
    publicKey,
    bits,
    plaintext,
    seed: freshSeed(run),
  });
  return result;
}

/** A peer's `encryptQuery`, checked and ready to be answered. */
export class FloodedQuery {
  private constructor(
    private readonly run: Run,
    private readonly ring: Ring,
    private readonly ciphertexts: Region,
    private readonly bits: number,
  ) {}

  /** `results` is the number that the parameters were chosen for. */
  static async unpack(run: Run, ring: Ring, packed: Uint8Array, results: number): Promise<FloodedQuery> {
    const ciphertexts = run.share(await unpackFresh(run, ring, packed, powerCount(ring) + 1));
    return new FloodedQuery(run, ring, ciphertexts, floodBits(ring, results));
  }

  /** The packed value of `polynomial`, plus `plaintext`. */
  async answer(polynomial: Uint8Array, plaintext?: Uint32Array): Promise<Uint8Array> {
    const { run, ring, ciphertexts, bits } = this;
    const publicKey = ciphertexts.at(2 * componentBytes(ring) * powerCount(ring));
    const result = await evaluate(run, ring, ciphertexts, polynomial);
    return packResult(run, ring, await flood(run, ring, result, { publicKey, bits, plaintext }));
  }

  free(): void {
    this.ciphertexts.free();
  }
}
