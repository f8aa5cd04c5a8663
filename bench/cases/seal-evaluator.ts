// The same evaluation as wasm/fhe/evaluate.cpp, by SEAL's own evaluator: the peer and the oracle.
import type { CipherText } from 'node-seal/implementation/cipher-text';
import type { Evaluator } from 'node-seal/implementation/evaluator';
import type { PlainText } from 'node-seal/implementation/plain-text';
import type { SEALLibrary } from 'node-seal/implementation/seal';
import {
  type FheParameters,
  plainBytes,
  powerCount,
  type RingParameters,
  termCount,
} from '../../ts/blocks/fhe/index.ts';
import { primeBelow } from '../../ts/blocks/fhe/parameters.ts';
import { SealContext, startSeal } from '../../ts/blocks/fhe/seal-context.ts';
import {
  CIPHERTEXT_HEADER_BYTES,
  frame,
  PLAINTEXT_HEADER_BYTES,
  takeArray,
  UNIT_SCALE,
  writeFields,
} from '../../ts/blocks/fhe/seal-format.ts';
import wasm from '../../ts/generated/workers/seal-wasm.ts';

export async function loadSeal(): Promise<SEALLibrary> {
  return (await startSeal(await WebAssembly.compile(Buffer.from(wasm, 'base64')))).seal;
}

/** One prime more, so that SEAL's ciphertexts are modulo all of the ring's. */
export function wholeContext(seal: SEALLibrary, ring: RingParameters): SealContext {
  return new SealContext(seal, { ...ring, primes: [...ring.primes, primeBelow(2 ** 31, ring.degree)] });
}

export function plaintextOf(
  seal: SEALLibrary,
  { context }: SealContext,
  coefficients: Uint32Array,
): PlainText {
  const [{ saved, halves }, plaintext] = [
    frame(PLAINTEXT_HEADER_BYTES, coefficients.length),
    seal.PlainText(),
  ];
  for (const [i, coefficient] of coefficients.entries()) halves[2 * i] = coefficient;
  writeFields(saved, 48, [coefficients.length, UNIT_SCALE]);
  plaintext.loadArray(context, saved);
  return plaintext;
}

export function residuesOf(seal: SEALLibrary, ciphertext: CipherText): Uint32Array {
  const count = ciphertext.size * ciphertext.polyModulusDegree * ciphertext.coeffModulusSize;
  return takeArray(ciphertext.saveArray(seal.ComprModeType.none), CIPHERTEXT_HEADER_BYTES, count);
}

export class SealEvaluator {
  readonly #evaluator: Evaluator;
  readonly #powers: CipherText[];
  readonly #plaintexts: PlainText[];

  /** Transforms the plaintexts that are multiplied, so that `evaluate` shows SEAL at its best. */
  constructor(
    private readonly seal: SEALLibrary,
    private readonly parameters: FheParameters,
    powers: Uint8Array,
    polynomial: Uint8Array,
  ) {
    const { degree, plainModulus, primes, radices } = parameters;
    const context = wholeContext(seal, parameters);
    this.#evaluator = seal.Evaluator(context.context);
    const words = 2 * degree * primes.length;
    this.#powers = Array.from({ length: powerCount(parameters) }, (_, i) => {
      const power = seal.CipherText();
      context.loadCiphertext(new Uint32Array(powers.buffer, 4 * i * words, words), power);
      return power;
    });
    const stored = new (plainBytes(parameters) === 2 ? Int16Array : Int32Array)(polynomial.slice().buffer);
    const level = context.context.firstParmsId;
    this.#plaintexts = Array.from({ length: termCount(parameters) }, (_, i) => {
      const signed = stored.subarray(i * degree, (i + 1) * degree);
      const plaintext = plaintextOf(
        seal,
        context,
        Uint32Array.from(signed, (x) => (x + plainModulus) % plainModulus),
      );
      if (i % radices[0] > 0) this.#evaluator.plainTransformToNtt(plaintext, level, plaintext);
      return plaintext;
    });
  }

  evaluate(): Uint32Array {
    const result = this.#sum(this.parameters.radices.length - 1, this.#plaintexts.values());
    const residues = residuesOf(this.seal, result);
    result.delete();
    return residues;
  }

  #sum(place: number, plaintexts: Iterator<PlainText>): CipherText {
    const evaluator = this.#evaluator;
    const { radices } = this.parameters;
    const first = radices.slice(0, place).reduce((count, radix) => count + radix - 1, 0);
    const powers = this.#powers.slice(first, first + radices[place] - 1);
    const constant: PlainText | undefined = place === 0 ? plaintexts.next().value : undefined;
    let total = constant ? undefined : this.#sum(place - 1, plaintexts);
    for (const power of powers) {
      const term = constant
        ? (evaluator.multiplyPlain(power, plaintexts.next().value) as CipherText)
        : this.#sum(place - 1, plaintexts);
      if (!constant) evaluator.multiply(term, power, term);
      if (total) evaluator.add(term, total, term);
      total?.delete();
      total = term;
    }
    if (constant) evaluator.addPlain(total!, constant, total);
    return total!;
  }
}
