// Intersection from the permuted characteristic (Garimella et al. 2021, Figure 8): the receiver takes the
// digests whose bit is set.

import { transferCost } from '../../blocks/random-ot/index.ts';
import { offerRows, takeRows } from '../characteristic/index.ts';
import { switchingCharacteristic } from '../characteristic/switching.ts';
import { DIGEST_BYTES, digestRows } from '../session/index.ts';
import type { IntersectionMethod } from './method.ts';
import { learnRows, matchRows } from './report.ts';

export const switching: IntersectionMethod = {
  maxItems: switchingCharacteristic.maxItems,

  cost(agreement) {
    const characteristic = switchingCharacteristic.cost(agreement);
    const transfers = transferCost(agreement.senderSize, agreement.bandwidth);
    return {
      bytes: characteristic.bytes + transfers.bytes + DIGEST_BYTES * agreement.senderSize,
      seconds: characteristic.seconds + transfers.seconds,
    };
  },

  async *send(session) {
    const { digests } = session.keys;
    const order = yield* switchingCharacteristic.send(session, digests);
    yield* offerRows(session, digests, DIGEST_BYTES, order);
    return yield* learnRows(session, order);
  },

  async *receive(session) {
    const { keys } = session;
    const characteristic = yield* switchingCharacteristic.receive(session, keys.digests);
    const { data } = yield* takeRows(session, await characteristic(), DIGEST_BYTES);
    return yield* matchRows(session, digestRows(keys), data);
  },
};
