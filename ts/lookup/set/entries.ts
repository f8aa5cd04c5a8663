import {
  isKinds,
  type KeyBatch,
  type KeyTally,
  type LabelBatch,
  LabelWriter,
  packKeys,
  paddedLabelBytes,
  type RulesVersion,
} from '../../blocks/keys/index.ts';
import {
  type Kinds,
  type Normalize,
  PsiError,
  type Run,
  type RunOptions,
  type Source,
} from '../../runtime/index.ts';

const BATCH_KEYS = 1024;
/** Without `labelBytes`, a set whose first entries all lack a label has none. */
const LABEL_HORIZON = 2 ** 18;

export interface ReadOptions extends Pick<RunOptions, 'onSkip' | 'country' | 'dateOrder'> {
  readonly normalize: Normalize | Kinds;
  readonly rulesVersion?: RulesVersion;
  /** What messages call the input. Entries to `remove` have no labels. */
  readonly name?: 'entries' | 'add' | 'remove';
}

export interface Reading extends KeyTally {
  /** 0 for none. If absent, the longest label decides, and it is set as soon as it is known. */
  labelBytes?: number;
}

export interface EntryBatch {
  readonly keys: Omit<KeyBatch, 'entries'>;
  readonly labels: LabelBatch;
}

/** Validates and packs entries, and keeps `reading` up to date. */
export async function* packEntries(
  run: Run,
  entries: Source<unknown>,
  { normalize, rulesVersion, country, dateOrder, onSkip, name = 'entries' }: ReadOptions,
  reading: Reading,
): AsyncGenerator<EntryBatch> {
  const writer = new LabelWriter(name, reading.labelBytes);
  const keyOf = (entry: unknown, index: number): unknown => {
    const refuse = (what: string): PsiError =>
      new PsiError(
        'INVALID_INPUT',
        `${name}[${index}] has ${what}. Give { item, label }, or the item alone.`,
        { index },
      );
    const mayHaveLabel = name !== 'remove' && typeof entry === 'object' && entry !== null;
    if (!mayHaveLabel || !('item' in entry)) {
      if (mayHaveLabel && isKinds(normalize) && 'label' in entry) throw refuse('a label but no item');
      writer.write(undefined, index);
      return entry;
    }
    if (!('label' in entry)) throw refuse('an item but no label');
    writer.write(entry.label, index);
    return entry.item;
  };
  const skip: ReadOptions['onSkip'] = (skipped) => {
    // With a kind, the record has lost one key, and keeps its label for the others.
    if (skipped.kind === undefined) writer.undo();
    onSkip?.(skipped);
  };
  const options = {
    normalize,
    rulesVersion,
    country,
    dateOrder,
    name,
    keyOf,
    onSkip: skip,
    tally: reading,
    batchKeys: BATCH_KEYS,
  };

  let longest = -1;
  try {
    for await (const { count, bytes, offsets, indexes } of packKeys(run, entries, options)) {
      const labels = writer.take(indexes);
      longest = Math.max(longest, labels.longest);
      if (reading.labelBytes === undefined && longest < 0 && reading.total >= LABEL_HORIZON) {
        reading.labelBytes = writer.limit = 0;
      }
      yield { keys: { count, bytes, offsets, indexes }, labels };
    }
  } finally {
    writer.wipe();
  }
  reading.labelBytes ??= paddedLabelBytes(longest);
}
