import { forEachIndex } from '../../blocks/loop.ts';
import type { Match, Run } from '../../runtime/index.ts';
import { protocolError } from '../../wire/index.ts';
import type { Matcher } from '../methods/method.ts';
import { openLabels } from '../set/labels.ts';
import type { Announced } from './announced.ts';
import type { QueryKeys } from './query-keys.ts';

/** All that a finished exchange leaves. */
export interface Answered {
  readonly keys: QueryKeys;
  readonly offer: Announced;
  readonly outputs: Uint8Array;
  readonly match: Matcher;
}

/** Runs after the exchange, so that nothing on the wire depends on it. */
export async function matchesOf(run: Run, { keys, offer, outputs, match }: Answered): Promise<Match[]> {
  const { positions, sealed } = await match();
  if (sealed.length !== positions.length * offer.sealedBytes) {
    throw protocolError('its labels changed their length');
  }
  const labels =
    offer.labelBytes > 0 ? await openLabels(run, outputs, positions, sealed, offer.labelBytes) : [];
  const hits = new Int32Array(keys.count).fill(-1);
  await forEachIndex(run, positions.length, (hit) => {
    if (positions[hit] < keys.count) hits[positions[hit]] = hit;
  });
  const matches: Match[] = [];
  await forEachIndex(run, keys.slots.length, (index) => {
    const slot = keys.slots[index];
    if (slot === undefined || hits[slot] < 0) return;
    const [item, label] = [keys.given[index], labels[hits[slot]]];
    matches.push(label === undefined ? { index, item } : { index, item, label });
  });
  return matches;
}
