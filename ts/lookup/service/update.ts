// An update, in two steps that may run on different machines: reading it, and applying it.
import { PsiError, type Run, type Source, withRun } from '../../runtime/index.ts';
import { applyChange, netChange } from '../set/change.ts';
import { readRecords } from '../set/draft.ts';
import { type Change, ID_BYTES, Records } from '../set/records.ts';
import { evaluatorOf } from '../settings.ts';
import type { UpdateOptions } from '../types.ts';
import { type Identity, type LocalSnapshot, nextSnapshot } from './snapshot.ts';
import type { SenderState } from './state.ts';

export interface UpdateLists {
  readonly add: Source<unknown>;
  readonly remove: Source<unknown>;
}

/** What an update asks for, under a set's key. It suits any version of that set. */
export interface Edit {
  /** Bare ids. */
  readonly removals: Records;
  readonly additions: Records;
  readonly skipped: number;
}

export async function readEdit(
  run: Run,
  { key, settings }: Identity,
  { add, remove }: UpdateLists,
  options: UpdateOptions,
): Promise<Edit> {
  const reading = { ...options, ...settings, evaluate: await evaluatorOf(run, key, settings) };
  const removals = await readRecords(run, remove, { ...reading, name: 'remove', labelBytes: 0 });
  const additions = await readRecords(run, add, { ...reading, name: 'add' });
  return {
    removals: removals.records,
    additions: additions.records,
    skipped: removals.skipped + additions.skipped,
  };
}

/** Builds the next version beside the present one, which queries go on using. */
export async function prepareUpdate(
  run: Run,
  state: SenderState,
  lists: UpdateLists,
  options: UpdateOptions,
): Promise<{ next: LocalSnapshot; added: number; removed: number; skipped: number }> {
  const before = state.local;
  const { removals, additions, skipped } = await readEdit(run, state, lists, options);
  const applied = await applyChange(run, before.records, removals, additions);
  const next = await nextSnapshot(run, state, before, applied);
  return {
    next: { ...next, cursor: options.cursor ?? before.cursor },
    added: applied.added,
    removed: applied.removed,
    skipped,
  };
}

/** Repeats successive changes that were made elsewhere, in one step. If they do not lead to `version`, nothing changes. */
export function replayChanges(
  state: SenderState,
  changes: readonly Change[],
  { version, cursor }: { version: string; cursor?: string },
): Promise<void> {
  const replay = async (run: Run): Promise<void> => {
    let next = state.local;
    if (changes.length > 0) {
      const { removed, added } = await netChange(run, changes);
      next = await nextSnapshot(
        run,
        state,
        next,
        await applyChange(run, next.records, idsOf(removed), added),
      );
    }
    if (next.version !== version)
      throw new PsiError('CORRUPT', "The set's changes do not lead to its version. Publish it again.");
    state.publish({ ...next, cursor: cursor ?? next.cursor });
  };
  return state.tasks.run([], (signal) => state.updates.run(signal, () => withRun({ signal }, replay)));
}

function idsOf({ stride, segments }: Records): Records {
  const idSegments = segments.map((segment) => {
    const ids = new Uint8Array((segment.length / stride) * ID_BYTES);
    for (let from = 0, to = 0; from < segment.length; from += stride, to += ID_BYTES)
      ids.set(segment.subarray(from, from + ID_BYTES), to);
    return ids;
  });
  return new Records(ID_BYTES, idSegments);
}
