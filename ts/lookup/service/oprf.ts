// The sender's online step of Resende and Aranha 2018, Figure 2, in the manner of RFC 9497's verifiable mode.
import { ELEMENT_BYTES, pointsFor } from '../../blocks/group/index.ts';
import { concatBytes, handled, type Run } from '../../runtime/index.ts';
import { expect, type Role, send } from '../../wire/index.ts';
import { Blinded, CHUNK_ITEMS, Evaluated, PROOF_ITEMS, Proof } from '../protocol.ts';
import { suiteOf } from '../settings.ts';
import type { Identity } from './snapshot.ts';

export async function* evaluateBlinded(
  run: Run,
  { key, settings }: Identity,
  count: number,
  withProof: boolean,
): Role {
  const suite = await suiteOf(settings);
  const { chunkItems = CHUNK_ITEMS } = suite;
  const span = Math.max(PROOF_ITEMS, chunkItems);
  for (let first = 0; first < count; first += span) {
    const end = Math.min(first + span, count);
    const received: Uint8Array[] = [];
    const points: Uint8Array[] = [];
    const evaluating: Promise<Uint8Array>[] = [];
    let sent = 0;
    for (let start = first; start < end; start += chunkItems) {
      const blinded = yield* expect(Blinded, { exactly: Math.min(chunkItems, end - start) * ELEMENT_BYTES });
      if (withProof) {
        received.push(blinded);
        points.push(pointsFor(blinded.length / ELEMENT_BYTES));
      }
      evaluating.push(handled(suite.blindEvaluate(run, key, blinded, points.at(-1))));
      if (evaluating.length - sent >= run.lookAhead) yield* send(Evaluated, await evaluating[sent++]);
    }
    while (sent < evaluating.length) yield* send(Evaluated, await evaluating[sent++]);
    if (!withProof) continue;
    const evaluated = concatBytes(await Promise.all(evaluating));
    yield* send(Proof, await suite.prove(run, key, concatBytes(received), evaluated, concatBytes(points)));
  }
}
