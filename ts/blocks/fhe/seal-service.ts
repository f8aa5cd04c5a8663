// What runs beside SEAL, in its worker or in place.
import { compileCode, type WasmCode } from '../../runtime/kernels.ts';
import type { RingParameters } from './parameters.ts';
import { startSeal } from './seal-context.ts';
import { SealKeys, type Words } from './seal-keys.ts';

export type KeyRequest =
  | { kind: 'generate'; ring: RingParameters }
  | { kind: 'encryptZero'; seedBytes: number }
  | { kind: 'decrypt'; residues: Words }
  | { kind: 'drop' };

/** The first request must be `compile`, with SEAL's Wasm. */
export type Request = { kind: 'compile'; wasm: WasmCode } | (KeyRequest & { key: number });

/** From `encryptZero`, the seed and the first component. From `decrypt`, the plaintext. */
export type Reply = Words[] | { failed: Request['kind']; reason: string };

/** Instances of SEAL to keep, one for each ring. Setting one up takes longer than all of a query's encryptions. */
const KEPT_RINGS = 4;

class Service {
  #code!: WebAssembly.Module;
  readonly #rings = new Map<string, SealKeys>();
  readonly #holders = new Map<number, SealKeys>();

  async perform(request: Request): Promise<Words[]> {
    if (request.kind === 'compile') {
      this.#code = await compileCode(request.wasm);
      return [];
    }
    const { key } = request;
    if (request.kind === 'generate') this.#holders.set(key, await this.#keysFor(request.ring));
    const keys = this.#holders.get(key)!;
    switch (request.kind) {
      case 'generate':
        keys.generate(key);
        return [];
      case 'encryptZero':
        return keys.encryptZero(key, request.seedBytes);
      case 'decrypt':
        return [keys.decrypt(key, request.residues)];
      case 'drop':
        keys.drop(key);
        this.#holders.delete(key);
        return [];
    }
  }

  async #keysFor(ring: RingParameters): Promise<SealKeys> {
    const name = [ring.degree, ring.plainModulus, ring.primes].join();
    const keys = this.#rings.get(name) ?? new SealKeys(await startSeal(this.#code), ring);
    this.#rings.delete(name);
    for (const [oldName, old] of this.#rings) {
      if (this.#rings.size >= KEPT_RINGS && old.count === 0) this.#rings.delete(oldName);
    }
    this.#rings.set(name, keys);
    return keys;
  }
}

/** Answers requests one at a time, in order. */
export function sealService(
  reply: (reply: Reply) => void,
  pause?: () => Promise<void>,
): (request: Request) => void {
  const service = new Service();
  let last: Promise<void> = Promise.resolve();
  return (request) => {
    last = last
      .then(pause)
      .then(() => service.perform(request))
      .then(reply, (error: unknown) => reply({ failed: request.kind, reason: String(error) }));
  };
}
