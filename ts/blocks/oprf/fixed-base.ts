// Blinding by addition, for RFC 9497's verifiable mode: the client sends H(x) + r G, and takes r K off the
// answer. Both multiples come from tables, and the outputs are those of `blind` and `finalize`.
// It needs a public key K that the client may trust (Jarecki, Krawczyk and Xu 2021): see docs/internals/oprf.md.

import { curveOprfAddBlind, curveOprfSubtractBlind, curveTable } from '#kernels/curve';
import type { Elements, Points, Run, Scalars } from '../../runtime/index.ts';
import { callBatch, countElements, pointRange, range } from '../group/batches.ts';
import { ELEMENT_BYTES, generator, randomScalars } from '../group/index.ts';
import { eachBatch, type Items, OUTPUT_BYTES, outputsFor } from './items.ts';
import { groupTag } from './protocol.ts';
import { Tables } from './tables.ts';

const tables = /* @__PURE__ */ new Tables();

function tableOf(run: Run, base: Elements): Promise<Uint8Array> {
  return tables.get(base, () => curveTable(run, { base }, { mayRunInPlace: true }));
}

/** Draws a fresh blind for each item, wiped when the run ends. `points` takes the requests, for a proof. */
export async function addBlinds(
  run: Run,
  items: Items,
  points?: Points,
): Promise<{ blinded: Elements; blinds: Scalars }> {
  const fixed = { ...groupTag('verifiable'), generatorTable: await tableOf(run, generator()) };
  const blinds = run.secret(randomScalars(items.count));
  const blinded = new Uint8Array(items.count * ELEMENT_BYTES);
  await eachBatch(run, items, (batch, start, end) => {
    const inputs = {
      ...fixed,
      ...batch,
      blinds: range(blinds, start, end),
      kept: pointRange(points, start, end),
    };
    return callBatch(run, curveOprfAddBlind, [start, end], inputs, range(blinded, start, end));
  });
  return { blinded, blinds };
}

/** The client's outputs. `points` takes the replies, for a proof. A bad reply or public key is PROTOCOL. */
export async function subtractBlinds(
  run: Run,
  publicKey: Elements,
  items: Items,
  blinds: Scalars,
  evaluated: Elements,
  points?: Points,
): Promise<Uint8Array> {
  countElements(evaluated, items.count);
  const fixed = { keyTable: await tableOf(run, publicKey), width: OUTPUT_BYTES };
  const outputs = outputsFor(items, OUTPUT_BYTES);
  return run.secretUntilFilled(outputs, () =>
    eachBatch(run, items, (batch, start, end) => {
      const replies = { blinds: range(blinds, start, end), evaluated: range(evaluated, start, end) };
      const inputs = { ...fixed, ...batch, ...replies, kept: pointRange(points, start, end) };
      return callBatch(
        run,
        curveOprfSubtractBlind,
        [start, end],
        inputs,
        range(outputs, start, end, OUTPUT_BYTES),
      );
    }),
  );
}
