// An OPRF on the curve FourQ, with its batched proof: see docs/internals/fourq.md. Import it only where it is
// used, since it brings its own kernels. An element that is not canonical, is off the curve or has a small
// order is PROTOCOL with its index.

import {
  fourqBlind,
  fourqBlindEvaluate,
  fourqEvaluate,
  fourqFinalize,
  fourqProofSeed,
  fourqProve,
  fourqPublicKey,
  fourqTable,
  fourqVartimeSum,
  fourqVerify,
} from '#kernels/fourq';
import {
  type Elements,
  type Points,
  PsiError,
  type Run,
  randomBytes,
  type Scalars,
} from '../../runtime/index.ts';
import {
  batchSize,
  callBatch,
  countElements,
  ELEMENT_BYTES,
  mapBatches,
  pointRange,
  range,
  sumInParts,
} from '../group/batches.ts';
import { eachBatch, type Items, OUTPUT_BYTES, outputsFor } from './items.ts';
import { Tables } from './tables.ts';

export const PROOF_BYTES = 64;

/** A batch shares its inversions, so the key takes more items at once than other work on a curve. */
const KEY_BATCH_ITEMS = 512;
/** A blind or a nonce is this many random bytes, reduced modulo the order. */
const RANDOM_BYTES = 64;
const DIGEST_BYTES = 32;
const IN_PLACE = { mayRunInPlace: true };

const tables = /* @__PURE__ */ new Tables();

/** Of a public key, or else of the generator. */
function tableOf(run: Run, publicKey?: Elements): Promise<Uint8Array> {
  return tables.get(publicKey ?? new Uint8Array(), () =>
    fourqTable(run, publicKey ? { publicKey } : {}, IN_PLACE),
  );
}

export async function publicKey(run: Run, key: Scalars): Promise<Elements> {
  return (await fourqPublicKey(run, { key }, IN_PLACE)).publicKey;
}

/** The key holder's own outputs, each cut to its first `width` bytes. */
export async function evaluate(
  run: Run,
  key: Scalars,
  items: Items,
  width: number = OUTPUT_BYTES,
): Promise<Uint8Array> {
  const fixed = { key, publicKey: await publicKey(run, key), width };
  const outputs = outputsFor(items, width);
  await eachBatch(
    run,
    items,
    (batch, start, end) =>
      callBatch(run, fourqEvaluate, [start, end], { ...fixed, ...batch }, range(outputs, start, end, width)),
    KEY_BATCH_ITEMS,
  );
  return outputs;
}

/** What a client keeps between its request and the reply. It is wiped when the run ends. */
export interface Blinds {
  readonly random: Uint8Array;
  readonly digests: Uint8Array;
}

/** Draws a fresh blind for each item. `points` takes the requests, for a proof. */
export async function blind(
  run: Run,
  items: Items,
  points?: Points,
): Promise<{ blinded: Elements; blinds: Blinds }> {
  const generatorTable = await tableOf(run);
  const random = run.secret(randomBytes(items.count * RANDOM_BYTES));
  const digests = run.secret(new Uint8Array(items.count * DIGEST_BYTES));
  const blinded = new Uint8Array(items.count * ELEMENT_BYTES);
  await eachBatch(run, items, (batch, start, end) => {
    const inputs = {
      generatorTable,
      ...batch,
      ...blindsOf({ random, digests }, start, end),
      kept: pointRange(points, start, end),
    };
    return callBatch(run, fourqBlind, [start, end], inputs, range(blinded, start, end));
  });
  return { blinded, blinds: { random, digests } };
}

function blindsOf(
  { random, digests }: Blinds,
  start: number,
  end: number,
): Record<'blinds' | 'digests', Uint8Array> {
  return {
    blinds: range(random, start, end, RANDOM_BYTES),
    digests: range(digests, start, end, DIGEST_BYTES),
  };
}

/** `points` takes the requests, for a proof. */
export async function blindEvaluate(
  run: Run,
  key: Scalars,
  blinded: Elements,
  points?: Points,
): Promise<Elements> {
  return mapBatches(
    run,
    fourqBlindEvaluate,
    countElements(blinded),
    (start, end) => ({ key, blinded: range(blinded, start, end), kept: pointRange(points, start, end) }),
    KEY_BATCH_ITEMS,
  );
}

/** The client's outputs. `points` takes the replies, for a proof. A bad public key is PROTOCOL. */
export async function finalize(
  run: Run,
  publicKey: Elements,
  blinds: Blinds,
  evaluated: Elements,
  points?: Points,
): Promise<Uint8Array> {
  const count = countElements(evaluated, blinds.digests.length / DIGEST_BYTES);
  const fixed = { publicKey, keyTable: await tableOf(run, publicKey), width: OUTPUT_BYTES };
  const outputs = new Uint8Array(count * OUTPUT_BYTES);
  return run.secretUntilFilled(outputs, () =>
    run.each(count, batchSize(run, count), (start, end) => {
      const inputs = {
        ...fixed,
        ...blindsOf(blinds, start, end),
        evaluated: range(evaluated, start, end),
        kept: pointRange(points, start, end),
      };
      return callBatch(run, fourqFinalize, [start, end], inputs, range(outputs, start, end, OUTPUT_BYTES));
    }),
  );
}

/** The hash of a whole batch, from which its weights come. */
async function seedOf(
  run: Run,
  publicKey: Elements,
  blinded: Elements,
  evaluated: Elements,
): Promise<Uint8Array> {
  const count = countElements(evaluated, countElements(blinded));
  if (count === 0) throw new RangeError('A proof covers at least one element');
  const elements = [publicKey, blinded, evaluated];
  return (await fourqProofSeed(run, { elements, count }, { mayRunInPlace: count <= KEY_BATCH_ITEMS })).seed;
}

function weightedParts(run: Run, seed: Uint8Array, points: Points): Promise<Uint8Array> {
  return sumInParts(run, fourqVartimeSum, points, (part, first) => ({ points: part, seed, first }));
}

/** `points` are the requests, as `blindEvaluate` kept them. */
export async function prove(
  run: Run,
  key: Scalars,
  blinded: Elements,
  evaluated: Elements,
  points: Points,
): Promise<Uint8Array> {
  const seed = await seedOf(run, await publicKey(run, key), blinded, evaluated);
  const requestParts = await weightedParts(run, seed, points);
  const random = run.secret(randomBytes(RANDOM_BYTES));
  const proved = await fourqProve(
    run,
    { key, random, seed, requestParts, count: countElements(requestParts) },
    IN_PLACE,
  );
  if (proved.ok) return proved.proof;
  throw new PsiError('PROTOCOL', 'The elements of this query sum to zero, and have no proof. Send it again.');
}

/** `points` are those that `blind` and `finalize` kept. A malformed proof never verifies. */
export async function verify(
  run: Run,
  publicKey: Elements,
  blinded: Elements,
  evaluated: Elements,
  proof: Uint8Array,
  points: readonly [blinded: Points, evaluated: Points],
): Promise<boolean> {
  if (proof.length !== PROOF_BYTES) return false;
  // Building the table tests the key's order.
  await tableOf(run, publicKey);
  const seed = await seedOf(run, publicKey, blinded, evaluated);
  const [requestParts, replyParts] = await Promise.all(points.map((side) => weightedParts(run, seed, side)));
  const count = countElements(requestParts);
  return (await fourqVerify(run, { publicKey, seed, requestParts, replyParts, count, proof }, IN_PLACE)).ok;
}
