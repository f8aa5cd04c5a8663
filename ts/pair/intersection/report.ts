// The receiver's report in a mutual run: one bit for each of the sender's shuffled rows.
// It has the same length for any result, and does not say which of a row's tags matched:
// that would show where the receiver's cuckoo hashing put the item.

import { NONE, type Rows } from '../../blocks/bins/index.ts';
import { bytesForBits } from '../../blocks/bits.ts';
import { forEachIndex } from '../../blocks/loop.ts';
import { expect, message, type Role, send } from '../../wire/index.ts';
import { known, type Outcome, type Session } from '../session/index.ts';
import { findOwnRows } from './find-rows.ts';
import type { Membership } from './method.ts';

const Report = message.raw('intersection.report');

export const reportBytes = (senderSize: number): number => bytesForBits(senderSize);

/** `positions` are those of the sender's tags that matched, or NONE. Does nothing unless the run is mutual. */
export async function* reportRows(session: Session, positions: Uint32Array, tagsPerRow = 1): Role<void> {
  if (!session.mutual) return;
  const report = new Uint8Array(reportBytes(session.senderSize));
  await forEachIndex(session.run, positions.length, (at) => {
    if (positions[at] === NONE) return;
    const row = Math.floor(positions[at] / tagsPerRow);
    report[row >>> 3] |= 1 << (row & 7);
  });
  yield* send(Report, report);
}

/** The receiver's last step, once it has the sender's rows. Unless it must report, it matches after the exchange. */
export async function* matchRows(session: Session, own: Rows, theirs: Uint8Array): Role<Outcome<Membership>> {
  if (!session.mutual) return async () => (await findOwnRows(session.run, own, theirs)).membership;
  const { membership, positions } = await findOwnRows(session.run, own, theirs);
  yield* reportRows(session, positions);
  return known(membership);
}

/** `order[row]` is the number of the key in that row. Has no result unless the run is mutual. */
export async function* learnRows(session: Session, order: Uint32Array): Role<Membership | undefined> {
  if (!session.mutual) return undefined;
  const report = yield* expect(Report, { exactly: reportBytes(order.length) });
  const membership = new Uint8Array(order.length);
  await forEachIndex(session.run, order.length, (row) => {
    membership[order[row]] = (report[row >>> 3] >>> (row & 7)) & 1;
  });
  return membership;
}
