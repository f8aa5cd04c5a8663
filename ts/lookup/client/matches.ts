import { forEachIndex } from '../../blocks/loop.ts';
import { concatBytes, type RecordMatch, type Run } from '../../runtime/index.ts';
import { protocolError } from '../../wire/index.ts';
import type { Hits, Matcher } from '../methods/method.ts';
import { openLabels } from '../set/labels.ts';
import type { QueryKeys } from './query-keys.ts';

/** All that a query's calls leave. */
export interface Answered {
  readonly keys: QueryKeys;
  readonly method: string;
  readonly labelBytes: number;
  readonly sealedBytes: number;
  readonly outputs: Uint8Array;
  readonly match: Matcher;
}

/** A match of a bare key has no `by`. */
export type AnyMatch = Omit<RecordMatch<unknown>, 'by'> & { by?: string };

/** Dummies follow the real keys. A sender can make one hit, and it may have no output to open a label with. */
function withoutDummies(hits: Hits, realKeys: number, sealedBytes: number): Hits {
  const { positions, sealed } = hits;
  if (positions.every((position) => position < realKeys)) return hits;
  const real = [...positions.keys()].filter((hit) => positions[hit] < realKeys);
  return {
    positions: real.map((hit) => positions[hit]),
    sealed: concatBytes(real.map((hit) => sealed.subarray(hit * sealedBytes, (hit + 1) * sealedBytes))),
  };
}

export async function matchesOf(run: Run, answered: Answered): Promise<AnyMatch[]> {
  const { keys, labelBytes, sealedBytes, outputs } = answered;
  const found = await answered.match();
  if (found.sealed.length !== found.positions.length * sealedBytes)
    throw protocolError('its labels changed their length');
  const { positions, sealed } = withoutDummies(found, keys.count, sealedBytes);
  const labels = labelBytes > 0 ? await openLabels(run, outputs, positions, sealed, labelBytes) : [];
  const hits = new Int32Array(keys.count).fill(-1);
  await forEachIndex(run, positions.length, (hit) => {
    hits[positions[hit]] = hit;
  });
  const matches: AnyMatch[] = [];
  await keys.index.forEachMatch(
    run,
    (key) => hits[key] >= 0,
    (index, key, by) => {
      const match: AnyMatch = { index, item: keys.given[index] };
      if (by !== undefined) match.by = by;
      if (labels[hits[key]] !== undefined) match.label = labels[hits[key]];
      matches.push(match);
    },
  );
  return matches;
}
