// Roy's check that a shard's corrections are those of codewords. The sender's challenge selects 320 random
// subsets of the rows. Over each subset, the two sides' sums must differ as those of a single row would.
import { prtyAddClaimedSums, prtyPlaneSums } from '#kernels/prty';
import { concatBytes, equalBytes, type Region, type Run, randomBytes } from '../../runtime/index.ts';
import { message, protocolError } from '../../wire/index.ts';
import { HASH_BYTES, hashMessage } from '../hash.ts';
import { checkSums, type PrtyShape } from './shape.ts';

/** A fresh seed for the subsets, sent once all of a shard's corrections have arrived. */
export const Challenge = message.raw('prty.challenge');
/** The sums of the receiver's values, and one hash of the sums of its rows. */
export const Answer = message.raw('prty.answer');

export const CHALLENGE_BYTES = HASH_BYTES;

export const drawChallenge = (): Uint8Array => randomBytes(CHALLENGE_BYTES);
export const answerBytes = ({ width }: PrtyShape): number => checkSums() * width + HASH_BYTES;

/** The sums over the challenge's subsets, of a shard's values or of its rows. */
export async function sumSubsets(
  run: Run,
  { rows }: PrtyShape,
  challenge: Uint8Array,
  entries: Uint8Array | Region,
  width: number,
): Promise<Uint8Array> {
  return (await prtyPlaneSums(run, { seed: challenge, width, count: rows - checkSums(), entries })).sums;
}

/** The spare values mask only one answer. A second one for the same shard would reveal sums of the store. */
export async function answerChallenge(
  run: Run,
  shape: PrtyShape,
  challenge: Uint8Array,
  { values, rows }: { values: Uint8Array; rows: Region },
): Promise<Uint8Array> {
  const [rowSums, valueSums] = await Promise.all([
    sumSubsets(run, shape, challenge, rows, shape.rowBytes),
    sumSubsets(run, shape, challenge, values, shape.width),
  ]);
  const answer = concatBytes([valueSums, await hashMessage(run, challenge, rowSums)]);
  run.wipe(rowSums, valueSums);
  return answer;
}

/** `sums` are those of the sender's own rows. It encodes the claimed sums itself, and reveals none of its own. */
export async function verifyAnswer(
  run: Run,
  delta: Uint8Array,
  { challenge, sums }: { challenge: Uint8Array; sums: Uint8Array },
  answer: Uint8Array,
): Promise<void> {
  await prtyAddClaimedSums(run, { delta, claimed: answer, sums });
  const expected = run.secret(await hashMessage(run, challenge, sums));
  const passes = equalBytes(expected, answer.subarray(-HASH_BYTES));
  run.wipe(sums, expected);
  if (!passes) throw protocolError('its part of the OT extension failed the consistency check');
}
