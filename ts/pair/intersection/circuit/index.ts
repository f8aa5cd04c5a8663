// The sort-compare-shuffle circuit (Huang, Evans and Katz 2012) in GMW, as in Pinkas, Schneider and Zohner
// 2014, §3. Unlike the paper, keys are hashed to tags, and the sets may have any sizes.

import { gatherRows, type Rows, sortTags } from '../../../blocks/bins/index.ts';
import { bytesForBits } from '../../../blocks/bits.ts';
import { hashRows } from '../../../blocks/hash.ts';
import { EXTENSIONS, transferCost } from '../../../blocks/random-ot/index.ts';
import { switchCount } from '../../../blocks/switching/index.ts';
import type { Role } from '../../../wire/index.ts';
import { type Agreement, DIGEST_BYTES, deriveSeed, type Session } from '../../session/index.ts';
import { findOwnRows } from '../find-rows.ts';
import { bytesToSeparate } from '../masks.ts';
import type { IntersectionMethod } from '../method.ts';
import { candidateCount, keepRepeats } from './compare.ts';
import { SharedRows } from './shared-rows.ts';
import { learnShuffled, revealShuffled } from './shuffle.ts';
import { merge, mergeLayers } from './sort.ts';
import { type Ots, openOts, VectorGates } from './vector-gates.ts';

/** A triple opens d and about three bits of e, in both directions. */
const OPENED_BYTES_A_TRIPLE = 1;
/** The kernel calls and messages of one layer of comparators, however few they are. */
const SECONDS_A_LAYER = 0.05;

const rowCount = ({ senderSize, receiverSize }: Agreement): number => senderSize + receiverSize;

/** Any two tags must differ, even of one side, and all must differ from the zeros that mean no match. */
export function tagBytes(agreement: Agreement): number {
  const rows = rowCount(agreement);
  return bytesToSeparate((rows * (rows + 1)) / 2);
}

/** A comparator takes a triple for each bit of a tag, and a candidate takes two. */
function tripleCount(agreement: Agreement): number {
  const rows = rowCount(agreement);
  const merging = mergeLayers(rows).reduce((sum, { comparators }) => sum + bytesForBits(comparators), 0);
  return 8 * tagBytes(agreement) * 8 * (merging + 2 * bytesForBits(candidateCount(rows)));
}

interface Evaluated {
  readonly tags: Rows;
  readonly ots: Ots;
  /** This side's shares of the candidates. */
  readonly shares: Uint8Array;
}

async function* sortAndCompare(session: Session, isSender: boolean): Role<Evaluated> {
  const { run, keys } = session;
  const width = tagBytes(session);
  const seed = await deriveSeed(session, 'circuit tags');
  const data = run.secret(await hashRows(run, seed, keys.digests, DIGEST_BYTES, width));
  const tags = { data, count: keys.count, width };

  // The sender's tags fall, and the receiver's then rise. The peer's share of an input is zero: only
  // values under a triple's masks are ever opened.
  const rows = new SharedRows(run, rowCount(session), width);
  const { sorted, order } = await sortTags(run, tags);
  run.secret(sorted);
  run.secret(order);
  if (isSender) await rows.region.write(0, run.secret(await gatherRows(run, tags, order.reverse())));
  else await rows.region.write(session.senderSize * width, sorted);

  const ots = yield* openOts(run, isSender, tripleCount(session), session.bandwidth);
  const gates = new VectorGates(run, isSender, ots);
  yield* merge(run, gates, rows);
  return { tags, ots, shares: yield* keepRepeats(run, gates, rows) };
}

export const circuit: IntersectionMethod = {
  maxItems: 2 ** 14,

  cost(agreement) {
    const rows = rowCount(agreement);
    const triples = tripleCount(agreement);
    const candidates = candidateCount(rows);
    const switches = switchCount(candidates, candidates);
    const shuffles = agreement.mutual ? 2 : 1;
    const ots = transferCost(triples + (shuffles * switches) / 2, agreement.bandwidth, EXTENSIONS);
    return {
      bytes:
        2 * ots.bytes +
        triples * OPENED_BYTES_A_TRIPLE +
        shuffles * (switches + candidates) * tagBytes(agreement),
      seconds: 2 * ots.seconds + (mergeLayers(rows).length + 1) * SECONDS_A_LAYER,
    };
  },

  async *send(session) {
    const { run } = session;
    const { tags, ots, shares } = yield* sortAndCompare(session, true);
    yield* revealShuffled(run, ots, shares, tags.width);
    if (!session.mutual) return undefined;
    // We know the first order, so a report in it would show us the positions. The receiver draws another.
    return (await findOwnRows(run, tags, yield* learnShuffled(run, ots, shares, tags.width))).membership;
  },

  async *receive(session) {
    const { run } = session;
    const { tags, ots, shares } = yield* sortAndCompare(session, false);
    const candidates = yield* learnShuffled(run, ots, shares, tags.width);
    if (session.mutual) yield* revealShuffled(run, ots, shares, tags.width);
    return async () => (await findOwnRows(run, tags, candidates)).membership;
  },
};
