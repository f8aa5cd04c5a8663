// Cuckoo hashing and a batched OPRF (Kolesnikov, Kumaresan, Rosulek and Trieu 2016), without a stash.
import { binCount } from '../../blocks/bins/index.ts';
import { batchedOprfReceiver, batchedOprfSender, OT_SETUP, pseudorandomCode } from '../../blocks/ot/index.ts';
import { handled } from '../../runtime/index.ts';
import { fillBins } from './cuckoo-bins.ts';
import { type MaskLayout, maskBytes, maskTraffic, receiveMasks, sendMasks, shuffleKeys } from './masks.ts';
import type { IntersectionMethod } from './method.ts';

const LAYOUT: MaskLayout = { ways: 3, batch: 1 << 15 };

const SECONDS_A_BIN = 0.7e-6;
const SECONDS_A_SENDER_KEY = 0.7e-6;

export const kkrt: IntersectionMethod = {
  maxItems: 2 ** 24,

  cost(agreement) {
    const bins = binCount(agreement.receiverSize);
    const { rowBytes } = pseudorandomCode(LAYOUT.ways * agreement.senderSize);
    return {
      bytes: OT_SETUP.bytes + bins * rowBytes + maskTraffic(agreement, LAYOUT),
      seconds: OT_SETUP.seconds + bins * SECONDS_A_BIN + agreement.senderSize * SECONDS_A_SENDER_KEY,
    };
  },

  async *send(session) {
    const oprf = yield* batchedOprfSender(session.run, LAYOUT.ways * session.senderSize);
    const order = shuffleKeys(session);
    // One OPRF key for each of the receiver's bins. Each of our keys is evaluated at its three.
    const keys = yield* oprf.extend(binCount(session.receiverSize));
    return yield* sendMasks(session, LAYOUT, await order, (digests, _, bytes) =>
      keys.evaluateChoices(digests, bytes),
    );
  },

  async *receive(session) {
    const filling = handled(fillBins(session));
    const oprf = yield* batchedOprfReceiver(session.run, LAYOUT.ways * session.senderSize);
    const { table, digests } = await filling;
    const own = yield* oprf.extendBins(digests, table, maskBytes(session, LAYOUT));
    digests.free();
    return yield* receiveMasks(session, LAYOUT, own, table);
  },
};
