// What is public about a run of circuit PSI, the sizes that follow from it, and its cost.
import { binCount } from '../../blocks/bins/index.ts';
import type { Cost } from '../../blocks/cost.ts';
import { storeShape, WAYS } from '../../blocks/okvs/index.ts';
import { prtyOprfCost } from '../../blocks/prty/index.ts';
import { transferCost } from '../../blocks/random-ot/index.ts';
import { switchCount } from '../../blocks/switching/index.ts';
import { type ColumnFormat, eitherIsEmpty, type Sizes } from '../session/index.ts';

/** The most keys of either side, over all kinds. */
export const MAX_KEYS = 2 ** 24;

/** A run finds a false match with probability at most 2^-40. The bound of its noise rests on this too. */
const STATISTICAL_BITS = 40;
/** A side brings at most 2^26 values, and repeats may add all of them up. */
const INPUT_BITS = 26;
export const DIGIT_BITS = 4;
const TABLE_BITS = 15;
/** Joining a record's flags takes at most four AND gates a key, each of two OTs. */
const JOINING_OTS = 8;
/** Both sides' seconds for a key's bin and its hint. */
const SECONDS_A_KEY = 1e-6;

export interface Layout {
  /** How many keys of each kind the sides bring. Bare keys are one kind. */
  readonly lists: readonly Sizes[];
  /** Whether several of the sender's keys may belong to one record. */
  readonly ofRecords: boolean;
  /** The bytes in which the count is shared: at most 8, and 0 where nothing needs it. */
  readonly countBytes: number;
  /** The same for each column's sum: at most 16. */
  readonly sumBytes: readonly number[];
  readonly hideCount: boolean;
  /** 0 for none. */
  readonly minCount: number;
}

/** One round of a test of equality, on strings that begin with this many digits. */
export interface Level {
  readonly digits: number;
  /** Bytes in a string. */
  readonly width: number;
}

const sumOf = (numbers: readonly number[]): number => numbers.reduce((total, each) => total + each, 0);

/** The fewest bytes that hold every integer from -bound to bound. */
export const signedBytes = (bound: bigint): number => Math.ceil((bound.toString(2).length + 1) / 8);

/** The bytes that hold any sum of a column without a clamp. */
export const unclampedBytes = ({ bits }: ColumnFormat): number => Math.ceil((bits + INPUT_BITS) / 8);

/** An exact count and sums over bare keys. */
export function exactLayout({ senderSize, receiverSize }: Sizes, columns: readonly ColumnFormat[]): Layout {
  return {
    lists: [{ senderSize, receiverSize }],
    ofRecords: false,
    countBytes: signedBytes(BigInt(senderSize)),
    sumBytes: columns.map(unclampedBytes),
    hideCount: false,
    minCount: 0,
  };
}

/** The width of each shared figure: the count, if there is one, and then the sums. */
export const figureBytes = ({ countBytes, sumBytes }: Layout): number[] =>
  countBytes > 0 ? [countBytes, ...sumBytes] : [...sumBytes];

/** The numbers of the lists that both sides have keys in. */
export const comparedLists = ({ lists }: Layout): number[] =>
  [...lists.keys()].filter((list) => !eitherIsEmpty(lists[list]));

/** Each of the sender's keys matches falsely once in 2^bits. A hint has at least 8 bytes. */
export function firstLevel({ lists }: Pick<Layout, 'lists'>): Level {
  const keys = sumOf(lists.map(({ senderSize }) => senderSize));
  const digits = Math.ceil((STATISTICAL_BITS + 32 - Math.clz32(Math.max(keys, 1) - 1)) / DIGIT_BITS);
  return { digits, width: Math.max(8, Math.ceil(digits / 2)) };
}

/** A level leaves a bit for each digit, and those are the next level's string. */
export const levelAfter = ({ digits }: Level): Level => ({
  digits: Math.ceil(digits / DIGIT_BITS),
  width: Math.ceil(digits / 8),
});

/** The width of the OPRF's store. Some digest of the receiver's passes for one of the sender's once in 2^40 runs. */
export const oprfValueBytes = (receiverSize: number): number =>
  WAYS * receiverSize <= 2 ** (64 - STATISTICAL_BITS) ? 8 : 9;

/** The OTs of a run, and its traffic and time on top of theirs. */
export function workOf(layout: Layout): Cost & { ots: number } {
  const lists = comparedLists(layout).map((list) => layout.lists[list]);
  const keys = sumOf(lists.map(({ senderSize }) => senderSize));
  const bins = sumOf(lists.map(({ senderSize }) => binCount(senderSize)));
  const first = firstLevel(layout);
  let digits = first.digits;
  for (let level = first; level.digits > 1; digits += level.digits) level = levelAfter(level);

  const joining = layout.ofRecords ? switchCount(bins, keys) + JOINING_OTS * keys : 0;
  const rows = layout.ofRecords ? keys : bins;
  const hints = lists.map(({ senderSize, receiverSize }): Cost => {
    const sizes = { receiverSize: senderSize, valueBytes: oprfValueBytes(receiverSize), checked: false };
    const oprf = prtyOprfCost(sizes, WAYS * receiverSize);
    const { shards, columns } = storeShape(receiverSize, first.width);
    return {
      bytes: oprf.bytes + shards * columns * first.width,
      seconds: oprf.seconds + SECONDS_A_KEY * (senderSize + receiverSize),
    };
  });
  // The first level's OTs need no flips, though `transferCost` counts them.
  const equalityBits = bins * (digits * TABLE_BITS - first.digits * DIGIT_BITS);
  return {
    ots: bins * digits * DIGIT_BITS + joining + rows,
    bytes:
      sumOf(hints.map(({ bytes }) => bytes)) +
      (equalityBits + joining) / 8 +
      rows * sumOf(figureBytes(layout)),
    seconds: sumOf(hints.map(({ seconds }) => seconds)),
  };
}

export function costOf(layout: Layout, bandwidth: number): Cost {
  const { ots, bytes, seconds } = workOf(layout);
  const transfers = transferCost(ots, bandwidth);
  return { bytes: bytes + transfers.bytes, seconds: seconds + transfers.seconds };
}
