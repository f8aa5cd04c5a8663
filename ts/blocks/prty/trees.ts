// The setup of the extension (Roy 2022): a tree of 16 seeds for each position of the code. The receiver knows
// every seed, and the sender all but the one that its secret's nibble names.
import { otGrowTrees, otPunctureTrees } from '#kernels/ot';
import { prtyCompleteWitnesses, prtyWitnessLeaves } from '#kernels/prty';
import { concatBytes, equalBytes, type Region, type Run, randomBytes } from '../../runtime/index.ts';
import { expect, message, protocolError, type Role, send } from '../../wire/index.ts';
import { HASH_BYTES, hashMessage } from '../hash.ts';
import { BASE_OTS, receiveBaseOts, sendBaseOts } from '../ot/index.ts';

/** For each level of each tree but the first, the masked sums of its left and of its right nodes. */
export const TreeSums = message.raw('prty.tree-sums');
/** Each tree's XOR of its leaves' witnesses, and then one hash of all witnesses. */
export const Witnesses = message.raw('prty.witnesses');

/** The levels of a tree. */
const k = 4;

/** The trees' kernels take BASE_OTS OTs at a time. This cuts the bytes of all OTs into such batches. */
function inBatches(bytes: Uint8Array, ots: number): Uint8Array[] {
  const size = (bytes.length * BASE_OTS) / ots;
  return Array.from({ length: ots / BASE_OTS }, (_, batch) =>
    bytes.subarray(batch * size, (batch + 1) * size),
  );
}

function joinLeaves(run: Run, batches: readonly { leaves: Uint8Array }[]): Uint8Array {
  return run.secret(concatBytes(batches.map(({ leaves }) => leaves)));
}

/** The receiver's side. Returns the seeds of the extension's streams. */
export async function* growTrees(run: Run, rowBytes: number, checked: boolean): Role<Region> {
  const ots = 8 * rowBytes;
  const { zero, one, transcript } = yield* sendBaseOts(run, ots);
  const ones = inBatches(one, ots);
  const trees = await Promise.all(
    inBatches(zero, ots).map((zeros, batch) => otGrowTrees(run, { k, zero: zeros, one: ones[batch] })),
  );
  yield* send(TreeSums, concatBytes(trees.map(({ sums }) => sums)));
  const leaves = joinLeaves(run, trees);
  if (!checked) return run.share(leaves);

  const { seeds, witnesses, sums } = await prtyWitnessLeaves(run, { key: transcript, leaves });
  yield* send(Witnesses, concatBytes([sums, await hashMessage(run, transcript, witnesses)]));
  return run.share(seeds);
}

/** The sender's side. Returns its fresh secret, and the seeds that it knows. */
export async function* punctureTrees(
  run: Run,
  rowBytes: number,
  checked: boolean,
): Role<{ delta: Uint8Array; leaves: Region }> {
  const ots = 8 * rowBytes;
  const delta = run.secret(randomBytes(rowBytes));
  const { keys, transcript } = yield* receiveBaseOts(run, run.secret(delta.map((byte) => ~byte)));
  const exactly = (ots / BASE_OTS) * otPunctureTrees.bytes('sums', { k });
  const treeSums = yield* expect(TreeSums, { exactly });
  const [keyBatches, sumBatches] = [keys, treeSums].map((bytes) => inBatches(bytes, ots));
  const trees = await Promise.all(
    inBatches(delta, ots).map((part, batch) =>
      otPunctureTrees(run, { k, delta: part, keys: keyBatches[batch], sums: sumBatches[batch] }),
    ),
  );
  const leaves = joinLeaves(run, trees);
  if (!checked) return { delta, leaves: run.share(leaves) };

  // Without this check, the seeds that we hold could depend on delta in a way that the receiver chose.
  const { seeds, witnesses, sums } = await prtyWitnessLeaves(run, { key: transcript, leaves });
  const claimed = yield* expect(Witnesses, { exactly: sums.length + HASH_BYTES });
  await prtyCompleteWitnesses(run, { delta, ownSums: sums, peerSums: claimed, witnesses });
  if (!equalBytes(await hashMessage(run, transcript, witnesses), claimed.subarray(sums.length))) {
    throw protocolError('its trees of seeds are not consistent');
  }
  return { delta, leaves: run.share(seeds) };
}
