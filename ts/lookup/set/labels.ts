// A label travels in its plain form, padded and sealed under a key from its item's OPRF output.
import { labelsOpen, labelsSeal } from '#kernels/filter';
import {
  LABEL_HEADER_BYTES,
  LABEL_TYPES,
  type LabelBatch,
  readLabelHeader,
} from '../../blocks/keys/index.ts';
import { OUTPUT_BYTES } from '../../blocks/oprf/index.ts';
import { fromUtf8, type Item, PsiError, type Run } from '../../runtime/index.ts';

export { MAX_LABEL_BYTES } from '../../blocks/keys/index.ts';

const BATCH_BYTES = 1 << 20;
const IN_PLACE_LABELS = 64;

function forged(): PsiError {
  return new PsiError(
    'VERIFICATION',
    "A label failed its check, so the sender's data was altered. Tell its operator.",
  );
}

function readLabel(text: Uint8Array): Item | undefined {
  const { type, end } = readLabelHeader(text);
  if (end > text.length) throw forged();
  if (type === LABEL_TYPES.none) return undefined;
  const bytes = text.slice(LABEL_HEADER_BYTES, end);
  const label = type === LABEL_TYPES.bytes ? bytes : type === LABEL_TYPES.text ? fromUtf8(bytes) : undefined;
  if (label === undefined) throw forged();
  return label;
}

/** Drafts from whole OPRF outputs. */
export async function sealLabels(
  run: Run,
  outputs: Uint8Array,
  { texts, offsets }: LabelBatch,
  positions: Uint32Array,
  labelBytes: number,
): Promise<Uint8Array> {
  return (await labelsSeal(run, { outputs, texts, offsets, positions, count: positions.length, labelBytes }))
    .drafts;
}

/** Opens the sealed labels of the OPRF outputs at `positions`. An entry may have had none. */
export async function openLabels(
  run: Run,
  outputs: Uint8Array,
  positions: readonly number[],
  sealed: Uint8Array,
  labelBytes: number,
): Promise<(Item | undefined)[]> {
  const sealedBytes = sealed.length / positions.length;
  const textBytes = LABEL_HEADER_BYTES + labelBytes;
  const open = async (start: number, end: number): Promise<Uint8Array> => {
    const keys = positions
      .slice(start, end)
      .map((at) => outputs.subarray(at * OUTPUT_BYTES, (at + 1) * OUTPUT_BYTES));
    const args = {
      outputs: keys,
      sealed: sealed.subarray(start * sealedBytes, end * sealedBytes),
      count: end - start,
      labelBytes,
    };
    const opened = await labelsOpen(run, args, { mayRunInPlace: positions.length <= IN_PLACE_LABELS });
    if (!opened.ok) throw forged();
    return opened.texts;
  };
  const labels: (Item | undefined)[] = [];
  for await (const texts of run.batches(
    positions.length,
    Math.min(2048, Math.ceil(BATCH_BYTES / textBytes)),
    open,
  )) {
    for (let at = 0; at < texts.length; at += textBytes)
      labels.push(readLabel(texts.subarray(at, at + textBytes)));
    await run.yieldIfDue();
  }
  return labels;
}
