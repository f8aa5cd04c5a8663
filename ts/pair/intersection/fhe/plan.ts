// Everything public about a run. It follows from the two sizes and the bandwidth.
//
// The small side's bins fill one or more *bundles*, a ciphertext's worth each. The large side splits every
// bin into `groups` × `copies` partitions. Each partition ends as a *share* on both sides.
import { binCount, loadBound } from '../../../blocks/bins/index.ts';
import { type Cost, quickest } from '../../../blocks/cost.ts';
import {
  checkParameters,
  chooseFloodedParameters,
  floodedQueryBytes,
  interpolationSeconds,
  interpolationWork,
  MAX_TAG_PARTS,
  parametersField,
  primeAbove,
  queryCost,
  radicesFor,
  type TagShape,
  tagCollision,
  termCount,
} from '../../../blocks/fhe/index.ts';
import { field, message, protocolError } from '../../../wire/index.ts';
import { comparisonCost, SHARE_BYTES, type Sides } from './cost.ts';

export interface MaskedPlan extends TagShape {
  readonly bins: number;
  readonly groups: number;
}

/** A range of bins, and where their shares begin. They come by group, then bin, then copy. */
export interface Bundle {
  readonly start: number;
  readonly end: number;
  readonly firstShare: number;
}

export const Announcement = message('fhe-pair.plan', {
  fhe: parametersField,
  bins: field.u32,
  copies: field.u16,
  groups: field.u16,
  tagParts: field.u8,
});

/** A flood does not fit the modulus that is secure at 4,096. */
const DEGREE = 8192;
const PLAIN_BITS = [16, 18, 21];
const PLACES = [1, 2, 3];
/** For each of the two ways in which a bin can fail to fit its partitions. */
const OVERFLOW_BITS = 41;
/** The equality tests of this many shares err below 2^-42. */
const MAX_SHARES = 2 ** 22;
/** These keep the kernel calls short: residues in one evaluation, and multiplications for one bin. */
const MOST_RESIDUES = 1 << 25;
const MOST_BIN_WORK = 1 << 26;
/** The method is there to save traffic, so it never plans for a faster link than this many Mbit/s. */
const MOST_BANDWIDTH = 10;
/** How much more traffic the peer's plan may take than ours would. Releases may plan differently. */
const TOLERANCE = 4;

export const partitionsOf = ({ groups, copies }: MaskedPlan): number => groups * copies;

export const shareCount = (plan: MaskedPlan): number => plan.bins * partitionsOf(plan);

const spanOf = ({ fhe, copies }: MaskedPlan): number => Math.floor(fhe.degree / copies);

const bundleCount = (plan: MaskedPlan): number => Math.ceil(plan.bins / spanOf(plan));

export const resultCount = (plan: MaskedPlan): number => bundleCount(plan) * plan.groups * plan.tagParts;

export function bundlesOf(plan: MaskedPlan): Bundle[] {
  const span = spanOf(plan);
  return Array.from({ length: bundleCount(plan) }, (_, index) => {
    const start = index * span;
    return { start, end: Math.min(plan.bins, start + span), firstShare: start * partitionsOf(plan) };
  });
}

export function binOfShare(plan: MaskedPlan, share: number): number {
  const [span, partitions] = [spanOf(plan), partitionsOf(plan)];
  const start = Math.floor(share / (span * partitions)) * span;
  return start + (Math.floor((share - start * partitions) / plan.copies) % Math.min(span, plan.bins - start));
}

/** The multiplications that interpolating a bin takes. */
export function binWork(plan: MaskedPlan, load: number): number {
  return interpolationWork(load, Math.ceil(load / partitionsOf(plan)), plan.tagParts);
}

/**
 * The chance that some key of the small side matches wrongly. An absent key's tag is independent of the
 * polynomials, and each value of a share stands for at most so many tags.
 */
export function falseMatchChance(small: number, partitions: number, t: number, tagParts: number): number {
  return small * partitions * Math.ceil(t ** tagParts / 2 ** (8 * SHARE_BYTES)) * tagCollision(t, tagParts);
}

export function costOf(plan: MaskedPlan, sides: Sides): Cost {
  const { fhe, bins, groups, tagParts } = plan;
  const comparing = comparisonCost(sides, bins, partitionsOf(plan));
  const query = queryCost(fhe, { bundles: bundleCount(plan), results: groups * tagParts, flooded: true });
  const interpolating = interpolationSeconds(bins * binWork(plan, (3 * sides.large) / bins));
  return { bytes: query.bytes + comparing.bytes, seconds: query.seconds + interpolating + comparing.seconds };
}

/** Plans with these bins, from many short polynomials to few long ones. */
function* plansOf({ small, large }: Sides, bins: number, plainModulus: number): Generator<MaskedPlan> {
  const mean = (3 * large) / bins;
  const load = Math.min(large, loadBound(mean, bins, OVERFLOW_BITS));
  // Keys of one bin that share an x need separate partitions.
  const repeats = loadBound(mean * tagCollision(plainModulus, 1), bins * plainModulus, OVERFLOW_BITS);
  const mostCopies = Math.max(1, Math.floor(DEGREE / bins));
  for (let least = Math.min(load, repeats); least <= load; least = Math.ceil(1.25 * least)) {
    const groups = Math.ceil(least / mostCopies);
    const copies = Math.ceil(least / groups);
    const partitions = groups * copies;
    if (bins * partitions > MAX_SHARES) return;
    let tagParts = 1;
    while (
      tagParts <= MAX_TAG_PARTS &&
      falseMatchChance(small, partitions, plainModulus, tagParts) > 2 ** -41
    )
      tagParts++;
    if (tagParts > MAX_TAG_PARTS) return;
    const results = Math.ceil(bins / Math.floor(DEGREE / copies)) * groups * tagParts;
    const terms = Math.ceil(load / partitions);
    for (const places of PLACES) {
      const circuit = { degree: DEGREE, plainModulus, radices: radicesFor(terms, places) };
      const fhe = chooseFloodedParameters(circuit, results);
      if (!fhe || termCount(fhe) * DEGREE * fhe.primes.length > MOST_RESIDUES) continue;
      const plan = { fhe, bins, copies, groups, tagParts };
      if (binWork(plan, load) <= MOST_BIN_WORK && floodedQueryBytes(fhe) <= MOST_RESIDUES) yield plan;
    }
    if (terms <= 2) return;
  }
}

/** The plan that should finish first. More bins than the small side needs make for lighter ones. */
export function planPairing(sides: Sides): MaskedPlan {
  const plans: MaskedPlan[] = [];
  for (let bins = binCount(sides.small); bins <= (plans.length > 0 ? DEGREE : MAX_SHARES); bins *= 2) {
    for (const bits of PLAIN_BITS) plans.push(...plansOf(sides, bins, primeAbove(2 ** bits, DEGREE)));
  }
  return quickest(plans, Math.min(sides.bandwidth, MOST_BANDWIDTH), (plan) => costOf(plan, sides));
}

/** Throws unless the large side's plan is secure, well formed, and not much dearer than our own. */
export function checkPlan(plan: MaskedPlan, sides: Sides): void {
  const { fhe, bins, copies, groups, tagParts } = plan;
  checkParameters(fhe);
  if (
    Math.min(copies, groups, tagParts) < 1 ||
    copies > fhe.degree ||
    tagParts > MAX_TAG_PARTS ||
    bins < binCount(sides.small) ||
    shareCount(plan) > MAX_SHARES ||
    costOf(plan, sides).bytes > TOLERANCE * costOf(planPairing(sides), sides).bytes
  ) {
    throw protocolError("its 'fhe' plan does not suit the sizes of the sets");
  }
}

/** The fresh ciphertexts of one bundle: its powers, and then a public key. */
export const Powers = message.raw('fhe-pair.powers');

/** One masked and flooded ciphertext. They come by bundle, then group, then part of the tag. */
export const Result = message.raw('fhe-pair.result');
