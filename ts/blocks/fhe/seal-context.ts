// An instance of SEAL that is set up for one ring.
import type { CipherText } from 'node-seal/implementation/cipher-text';
import type { Context } from 'node-seal/implementation/context';
import type { SEALLibrary } from 'node-seal/implementation/seal';
import load from '#workers/seal-library';
import type { RingParameters } from './parameters.ts';
import { CIPHERTEXT_HEADER_BYTES, frame, UNIT_SCALE, writeFields } from './seal-format.ts';

export interface SealInstance {
  readonly seal: SEALLibrary;
  readonly memory: WebAssembly.Memory;
}

export function startSeal(code: WebAssembly.Module): Promise<SealInstance> {
  return new Promise((resolve, reject) => {
    let memory: WebAssembly.Memory;
    // Emscripten's hook has no way to report a failure, and `load` would hang. So it rejects this promise itself.
    const instantiate = (imports: WebAssembly.Imports, done: (made: WebAssembly.Instance) => void): void => {
      WebAssembly.instantiate(code, imports)
        .then((instance) => {
          memory = Object.values(instance.exports).find((value) => value instanceof WebAssembly.Memory)!;
          done(instance);
        })
        .catch(reject);
    };
    load(instantiate).then((seal) => resolve({ seal: seal as SEALLibrary, memory }), reject);
  });
}

/** SEAL's keys are modulo all of the ring's primes, and its ciphertexts modulo all but the last. */
export class SealContext {
  readonly context: Context;
  readonly #parametersId: readonly bigint[];
  /** The results of a query are all of one size, and so pass through one buffer. */
  #framed: ReturnType<typeof frame> | undefined;

  constructor(
    seal: SEALLibrary,
    readonly ring: RingParameters,
  ) {
    const [plain, ...primes] = [ring.plainModulus, ...ring.primes].map((value) =>
      seal.Modulus(BigInt(value)),
    );
    // node-seal has no other way to a list of moduli.
    const moduli = seal.CoeffModulus.Create(ring.degree, new Int32Array(0));
    for (const prime of primes) moduli.instance.push_back(prime.instance);

    const parameters = seal.EncryptionParameters(seal.SchemeType.bgv);
    parameters.setPolyModulusDegree(ring.degree);
    parameters.setCoeffModulus(moduli);
    parameters.setPlainModulus(plain);
    // `checkParameters` holds the modulus to a stricter table than SEAL's.
    this.context = seal.Context(parameters, false, seal.SecurityLevel.none);
    const id = this.context.firstParmsId;
    this.#parametersId = [...id.values];
    for (const object of [moduli, plain, ...primes, parameters, id]) object.delete();
  }

  loadCiphertext(residues: Uint32Array, into: CipherText): void {
    const [degree, primes] = [this.ring.degree, this.ring.primes.length - 1];
    if (this.#framed?.halves.length !== 2 * residues.length)
      this.#framed = frame(CIPHERTEXT_HEADER_BYTES, residues.length);
    const { saved, halves } = this.#framed;
    for (let i = 0; i < residues.length; i++) halves[2 * i] = residues[i];
    writeFields(saved, 16, this.#parametersId);
    // In NTT form, and with a correction factor of 1.
    saved[48] = 1;
    writeFields(saved, 49, [residues.length / degree / primes, degree, primes, UNIT_SCALE, 1]);
    into.loadArray(this.context, saved);
  }
}
