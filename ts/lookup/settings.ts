import { listNormalizers } from '../blocks/keys/index.ts';
import { type Checks, checkOptions, is, type Normalize, PsiError, RUN_OPTIONS } from '../runtime/index.ts';
import { MAX_QUERY_ITEMS } from './messages.ts';
import { MAX_PREFIX_BITS } from './methods/dh/shape.ts';
import type { MethodName, Tuning } from './methods/method.ts';
import { MAX_LABEL_BYTES } from './set/labels.ts';
import { sealedBytesOf } from './set/records.ts';
import type { SenderOptions } from './types.ts';

const DEFAULT_RATE = 2 ** -40;
/** Weaker tags would repeat too often for a cuckoo filter's buckets. */
const WEAKEST_RATE = 2 ** -4;

/** What is fixed for a sender's life. Plain data. */
export interface Settings {
  readonly method: MethodName;
  readonly normalize: Normalize;
  /** 0 in a set without labels. */
  readonly labelBytes: number;
  readonly querySize: number;
  readonly falsePositiveRate: number;
  readonly prefixBits: number;
}

export const ENTRY_OPTIONS: Checks = { ...RUN_OPTIONS, onConflict: is.oneOf('error', 'last') };

const SENDER_OPTIONS: Checks = {
  ...ENTRY_OPTIONS,
  method: is.oneOf('auto', 'dh', 'fhe', 'fhe-direct'),
  normalize: is.anything,
  key: is.bytes,
  querySize: is.integer(1, MAX_QUERY_ITEMS),
  falsePositiveRate: {
    expected: 'a number from 2 ** -64 to below 1',
    test: (value) => typeof value === 'number' && value >= 2 ** -64 && value < 1,
  },
  labelBytes: is.integer(0, MAX_LABEL_BYTES),
  prefixBits: is.integer(0, MAX_PREFIX_BITS),
};

/** Checks the options of `Sender.create`, and fills in what they leave open. */
export function settingsFrom(
  given: SenderOptions | undefined,
  method: MethodName,
  labelBytes: number,
): Settings {
  const options = checkOptions(given, SENDER_OPTIONS);
  const { querySize = 1024, falsePositiveRate = DEFAULT_RATE, prefixBits = 0 } = options;
  if (prefixBits > 0 && method !== 'dh') {
    throw new PsiError('INVALID_INPUT', `The option 'prefixBits' is for the method 'dh' only.`);
  }
  if (labelBytes > 0 && method === 'fhe-direct') {
    throw new PsiError(
      'INVALID_INPUT',
      `The method 'fhe-direct' has no labels. Use 'fhe', or drop 'labelBytes'.`,
    );
  }
  const names = listNormalizers(options.normalize);
  return {
    method,
    normalize: names.length === 1 ? names[0] : Object.freeze(names),
    labelBytes,
    querySize,
    // A false match would read as a forged label, and labels outweigh the bits that a weaker rate saves.
    falsePositiveRate: Math.min(falsePositiveRate, labelBytes > 0 ? DEFAULT_RATE : WEAKEST_RATE),
    prefixBits,
  };
}

export function tuningOf({ querySize, falsePositiveRate, labelBytes }: Settings): Tuning {
  return { querySize, falsePositiveRate, sealedBytes: sealedBytesOf(labelBytes) };
}
