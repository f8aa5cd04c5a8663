// What is known of a run before the method itself is loaded.
import { binCount } from '../../../blocks/bins/index.ts';
import type { Cost } from '../../../blocks/cost.ts';
import { OT_SETUP } from '../../../blocks/ot/index.ts';
import { transferCost } from '../../../blocks/random-ot/index.ts';
import { SECONDS_A_SWITCH, switchCount } from '../../../blocks/switching/index.ts';
import { type Agreement, DIGEST_BYTES } from '../../session/index.ts';

export interface Sides {
  /** How many keys each side has. Of two equal sets, the receiver's counts as the small one. */
  readonly small: number;
  readonly large: number;
  readonly smallReceives: boolean;
  /** Whether the large side is to have the result. */
  readonly largeLearns: boolean;
  readonly bandwidth: number;
}

export const SHARE_BYTES = 8;
export const MAX_SMALL_ITEMS = 2 ** 18;

const EQUALITY_BYTES = 56 + SHARE_BYTES;
const SECONDS_AN_EQUALITY = 1.5e-6;

// Fitted to the planner's choices.
const LEAST_PARTITIONS = 4;
const KEYS_A_SHARE = { plain: 80, shuffled: 130 };
const BINS_A_BUNDLE = 8192;
const POWERS_BYTES = 113e3;
const ANSWER_BYTES_A_SHARE = 35;
const SEAL_SECONDS = 0.6;
const SECONDS_A_LARGE_KEY = 2.5e-6;
const SECONDS_A_BIN = 25e-6;

export function sidesOf({ senderSize, receiverSize, mutual, bandwidth }: Agreement): Sides {
  const smallReceives = receiverSize <= senderSize;
  const [small, large] = smallReceives ? [receiverSize, senderSize] : [senderSize, receiverSize];
  return { small, large, smallReceives, largeLearns: mutual || !smallReceives, bandwidth };
}

/** Of everything after the homomorphic part. */
export function comparisonCost(sides: Sides, bins: number, partitions: number): Cost {
  const tests = partitions * (sides.largeLearns ? sides.small : bins);
  const equality = {
    bytes: OT_SETUP.bytes + tests * EQUALITY_BYTES,
    seconds: OT_SETUP.seconds + tests * SECONDS_AN_EQUALITY,
  };
  if (!sides.largeLearns) return equality;
  const switches = switchCount(bins * partitions, tests);
  const [network, transfers] = [switches, tests].map((count) => transferCost(count, sides.bandwidth));
  return {
    bytes: equality.bytes + network.bytes + switches * SHARE_BYTES + transfers.bytes + tests * DIGEST_BYTES,
    seconds: equality.seconds + network.seconds + switches * SECONDS_A_SWITCH + transfers.seconds,
  };
}

/** Close to what the planner finds, without its search. */
export function estimate(sides: Sides): Cost {
  const bins = binCount(sides.small);
  const keys = sides.largeLearns ? KEYS_A_SHARE.shuffled : KEYS_A_SHARE.plain;
  const partitions = LEAST_PARTITIONS + Math.round(sides.large / (keys * bins));
  const bundles = Math.max(1, bins / BINS_A_BUNDLE);
  const query = bundles * POWERS_BYTES * (sides.large / bundles) ** (1 / 4);
  const { bytes, seconds } = comparisonCost(sides, bins, partitions);
  return {
    bytes: bytes + query + bins * partitions * ANSWER_BYTES_A_SHARE,
    seconds: seconds + SEAL_SECONDS + sides.large * SECONDS_A_LARGE_KEY + bins * SECONDS_A_BIN,
  };
}
