// The small side encrypts its keys, whichever side receives, and both end with shares that are equal
// exactly where a key is common. Equality tests then tell only the side that is to know.
//
// For a receiver with the larger set, Chen, Laine and Rindal (2017, section 5.2) hand the unmasked values
// back to it, and it can solve them for the sender's keys. Nor may it see which of the shares are equal:
// that shows where cuckoo hashing put each common key, which depends on the other keys. So the shares are
// shuffled first, and the common keys follow by OT, as in Garimella et al. (2021), Figures 6 and 8.
import { gatherRows, itemOf, NONE } from '../../../blocks/bins/index.ts';
import { bitAt } from '../../../blocks/bits.ts';
import { receiveEquality, sendEquality } from '../../../blocks/equality/index.ts';
import { forEachIndex } from '../../../blocks/loop.ts';
import { openOtReceiver, openOtSender } from '../../../blocks/random-ot/index.ts';
import { xorAndWipe } from '../../../blocks/rows.ts';
import {
  chooseRows,
  drawSelection,
  holdRows,
  type NetworkShape,
  route,
  switchCount,
} from '../../../blocks/switching/index.ts';
import { expect, type Role, send } from '../../../wire/index.ts';
import { offerRows, takeRows } from '../../characteristic/index.ts';
import { DIGEST_BYTES, digestRows, type Outcome, type Session } from '../../session/index.ts';
import type { Membership } from '../method.ts';
import { learnRows, matchRows } from '../report.ts';
import { SHARE_BYTES, type Sides } from './cost.ts';
import { answerMasked, checkMemory } from './large-side.ts';
import {
  Announcement,
  binOfShare,
  checkPlan,
  type MaskedPlan,
  partitionsOf,
  planPairing,
  shareCount,
} from './plan.ts';
import { askMasked } from './small-side.ts';

/** A side that is not to learn the result has none. */
export type Learned = Outcome<Membership> | undefined;

const PLAN_BYTES = 256;

/** Of all the shares, those of the bins that hold a key. */
function networkShape(plan: MaskedPlan, { small }: Sides): NetworkShape {
  return { inputs: shareCount(plan), outputs: small * partitionsOf(plan), width: SHARE_BYTES, added: 0 };
}

/** The transfers and the report take each shuffled share for one of a sender's rows. */
const withRows = (session: Session, count: number): Session => ({ ...session, senderSize: count });

async function membershipOf(
  { run, keys }: Session,
  count: number,
  commonKey: (share: number) => number,
): Promise<Membership> {
  const membership = new Uint8Array(keys.count);
  await forEachIndex(run, count, (share) => {
    const key = commonKey(share);
    if (key !== NONE) membership[key] = 1;
  });
  return membership;
}

export async function* smallSide(session: Session, sides: Sides): Role<Learned> {
  const { run, keys } = session;
  const plan = yield* expect(Announcement, { atMost: PLAN_BYTES });
  checkPlan(plan, sides);
  const { shares, table } = yield* askMasked(session, plan);
  const keyOf = (share: number): number => itemOf(table[binOfShare(plan, share)]);

  const shape = networkShape(plan, sides);
  const { inputs, outputs: count, width } = shape;
  if (!sides.largeLearns) {
    const equal = run.secret(yield* receiveEquality(run, { count: inputs, width }, shares));
    return () => membershipOf(session, inputs, (share) => (bitAt(equal, share) ? keyOf(share) : NONE));
  }

  const selection = await drawSelection(run, inputs, count, (share) => keyOf(share) !== NONE);
  const chosen = selection.subarray(0, count);
  const ots = yield* openOtReceiver(run, switchCount(inputs, count), session);
  const switched = yield* chooseRows(run, ots, shape, await route(run, selection, count));
  const own = await gatherRows(run, { data: shares, count: inputs, width }, chosen);
  yield* sendEquality(run, { count, width }, run.secret(await xorAndWipe(run, switched, own)));

  const order = run.secret(new Uint32Array(count));
  await forEachIndex(run, count, (row) => {
    order[row] = keyOf(chosen[row]);
  });
  yield* offerRows(withRows(session, count), keys.digests, DIGEST_BYTES, order);
  const ascending = order.map((_, row) => row);
  const reported = yield* learnRows(withRows(session, count), ascending);
  return reported && (() => membershipOf(session, count, (row) => (reported[row] ? order[row] : NONE)));
}

export async function* largeSide(session: Session, sides: Sides): Role<Learned> {
  const { run, keys } = session;
  const plan = planPairing(sides);
  checkMemory(plan, sides.large);
  yield* send(Announcement, plan);
  const shares = yield* answerMasked(session, plan);

  const shape = networkShape(plan, sides);
  const { inputs, outputs: count, width } = shape;
  if (!sides.largeLearns) {
    yield* sendEquality(run, { count: inputs, width }, shares);
    return undefined;
  }

  const ots = yield* openOtSender(run);
  const switched = run.secret(yield* holdRows(run, ots, shape, shares));
  const equal = run.secret(yield* receiveEquality(run, { count, width }, switched));
  const { data } = yield* takeRows(withRows(session, count), equal, DIGEST_BYTES);
  return yield* matchRows(withRows(session, count), digestRows(keys), data);
}
