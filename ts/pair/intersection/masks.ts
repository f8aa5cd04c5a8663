// The last step of the protocols built on OT. The sender shuffles its keys and sends their masks, row by row.
// The receiver knows the mask of each of its own keys, and looks for it among them.
import { gatherRows, itemOf, NONE, randomPermutation, TagMatcher } from '../../blocks/bins/index.ts';
import { forEachIndex } from '../../blocks/loop.ts';
import { discard } from '../../blocks/memory.ts';
import { handled, ignore } from '../../runtime/index.ts';
import { expect, message, type Role, send } from '../../wire/index.ts';
import { type Agreement, digestRows, known, type Outcome, type Session } from '../session/index.ts';
import type { Membership } from './method.ts';
import { learnRows, reportBytes, reportRows } from './report.ts';

const Masks = message.raw('intersection.masks');

const PHASE = 'masks';
/** Masks are matched after the exchange, but for those that exceed this much memory. */
const WAITING_BYTES = 128 << 20;

/** What both sides must agree on: the masks of one key, and the keys in one message. */
export interface MaskLayout {
  readonly ways: number;
  readonly batch: number;
}

/** The fewest random bytes that keep so many pairs apart, but for 2^-41. Exact, since both sides derive it. */
export function bytesToSeparate(pairs: number): number {
  let bytes = 6;
  while (pairs > 1n << BigInt(8 * bytes - 41)) bytes++;
  return bytes;
}

/** None of the sender's masks may equal one of the receiver's by chance. */
export function maskBytes({ senderSize, receiverSize }: Agreement, { ways }: MaskLayout): number {
  return bytesToSeparate(ways * senderSize * receiverSize);
}

export function maskTraffic(agreement: Agreement, layout: MaskLayout): number {
  return (
    agreement.senderSize * layout.ways * maskBytes(agreement, layout) +
    (agreement.mutual ? reportBytes(agreement.senderSize) : 0)
  );
}

/** Starts the shuffle, which needs nothing from the receiver. */
export function shuffleKeys({ run, keys }: Session): Promise<Uint32Array> {
  return handled(randomPermutation(run, keys.count));
}

export async function* sendMasks(
  session: Session,
  layout: MaskLayout,
  order: Uint32Array,
  masksOf: (digests: Uint8Array, count: number, bytes: number, firstRow: number) => Promise<Uint8Array>,
): Role<Membership | undefined> {
  const { run, keys } = session;
  const bytes = maskBytes(session, layout);
  const digests = { ...digestRows(keys), data: run.share(keys.digests) };
  const batches = run.batches(keys.count, layout.batch, async (start, end) => {
    const some = run.secret(await gatherRows(run, digests, order.subarray(start, end)));
    const masks = await masksOf(some, end - start, bytes, start);
    run.wipe(some);
    return { masks, end };
  });
  for await (const { masks, end } of batches) {
    yield* send(Masks, masks);
    run.progress(PHASE, end, keys.count);
  }
  digests.data.free();
  return yield* learnRows(session, order);
}

/**
 * `own` has a mask for each bin of the cuckoo `table`, or without one for each key.
 * Both are discarded, and so are the session's digests. `unmask` may change each batch before it is matched.
 */
export async function* receiveMasks(
  session: Session,
  layout: MaskLayout,
  own: Uint8Array,
  table?: Uint32Array,
  unmask?: (masks: Uint8Array, firstRow: number) => Promise<Uint8Array>,
): Role<Outcome<Membership>> {
  const { run, keys, senderSize } = session;
  const width = maskBytes(session, layout);
  discard(keys.digests);
  const indexing = handled(TagMatcher.create(run, { data: own, count: own.length / width, width }));
  indexing.then(() => discard(own), ignore);

  const waiting: Uint8Array[] = [];
  const lookups: Promise<void>[] = [];
  function lookUpOldest(): Promise<void> {
    const [masks, firstRow] = [waiting.shift()!, lookups.length * layout.batch];
    const lookup = handled(
      indexing.then(async (matcher) => {
        const tags = unmask ? run.secret(await unmask(masks, firstRow)) : masks;
        await matcher.match(tags, firstRow * layout.ways);
        if (unmask) run.wipe(tags);
      }),
    );
    lookups.push(lookup);
    return lookup;
  }

  for (let start = 0; start < senderSize; start += layout.batch) {
    const end = Math.min(senderSize, start + layout.batch);
    waiting.push(yield* expect(Masks, { exactly: (end - start) * layout.ways * width }));
    if (waiting.length * waiting[0].length > WAITING_BYTES) {
      // The pace of reading must not follow what matches. So it waits for the index of our own masks, and
      // never for a lookup.
      await indexing;
      void lookUpOldest();
    }
    run.progress(PHASE, end, senderSize);
  }

  async function match(): Promise<{ membership: Membership; positions: Uint32Array }> {
    await run.each(waiting.length, 1, lookUpOldest);
    await Promise.all(lookups);
    const positions = await (await indexing).finish();
    const membership = new Uint8Array(keys.count);
    await forEachIndex(run, positions.length, (at) => {
      if (table?.[at] === NONE) positions[at] = NONE;
      if (positions[at] !== NONE) membership[table ? itemOf(table[at]) : at] = 1;
    });
    if (table) discard(table);
    return { membership, positions };
  }

  if (!session.mutual) return async () => (await match()).membership;
  const { membership, positions } = await match();
  yield* reportRows(session, positions, layout.ways);
  return known(membership);
}
