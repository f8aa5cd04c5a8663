// The batched proof that one key took the generator to the public key, and each blinded element to
// its evaluation. Names follow RFC 9497, section 2.2.

import { curveProofChallenge, curveProofResponse, curveProofWeights } from '#kernels/curve';
import {
  concatBytes,
  type Elements,
  equalBytes,
  type Points,
  type Run,
  type Scalars,
} from '../../runtime/index.ts';
import { countElements, mapBatches, range } from '../group/batches.ts';
import {
  add,
  decode,
  generator,
  isElement,
  isScalar,
  multiply,
  randomScalars,
  SCALAR_BYTES,
  vartimeSum,
} from '../group/index.ts';
import { publicKey } from './protocol.ts';

export const PROOF_BYTES = 64;
/** The RFC numbers a proof's elements in two bytes. */
export const MAX_PROOF_ELEMENTS = 65_535;

const BATCH_WEIGHTS = 8192;

/** The scalars d_i of ComputeComposites. */
async function weights(run: Run, B: Elements, C: Elements, D: Elements): Promise<Scalars> {
  const count = countElements(D, countElements(C));
  if (count === 0 || count > MAX_PROOF_ELEMENTS) throw new RangeError('A proof covers 1 to 65,535 elements');
  return mapBatches(
    run,
    curveProofWeights,
    count,
    (start, end) => ({
      publicKey: B,
      first: start,
      blinded: range(C, start, end),
      evaluated: range(D, start, end),
    }),
    BATCH_WEIGHTS,
  );
}

async function challenge(run: Run, elements: Uint8Array[]): Promise<Scalars> {
  return (await curveProofChallenge(run, { elements }, { mayRunInPlace: true })).out;
}

/** GenerateProof. `points` are the requests, if `blindEvaluate` kept them. */
export async function prove(
  run: Run,
  key: Scalars,
  blinded: Elements,
  evaluated: Elements,
  points?: Points,
): Promise<Uint8Array> {
  const B = await publicKey(run, key);
  const d = await weights(run, B, blinded, evaluated);
  const M = await vartimeSum(run, points ?? (await decode(run, blinded)), d);
  const r = run.secret(randomScalars(1));
  const Zt2t3 = await multiply(run, concatBytes([M, generator(), M]), run.secret(concatBytes([key, r, r])));
  const c = await challenge(run, [B, M, Zt2t3]);
  const { out: s } = await curveProofResponse(run, { nonce: r, challenge: c, key }, { mayRunInPlace: true });
  return concatBytes([c, s]);
}

/** VerifyProof. A malformed proof or public key never verifies. `points` are both lists, if they were kept. */
export async function verify(
  run: Run,
  B: Elements,
  blinded: Elements,
  evaluated: Elements,
  proof: Uint8Array,
  points?: readonly [blinded: Points, evaluated: Points],
): Promise<boolean> {
  const c = proof.subarray(0, SCALAR_BYTES);
  const s = proof.subarray(SCALAR_BYTES);
  if (!isScalar(c) || !isScalar(s) || !(await isElement(run, B))) return false;
  const d = await weights(run, B, blinded, evaluated);
  const lists = points ?? (await Promise.all([decode(run, blinded), decode(run, evaluated)]));
  const [M, Z] = await Promise.all(lists.map((list) => vartimeSum(run, list, d)));
  const terms = await multiply(run, concatBytes([generator(), M, B, Z]), concatBytes([s, s, c, c]));
  const t2t3 = await add(run, range(terms, 0, 2), range(terms, 2, 4));
  return equalBytes(c, await challenge(run, [B, M, Z, t2t3]));
}
