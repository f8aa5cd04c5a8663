// Set inclusion by random 1-out-of-256 OT, with cuckoo hashing (Pinkas, Schneider and Zohner 2014, §5 and §6).
// Unlike the paper, a mask is hashed with its bin, all masks are shuffled together, and there is no stash.

import { pszChoices, pszQuestions, pszReceiverMasks, pszSenderMasks } from '#kernels/psz';
import { binCount, gatherEntries } from '../../blocks/bins/index.ts';
import { OT_SETUP, oneOfNReceiver, oneOfNSender } from '../../blocks/ot/index.ts';
import { handled } from '../../runtime/index.ts';
import { type Agreement, deriveSeed, digestRows, type Session } from '../session/index.ts';
import { fillBins } from './cuckoo-bins.ts';
import {
  bytesToSeparate,
  type MaskLayout,
  maskBytes,
  maskTraffic,
  receiveMasks,
  sendMasks,
  shuffleKeys,
} from './masks.ts';
import type { IntersectionMethod } from './method.ts';

const LAYOUT: MaskLayout = { ways: 3, batch: 1 << 12 };
const PAD_BYTES = 16;
const OT_BYTES = 32;
const BIN_BATCH = 1 << 14;

const SECONDS_A_RECEIVER_OT = 0.35e-6;
const SECONDS_A_SENDER_PAD = 0.13e-6;

/** A key is hashed to a word of 8-bit letters. Each of the sender's meets one of the receiver's in each of its bins. */
export const letterCount = ({ senderSize }: Agreement): number => bytesToSeparate(LAYOUT.ways * senderSize);

function deriveKeys(session: Session): Promise<[wordKey: Uint8Array, maskKey: Uint8Array]> {
  return Promise.all([deriveSeed(session, 'psz words'), deriveSeed(session, 'psz masks')]);
}

export const psz: IntersectionMethod = {
  maxItems: 2 ** 22,

  cost(agreement) {
    const ots = binCount(agreement.receiverSize) * letterCount(agreement);
    const pads = LAYOUT.ways * agreement.senderSize * letterCount(agreement);
    return {
      bytes: OT_SETUP.bytes + ots * OT_BYTES + maskTraffic(agreement, LAYOUT),
      seconds: OT_SETUP.seconds + ots * SECONDS_A_RECEIVER_OT + pads * SECONDS_A_SENDER_PAD,
    };
  },

  async *send(session) {
    const { run } = session;
    const bins = binCount(session.receiverSize);
    const letters = letterCount(session);
    const [wordKey, maskKey] = await deriveKeys(session);
    const ot = yield* oneOfNSender(run);
    const order = shuffleKeys(session);
    const keys = yield* ot.extend(bins * letters);

    // Of the 256 messages of an OT, only those that our own letters select are ever computed.
    return yield* sendMasks(session, LAYOUT, await order, async (digests, count, bytes) => {
      const { ots: rows, choices: inputs } = await pszQuestions(run, {
        wordKey,
        digests,
        count,
        letters,
        binCount: bins,
      });
      const pads = run.secret(await keys.evaluate({ rows, inputs, bytes: PAD_BYTES }));
      const { masks } = await pszSenderMasks(run, { key: maskKey, pads, ots: rows, count, letters, bytes });
      run.wipe(rows, inputs, pads);
      return masks;
    });
  },

  async *receive(session) {
    const { run } = session;
    const letters = letterCount(session);
    const bytes = maskBytes(session, LAYOUT);
    const [wordKey, maskKey] = await deriveKeys(session);
    const filling = handled(fillBins(session));
    const ot = yield* oneOfNReceiver(run);
    const { table, digests } = await filling;
    const rows = { ...digestRows(session.keys), data: digests };

    const words = run.secret(new Uint8Array(table.length * letters));
    await run.each(table.length, BIN_BATCH, async (start, end) => {
      const choices = words.subarray(start * letters, end * letters);
      const some = run.secret(await gatherEntries(run, rows, table.subarray(start, end)));
      await pszChoices(run, { wordKey, digests: some, count: end - start, letters, choices });
      run.wipe(some);
    });
    digests.free();
    const pads = yield* ot.extend(words, PAD_BYTES);

    const own = run.secret(new Uint8Array(table.length * bytes));
    await run.each(table.length, BIN_BATCH, (start, end) =>
      pszReceiverMasks(run, {
        key: maskKey,
        pads: pads.subarray(start * letters * PAD_BYTES, end * letters * PAD_BYTES),
        firstBin: start,
        entries: table.subarray(start, end),
        count: end - start,
        letters,
        bytes,
        masks: own.subarray(start * bytes, end * bytes),
      }),
    );
    run.wipe(words, pads);
    return yield* receiveMasks(session, LAYOUT, own, table);
  },
};
