// The client's online step of Resende and Aranha 2018, Figure 2, in the manner of RFC 9497's verifiable mode.
import { ELEMENT_BYTES } from '../../blocks/group/index.ts';
import { OUTPUT_BYTES } from '../../blocks/oprf/index.ts';
import { concatBytes, type Deferred, deferred, Pipeline, PsiError, type Run } from '../../runtime/index.ts';
import { expect, type Role, send } from '../../wire/index.ts';
import { Blinded, CHUNK_ITEMS, Evaluated, PROOF_ITEMS, Proof } from '../protocol.ts';
import { ID_BYTES } from '../set/records.ts';
import type { BlindedItems, Blinding, Suite } from '../suites/index.ts';
import type { QueryKeys } from './query-keys.ts';

/** One attempt at a query's OPRF, with a fresh blind for every item. Its two roles may run side by side. */
export class OprfClient {
  /** Both are whole, and proved if that was asked for, once `finished` has resolved. */
  readonly outputs: Uint8Array;
  readonly ids: Uint8Array;
  readonly #chunks: Deferred<BlindedItems>[];
  readonly #working: Pipeline<unknown>;

  constructor(
    private readonly run: Run,
    private readonly suite: Suite,
    private readonly keys: QueryKeys,
    private readonly blinding: Blinding,
    private readonly withProof: boolean,
  ) {
    const { total } = blinding;
    this.outputs = run.secret(new Uint8Array(total * OUTPUT_BYTES));
    this.ids = run.secret(new Uint8Array(total * ID_BYTES));
    this.#chunks = Array.from({ length: Math.ceil(total / CHUNK_ITEMS) }, () => deferred<BlindedItems>());
    this.#working = new Pipeline(run);
  }

  /** `first` is a multiple of PROOF_ITEMS, here and in `receiveOutputs`. */
  async *sendBlinded(first: number, end: number): Role {
    const { run, suite, keys, blinding } = this;
    const chunks = run.batches(end - first, CHUNK_ITEMS, async (from, to) => {
      const chunk = await suite.blind(run, keys.batch(run, first + from, first + to), blinding);
      this.#chunks[(first + from) / CHUNK_ITEMS].resolve(chunk);
      return chunk.blinded;
    });
    for await (const blinded of chunks) yield* send(Blinded, blinded);
  }

  async *receiveOutputs(first: number, end: number, publicKey: string): Role {
    for (let start = first; start < end; start += PROOF_ITEMS) {
      const sent: Uint8Array[] = [];
      const received: Uint8Array[] = [];
      for (let at = start; at < Math.min(start + PROOF_ITEMS, end); at += CHUNK_ITEMS) {
        const { blinded, finalize } = await this.#chunks[at / CHUNK_ITEMS].promise;
        const evaluated = yield* expect(Evaluated, { exactly: blinded.length });
        sent.push(blinded);
        received.push(evaluated);
        await this.#working.push(finalize(publicKey, evaluated).then((outputs) => this.#keep(at, outputs)));
        this.run.progress('query', at + blinded.length / ELEMENT_BYTES, this.blinding.total);
      }
      if (!this.withProof) continue;
      const proof = yield* expect(Proof, { exactly: this.suite.proofBytes });
      await this.#working.push(this.#checkProof(publicKey, concatBytes(sent), concatBytes(received), proof));
    }
  }

  async finished(): Promise<void> {
    await this.#working.drain();
  }

  #keep(start: number, finalized: Uint8Array): void {
    const { outputs, ids } = this;
    outputs.set(finalized, start * OUTPUT_BYTES);
    for (let from = 0, to = start * ID_BYTES; from < finalized.length; from += OUTPUT_BYTES) {
      for (let i = 0; i < ID_BYTES; i++) ids[to++] = finalized[from + i];
    }
    finalized.fill(0);
  }

  async #checkProof(
    publicKey: string,
    blinded: Uint8Array,
    evaluated: Uint8Array,
    proof: Uint8Array,
  ): Promise<void> {
    if (await this.suite.verify(this.run, publicKey, blinded, evaluated, proof)) return;
    throw new PsiError(
      'VERIFICATION',
      "The sender's proof is wrong: it did not answer with its public key. Do not trust it.",
    );
  }
}
