// The side with `where` learns which of its keys the other holds with values that pass.
//
// Yang et al. (§5.2) let the side with the values hash by cuckoo, and a match then reveals where it placed
// the key. Here the receiver does, and a match reveals only a row of a fresh shuffle.
import { MASK_BYTES, maskAsReceiver, maskAsSender } from '../../blocks/compare/index.ts';
import { NO_OFFSET, padsOf } from '../../blocks/ot/index.ts';
import { xorAndWipe } from '../../blocks/rows.ts';
import { handled } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import { fillBins } from '../intersection/cuckoo-bins.ts';
import { maskBytes, receiveMasks, sendMasks, shuffleKeys } from '../intersection/masks.ts';
import { type Column, deriveSeed, type Session } from '../session/index.ts';
import { type Found, LAYOUT, plain, receiveOprf, sendOprf } from './alignment.ts';
import { type BoundTests, evaluateBounds, evaluateValues } from './evaluate.ts';
import type { Agreed } from './terms.ts';

/** Puts the masks of the rows from `start` on their tags, or takes them off. Wipes `tags`. */
type Toggle = (tags: Uint8Array, start: number) => Promise<Uint8Array>;

/** Each row's mask is stretched to cover its three tags. */
async function toggling(session: Session<Agreed>, masks: Uint8Array): Promise<Toggle> {
  const { run } = session;
  const key = await deriveSeed(session, 'predicate masks');
  const rowBytes = LAYOUT.ways * maskBytes(plain(session), LAYOUT);
  return async (tags, start) => {
    const blocks = masks.subarray(start * MASK_BYTES, (start + tags.length / rowBytes) * MASK_BYTES);
    return xorAndWipe(run, tags, await padsOf(run, key, { first: start, blocks }, NO_OFFSET, rowBytes));
  };
}

export async function* sendWithValues(session: Session<Agreed>, columns: readonly Column[]): Role {
  const { run, senderSize } = session;
  const order = await shuffleKeys(plain(session));
  const { shares, ots } = yield* evaluateValues(session, columns, { keys: order });
  const toggle = await toggling(session, yield* maskAsSender(run, ots, senderSize, shares));
  const keys = yield* sendOprf(session);
  yield* sendMasks(plain(session), LAYOUT, order, async (digests, _, bytes, start) =>
    toggle(await keys.evaluateChoices(digests, bytes), start),
  );
}

export async function* receiveWithWhere(session: Session<Agreed>, tests: BoundTests): Role<Found> {
  const { run, senderSize } = session;
  const bytes = maskBytes(plain(session), LAYOUT);
  const filling = handled(fillBins(plain(session)));
  const { shares, ots } = yield* evaluateBounds(session, tests);
  const toggle = await toggling(session, yield* maskAsReceiver(run, ots, senderSize, shares));
  const bins = await filling;
  const own = yield* receiveOprf(session, bins, bytes);
  return yield* receiveMasks(plain(session), LAYOUT, own, bins.table, toggle);
}
