import { recordsSort } from '#kernels/filter';
import { Pipeline, PsiError, type Run, sharedBytes } from '../../runtime/index.ts';
import { segmentOf, splitRanges } from './ranges.ts';
import { ID_BYTES, Records, sealedBytesOf, strideOf } from './records.ts';

export type OnConflict = 'error' | 'last';

/** A draft is a record that may still lose to another. With a label, its input position follows it. */
export function draftStrideOf(labelBytes: number): number {
  return labelBytes === 0 ? ID_BYTES : strideOf(sealedBytesOf(labelBytes)) + 4;
}

/** Sorts drafts in one call, and keeps the first `stride` bytes of each id's latest. */
export async function sortDrafts(
  run: Run,
  views: readonly Uint8Array[],
  draftStride: number,
  stride: number,
  onConflict: OnConflict,
): Promise<Uint8Array> {
  const count = views.reduce((sum, view) => sum + view.length, 0) / draftStride;
  const sorted = sharedBytes(count * stride);
  const { value: kept, conflict } = await recordsSort(run, {
    drafts: views,
    count,
    draftStride,
    stride,
    out: sorted,
  });
  const index = conflict[0] - 1;
  if (index >= 0 && onConflict === 'error') {
    throw new PsiError(
      'INVALID_INPUT',
      `Entry ${index} gives an earlier key another label. Remove one of them, or set onConflict to 'last'.`,
      { index },
    );
  }
  return segmentOf(sorted.subarray(0, kept * stride));
}

/** Merges sorted runs of drafts, given in any order, into records. */
export async function mergeDrafts(
  run: Run,
  drafts: readonly Records[],
  labelBytes: number,
  onConflict: OnConflict = 'error',
): Promise<Records> {
  const stride = strideOf(sealedBytesOf(labelBytes));
  const segments: Uint8Array[] = [];
  const pipeline = new Pipeline<Uint8Array>(run, (segment) => segments.push(segment));
  for (const pieces of splitRanges(drafts)) {
    const views = pieces.flatMap((piece) => piece.views);
    await pipeline.push(sortDrafts(run, views, draftStrideOf(labelBytes), stride, onConflict));
  }
  await pipeline.drain();
  return new Records(stride, segments);
}
