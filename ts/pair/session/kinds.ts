// What each side announces of its records: the number of distinct keys of each kind.
import { protocolError } from '../../wire/index.ts';
import type { KeySet, Sizes } from './types.ts';

/** For each kind of key, in order of priority, how many each side has. */
export type KindSizes = readonly Sizes[];

export const kindSizes = ({ index }: KeySet): number[] => index.lists.map(({ count }) => count);

function parseCounts(counts: unknown, total: number): number[] {
  const isList = Array.isArray(counts) && counts.every((count) => Number.isInteger(count) && count >= 0);
  if (isList && counts.reduce((sum, count) => sum + count, 0) === total) return counts;
  throw protocolError('its numbers of keys of each kind do not add up to its size');
}

/** Checks both sides' `kindSizes`, one of which is the peer's unchecked JSON, against the announced sizes. */
export function parseKindSizes(sender: unknown, receiver: unknown, sizes: Sizes): KindSizes {
  const senderSizes = parseCounts(sender, sizes.senderSize);
  const receiverSizes = parseCounts(receiver, sizes.receiverSize);
  if (senderSizes.length !== receiverSizes.length)
    throw protocolError('it has another number of kinds of key');
  return senderSizes.map((senderSize, kind) => ({ senderSize, receiverSize: receiverSizes[kind] }));
}
