// Reading the labels of a sender's entries.
import { type LabelBatch, LabelWriter } from '../../blocks/keys/index.ts';
import { equalBytes, onAbort, PsiError, type Run } from '../../runtime/index.ts';

/** All labels lie in a kernel's memory at once. */
const MAX_TOTAL_BYTES = 2 ** 30;

const isEntry = (input: unknown): input is { item: unknown; label?: unknown } =>
  typeof input === 'object' && input !== null && 'item' in input;

/** The key or record of an input, which may carry a label too. */
export const itemOf = <T>(input: T | { item: T }): T => (isEntry(input) ? input.item : input) as T;

/** Copies each input's label as the keys are read. Until it meets one, it does no work. */
export class LabelReader {
  readonly #run: Run;
  readonly #writer: LabelWriter;
  #written = 0;

  constructor(run: Run, mostBytes?: number) {
    this.#run = run;
    this.#writer = new LabelWriter('keys', mostBytes);
    onAbort(run.signal, () => this.#writer.wipe());
  }

  readonly keyOf = (input: unknown, index: number): unknown => {
    if (!isEntry(input)) return input;
    if (!('label' in input)) {
      const advice = 'Give { item, label }, or the key alone.';
      throw new PsiError('INVALID_INPUT', `keys[${index}] has an item but no label. ${advice}`, { index });
    }
    this.#skipTo(index);
    this.#writer.write(input.label, this.#written++);
    if (this.#writer.length <= MAX_TOTAL_BYTES) return input.item;
    throw new PsiError('LIMIT', 'A pairing takes at most 1 GiB of labels. Shorten them, or split the set.');
  };

  /** A label or none for each of so many inputs. Undefined if no input had one. */
  finish(inputs: number): LabelBatch | undefined {
    if (this.#written === 0) return undefined;
    this.#skipTo(inputs);
    const labels = this.#writer.take(new Uint32Array(inputs).map((_, position) => position));
    this.#writer.wipe();
    this.#run.secret(labels.texts);
    this.#run.secret(labels.offsets);
    return labels.longest < 0 ? undefined : labels;
  }

  #skipTo(index: number): void {
    while (this.#written < index) this.#writer.write(undefined, this.#written++);
  }
}

/** Compares the labels at two input positions. */
export function haveEqualLabels({ texts, offsets }: LabelBatch): (first: number, later: number) => boolean {
  const at = (position: number): Uint8Array => texts.subarray(offsets[position], offsets[position + 1]);
  return (first, later) => equalBytes(at(first), at(later));
}
