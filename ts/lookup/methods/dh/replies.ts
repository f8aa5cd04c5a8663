// Tags as they are sent: whole parts, or the changes to them.
import { tagsEncode } from '#kernels/filter';
import { PsiError, type Run } from '../../../runtime/index.ts';
import type { ValueOf } from '../../../wire/index.ts';
import { type Change, Records } from '../../set/records.ts';
import type { Difference } from './difference.ts';
import { codeBound, kernelShape, type Outline, type Part, type Shape } from './shape.ts';

type Coded = { count: number; code: Uint8Array };

const NO_TAGS: Coded = { count: 0, code: new Uint8Array() };
/** The fields of a plan that has nothing to do with sketches. */
export const PLAIN = { cells: 0, digest: new Uint8Array() };

/** What answers a `Fetch`: its plan, and how to code each part. */
export interface Reply extends ValueOf<typeof Outline> {
  part(position: number): Promise<ValueOf<typeof Part>>;
}

/** One part's records as sealed labels and Rice-coded tags. */
export async function encodeTags(
  run: Run,
  shape: Shape,
  records: Records,
  index: number,
  sealedBytes: number,
): Promise<Coded> {
  const count = records.countIn(shape.partBits, index);
  if (count === 0) return NO_TAGS;
  const encoded = await tagsEncode(run, {
    shape: kernelShape(shape),
    records: records.range(shape.partBits, index),
    count,
    stride: records.stride,
    sealedBytes,
    room: codeBound(shape, count, sealedBytes),
  });
  if (!encoded.ok) throw new PsiError('CORRUPT', "The set's records are out of order. Prepare it again.");
  return { count, code: encoded.out.subarray(0, encoded.length[0]) };
}

export async function encodePart(
  run: Run,
  shape: Shape,
  index: number,
  added: Records,
  removed: Records | Coded = NO_TAGS,
): ReturnType<Reply['part']> {
  const [additions, removals] = await Promise.all([
    encodeTags(run, shape, added, index, shape.sealedBytes),
    removed instanceof Records ? encodeTags(run, shape, removed, index, 0) : removed,
  ]);
  return {
    index,
    removedCount: removals.count,
    addedCount: additions.count,
    removed: removals.code,
    added: additions.code,
    padding: new Uint8Array(),
  };
}

export function deltaReply(run: Run, shape: Shape, { removed, added }: Change): Reply {
  const touched: number[] = [];
  let bytes = 0;
  for (let index = 0; index < 2 ** shape.partBits; index++) {
    const [removals, additions] = [removed, added].map((list) => list.countIn(shape.partBits, index));
    if (removals + additions > 0) touched.push(index);
    bytes += codeBound(shape, removals, 0) + codeBound(shape, additions, shape.sealedBytes);
  }
  return {
    ...PLAIN,
    delta: true,
    parts: touched.length,
    bytes,
    part: (at) => encodePart(run, shape, touched[at], added, removed),
  };
}

export function differenceReply(
  run: Run,
  shape: Shape,
  { parts, digest }: Difference & { found: true },
): Reply {
  let bytes = 0;
  for (const { removed, added } of parts)
    bytes += removed.code.length + codeBound(shape, added.count, shape.sealedBytes);
  return {
    ...{ delta: true, parts: parts.length, bytes, cells: 0, digest },
    part: (at) => encodePart(run, shape, parts[at].index, parts[at].added, parts[at].removed),
  };
}

export function askForSketch(cells: number): Reply {
  return {
    ...PLAIN,
    delta: true,
    parts: 0,
    bytes: 0,
    cells,
    part: () => Promise.reject(new RangeError('No parts')),
  };
}
