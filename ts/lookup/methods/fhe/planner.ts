// Tries every plan that is secure, decrypts and meets the false-positive rate, and takes the quickest.
import { binCount } from '../../../blocks/bins/index.ts';
import {
  chooseParameters,
  interpolationSeconds,
  MAX_TAG_PARTS,
  primeAbove,
  queryCost,
  radicesFor,
  tagCollision,
  termCount,
} from '../../../blocks/fhe/index.ts';
import { PsiError, precomputeBytes } from '../../../runtime/index.ts';
import type { Tuning } from '../method.ts';
import { BYTE_SECONDS } from '../traffic.ts';
import {
  answerBytes,
  binsOf,
  binsPerBundle,
  evaluationsFor,
  type FhePlan,
  partsOf,
  queryBytes,
  suitsClients,
} from './plan.ts';

const DEGREES = [4096, 8192];
const PLAIN_BITS = [15, 16, 17, 18, 19, 20, 21, 22, 23, 24];
const PLACES = [1, 2, 3];
/** More copies even out the loads, but make fewer, fuller bins, so that an update touches more items. */
const COPIES = [1, 2, 3, 4];
/** Beyond this a query is split, rather than making every small query pay for more bundles. */
const MOST_BUNDLES = 16;
const MOST_GROUPS = 1 << 14;
/** Residues that one evaluation transforms: about 50 ms. */
const MOST_RESIDUES = 1 << 24;
/** The tag and the noise allow for this many times the expected groups, so that a set can grow. */
const GROWTH = 2;
/** The chance that a table has more groups than expected, which only costs traffic. */
const SURPRISE = 0.02;

/** Longer polynomials take longer to prepare. That counts as if a table answered this many queries. */
const QUERIES_A_TABLE = 40;

/** The least value that none of `count` Poisson variables is likely to exceed. */
function likelyMaximum(mean: number, count: number): number {
  let value = Math.ceil(mean + 12 * Math.sqrt(mean) + 12);
  // From the far tail inwards, with Stirling's formula for the first probability.
  let logChance = value - mean + value * Math.log(mean / value) - Math.log(2 * Math.PI * value) / 2;
  for (let tail = 0; value > 0; logChance += Math.log(value / mean), value--) {
    tail += Math.exp(logChance);
    if (tail * count > SURPRISE) break;
  }
  return value;
}

/** The fullest bin, and the most items in one bin that share an x and so need separate partitions. */
function expectedLoads(size: number, bins: number, plainModulus: number): { load: number; repeats: number } {
  const mean = (3 * Math.max(1, size)) / bins;
  return {
    load: likelyMaximum(mean, bins),
    repeats: likelyMaximum(mean / plainModulus, bins * plainModulus),
  };
}

export function expectedGroups(plan: FhePlan, size: number): number {
  const { load, repeats } = expectedLoads(size, binsOf(plan), plan.fhe.plainModulus);
  return Math.ceil(Math.max(load / termCount(plan.fhe), repeats, 1) / plan.copies);
}

/** Both directions of a query of `items`. */
export function trafficOf(plan: FhePlan, groups: number, items: number): number {
  return evaluationsFor(plan, items) * plan.bundles * (queryBytes(plan) + answerBytes(plan, groups));
}

/** The time that a query of `items` takes, with its share of preparing the table. `groups` are those of all shards. */
export function secondsOf(plan: FhePlan, groups: number, items: number, shards = 1): number {
  const { fhe, bundles } = plan;
  const [terms, parts] = [termCount(fhe), partsOf(plan)];
  const workload = { bundles, results: groups * parts, precomputeBytes: shards * precomputeBytes() };
  const { bytes, seconds } = queryCost(fhe, workload);
  // Each coefficient takes about as many multiplications as its polynomial has terms.
  const preparing = interpolationSeconds(bundles * groups * parts * fhe.degree * terms * terms);
  return evaluationsFor(plan, items) * (bytes * BYTE_SECONDS + seconds + preparing / QUERIES_A_TABLE);
}

interface Shape {
  readonly degree: number;
  readonly plainModulus: number;
  readonly bundles: number;
  readonly copies: number;
}

function* shapes(querySize: number): Generator<Shape> {
  for (const degree of DEGREES) {
    for (const plainModulus of new Set(PLAIN_BITS.map((bits) => primeAbove(2 ** bits, degree)))) {
      for (const copies of COPIES) {
        const bundles = Math.ceil(binCount(querySize) / binsPerBundle(degree, copies));
        if (bundles === 1 || copies === 1)
          yield { degree, plainModulus, bundles: Math.min(bundles, MOST_BUNDLES), copies };
      }
    }
  }
}

/** Plans of one shape, from few groups of long polynomials to many of short ones. */
function* plansOf(shape: Shape, size: number, tuning: Tuning, shards: number): Generator<[FhePlan, number]> {
  const { degree, plainModulus, bundles, copies } = shape;
  const { load, repeats } = expectedLoads(size, bundles * binsPerBundle(degree, copies), plainModulus);
  const most = Math.min(MOST_GROUPS, Math.max(load, 1));
  for (
    let groups = Math.ceil(Math.max(repeats, 1) / copies);
    groups <= most;
    groups = Math.ceil(groups * 1.1)
  ) {
    const allowed = GROWTH * groups * shards;
    let tagParts = 1;
    while (allowed * copies * tagCollision(plainModulus, tagParts) > tuning.falsePositiveRate) tagParts++;
    if (tagParts > MAX_TAG_PARTS) return;
    // No part of a label is shorter than a byte.
    const results = allowed * bundles * (tagParts + tuning.sealedBytes);
    for (const places of PLACES) {
      const radices = radicesFor(Math.ceil(load / groups / copies), places);
      const fhe = chooseParameters({ degree, plainModulus, radices }, results);
      if (!fhe || termCount(fhe) * degree * fhe.primes.length > MOST_RESIDUES) continue;
      const plan = { fhe, bundles, copies, tagParts, sealedBytes: tuning.sealedBytes };
      if (suitsClients(plan)) yield [plan, groups];
    }
  }
}

/** A plan for `size` items. With `shards`, that many tables of at most `size` answer each query together. */
export function planLookup(size: number, tuning: Tuning, shards = 1): FhePlan {
  let best: FhePlan | undefined;
  let least = Infinity;
  for (const shape of shapes(tuning.querySize)) {
    for (const [plan, groups] of plansOf(shape, size, tuning, shards)) {
      // From here on, the answer alone is too long.
      if (answerBytes(plan, groups * shards) * BYTE_SECONDS > 2 * least) break;
      const cost = secondsOf(plan, groups * shards, tuning.querySize, shards);
      if (cost < least) [best, least] = [plan, cost];
    }
  }
  if (!best)
    throw new PsiError('LIMIT', `No 'fhe' parameters suit ${size} items. Split the set into shards.`);
  return best;
}
