// The receiver's report in a mutual run. A receipt is a part of an OPRF output that the sender never sends,
// so the receiver can mark a tag only if it evaluated that key. It can still leave matches out.
import { gatherRows, NONE } from '../../../blocks/bins/index.ts';
import { bytesForBits } from '../../../blocks/bits.ts';
import { HASH_BYTES, hashMessage } from '../../../blocks/hash.ts';
import { forEachIndex } from '../../../blocks/loop.ts';
import { concatBytes, equalBytes, type Run } from '../../../runtime/index.ts';
import { expect, message, protocolError, type Role, send } from '../../../wire/index.ts';
import type { Membership } from '../method.ts';
import { RECEIPT_BYTES, TAG_BYTES } from './layout.ts';
import type { Searched, SortedOutputs } from './tags.ts';

/** A bit for each of the sender's tags, and one hash of these and of the marked tags' receipts. */
export const Receipts = message.raw('intersection.receipts');

export const receiptTraffic = (senderSize: number): number => bytesForBits(senderSize) + HASH_BYTES;

async function hashReceipts(
  run: Run,
  seed: Uint8Array,
  { sorted, width }: SortedOutputs,
  ranks: readonly number[],
  marks: Uint8Array,
): Promise<Uint8Array> {
  const parts = { data: sorted, count: sorted.length / RECEIPT_BYTES, width: RECEIPT_BYTES };
  const receiptParts = run.secret(
    Uint32Array.from(ranks, (rank) => (rank * width + TAG_BYTES) / RECEIPT_BYTES),
  );
  const receipts = run.secret(await gatherRows(run, parts, receiptParts));
  return hashMessage(run, seed, run.secret(concatBytes([marks, receipts])));
}

export async function* sendReceipts(
  run: Run,
  seed: Uint8Array,
  own: SortedOutputs,
  searched: readonly Searched[],
  senderSize: number,
): Role {
  const marks = new Uint8Array(bytesForBits(senderSize));
  const ranks: number[] = [];
  for (const { ownStart, senderStart, places } of searched) {
    await forEachIndex(run, places.length, (at) => {
      if (places[at] === NONE) return;
      const rank = senderStart + places[at];
      marks[rank >>> 3] |= 1 << (rank & 7);
      ranks.push(ownStart + at);
    });
  }
  yield* send(Receipts, concatBytes([marks, await hashReceipts(run, seed, own, ranks, marks)]));
}

export async function* checkReceipts(run: Run, seed: Uint8Array, own: SortedOutputs): Role<Membership> {
  const { order } = own;
  const report = yield* expect(Receipts, { exactly: receiptTraffic(order.length) });
  const marks = report.subarray(0, -HASH_BYTES);
  const membership = new Uint8Array(order.length);
  const ranks: number[] = [];
  await forEachIndex(run, order.length, (rank) => {
    membership[order[rank]] = (marks[rank >>> 3] >>> (rank & 7)) & 1;
    if (membership[order[rank]] === 1) ranks.push(rank);
  });
  if (equalBytes(await hashReceipts(run, seed, own, ranks, marks), report.subarray(-HASH_BYTES)))
    return membership;
  throw protocolError('it claimed a match for which it has no receipt');
}
