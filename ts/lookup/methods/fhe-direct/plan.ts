// Everything public about a table. It follows from the set's size and `querySize` alone.
//
// The client's bins fill `bundles` ciphertexts. The sender pads every bin to the same depth, and splits it
// into `partitions`, each of which is a polynomial with one root fewer than it has terms.
import { binCapacity, binCount, loadBound } from '../../../blocks/bins/index.ts';
import type { Cost } from '../../../blocks/cost.ts';
import {
  checkParameters,
  chooseFloodedParameters,
  type FheParameters,
  floodedQueryBytes,
  parametersField,
  primeAbove,
  queryCost,
  radicesFor,
  termCount,
} from '../../../blocks/fhe/index.ts';
import { PsiError } from '../../../runtime/index.ts';
import { field, message, protocolError } from '../../../wire/index.ts';
import { binsPerBundle, MAX_UPLOAD_BYTES, refuseNewer } from '../fhe/plan.ts';
import { BYTE_SECONDS } from '../traffic.ts';

export interface DirectPlan {
  readonly fhe: FheParameters;
  readonly bundles: number;
  readonly partitions: number;
}

export const HASH_SEED_BYTES = 32;

const FORMAT = 1;
/** A flood does not fit the modulus that is secure at 4,096. */
const DEGREE = 8192;
const MAX_BUNDLES = 16;
const OVERFLOW_BITS = 40;
const PLACES = [1, 2, 3];
/** Keeps the kernel calls for one partition short. */
const MOST_TERMS = 150;

export const spanOf = ({ fhe }: DirectPlan): number => binsPerBundle(fhe.degree, 1);

export const binsOf = (plan: DirectPlan): number => plan.bundles * spanOf(plan);

/** What each bin is padded to. */
export const depthOf = ({ fhe, partitions }: DirectPlan): number => partitions * (termCount(fhe) - 1);

/** A larger query is split. */
export const evaluationsFor = (plan: DirectPlan, items: number): number =>
  Math.ceil(items / binCapacity(binsOf(plan)));

/** How many items can stand in one bin. Their values start at 1: the sender pads with 0, and the client with t - 1. */
const valueCount = (bins: number): number => 3 * Math.ceil(2 ** 32 / bins);

const costOf = ({ fhe, bundles, partitions }: DirectPlan): Cost =>
  queryCost(fhe, { bundles, results: partitions, flooded: true });

/** Both directions of one evaluation. */
export const trafficOf = (plan: DirectPlan): number => costOf(plan).bytes;

/** The time that one evaluation takes. */
export const secondsOf = (plan: DirectPlan): number => trafficOf(plan) * BYTE_SECONDS + costOf(plan).seconds;

/** The plan with the quickest query. Figure 4 of the paper, steps 1 to 3. */
export function planDirect(size: number, querySize: number): DirectPlan {
  const span = binsPerBundle(DEGREE, 1);
  const bundles = Math.min(MAX_BUNDLES, Math.ceil(binCount(querySize) / span));
  const [bins, values] = [bundles * span, valueCount(bundles * span)];
  const plainModulus = primeAbove(values + 2, DEGREE);
  const depth = loadBound((Math.max(1, size) * values) / 2 ** 32, bins, OVERFLOW_BITS);

  const plans: DirectPlan[] = [];
  for (let terms = 2; terms <= Math.min(MOST_TERMS, depth + 1); terms++) {
    for (const places of PLACES) {
      const radices = radicesFor(terms, places);
      const partitions = Math.ceil(depth / (radices.reduce((all, radix) => all * radix) - 1));
      const fhe = chooseFloodedParameters({ degree: DEGREE, plainModulus, radices }, bundles * partitions);
      if (fhe && bundles * floodedQueryBytes(fhe) <= MAX_UPLOAD_BYTES)
        plans.push({ fhe, bundles, partitions });
    }
  }
  return plans.reduce((best, plan) => (secondsOf(plan) < secondsOf(best) ? plan : best));
}

const Announcement = message('fhe-direct.parameters', {
  format: field.u8,
  fhe: parametersField,
  bundles: field.u16,
  partitions: field.u32,
  seed: field.fixed(HASH_SEED_BYTES),
});

export function encodePlan(plan: DirectPlan, seed: Uint8Array): Uint8Array {
  return Announcement.encode({ format: FORMAT, ...plan, seed });
}

/** Throws unless the plan is well formed, secure, and within a client's memory. */
export function decodePlan(bytes: Uint8Array): { plan: DirectPlan; seed: Uint8Array } {
  refuseNewer(bytes, FORMAT, 'fhe-direct');
  const { format, seed, ...plan } = Announcement.decode(bytes);
  const { fhe, bundles, partitions } = plan;
  checkParameters(fhe);
  if (
    Math.min(format, bundles, partitions) < 1 ||
    bundles > MAX_BUNDLES ||
    fhe.plainModulus < valueCount(binsOf(plan)) + 2
  ) {
    throw protocolError("its 'fhe-direct' table has an impossible shape");
  }
  if (bundles * floodedQueryBytes(fhe) > MAX_UPLOAD_BYTES) {
    throw new PsiError('LIMIT', `The sender asks for queries of over ${MAX_UPLOAD_BYTES >> 20} MB.`);
  }
  return { plan, seed };
}
