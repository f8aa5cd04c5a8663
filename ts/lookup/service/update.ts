import type { Run, Source } from '../../runtime/index.ts';
import { applyChange } from '../set/change.ts';
import { readRecords } from '../set/draft.ts';
import { evaluatorOf } from '../settings.ts';
import type { UpdateOptions } from '../types.ts';
import { type LocalSnapshot, nextSnapshot } from './snapshot.ts';
import type { SenderState } from './state.ts';

/** Builds the next version beside the present one, which queries go on using. */
export async function prepareUpdate(
  run: Run,
  state: SenderState,
  { add, remove }: { add: Source<unknown>; remove: Source<unknown> },
  options: UpdateOptions,
): Promise<{ next: LocalSnapshot; added: number; removed: number; skipped: number }> {
  const { local: before, key, settings } = state;
  const reading = { ...options, ...settings, evaluate: await evaluatorOf(run, key, settings) };
  const removals = await readRecords(run, remove, { ...reading, name: 'remove', labelBytes: 0 });
  const additions = await readRecords(run, add, { ...reading, name: 'add' });
  const applied = await applyChange(run, before.records, removals.records, additions.records);
  const next = await nextSnapshot(run, state, before, applied);
  return {
    next: { ...next, cursor: options.cursor ?? before.cursor },
    added: applied.added,
    removed: applied.removed,
    skipped: removals.skipped + additions.skipped,
  };
}
