import type { Rows } from '../../blocks/bins/index.ts';
import { DIGEST_BYTES, DigestedKeys } from '../../blocks/keys/digested-keys.ts';
import {
  checkAhead,
  dependsOnVersion,
  KeyIndex,
  KeyList,
  lengthOf,
  MappedList,
  type RulesVersion,
} from '../../blocks/keys/index.ts';
import { abortable, handled, type Key, PsiError, type Run, type Source } from '../../runtime/index.ts';
import { deriveSeed } from './seeds.ts';
import type { KeySet, PairOptions } from './types.ts';

export { DIGEST_BYTES };

/** The most keys that a side may bring, repeats included. */
export const MAX_KEYS = 2 ** 26;

const BATCH_KEYS = 1 << 14;

export function digestRows({ digests, count }: Pick<KeySet, 'digests' | 'count'>): Rows {
  return { data: digests, count, width: DIGEST_BYTES };
}

function checkCount(count: number): void {
  if (count <= MAX_KEYS) return;
  throw new PsiError('LIMIT', `A pairing takes at most ${MAX_KEYS} keys a side. Split the set.`);
}

/**
 * Reads, hashes and deduplicates a side's keys. Reading begins before `seed` arrives, so that it overlaps the
 * first round trip, and a bad key near the start is found even while the peer is absent. For records, the
 * result describes the first kind, and its `index` has a list for each.
 */
export async function readKeySet(
  run: Run,
  source: Source<Key>,
  options: PairOptions,
  keep: { items?: boolean; encodings?: boolean },
  seed: Promise<Uint8Array>,
  agreedRules: Promise<RulesVersion> = Promise.resolve(1),
): Promise<KeySet & { index: KeyIndex<DigestedKeys> }> {
  const length = lengthOf(source);
  checkCount(length ?? 0);
  const digestSeed = handled(seed.then((joint) => deriveSeed({ run, seed: joint }, 'digests')));
  const packing = { ...options, name: 'keys' };
  const waits = dependsOnVersion(options.normalize);
  const unread = waits ? await checkAhead(run, source, packing) : source;
  const rulesVersion = waits ? await abortable(agreedRules, run.signal) : 1;

  const kept = new KeyList();
  const items: KeySet['items'] = source instanceof KeyList || source instanceof MappedList ? source : kept;
  const given: Key[] | undefined = keep.items && items === kept ? [] : undefined;
  // The keys of an array stay alive anyway, so joining them would save nothing.
  const keepGiven = (keys: Key[]): void => (Array.isArray(source) ? kept.addBlock(keys) : kept.add(keys));
  const index = await KeyIndex.read(run, unread, {
    ...packing,
    rulesVersion,
    batchKeys: BATCH_KEYS,
    given,
    listPerKind: true,
    newStore: () => new DigestedKeys(run, digestSeed, { expected: length, keepsEncodings: keep.encodings }),
    onBatch(inputs, keys) {
      checkCount(Math.max(inputs, keys));
      if (given?.length) keepGiven(given.splice(0));
      run.progress('reading', inputs, length);
    },
  });
  const [{ count, store }] = index.lists;
  const { digests, encodings } = store;
  return { count, digests, numbers: index.firstNumbers(), skipped: index.skipped, items, encodings, index };
}
