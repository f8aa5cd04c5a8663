// The side with the values learns which of its keys the other holds, among those whose values pass.
//
// It compares every cuckoo bin, empty ones too. Masking runs on OTs in the other direction, since as their
// sender it could try both masks of a bin, and so learn the plain intersection.
import { binChoices, gatherRows } from '../../blocks/bins/index.ts';
import { hashTags, MASK_BYTES, maskAsReceiver, maskAsSender } from '../../blocks/compare/index.ts';
import { openOtReceiver, openOtSender } from '../../blocks/random-ot/index.ts';
import type { Role } from '../../wire/index.ts';
import { fillBins } from '../intersection/cuckoo-bins.ts';
import { maskBytes, receiveMasks, sendMasks, shuffleKeys } from '../intersection/masks.ts';
import { type Column, DIGEST_BYTES, deriveSeed, type Session } from '../session/index.ts';
import { type Found, LAYOUT, plain, receiveOprf, sendOprf } from './alignment.ts';
import { type BoundTests, evaluateBounds, evaluateValues } from './evaluate.ts';
import { otKinds, rowCount } from './plan.ts';
import type { Agreed } from './terms.ts';

const TAG_LABEL = 'predicate tags';

export async function* sendWithWhere(session: Session<Agreed>, tests: BoundTests): Role {
  const { run, method } = session;
  const bins = rowCount(session);
  const order = shuffleKeys(plain(session));
  const { shares } = yield* evaluateBounds(session, tests);
  const ots = yield* openOtSender(run, otKinds(method).masking);
  const masks = yield* maskAsSender(run, ots, bins, shares);
  const binMasks = { data: run.share(masks), count: bins, width: MASK_BYTES };
  const keys = yield* sendOprf(session);
  const tagKey = await deriveSeed(session, TAG_LABEL);

  yield* sendMasks(plain(session), LAYOUT, await order, async (digests, count, bytes) => {
    const choices = await binChoices(run, { data: digests, count, width: DIGEST_BYTES }, bins);
    const [outputs, pads] = await Promise.all([
      keys.evaluateChoices(digests, MASK_BYTES),
      gatherRows(run, binMasks, choices),
    ]);
    const tags = await hashTags(run, tagKey, outputs, pads, bytes);
    run.wipe(choices, outputs, pads);
    return tags;
  });
}

export async function* receiveWithValues(session: Session<Agreed>, columns: readonly Column[]): Role<Found> {
  const { run, method } = session;
  const bins = await fillBins(plain(session));
  const count = bins.table.length;
  const { shares } = yield* evaluateValues(session, columns, { entries: bins.table });
  const ots = yield* openOtReceiver(run, count, session, otKinds(method).masking);
  const masks = yield* maskAsReceiver(run, ots, count, shares);
  const outputs = yield* receiveOprf(session, bins, MASK_BYTES);
  const tagKey = await deriveSeed(session, TAG_LABEL);

  const bytes = maskBytes(plain(session), LAYOUT);
  const own = run.secret(new Uint8Array(count * bytes));
  await run.each(count, LAYOUT.batch, async (start, end) => {
    const [values, pads] = [outputs, masks].map((rows) =>
      rows.subarray(start * MASK_BYTES, end * MASK_BYTES),
    );
    const tags = await hashTags(run, tagKey, values, pads, bytes);
    own.set(tags, start * bytes);
    run.wipe(tags);
  });
  return yield* receiveMasks(plain(session), LAYOUT, own, bins.table);
}
