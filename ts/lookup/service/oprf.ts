// The sender's online step of Resende and Aranha 2018, Figure 2, as RFC 9497's verifiable mode.
import { ELEMENT_BYTES } from '../../blocks/group/index.ts';
import { blindEvaluate, prove } from '../../blocks/oprf/index.ts';
import { concatBytes, handled, type Run } from '../../runtime/index.ts';
import { expect, type Role, send } from '../../wire/index.ts';
import { Blinded, CHUNK_ITEMS, Evaluated, PROOF_ITEMS, Proof } from '../messages.ts';

export async function* evaluateBlinded(run: Run, key: Uint8Array, items: number, withProof: boolean): Role {
  for (let first = 0; first < items; first += PROOF_ITEMS) {
    const end = Math.min(first + PROOF_ITEMS, items);
    const received: Uint8Array[] = [];
    const evaluating: Promise<Uint8Array>[] = [];
    let sent = 0;
    for (let start = first; start < end; start += CHUNK_ITEMS) {
      const blinded = yield* expect(Blinded, { exactly: Math.min(CHUNK_ITEMS, end - start) * ELEMENT_BYTES });
      if (withProof) received.push(blinded);
      evaluating.push(handled(blindEvaluate(run, key, blinded)));
      if (evaluating.length - sent >= run.lookAhead) yield* send(Evaluated, await evaluating[sent++]);
    }
    while (sent < evaluating.length) yield* send(Evaluated, await evaluating[sent++]);
    if (!withProof) continue;
    yield* send(
      Proof,
      await prove(run, key, concatBytes(received), concatBytes(await Promise.all(evaluating))),
    );
  }
}
