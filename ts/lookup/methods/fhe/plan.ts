// A plan is everything public about a table but its number of groups, and the sizes that follow from it.
//
// The client's bins fill `bundles` ciphertexts. The sender splits each of its bins into partitions of
// at most `termCount` items. A group holds `copies` partitions of every bin, and is answered by one
// ciphertext a bundle for each part of the tag and of the label.
import type { Layout } from '#kernels/fhe';
import { binCapacity } from '../../../blocks/bins/index.ts';
import {
  checkParameters,
  freshBytes,
  MAX_TAG_PARTS,
  parametersField,
  powerCount,
  resultBytes,
  type TagShape,
  tagCollision,
  tagLayout,
} from '../../../blocks/fhe/index.ts';
import { equalBytes, PsiError } from '../../../runtime/index.ts';
import { field, message, protocolError } from '../../../wire/index.ts';

export interface FhePlan extends TagShape {
  readonly bundles: number;
  readonly sealedBytes: number;
}

// As in wasm/fhe/tags.hpp.
export const CHECK_SLOTS = 4;

const FORMAT = 1;
const MAX_COPIES = 16;
const MAX_BUNDLES = 64;
/** The most that a client encrypts and sends for one evaluation. */
export const MAX_UPLOAD_BYTES = 128 << 20;

export const binsPerBundle = (degree: number, copies: number): number =>
  Math.floor((degree - CHECK_SLOTS) / copies);

export const binsOf = ({ fhe, bundles, copies }: FhePlan): number =>
  bundles * binsPerBundle(fhe.degree, copies);

/** The most items that the client's bins take. Both sides split a query by it, so it is part of the format. */
export const capacityOf = (plan: FhePlan): number => binCapacity(binsOf(plan));

/** A larger query is split. */
export const evaluationsFor = (plan: FhePlan, items: number): number => Math.ceil(items / capacityOf(plan));

export function partsOf({ fhe, tagParts, sealedBytes }: FhePlan): number {
  return tagParts + Math.ceil((8 * sealedBytes) / (31 - Math.clz32(fhe.plainModulus)));
}

/**
 * An absent item's tag is independent of the whole table, so it makes no difference whether its x equals
 * that of an item in the set. It stands in one bin, and is compared with every partition of that bin.
 */
export function falsePositiveRateOf({ fhe, copies, tagParts }: FhePlan, groups: number): number {
  return groups * copies * tagCollision(fhe.plainModulus, tagParts);
}

/** The bytes that the client sends for one bundle. */
export const queryBytes = ({ fhe }: FhePlan): number => powerCount(fhe) * freshBytes(fhe);

export const suitsClients = (plan: FhePlan): boolean =>
  plan.bundles <= MAX_BUNDLES && plan.bundles * queryBytes(plan) <= MAX_UPLOAD_BYTES;

/** The bytes that it gets back for one bundle. */
export const answerBytes = (plan: FhePlan, groups: number): number =>
  groups * partsOf(plan) * resultBytes(plan.fhe);

export function layoutOf(plan: FhePlan): Layout {
  return tagLayout(plan, binsOf(plan), partsOf(plan) - plan.tagParts, plan.sealedBytes);
}

const Announcement = message('fhe.parameters', {
  format: field.u8,
  fhe: parametersField,
  bundles: field.u16,
  copies: field.u8,
  tagParts: field.u8,
  groups: field.u32,
});

export function encodePlan(plan: FhePlan, groups: number): Uint8Array {
  return Announcement.encode({ format: FORMAT, ...plan, groups });
}

/** Whether a query for one table suits the other: they may differ in their groups, which come last. */
export function samePlan(parameters: Uint8Array, others: Uint8Array): boolean {
  return equalBytes(parameters.subarray(0, -4), others.subarray(0, -4));
}

/** Parameters start with their format, and a later one may have other fields. */
export function refuseNewer(parameters: Uint8Array, format: number, method: string): void {
  if (!(parameters[0] > format)) return;
  throw new PsiError(
    'UNSUPPORTED',
    `The set's '${method}' parameters come from a newer release. Upgrade veilset.`,
  );
}

/** Throws unless the plan is well formed, secure, and within a client's memory. */
export function decodePlan(bytes: Uint8Array, sealedBytes: number): { plan: FhePlan; groups: number } {
  refuseNewer(bytes, FORMAT, 'fhe');
  const { format, fhe, bundles, copies, tagParts, groups } = Announcement.decode(bytes);
  checkParameters(fhe);
  if (
    Math.min(format, bundles, copies, tagParts, groups) < 1 ||
    copies > MAX_COPIES ||
    tagParts > MAX_TAG_PARTS
  ) {
    throw protocolError("its 'fhe' table has an impossible shape");
  }
  const plan = { fhe, bundles, copies, tagParts, sealedBytes };
  if (!suitsClients(plan)) {
    throw new PsiError(
      'LIMIT',
      `The sender asks for queries of over ${MAX_UPLOAD_BYTES >> 20} MB. It needs a smaller querySize.`,
    );
  }
  return { plan, groups };
}
