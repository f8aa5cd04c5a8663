// Changes to the exact set. Only real changes come out, since deleting an absent tag from a filter
// could take another item's with it.
import { recordsApply, recordsNet } from '#kernels/filter';
import { Pipeline, type Run, sharedBytes } from '../../runtime/index.ts';
import { type Piece, segmentOf, splitRanges } from './ranges.ts';
import { type Change, Records } from './records.ts';

export interface Applied {
  readonly records: Records;
  readonly change: Change;
  /** How many of the removals were present, and how many of the additions were absent after them. */
  readonly removed: number;
  readonly added: number;
}

/** What one range contributes. */
interface Outcome {
  readonly next: Uint8Array[];
  readonly removed: Uint8Array[];
  readonly added: Uint8Array[];
  readonly removals: number;
  readonly additions: number;
}

function used(bytes: Uint8Array, count: number, stride: number): Uint8Array[] {
  return count === 0 ? [] : [segmentOf(bytes.subarray(0, count * stride))];
}

function changeOf(stride: number, outcomes: readonly Pick<Outcome, 'removed' | 'added'>[]): Change {
  return {
    removed: new Records(
      stride,
      outcomes.flatMap((outcome) => outcome.removed),
    ),
    added: new Records(
      stride,
      outcomes.flatMap((outcome) => outcome.added),
    ),
  };
}

async function applyRange(run: Run, stride: number, [old, removals, additions]: Piece[]): Promise<Outcome> {
  if (removals.count + additions.count === 0) {
    return { next: old.views.map(segmentOf), removed: [], added: [], removals: 0, additions: 0 };
  }
  const sizes = { oldCount: old.count, removalCount: removals.count, additionCount: additions.count, stride };
  const next = sharedBytes(recordsApply.bytes('nextOut', sizes));
  const lists = { old: old.views, removals: removals.views, additions: additions.views };
  const { removedOut, addedOut, counts } = await recordsApply(run, { ...sizes, ...lists, nextOut: next });
  return {
    next: counts[1] + counts[2] === 0 ? old.views.map(segmentOf) : used(next, counts[0], stride),
    removed: used(removedOut, counts[1], stride),
    added: used(addedOut, counts[2], stride),
    removals: counts[3],
    additions: counts[4],
  };
}

/** Removes bare ids, then adds records. The result shares every untouched segment with `records`. */
export async function applyChange(
  run: Run,
  records: Records,
  removals: Records,
  additions: Records,
): Promise<Applied> {
  const { stride } = records;
  const outcomes: Outcome[] = [];
  const pipeline = new Pipeline<Outcome>(run, (outcome) => outcomes.push(outcome));
  const untouched = (counts: readonly number[]): boolean => counts[1] + counts[2] === 0;
  for (const pieces of splitRanges([records, removals, additions], untouched)) {
    await pipeline.push(applyRange(run, stride, pieces));
  }
  await pipeline.drain();
  return {
    records: new Records(
      stride,
      outcomes.flatMap((outcome) => outcome.next),
    ),
    change: changeOf(stride, outcomes),
    removed: outcomes.reduce((sum, outcome) => sum + outcome.removals, 0),
    added: outcomes.reduce((sum, outcome) => sum + outcome.additions, 0),
  };
}

async function netRange(
  run: Run,
  stride: number,
  pieces: Piece[],
): Promise<Pick<Outcome, 'removed' | 'added'>> {
  let count = 0;
  const ends = Uint32Array.from(pieces, (piece) => {
    count += piece.count;
    return count;
  });
  const events = pieces.flatMap((piece) => piece.views);
  const { removedOut, addedOut, counts } = await recordsNet(run, {
    events,
    count,
    ends,
    lists: ends.length,
    stride,
  });
  return { removed: used(removedOut, counts[0], stride), added: used(addedOut, counts[1], stride) };
}

/** The net effect of one or more successive changes. */
export async function netChange(run: Run, changes: readonly Change[]): Promise<Change> {
  if (changes.length === 1) return changes[0];
  const { stride } = changes[0].added;
  const outcomes: Pick<Outcome, 'removed' | 'added'>[] = [];
  const pipeline = new Pipeline<(typeof outcomes)[number]>(run, (outcome) => outcomes.push(outcome));
  for (const pieces of splitRanges(changes.flatMap((change) => [change.removed, change.added]))) {
    await pipeline.push(netRange(run, stride, pieces));
  }
  await pipeline.drain();
  return changeOf(stride, outcomes);
}
