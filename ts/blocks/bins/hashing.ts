// Hashing to bins. Each digest's first 16 bytes pick three distinct bins; an entry is
// 4 * item + choice, where the choice (0, 1 or 2) says which of them it stands in.
import { binsChoices, binsClear, binsCountLoads, binsCuckoo, binsPlaceEntries } from '#kernels/bins';
import { PsiError, type Run } from '../../runtime/index.ts';
import {
  CHOICE_BITS,
  inSteps,
  NONE,
  prefixSums,
  type Rows,
  readWords,
  rowRange,
  STEP,
  withWorkspace,
} from './rows.ts';

/** The item of an entry, or `NONE` for an empty bin. */
export const itemOf = (entry: number): number => (entry === NONE ? NONE : entry >>> CHOICE_BITS);

/** Which of its item's three bins an entry stands in. */
export const choiceOf = (entry: number): number => entry & (2 ** CHOICE_BITS - 1);

/** The entry of an item in its first bin. */
export const entryOf = (item: number): number => item * 2 ** CHOICE_BITS;

/**
 * Placing an item searches for a free bin, with scratch for each bin that it visits. At the loads that `binCount`
 * gives it almost never visits this many, so only a second attempt has scratch for them all.
 */
const SHORT_SEARCH = 1 << 14;

/** Enough bins that cuckoo hashing without a stash fails with probability below 2^-40. */
export function binCount(items: number): number {
  return Math.ceil((127 * items) / 100) + 112;
}

/** The most items for which this many bins are enough. */
export function binCapacity(bins: number): number {
  return Math.max(0, Math.floor((100 * (bins - 112)) / 127));
}

/** The three bins of each digest, side by side. */
export async function binChoices(run: Run, digests: Rows, bins: number): Promise<Uint32Array> {
  const choices = new Uint32Array(3 * digests.count);
  await run.each(digests.count, STEP, (start, end) =>
    binsChoices(run, {
      digests: rowRange(digests, start, end),
      stride: digests.width,
      count: end - start,
      binCount: bins,
      out: choices.subarray(3 * start, 3 * end),
    }),
  );
  return choices;
}

/**
 * Places distinct digests one to a bin, and returns each bin's entry or `NONE`.
 * Fails where no placement exists: hashing again or dropping an item would leak.
 */
export async function cuckooHash(run: Run, digests: Rows, bins: number): Promise<Uint32Array> {
  const table =
    (await place(run, digests, bins, Math.min(bins, SHORT_SEARCH))) ??
    (bins > SHORT_SEARCH ? await place(run, digests, bins, bins) : undefined);
  if (table) return table;
  throw new PsiError(
    'LIMIT',
    'The items did not fit into their hash table, which happens by chance less than once in 2^40 runs. Start a new run.',
  );
}

function place(run: Run, digests: Rows, bins: number, searchLimit: number): Promise<Uint32Array | undefined> {
  return withWorkspace(run, async (space) => {
    const source = { digests: space.share(digests), stride: digests.width, binCount: bins };
    const table = space.allocate(4 * bins);
    await inSteps(bins, (start, end) => binsClear(run, { entries: table.at(4 * start), count: end - start }));
    let failed = false;
    await inSteps(digests.count, async (start, end) => {
      if (failed) return;
      failed = !(await binsCuckoo(run, { ...source, start, end, entries: table, capacity: searchLimit })).ok;
    });
    return failed ? undefined : readWords(table, bins);
  });
}

/** Places each digest in all three of its bins: bin b holds `entries[offsets[b] .. offsets[b + 1]]`, ascending. */
export function simpleHash(
  run: Run,
  digests: Rows,
  bins: number,
): Promise<{ offsets: Uint32Array; entries: Uint32Array }> {
  return withWorkspace(run, async (space) => {
    const { count, width } = digests;
    const source = { digests: space.share(digests), stride: width, binCount: bins };
    const offsets = space.allocate(4 * (bins + 1));
    const entries = space.allocate(12 * count);
    // Each cursor finishes at the end of its bin, which is the next bin's offset.
    const cursors = offsets.at(4);
    await inSteps(count, (start, end) => binsCountLoads(run, { ...source, start, end, loads: cursors }));
    await prefixSums(run, cursors, bins);
    await inSteps(count, (start, end) => binsPlaceEntries(run, { ...source, start, end, cursors, entries }));
    return { offsets: await readWords(offsets, bins + 1), entries: await readWords(entries, 3 * count) };
  });
}
