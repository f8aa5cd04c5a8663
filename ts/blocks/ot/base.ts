// Random OT from Diffie–Hellman on ristretto255, in one round (Masny and Rindal 2019).
import { concatBytes, type Run, randomBytes } from '../../runtime/index.ts';
import { expect, message, type Role, send } from '../../wire/index.ts';
import {
  add,
  ELEMENT_BYTES,
  hashToGroup,
  multiply,
  multiplyBase,
  randomScalars,
  subtract,
} from '../group/index.ts';
import { HASH_BYTES, hashMessage, hashRows } from '../hash.ts';

export const BASE_OTS = 128;
/** The size of a base OT's key, and of every seed that grows from one. */
export const KEY_BYTES = HASH_BYTES;
const NONCE_BYTES = 32;

/** One key share for each OT: a share used for a whole batch is easy to get wrong (McQuoid, Rosulek and Roy 2021). */
const SenderShares = message.raw('ot.base.shares');
/** The run's nonce, r_0 of every OT, then r_1 of every OT. */
const ReceiverPairs = message.raw('ot.base.pairs');

/** Each has a key of KEY_BYTES for each OT, and the public hash of the transcript. */
export interface BaseSent {
  zero: Uint8Array;
  one: Uint8Array;
  transcript: Uint8Array;
}

export interface BaseReceived {
  keys: Uint8Array;
  transcript: Uint8Array;
}

type Branch = (ot: number) => number;

const LABELLED_BYTES = 2 + ELEMENT_BYTES;

/** Puts the number of the OT, below 2^15, and the branch in front of each element. */
function labelled(elements: Uint8Array, branch: Branch): Uint8Array {
  const count = elements.length / ELEMENT_BYTES;
  const records = new Uint8Array(count * LABELLED_BYTES);
  for (let ot = 0; ot < count; ot++) {
    records.set([ot & 0xff, ((ot >> 8) << 1) | branch(ot)], ot * LABELLED_BYTES);
    records.set(elements.subarray(ot * ELEMENT_BYTES, (ot + 1) * ELEMENT_BYTES), ot * LABELLED_BYTES + 2);
  }
  return records;
}

/** The paper's H_0 and H_1, separate for each run and each OT. */
async function oracle(
  run: Run,
  nonce: Uint8Array,
  elements: Uint8Array,
  branch: Branch,
): Promise<Uint8Array> {
  const digests = await hashRows(run, nonce, run.secret(labelled(elements, branch)), LABELLED_BYTES);
  return hashToGroup(run, 'veilset base OT oracle', run.secret(digests), KEY_BYTES);
}

async function deriveKeys(
  run: Run,
  transcript: Uint8Array,
  agreed: Uint8Array,
  branch: Branch,
): Promise<Uint8Array> {
  const records = run.secret(labelled(run.secret(agreed), branch));
  return run.secret(await hashRows(run, transcript, records, LABELLED_BYTES));
}

function hashTranscript(run: Run, shares: Uint8Array, pairs: Uint8Array): Promise<Uint8Array> {
  return hashMessage(run, pairs.subarray(0, NONCE_BYTES), concatBytes([shares, pairs]));
}

export async function* sendBaseOts(run: Run, count: number = BASE_OTS): Role<BaseSent> {
  const listBytes = count * ELEMENT_BYTES;
  const scalars = run.secret(randomScalars(count));
  const shares = await multiplyBase(run, scalars);
  yield* send(SenderShares, shares.slice());
  const pairs = yield* expect(ReceiverPairs, { exactly: NONCE_BYTES + 2 * listBytes });

  const nonce = pairs.subarray(0, NONCE_BYTES);
  const r = [0, 1].map((branch) => pairs.subarray(NONCE_BYTES + branch * listBytes).subarray(0, listBytes));
  const transcript = await hashTranscript(run, shares, pairs);
  const [zero, one] = await Promise.all(
    [0, 1].map(async (branch) => {
      const share = await add(run, r[branch], await oracle(run, nonce, r[1 - branch], () => branch));
      return deriveKeys(run, transcript, await multiply(run, share, scalars), () => branch);
    }),
  );
  return { zero, one, transcript };
}

/** One OT for each bit of `choices`. */
export async function* receiveBaseOts(run: Run, choices: Uint8Array): Role<BaseReceived> {
  const count = 8 * choices.length;
  const listBytes = count * ELEMENT_BYTES;
  const choice: Branch = (ot) => (choices[ot >> 3] >> (ot & 7)) & 1;
  const nonce = randomBytes(NONCE_BYTES);
  const scalars = run.secret(randomScalars(count));

  // The other branch's element is random. The chosen one makes r_c + H_c(r_{1-c}) our own key share.
  const [own, other] = await Promise.all([
    multiplyBase(run, scalars),
    hashToGroup(run, 'veilset base OT element', run.secret(randomBytes(count * KEY_BYTES)), KEY_BYTES),
  ]);
  const chosen = await subtract(run, run.secret(own), run.secret(await oracle(run, nonce, other, choice)));
  const pairs = concatBytes([nonce, run.secret(chosen), run.secret(other)]);
  for (let at = 0; at < listBytes; at++) {
    const swap = (chosen[at] ^ other[at]) & -choice(Math.floor(at / ELEMENT_BYTES));
    pairs[NONCE_BYTES + at] ^= swap;
    pairs[NONCE_BYTES + listBytes + at] ^= swap;
  }
  yield* send(ReceiverPairs, pairs.slice());
  const shares = yield* expect(SenderShares, { exactly: listBytes });

  const transcript = await hashTranscript(run, shares, pairs);
  return {
    keys: await deriveKeys(run, transcript, await multiply(run, shares, scalars), choice),
    transcript,
  };
}
