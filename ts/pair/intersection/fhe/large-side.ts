// The sender of Chen, Laine and Rindal (2017), Figure 4, with match tags. It masks and floods every result.

import { fheMaskedDraw, fheMaskedInterpolate } from '#kernels/fhe';
import { gatherEntries, type Rows, simpleHash } from '../../../blocks/bins/index.ts';
import {
  createRing,
  encodePolynomial,
  FloodedQuery,
  floodedQueryBytes,
  freshSeed,
  plainBytes,
  polynomialBytes,
  type Ring,
  tablesIn,
  tagLayout,
  termCount,
} from '../../../blocks/fhe/index.ts';
import { requireMemory } from '../../../blocks/memory.ts';
import { PsiError, type Run } from '../../../runtime/index.ts';
import { expect, type Role, send } from '../../../wire/index.ts';
import { DIGEST_BYTES, digestRows, type Session } from '../../session/index.ts';
import { SHARE_BYTES } from './cost.ts';
import {
  type Bundle,
  binWork,
  bundlesOf,
  type MaskedPlan,
  Powers,
  Result,
  resultCount,
  shareCount,
} from './plan.ts';

/** Multiplications that take a kernel about 30 ms, and what hashing and sorting a key costs in them. */
const BATCH_WORK = 1 << 26;
const KEY_WORK = 512;

interface BinnedKeys {
  readonly run: Run;
  readonly plan: MaskedPlan;
  readonly ring: Ring;
  readonly digests: Rows;
  readonly offsets: Uint32Array;
  readonly entries: Uint32Array;
}

/** Some of a bundle's slots, with their coefficients in every polynomial. */
interface Piece {
  readonly slots: Uint32Array;
  readonly rows: Uint8Array;
}

/** The coefficients of some bins, by group and then by part. */
async function interpolate(binned: BinnedKeys, start: number, end: number): Promise<Uint8Array> {
  const { run, plan, digests, offsets, entries } = binned;
  const ids = await gatherEntries(run, digests, entries.subarray(offsets[start], offsets[end]));
  const dealt = await fheMaskedInterpolate(run, {
    layout: tagLayout(plan, plan.bins),
    groups: plan.groups,
    offsets: offsets.subarray(start, end + 1),
    binCount: end - start,
    ids,
    count: offsets[end] - offsets[start],
    seed: freshSeed(run),
  }).finally(() => ids.fill(0));
  if (dealt.ok) return dealt.rows;
  throw new PsiError(
    'LIMIT',
    'The keys did not fit into their hash table, which happens by chance less than once in 2^40 runs. Start a new run.',
  );
}

/** Adds to `pieces` as it goes, so that the caller can wipe them even if it fails. */
async function interpolateBundle(binned: BinnedKeys, { start, end }: Bundle, pieces: Piece[]): Promise<void> {
  const { run, plan, entries } = binned;
  const load = entries.length / plan.bins;
  const batch = Math.ceil(BATCH_WORK / (binWork(plan, load) + load * KEY_WORK));
  await run.each(end - start, batch, async (from, to) => {
    const slots = new Uint32Array((to - from) * plan.copies).map((_, i) => from * plan.copies + i);
    const rows = await interpolate(binned, start + from, start + to);
    pieces.push({ slots, rows });
    run.progress('interpolating', start + Math.min(end - start, pieces.length * batch), plan.bins);
  });
}

/** The polynomial behind a bundle's result number `index`. */
function polynomialOf(
  { run, ring }: BinnedKeys,
  pieces: readonly Piece[],
  index: number,
): Promise<Uint8Array> {
  const own = pieces.map(({ slots, rows }) => {
    const each = plainBytes(ring) * slots.length * termCount(ring);
    return { slots, rows: rows.subarray(index * each, (index + 1) * each) };
  });
  return encodePolynomial(run, ring, own);
}

/** A plaintext for each of a bundle's results. Their slots go to `shares`. */
async function drawMasks(
  { run, plan, ring }: BinnedKeys,
  bundle: Bundle,
  shares: Uint8Array,
): Promise<Uint32Array> {
  const used = (bundle.end - bundle.start) * plan.copies;
  const words = plan.tagParts * ring.degree;
  const masks = run.secret(new Uint32Array(plan.groups * words));
  await run.each(plan.groups, 1, (group) => {
    const first = bundle.firstShare + group * used;
    return fheMaskedDraw(run, {
      ring: tablesIn(run, ring),
      parts: plan.tagParts,
      used,
      seed: freshSeed(run),
      plaintexts: masks.subarray(group * words, (group + 1) * words),
      shares: shares.subarray(first * SHARE_BYTES, (first + used) * SHARE_BYTES),
    });
  });
  return masks;
}

async function* answerBundle(binned: BinnedKeys, bundle: Bundle, shares: Uint8Array): Role {
  const { run, plan, ring } = binned;
  const masks = await drawMasks(binned, bundle, shares);
  const pieces: Piece[] = [];
  try {
    await interpolateBundle(binned, bundle, pieces);
    const powers = yield* expect(Powers, { exactly: floodedQueryBytes(ring) });
    const query = await FloodedQuery.unpack(run, ring, powers, resultCount(plan));
    const results = run.batches(plan.groups * plan.tagParts, 1, async (index) => {
      const polynomial = await polynomialOf(binned, pieces, index);
      const mask = masks.subarray(index * ring.degree, (index + 1) * ring.degree);
      return query.answer(polynomial, mask).finally(() => polynomial.fill(0));
    });
    for await (const result of results) yield* send(Result, result);
    query.free();
  } finally {
    for (const { rows } of pieces) run.wipe(rows);
  }
}

/** Beside the keys: a copy of their digests, three entries each, the shares, and one bundle's coefficients. */
export function checkMemory(plan: MaskedPlan, keys: number): void {
  const coefficients = plan.groups * plan.tagParts * polynomialBytes(plan.fhe);
  const needed = keys * (DIGEST_BYTES + 3 * 4) + shareCount(plan) * SHARE_BYTES + coefficients;
  requireMemory(needed, `Answering by 'fhe' from ${keys} keys`, 'Use another method, or free some memory.');
}

/** Returns this side's shares. */
export async function* answerMasked({ run, keys }: Session, plan: MaskedPlan): Role<Uint8Array> {
  const digests = { ...digestRows(keys), data: run.share(keys.digests) };
  const { offsets, entries } = await simpleHash(run, digests, plan.bins);
  const ring = await createRing(run, plan.fhe);
  const binned = { run, plan, ring, digests, offsets: run.secret(offsets), entries: run.secret(entries) };
  const shares = run.secret(new Uint8Array(shareCount(plan) * SHARE_BYTES));
  for (const bundle of bundlesOf(plan)) yield* answerBundle(binned, bundle, shares);
  digests.data.free();
  return shares;
}
