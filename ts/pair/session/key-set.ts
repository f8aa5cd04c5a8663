import type { Rows } from '../../blocks/bins/index.ts';
import { hashMessage } from '../../blocks/hash.ts';
import {
  DIGEST_BYTES,
  DigestedKeys,
  dropSharedKeys,
  numberRecords,
} from '../../blocks/keys/digested-keys.ts';
import {
  checkAhead,
  dependsOnVersion,
  KeyIndex,
  KeyList,
  lengthOf,
  MappedList,
  type RulesVersion,
} from '../../blocks/keys/index.ts';
import { abortable, handled, type Key, PsiError, type Run, type Source, utf8 } from '../../runtime/index.ts';
import { haveEqualLabels, LabelReader } from './labels.ts';
import type { Keep, KeySet, PairOptions, Session } from './types.ts';

export { DIGEST_BYTES };

/** The most keys that a side may bring, repeats included. */
export const MAX_KEYS = 2 ** 26;

const BATCH_KEYS = 1 << 14;

export function digestRows({ digests, count }: Pick<KeySet, 'digests' | 'count'>): Rows {
  return { data: digests, count, width: DIGEST_BYTES };
}

/** Whether two inputs that have a key in common count as one: all their keys are the same, and so are their labels. */
export function areRepeats({
  records,
  labels,
}: Pick<KeySet, 'records' | 'labels'>): (first: number, later: number) => boolean {
  const labelsAgree = labels && haveEqualLabels(labels);
  return (first, later) =>
    records?.numbers[first] === records?.numbers[later] && (!labelsAgree || labelsAgree(first, later));
}

/** 32 public bytes, fresh for the run and the label. */
export function deriveSeed({ run, seed }: Pick<Session, 'run' | 'seed'>, label: string): Promise<Uint8Array> {
  return hashMessage(run, seed, utf8(label));
}

function checkCount(count: number): void {
  if (count <= MAX_KEYS) return;
  throw new PsiError('LIMIT', `A pairing takes at most ${MAX_KEYS} keys a side. Split the set.`);
}

/**
 * Reads, hashes and deduplicates a side's keys. Reading begins before the `greeting` is over, so that it
 * overlaps the first round trip, and a bad key near the start is found even while the peer is absent.
 */
export async function readKeySet(
  run: Run,
  source: Source<Key>,
  options: PairOptions,
  keep: Keep,
  greeting: Promise<{ seed: Uint8Array; rulesVersion: RulesVersion }>,
): Promise<KeySet> {
  const length = lengthOf(source);
  checkCount(length ?? 0);
  const digestSeed = handled(greeting.then(({ seed }) => deriveSeed({ run, seed }, 'digests')));
  // A KeyList holds only bare keys, and is quicker to read whole.
  const mayHaveLabels = keep.labelsUpTo !== undefined && !(source instanceof KeyList);
  const labelReader = mayHaveLabels ? new LabelReader(run, keep.labelsUpTo) : undefined;
  const packing = { ...options, name: 'keys', keyOf: labelReader?.keyOf };
  const waits = dependsOnVersion(options.normalize);
  const unread = waits ? await checkAhead(run, source, packing) : source;
  const rulesVersion = waits ? (await abortable(greeting, run.signal)).rulesVersion : 1;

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
  const labels = labelReader?.finish(index.total);
  const records = keep.unsharedKeys && index.kinds ? await numberRecords(run, index) : undefined;
  let { skipped } = index;
  if (keep.unsharedKeys && (records || labels)) {
    skipped += await dropSharedKeys(run, index, options.onSkip, areRepeats({ records, labels }));
  }
  const [{ count, store }] = index.lists;
  const { digests, encodings } = store;
  return { count, digests, numbers: index.firstNumbers(), skipped, items, encodings, index, labels, records };
}
