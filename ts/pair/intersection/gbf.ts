// The random garbled Bloom filter (Pinkas, Schneider and Zohner 2014, §4.3). Unlike the paper, a key's
// positions are distinct, and its mask is hashed with the key.
//
// A receiver that deviates and sets every bit of its filter can test any candidate.

import { pszBloomInsert, pszBloomMasks } from '#kernels/psz';
import { bytesForBits } from '../../blocks/bits.ts';
import {
  type CotBatch,
  hashBlocks,
  NO_OFFSET,
  OT_SETUP,
  softSpokenCost,
  softSpokenReceiver,
  softSpokenSender,
  softSpokenWidth,
} from '../../blocks/ot/index.ts';
import { Pipeline, type Region } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import { type Agreement, DIGEST_BYTES, deriveSeed, type Session } from '../session/index.ts';
import { type MaskLayout, maskBytes, maskTraffic, receiveMasks, sendMasks, shuffleKeys } from './masks.ts';
import type { IntersectionMethod } from './method.ts';

const LAYOUT: MaskLayout = { ways: 1, batch: 1 << 12 };
const SHARE_BYTES = 16;
const OT_CHUNK = 1 << 18;

const SECONDS_A_SHARE = 0.18e-6;
const SECONDS_A_KEY = 4e-6;

/**
 * A key has k = 128 positions: the receiver can search offline for false positives of its own filter, so 40
 * would not do. With m = 185 n + 71 bits, each stays 0 with probability (1 - k/m)^n ≥ 1/2, and another key
 * finds all of its bits set with at most 2^-k.
 */
export function filterBits({ senderSize, receiverSize }: Agreement): number {
  return 185 * Math.max(senderSize, receiverSize) + 71;
}

async function bloomFilter({ run, keys }: Session, bits: number): Promise<Uint8Array> {
  const filter = run.allocate(bytesForBits(bits));
  for (let start = 0; start < keys.count; start += LAYOUT.batch) {
    const end = Math.min(keys.count, start + LAYOUT.batch);
    const digests = keys.digests.subarray(start * DIGEST_BYTES, end * DIGEST_BYTES);
    await pszBloomInsert(run, { digests, count: end - start, size: bits, filter });
  }
  return run.secret(await filter.read().finally(() => filter.free()));
}

/** The paper's oblivious PRG: a share for each bit of the filter, from one random OT. */
async function* garble(
  { run }: Session,
  bits: number,
  { hashKey, offset }: { hashKey: Uint8Array; offset: Uint8Array },
  extend: (start: number, end: number) => Role<CotBatch>,
): Role<Region> {
  const shares = run.allocate(bits * SHARE_BYTES);
  const pipeline = new Pipeline(run);
  async function keep(batch: CotBatch, start: number): Promise<void> {
    await hashBlocks(run, hashKey, batch, { offset, bytes: SHARE_BYTES, pads: run.secret(batch.blocks) });
    await shares.write(start * SHARE_BYTES, batch.blocks);
    run.wipe(batch.blocks);
  }
  for (let start = 0; start < bits; start += OT_CHUNK) {
    const end = Math.min(bits, start + OT_CHUNK);
    await pipeline.push(keep(yield* extend(start, end), start));
    run.progress('oblivious transfer', end, bits);
  }
  await pipeline.drain();
  return shares;
}

async function masksOf(session: Session, shares: Region, digests: Uint8Array): Promise<Uint8Array> {
  const count = digests.length / DIGEST_BYTES;
  const bytes = maskBytes(session, LAYOUT);
  const maskKey = await deriveSeed(session, 'gbf masks');
  const size = filterBits(session);
  return (await pszBloomMasks(session.run, { maskKey, shares, size, digests, count, bytes })).masks;
}

export const gbf: IntersectionMethod = {
  maxItems: 2 ** 18,
  bothMustName: true,

  cost(agreement) {
    const bits = filterBits(agreement);
    const ot = softSpokenCost(softSpokenWidth(agreement.bandwidth));
    const keys = agreement.senderSize + 2 * agreement.receiverSize;
    return {
      bytes: OT_SETUP.bytes + bits * ot.bytes + maskTraffic(agreement, LAYOUT),
      seconds: OT_SETUP.seconds + bits * (ot.seconds + SECONDS_A_SHARE) + keys * SECONDS_A_KEY,
    };
  },

  async *send(session) {
    const cot = yield* softSpokenSender(session.run, softSpokenWidth(session.bandwidth));
    const order = shuffleKeys(session);
    // Our share is the message for choice 1, which the receiver learns only where its bit is set.
    const source = { hashKey: cot.hashKey, offset: cot.delta };
    const shares = yield* garble(session, filterBits(session), source, (start, end) =>
      cot.extend(end - start, 'chosen'),
    );
    return yield* sendMasks(session, LAYOUT, await order, (digests) => masksOf(session, shares, digests));
  },

  async *receive(session) {
    const { run, keys } = session;
    const bits = filterBits(session);
    const cot = yield* softSpokenReceiver(run, softSpokenWidth(session.bandwidth));
    const filter = await bloomFilter(session, bits);
    const source = { hashKey: cot.hashKey, offset: NO_OFFSET };
    const shares = yield* garble(session, bits, source, async function* (start, end): Role<CotBatch> {
      const batch = yield* cot.extend(end - start, filter.subarray(start / 8));
      run.wipe(batch.choices);
      return batch;
    });

    const bytes = maskBytes(session, LAYOUT);
    const own = run.secret(new Uint8Array(keys.count * bytes));
    await run.each(keys.count, LAYOUT.batch, async (start, end) => {
      const digests = keys.digests.subarray(start * DIGEST_BYTES, end * DIGEST_BYTES);
      const masks = await masksOf(session, shares, digests);
      own.set(masks, start * bytes);
      run.wipe(masks);
    });
    shares.free();
    return yield* receiveMasks(session, LAYOUT, own);
  },
};
