import type { Key, Run, Source } from '../../runtime/index.ts';
import { applyChange } from '../set/change.ts';
import { readRecords } from '../set/draft.ts';
import type { Entry, EntryOptions } from '../types.ts';
import { type LocalSnapshot, nextSnapshot } from './snapshot.ts';
import type { SenderState } from './state.ts';

/** Builds the next version beside the present one, which queries go on using. */
export async function prepareUpdate(
  run: Run,
  state: SenderState,
  { add, remove }: { add: Source<Entry>; remove: Source<Key> },
  options: EntryOptions,
): Promise<{ next: LocalSnapshot; added: number; removed: number; skipped: number }> {
  const before = state.local;
  const reading = { ...options, ...state.settings, key: state.key };
  const removals = await readRecords(run, remove, { ...reading, name: 'remove', labelBytes: 0 });
  const additions = await readRecords(run, add, { ...reading, name: 'add' });
  const applied = await applyChange(run, before.records, removals.records, additions.records);
  const next = await nextSnapshot(run, state, before, applied);
  return {
    next,
    added: applied.added,
    removed: applied.removed,
    skipped: removals.skipped + additions.skipped,
  };
}
