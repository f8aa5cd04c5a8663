// veilset/oprf: RFC 9497, suite ristretto255-SHA512, base mode, in batches.
import { range } from './blocks/group/batches.ts';
import { ELEMENT_BYTES } from './blocks/group/index.ts';
import { blaming, checkList, copyKey, packElements, packItems, unpackInto } from './blocks/oprf/arguments.ts';
import { type Items, OUTPUT_BYTES } from './blocks/oprf/items.ts';
import * as oprf from './blocks/oprf/protocol.ts';
import { type Item, PsiError, withRun } from './runtime/index.ts';

/** A fresh secret key of 32 bytes. */
export async function generateKey(): Promise<Uint8Array> {
  return oprf.generateKey();
}

/**
 * For the key's holder: the 64-byte output for each of its own items.
 *
 * @throws {PsiError} `INVALID_INPUT` for a bad key or item.
 */
export function evaluate(key: Uint8Array, items: readonly Item[]): Promise<Uint8Array[]> {
  return withRun({}, async (run) => {
    const secret = copyKey(run, key);
    const outputs: Uint8Array[] = [];
    for (const group of await packItems(run, items)) {
      await unpackInto(
        run,
        outputs,
        run.secret(await oprf.evaluate(run, 'base', secret, group)),
        OUTPUT_BYTES,
      );
    }
    return outputs;
  });
}

/**
 * For a client: hides each item under a fresh blind. Send `blinded` to the key's holder, and hand its
 * answer to `finalize`, which gives the same outputs as `evaluate`.
 *
 * @example
 * const { blinded, finalize } = await blind(['ada']);
 * const [output] = await finalize(await blindEvaluate(key, blinded));
 * @throws {PsiError} `INVALID_INPUT` for a bad item.
 */
export function blind(items: readonly Item[]): Promise<{
  blinded: Uint8Array[];
  /** Rejects with `INVALID_INPUT` unless it gets one valid element for each item, in order. */
  finalize(evaluated: readonly Uint8Array[]): Promise<Uint8Array[]>;
}> {
  return withRun({}, async (run) => {
    const blinded: Uint8Array[] = [];
    const groups: BlindedGroup[] = [];
    for (const group of await packItems(run, items)) {
      const result = await oprf.blind(run, 'base', group);
      groups.push({ items: group, blinds: result.blinds.slice(), first: blinded.length });
      await unpackInto(run, blinded, result.blinded, ELEMENT_BYTES);
    }
    const count = blinded.length;
    return { blinded, finalize: (evaluated) => finalize(groups, count, evaluated) };
  });
}

/**
 * For the key's holder: answers a client's blinded elements, in their order.
 *
 * @throws {PsiError} `INVALID_INPUT` for a bad key or element, whose `index` it names.
 */
export function blindEvaluate(key: Uint8Array, blinded: readonly Uint8Array[]): Promise<Uint8Array[]> {
  return withRun({}, async (run) => {
    const secret = copyKey(run, key);
    const elements = await packElements(run, blinded, 'blinded');
    const evaluated: Uint8Array[] = [];
    const packed = await blaming('blinded', 0, oprf.blindEvaluate(run, secret, elements));
    await unpackInto(run, evaluated, packed, ELEMENT_BYTES);
    return evaluated;
  });
}

interface BlindedGroup {
  readonly items: Items;
  readonly blinds: Uint8Array;
  /** The position of the group's first item. */
  readonly first: number;
}

function finalize(
  groups: BlindedGroup[],
  count: number,
  evaluated: readonly Uint8Array[],
): Promise<Uint8Array[]> {
  return withRun({}, async (run) => {
    checkList(evaluated, 'evaluated');
    if (evaluated.length !== count) {
      const message = `"evaluated" has ${evaluated.length} elements for ${count} items. Pass one for each, in order.`;
      throw new PsiError('INVALID_INPUT', message);
    }
    const elements = await packElements(run, evaluated, 'evaluated');
    const outputs: Uint8Array[] = [];
    for (const { items, blinds, first } of groups) {
      const work = oprf.finalize(run, items, blinds, range(elements, first, first + items.count));
      await unpackInto(run, outputs, run.secret(await blaming('evaluated', first, work)), OUTPUT_BYTES);
    }
    return outputs;
  });
}
