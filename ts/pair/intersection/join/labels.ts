// Sealing a sender's labels under their keys' OPRF outputs, and opening those that matched.
import { prtyOpenLabels, prtySealLabels } from '#kernels/prty';
import { gatherRows, NONE } from '../../../blocks/bins/index.ts';
import { LABEL_HEADER_BYTES, LABEL_TYPES, readLabelHeader } from '../../../blocks/keys/index.ts';
import type { Item, Region, Run } from '../../../runtime/index.ts';
import { areRepeats, type KeySet } from '../../session/index.ts';
import type { Searched, SortedOutputs } from './tags.ts';

export class LabelSealer {
  readonly #run: Run;
  readonly #keys: KeySet;
  readonly #width: number;
  readonly #plain: { texts: Region; offsets: Region };

  constructor(run: Run, keys: KeySet, sealedBytes: number) {
    const { texts = new Uint8Array(0), offsets = new Uint32Array(0) } = keys.labels ?? {};
    this.#run = run;
    this.#keys = keys;
    this.#width = sealedBytes;
    this.#plain = { texts: run.share(texts), offsets: run.share(offsets) };
  }

  /** For one kind's outputs: a function that seals the labels of a range of them. */
  forKind(
    kind: number,
    { sorted, order, width }: SortedOutputs,
  ): (start: number, end: number) => Promise<Uint8Array> {
    const { index, labels } = this.#keys;
    const owners = labels && index.owners(kind, areRepeats(this.#keys));
    return async (start, end) => {
      const numbers = this.#run.secret(order.slice(start, end));
      for (let at = 0; at < numbers.length; at++) numbers[at] = owners ? owners[numbers[at]] : NONE;
      const outputs = sorted.subarray(start * width, end * width);
      const rows = { count: end - start, width: this.#width, outputs, numbers };
      const { sealed } = await prtySealLabels(this.#run, { ...rows, ...this.#plain });
      this.#run.wipe(numbers);
      return sealed;
    };
  }
}

/**
 * Any bytes are a valid label: a length past the end is cut, and broken text gets replacement characters.
 * An error would show a sender that planted one that its key had matched.
 */
function readLabel(text: Uint8Array, decoder: InstanceType<typeof TextDecoder>): Item | undefined {
  const { type, end } = readLabelHeader(text);
  if (type === LABEL_TYPES.none) return undefined;
  return type === LABEL_TYPES.text
    ? decoder.decode(text.subarray(LABEL_HEADER_BYTES, end))
    : text.slice(LABEL_HEADER_BYTES, end);
}

/** The labels of the keys that matched, by the keys' numbers. */
export async function openLabels(
  run: Run,
  own: SortedOutputs,
  searched: readonly Searched[],
  width: number,
): Promise<(Item | undefined)[]> {
  const opened = new Array<Item | undefined>(own.order.length);
  const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  await run.each(searched.length, 1, async (batch) => {
    const { ownStart, places, labels } = searched[batch];
    const matched = places.map((_, at) => at).filter((at) => places[at] !== NONE);
    if (!labels || matched.length === 0) return;
    const inRange = own.sorted.subarray(ownStart * own.width, (ownStart + places.length) * own.width);
    const sealed = { data: labels.sealed, count: labels.sealed.length / width, width };
    const texts = run.secret(await gatherRows(run, sealed, matched.map(labels.rowOf)));
    const outputs = run.secret(
      await gatherRows(run, { data: inRange, count: places.length, width: own.width }, matched),
    );
    await prtyOpenLabels(run, { count: matched.length, width, outputs, labels: texts });
    for (let row = 0; row < matched.length; row++) {
      const text = texts.subarray(row * width, (row + 1) * width);
      opened[own.order[ownStart + matched[row]]] = readLabel(text, decoder);
    }
    run.wipe(texts, outputs);
  });
  return opened;
}
