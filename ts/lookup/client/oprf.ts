// The client's online step of Resende and Aranha 2018, Figure 2, in the manner of RFC 9497's verifiable mode.

import { ELEMENT_BYTES, pointsFor } from '../../blocks/group/index.ts';
import { OUTPUT_BYTES } from '../../blocks/oprf/index.ts';
import {
  concatBytes,
  type Deferred,
  deferred,
  type Ids,
  Pipeline,
  PsiError,
  type Run,
} from '../../runtime/index.ts';
import { expect, type Role, send } from '../../wire/index.ts';
import { Blinded, CHUNK_ITEMS, Evaluated, PROOF_ITEMS, Proof } from '../protocol.ts';
import { ID_BYTES } from '../set/records.ts';
import type { BlindedItems, Blinding, Suite } from '../suites/index.ts';
import type { QueryKeys } from './query-keys.ts';

/** `blindedPoints` and `evaluatedPoints` are kept only for a proof. */
interface SentChunk extends BlindedItems {
  readonly blindedPoints?: Uint8Array;
}

interface AnsweredChunk extends SentChunk {
  readonly evaluated: Uint8Array;
  readonly evaluatedPoints?: Uint8Array;
  readonly finalized: Promise<void>;
}

/** One attempt at a query's OPRF, with a fresh blind for every item. Its two roles may run side by side. */
export class OprfClient {
  /** Both are whole, and proved if that was asked for, once `finished` has resolved. */
  readonly outputs: Uint8Array;
  readonly ids: Ids;
  /** Elements in a message, and under a proof or in a call. */
  readonly #chunkItems: number;
  readonly span: number;
  /** By the position of their first item, until they have been answered. */
  readonly #chunks = new Map<number, Deferred<SentChunk>>();
  readonly #working: Pipeline<unknown>;

  constructor(
    private readonly run: Run,
    private readonly suite: Suite,
    private readonly keys: Pick<QueryKeys, 'batch'>,
    private readonly blinding: Blinding,
    private readonly withProof: boolean,
  ) {
    const { total } = blinding;
    this.outputs = run.secret(new Uint8Array(total * OUTPUT_BYTES));
    this.ids = run.secret(new Uint8Array(total * ID_BYTES));
    this.#chunkItems = suite.chunkItems ?? CHUNK_ITEMS;
    this.span = Math.max(PROOF_ITEMS, this.#chunkItems);
    for (let at = 0; at < total; at += this.#chunkItems) this.#chunks.set(at, deferred());
    this.#working = new Pipeline(run);
  }

  /** `first` is a multiple of `span`, here and in `receiveOutputs`. */
  async *sendBlinded(first: number, end: number): Role {
    const { run, suite, keys, blinding } = this;
    const chunks = run.batches(end - first, this.#chunkItems, async (from, to) => {
      const blindedPoints = this.#pointsFor(to - from);
      const chunk = await suite.blind(
        run,
        keys.batch(run, first + from, first + to),
        blinding,
        blindedPoints,
      );
      this.#chunks.get(first + from)!.resolve({ ...chunk, blindedPoints });
      return chunk.blinded;
    });
    for await (const blinded of chunks) yield* send(Blinded, blinded);
  }

  async *receiveOutputs(first: number, end: number, publicKey: string): Role {
    for (let start = first; start < end; start += this.span) {
      const answered: AnsweredChunk[] = [];
      for (let at = start; at < Math.min(start + this.span, end); at += this.#chunkItems) {
        const chunk = await this.#chunks.get(at)!.promise;
        this.#chunks.delete(at);
        const count = chunk.blinded.length / ELEMENT_BYTES;
        const evaluated = yield* expect(Evaluated, { exactly: chunk.blinded.length });
        const evaluatedPoints = this.#pointsFor(count);
        const finalized = chunk
          .finalize(publicKey, evaluated, evaluatedPoints)
          .then((outputs) => this.#keep(at, outputs));
        answered.push({ ...chunk, evaluated, evaluatedPoints, finalized });
        await this.#working.push(finalized);
        this.run.progress('query', at + count, this.blinding.total);
      }
      if (!this.withProof) continue;
      const proof = yield* expect(Proof, { exactly: this.suite.proofBytes });
      await this.#working.push(this.#checkProof(publicKey, answered, proof));
    }
  }

  async finished(): Promise<void> {
    await this.#working.drain();
  }

  #pointsFor(count: number): Uint8Array | undefined {
    return this.withProof ? pointsFor(count) : undefined;
  }

  #keep(start: number, finalized: Uint8Array): void {
    const { outputs, ids } = this;
    outputs.set(finalized, start * OUTPUT_BYTES);
    for (let from = 0, to = start * ID_BYTES; from < finalized.length; from += OUTPUT_BYTES) {
      for (let i = 0; i < ID_BYTES; i++) ids[to++] = finalized[from + i];
    }
    finalized.fill(0);
  }

  async #checkProof(publicKey: string, chunks: readonly AnsweredChunk[], proof: Uint8Array): Promise<void> {
    // Finalizing decodes the evaluations.
    await Promise.all(chunks.map(({ finalized }) => finalized));
    const all = (part: `${'blinded' | 'evaluated'}${'' | 'Points'}`): Uint8Array =>
      concatBytes(chunks.map((chunk) => chunk[part]!));
    const points = [all('blindedPoints'), all('evaluatedPoints')] as const;
    if (await this.suite.verify(this.run, publicKey, all('blinded'), all('evaluated'), proof, points)) return;
    throw new PsiError(
      'VERIFICATION',
      "The sender's proof is wrong: it did not answer with its public key. Do not trust it.",
    );
  }
}
