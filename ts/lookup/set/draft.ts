// Entries become sorted runs of drafts as they stream in (Resende and Aranha 2018, Figure 2, offline).

import type { LabelBatch } from '../../blocks/keys/index.ts';
import { lengthOf } from '../../blocks/keys/index.ts';
import { OUTPUT_BYTES } from '../../blocks/oprf/index.ts';
import { Pipeline, PsiError, type Run, type Source } from '../../runtime/index.ts';
import { type EntryBatch, packEntries, type Reading, type ReadOptions } from './entries.ts';
import { sealLabels } from './labels.ts';
import { draftStrideOf, mergeDrafts, type OnConflict, sortDrafts } from './merge.ts';
import { ID_BYTES, Records } from './records.ts';

const RUN_BYTES = 2 << 20;
/** Of drafts in one process. */
const MAX_SET_BYTES = 2 ** 34;
export const MAX_ENTRIES = MAX_SET_BYTES / ID_BYTES;

/** Gives the first `outputBytes` of each key's OPRF output. `name` is what an error calls the input. */
export type Evaluator = (keys: EntryBatch['keys'], outputBytes: number, name: string) => Promise<Uint8Array>;

export interface DraftOptions extends Pick<ReadOptions, 'name'> {
  readonly evaluate: Evaluator;
  /** 0 for none. It may be set only while the batches are read, at the latest when they end. */
  labelBytes?: number;
  readonly onConflict?: OnConflict;
  /** How many entries to expect, for progress. */
  readonly length?: number;
}

interface Evaluated {
  /** An id for each entry, or a whole OPRF output where a label may need its key. */
  readonly outputs: Uint8Array;
  readonly labels: LabelBatch;
  readonly positions: Uint32Array;
}

function checkSize(entries: number, labelBytes = 0): void {
  if (entries * draftStrideOf(labelBytes) <= MAX_SET_BYTES) return;
  throw new PsiError('LIMIT', 'The set needs more than 16 GB. Prepare it on several machines.');
}

function wipe({ outputs, labels }: Evaluated): void {
  outputs.fill(0);
  labels.texts.fill(0);
}

async function evaluateBatch({ keys, labels }: EntryBatch, options: DraftOptions): Promise<Evaluated> {
  const { evaluate, labelBytes, name = 'entries' } = options;
  try {
    const outputs = await evaluate(keys, labelBytes === 0 ? ID_BYTES : OUTPUT_BYTES, name);
    return { outputs, labels, positions: keys.indexes };
  } finally {
    keys.bytes.fill(0);
  }
}

async function sortRun(
  run: Run,
  batches: Evaluated[],
  labelBytes: number,
  onConflict: OnConflict,
): Promise<Records> {
  const stride = draftStrideOf(labelBytes);
  try {
    const views = await Promise.all(
      batches.map(({ outputs, labels, positions }) => {
        if (labelBytes > 0) return sealLabels(run, outputs, labels, positions, labelBytes);
        if (outputs.length === positions.length * ID_BYTES) return outputs;
        return sortDrafts(run, [outputs], OUTPUT_BYTES, ID_BYTES, onConflict);
      }),
    );
    return new Records(stride, [await sortDrafts(run, views, stride, stride, onConflict)]);
  } finally {
    for (const batch of batches) wipe(batch);
  }
}

/** Evaluates, seals and sorts. Batches wait, unsealed, until the labels' width is known. They are wiped. */
export async function draftBatches(
  run: Run,
  batches: Source<EntryBatch>,
  options: DraftOptions,
): Promise<Records[]> {
  checkSize(options.length ?? 0, options.labelBytes);
  const drafts: Records[] = [];
  const waiting: Evaluated[] = [];
  const sorting = new Pipeline<Records>(run, (sorted) => drafts.push(sorted));
  let entries = 0;
  const startRuns = async (leastBytes: number): Promise<void> => {
    const { labelBytes, onConflict = 'error' } = options;
    checkSize(entries, labelBytes);
    while (labelBytes !== undefined) {
      let [taken, bytes] = [0, 0];
      for (; taken < waiting.length && bytes < RUN_BYTES; taken++) {
        bytes += waiting[taken].positions.length * draftStrideOf(labelBytes);
      }
      if (bytes < leastBytes) return;
      await sorting.push(sortRun(run, waiting.splice(0, taken), labelBytes, onConflict));
    }
  };
  const evaluating = new Pipeline<Evaluated>(run, (batch) => {
    waiting.push(batch);
    entries += batch.positions.length;
    run.progress('prepare', batch.positions[batch.positions.length - 1] + 1, options.length);
    return startRuns(RUN_BYTES);
  });
  try {
    for await (const batch of batches) await evaluating.push(evaluateBatch(batch, options));
    await evaluating.drain();
    await startRuns(1);
    await sorting.drain();
    return drafts;
  } finally {
    for (const batch of waiting) wipe(batch);
  }
}

/** The whole way from entries to records. */
export async function readRecords(
  run: Run,
  entries: Source<unknown>,
  options: ReadOptions & DraftOptions,
): Promise<{ records: Records; labelBytes: number; skipped: number }> {
  const reading: Reading & DraftOptions = { ...options, length: lengthOf(entries), total: 0, skipped: 0 };
  const drafts = await draftBatches(run, packEntries(run, entries, options, reading), reading);
  const { labelBytes = 0, total, skipped } = reading;
  const records = await mergeDrafts(run, drafts, labelBytes, options.onConflict);
  if (total > 0) run.progress('prepare', total, total);
  return { records, labelBytes, skipped };
}
