// The OPRF of RFC 9497 (section 3.3), suite ristretto255-SHA512, on packed batches.
// An item over 65,535 bytes counts as FF 00 and its SHA-512.

import { curveOprfBlind, curveOprfEvaluate, curveOprfFinalize } from '#kernels/curve';
import { type Elements, type Points, type Run, type Scalars, utf8 } from '../../runtime/index.ts';
import { callBatch, countElements, range } from '../group/batches.ts';
import { ELEMENT_BYTES, multiply, multiplyBase, randomScalars, SCALAR_BYTES } from '../group/index.ts';
import { eachBatch, type Items, OUTPUT_BYTES, outputsFor } from './items.ts';

/** The two modes hash to the group under different tags, so their outputs differ. */
export type Mode = 'base' | 'verifiable';

export function groupTag(mode: Mode): { tag: Uint8Array; tagBytes: number } {
  const tag = utf8(`HashToGroup-OPRFV1-${mode === 'base' ? '\x00' : '\x01'}-ristretto255-SHA512`);
  return { tag, tagBytes: tag.length };
}

export function generateKey(): Scalars {
  return randomScalars(1);
}

export function publicKey(run: Run, key: Scalars): Promise<Elements> {
  return multiplyBase(run, key);
}

/** The key holder's own outputs, each cut to its first `outputBytes`. */
export async function evaluate(
  run: Run,
  mode: Mode,
  key: Scalars,
  items: Items,
  outputBytes: number = OUTPUT_BYTES,
): Promise<Uint8Array> {
  const tag = groupTag(mode);
  const outputs = outputsFor(items, outputBytes);
  await eachBatch(run, items, (batch, start, end) =>
    callBatch(
      run,
      curveOprfEvaluate,
      [start, end],
      { ...tag, ...batch, key, width: outputBytes },
      range(outputs, start, end, outputBytes),
    ),
  );
  return outputs;
}

/** Draws a fresh blind for each item. The blinds are wiped when the run ends. */
export async function blind(
  run: Run,
  mode: Mode,
  items: Items,
): Promise<{ blinded: Elements; blinds: Scalars }> {
  const tag = groupTag(mode);
  const blinds = run.secret(randomScalars(items.count));
  const blinded = new Uint8Array(items.count * ELEMENT_BYTES);
  await eachBatch(run, items, (batch, start, end) =>
    callBatch(
      run,
      curveOprfBlind,
      [start, end],
      { ...tag, ...batch, scalars: range(blinds, start, end), step: 1 },
      range(blinded, start, end),
    ),
  );
  return { blinded, blinds };
}

/** `points` takes the requests, for a proof. */
export function blindEvaluate(run: Run, key: Scalars, blinded: Elements, points?: Points): Promise<Elements> {
  return multiply(run, blinded, key, points);
}

/** The client's outputs, each cut to its first `outputBytes`. */
export async function finalize(
  run: Run,
  items: Items,
  blinds: Scalars,
  evaluated: Elements,
  outputBytes: number = OUTPUT_BYTES,
): Promise<Uint8Array> {
  countElements(evaluated, items.count);
  if (blinds.length !== items.count * SCALAR_BYTES) throw new RangeError('Each item needs its blind');
  const outputs = outputsFor(items, outputBytes);
  return run.secretUntilFilled(outputs, () =>
    eachBatch(run, items, (batch, start, end) =>
      callBatch(
        run,
        curveOprfFinalize,
        [start, end],
        {
          ...batch,
          blinds: range(blinds, start, end),
          evaluated: range(evaluated, start, end),
          width: outputBytes,
        },
        range(outputs, start, end, outputBytes),
      ),
    ),
  );
}
