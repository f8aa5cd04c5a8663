// The OPRF for large sets, with both of its checks. A receiver that deviates can test about twice as many
// keys as it announced, since its store has more columns than keys, and a search can overfill it.
import { prtyOprfCost, prtyOprfReceiver, prtyOprfSender } from '../../blocks/prty/index.ts';
import type { Oprf } from './method.ts';

const CHECKED = { valueBytes: 16, checked: true };

export const prty: Oprf = {
  cost: ({ senderSize, receiverSize }) => prtyOprfCost({ ...CHECKED, receiverSize }, senderSize),
  send: (setting, digests) => prtyOprfSender({ ...setting, ...CHECKED }, digests),
  receive: (setting, digests) => prtyOprfReceiver({ ...setting, ...CHECKED }, digests),
};
