import { fheDecodeResult, fhePackFresh } from '#kernels/fhe';
import { abortError, handled, ignore, onAbort, type Run } from '../../runtime/index.ts';
import { unpackResult } from './evaluator.ts';
import { freshBytes, SEED_BYTES } from './parameters.ts';
import { type Ring, tablesIn } from './ring.ts';
import { SealHost } from './seal-host.ts';
import type { Words } from './seal-keys.ts';
import type { KeyRequest } from './seal-service.ts';

const PACK_BATCH = 4;

let keysMade = 0;

/** A fresh BGV key, which SEAL holds until the run ends. */
export class SecretKey {
  readonly #run: Run;
  readonly #ring: Ring;
  readonly #host = SealHost.join();
  readonly #key = keysMade++;
  /** Encryptions of zero, as a seed and a first component. Each is used once. */
  readonly #zeros: Promise<Uint32Array[]>[] = [];

  private constructor(run: Run, ring: Ring) {
    this.#run = run;
    this.#ring = ring;
  }

  static async generate(run: Run, ring: Ring): Promise<SecretKey> {
    const secret = new SecretKey(run, ring);
    const [host, key] = [secret.#host, secret.#key];
    const { degree, plainModulus, primes } = ring;
    const made = host.ask({ kind: 'generate', key, ring: { degree, plainModulus, primes } });
    onAbort(run.signal, () => {
      made
        .then(() => host.ask({ kind: 'drop', key }))
        .catch(ignore)
        .then(() => host.leave());
    });
    await made;
    return secret;
  }

  /** Starts SEAL's share of the next `count` encryptions, which does not depend on their plaintexts. */
  prepare(count: number): void {
    while (this.#zeros.length < count) {
      this.#zeros.push(handled(this.#ask({ kind: 'encryptZero', seedBytes: SEED_BYTES })));
    }
  }

  /** Seeded, packed ciphertexts of plaintexts that lie back to back. An encryption of zero is a public key. */
  async encrypt(plaintexts: Uint32Array): Promise<Uint8Array> {
    const [run, ring] = [this.#run, this.#ring];
    const { degree } = ring;
    const [count, each] = [plaintexts.length / degree, freshBytes(ring)];
    const packed = new Uint8Array(count * each);
    await run.each(count, PACK_BATCH, async (start, end) => {
      this.prepare(end - start);
      const zeros = await Promise.all(this.#zeros.splice(0, end - start));
      // Beside a ciphertext that is sent, its encryption of zero would reveal the plaintext.
      const residues = zeros.map(([, first]) => first);
      await fhePackFresh(run, {
        ring: tablesIn(run, ring),
        seeds: zeros.map(([seed]) => seed),
        residues,
        plaintexts: plaintexts.subarray(start * degree, end * degree),
        count: end - start,
        bytesEach: each,
        packed: packed.subarray(start * each, end * each),
      }).finally(() => {
        for (const first of residues) first.fill(0);
      });
    });
    return packed;
  }

  /**
   * The slots of a packed result, which the run wipes. A ciphertext with too much noise decrypts to random
   * slots and no error, so a caller must set some slots aside whose values it knows.
   */
  async decrypt(packed: Uint8Array): Promise<Uint32Array> {
    const [run, ring] = [this.#run, this.#ring];
    const residues = await unpackResult(run, ring, packed);
    const [plaintext] = await this.#ask({ kind: 'decrypt', residues });
    const slots = run.secret(plaintext);
    await fheDecodeResult(run, { ring: tablesIn(run, ring), plaintext, slots });
    return slots;
  }

  async #ask(request: KeyRequest): Promise<Words[]> {
    const { signal } = this.#run;
    if (signal.aborted) throw abortError(signal);
    return this.#host.ask({ ...request, key: this.#key });
  }
}
