// What both roles share with plain intersection: the receiver's cuckoo table, and its OPRF outputs.
import { binCount } from '../../blocks/bins/index.ts';
import { batchedOprfReceiver, batchedOprfSender, type RowKeys } from '../../blocks/ot/index.ts';
import type { Role } from '../../wire/index.ts';
import type { CuckooBins } from '../intersection/cuckoo-bins.ts';
import type { MaskLayout } from '../intersection/masks.ts';
import type { Membership } from '../intersection/method.ts';
import type { Outcome, Session } from '../session/index.ts';

/** The sender has a tag for each of a key's three bins. */
export const LAYOUT: MaskLayout = { ways: 3, batch: 1 << 14 };

/** Which of the receiver's keys match, or how to find that out after the exchange. */
export type Found = Outcome<Membership>;

/** The session as plain intersection's steps take it. */
export const plain = (session: Session<unknown>): Session => ({ ...session, agreed: undefined });

export async function* sendOprf({ run, senderSize, receiverSize }: Session<unknown>): Role<RowKeys> {
  const oprf = yield* batchedOprfSender(run, LAYOUT.ways * senderSize);
  return yield* oprf.extend(binCount(receiverSize));
}

/** F(bin, key ‖ hash index) for the key in each bin. */
export async function* receiveOprf(
  { run, senderSize }: Session<unknown>,
  { table, digests }: CuckooBins,
  bytes: number,
): Role<Uint8Array> {
  const oprf = yield* batchedOprfReceiver(run, LAYOUT.ways * senderSize);
  const outputs = yield* oprf.extendBins(digests, table, bytes);
  digests.free();
  return outputs;
}
