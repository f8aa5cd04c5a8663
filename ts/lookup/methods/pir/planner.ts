// Sizes a table, so that nearly all records find room and little of it is empty.
import { search } from '../../../blocks/loop.ts';
import { PsiError } from '../../../runtime/index.ts';
import type { Tuning } from '../method.ts';
import {
  bucketFor,
  choicesFor,
  MAX_PART_BITS,
  MAX_STASH_BYTES,
  MAX_TAG_BYTES,
  type PirPlan,
  planOf,
  readPlan,
  stashEntryBytes,
  tableBytes,
  USUAL_STASH_BYTES,
} from './plan.ts';

/** Sizes are rounded up to a scale with this many steps to a doubling, so that replicas of like size agree. */
const SIZE_STEPS = 48;

/** With two choices, both lie in a segment with about this many entries, which an update encodes anew. */
const SEGMENT_ENTRIES = 1024;
/** How full cuckoo hashing makes a segment. Its threshold for buckets of three is 0.959. */
const CUCKOO_LOAD = 0.94;
/** With two choices a few entries already fill the stash, so it is planned to be empty most of the time. */
const RARE_STASH_ENTRIES = 0.25;

/** Prefix bits beyond those that leave a part this many buckets would save no time, and waste memory. */
const LEAST_PART_BUCKETS = 4;
/** So few parts take little memory, however empty they are. */
const CHEAP_PART_BITS = 8;

/** Room for growth, and more on each further try. */
const MARGINS = [1, 1.03, 1.06, 1.12, 1.25, 1.5, 2];

/** The expected excess of a Poisson variable over `room`. */
export function expectedOverflow(mean: number, room: number): number {
  let logChance = -mean;
  let excess = 0;
  for (let load = 1; load < Math.max(mean, room) + 12 * Math.sqrt(mean) + 12; load++) {
    logChance += Math.log(mean / load);
    if (load > room) excess += (load - room) * Math.exp(logChance);
  }
  return excess;
}

/** An absent id meets at most one entry in its slot on average, under each choice. */
function tagBytesFor({ falsePositiveRate, sealedBytes }: Tuning): number {
  return Math.ceil(Math.log2(choicesFor(sealedBytes) / falsePositiveRate) / 8);
}

/** Undefined for a set that is too large for any query to reach all of it, or a rate that is too low. */
export function planFor(size: number, tuning: Tuning, shards = 1): PirPlan | undefined {
  const { sealedBytes } = tuning;
  const tagBytes = tagBytesFor(tuning);
  const { capacity } = bucketFor(tagBytes, sealedBytes);
  const rounded = 2 ** (Math.ceil(SIZE_STEPS * Math.log2(Math.max(1, size))) / SIZE_STEPS);
  const usefulBits = Math.floor(Math.log2(rounded / capacity / LEAST_PART_BUCKETS));
  const prefixBits = Math.min(tuning.prefixBits, Math.max(CHEAP_PART_BITS, usefulBits), MAX_PART_BITS);
  const parts = prefixBits > 0 ? 2 ** prefixBits : shards;
  const each = rounded / parts;

  const hasTwo = choicesFor(sealedBytes) === 2;
  const segmentBuckets = hasTwo ? Math.ceil(Math.min(SEGMENT_ENTRIES, 2 * each + 12) / capacity) : 1;
  const room = hasTwo ? Math.floor(CUCKOO_LOAD * segmentBuckets * capacity) : capacity;
  const stashed = hasTwo ? RARE_STASH_ENTRIES : USUAL_STASH_BYTES / stashEntryBytes(tuning);
  const least = Math.max(1, Math.floor(each / room));
  const suffices = (segments: number): boolean =>
    parts * segments * expectedOverflow(each / segments, room) <= stashed;
  const segments = least + search(3 * least, (more) => suffices(least + more));
  return planOf({ prefixBits, shards, segments, segmentBuckets, tagBytes }, sealedBytes);
}

export function requirePlan(size: number, tuning: Tuning, shards = 1): PirPlan {
  const plan = planFor(size, tuning, shards);
  if (plan) return plan;
  if (tagBytesFor(tuning) > MAX_TAG_BYTES) {
    const problem =
      "With labels over 64 bytes, the method 'pir' needs a 'falsePositiveRate' of at least 2 ** -63.";
    throw new PsiError('INVALID_INPUT', problem);
  }
  const advice = "Use shorter labels or 'prefixBits', or split the set.";
  throw new PsiError('LIMIT', `A set of ${size} such items is too large for the method 'pir'. ${advice}`);
}

export const stashFits = (plan: PirPlan, stashed: number): boolean =>
  stashed * stashEntryBytes(plan) <= MAX_STASH_BYTES;

/** Ever larger plans, to try until the stash fits. The first nearly always does. */
export function* plansFor(
  size: number,
  tuning: Tuning,
  { shards = 1, isGrowing = false } = {},
): Generator<PirPlan, never> {
  for (const margin of MARGINS.slice(isGrowing ? 1 : 0)) yield requirePlan(size * margin, tuning, shards);
  const advice = 'Someone may have chosen them so. Prepare the set under another key.';
  throw new PsiError('LIMIT', `Too many of the set's items fall into one bucket. ${advice}`);
}

/** Whether a set of this size would fit in less than this share of the table. */
export function isTooLarge(plan: PirPlan, size: number, tuning: Tuning, share: number): boolean {
  return tableBytes(planFor(size, tuning) ?? plan) < share * tableBytes(plan);
}

export const corrupt = (): PsiError =>
  new PsiError('CORRUPT', "The set's table is damaged. Prepare it again.");

/** Throws `CORRUPT` unless stored parameters keep what the set's settings promise. */
export function savedPlan(parameters: Uint8Array, tuning: Tuning): PirPlan {
  let plan: PirPlan;
  try {
    plan = readPlan({ parameters, sealedBytes: tuning.sealedBytes });
  } catch {
    throw corrupt();
  }
  const segmentFits = plan.segmentBuckets <= Math.ceil(SEGMENT_ENTRIES / plan.capacity);
  if (segmentFits && plan.tagBytes === tagBytesFor(tuning) && plan.prefixBits <= tuning.prefixBits)
    return plan;
  throw corrupt();
}
