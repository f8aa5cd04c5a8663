// Match tags, as in wasm/fhe/tags.hpp: an item takes one slot, and a polynomial sends its x to its tag.

import { fheDigestIds, fheFillSlots, type Layout } from '#kernels/fhe';
import { type Ids, type Run, randomBytes } from '../../runtime/index.ts';
import { type FheParameters, termCount } from './parameters.ts';

export const TAG_DIGEST_BYTES: number = fheDigestIds.bytes('digests', { count: 1 });
export const MAX_TAG_PARTS = 11;
const ID_BYTES = 16;

export interface TagShape {
  readonly fhe: FheParameters;
  /** How many adjacent slots serve one bin. */
  readonly copies: number;
  readonly tagParts: number;
}

/** The chance that an absent item's tag comes back from one partition of its bin. */
export function tagCollision(plainModulus: number, tagParts: number): number {
  return (Math.ceil(2 ** 32 / plainModulus) / 2 ** 32) ** tagParts;
}

/** A table's shape, as the kernels take it. */
export function tagLayout(
  { fhe, copies, tagParts }: TagShape,
  bins: number,
  labelParts = 0,
  sealedBytes = 0,
): Layout {
  const { degree, plainModulus } = fhe;
  return { degree, plainModulus, terms: termCount(fhe), bins, copies, tagParts, labelParts, sealedBytes };
}

/** For each id of 16 bytes: its choice of bins, its x and its tag. */
export async function digestIds(run: Run, ids: Ids): Promise<Uint8Array> {
  return (await fheDigestIds(run, { ids, count: ids.length / ID_BYTES })).digests;
}

/** One ciphertext's slots: the x of each entry of `table`, and random values elsewhere. */
export async function fillSlots(
  run: Run,
  layout: Layout,
  digests: Uint8Array,
  table: Uint32Array,
): Promise<Uint32Array> {
  const random = run.secret(randomBytes(fheFillSlots.bytes('random', { layout })));
  return (await fheFillSlots(run, { layout, digests, table, binCount: table.length, random })).slots;
}
