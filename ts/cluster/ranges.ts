// A set is stored by ranges of its OPRF outputs.
//
// With `prefixBits`, a range holds whole buckets, and a server keeps only their index in memory.
// For each bucket the index has two little-endian words: where it ends in the range, and its CRC-32.
import { crc32 } from 'node:zlib';
import pMap from 'p-map';
import { Records, type Settings, strideOf, tuningOf } from '../lookup/internal.ts';
import { type Run, sharedBytes, viewOf } from '../runtime/index.ts';
import { type Blob, INDEX_ENTRY_BYTES, type Range } from './layout.ts';
import { type Blobs, damaged } from './manifest.ts';
import { FEW_AT_ONCE } from './store.ts';

/** The first byte of an OPRF output picks its slice, and a range is a row of slices. */
export const SLICE_BITS = 8;
export const SLICES = 2 ** SLICE_BITS;
const RANGE_BYTES = 16 << 20;

/** A power of two, with no bucket in two ranges. */
export function rangeCount(bytes: number, prefixBits: number): number {
  const wanted = Math.max(2, Math.ceil(Math.log2(bytes / RANGE_BYTES)));
  return 2 ** Math.min(wanted, SLICE_BITS, prefixBits || SLICE_BITS);
}

/** Stores range `position` of `count` equal ones. With `prefixBits`, `count` divides the buckets. */
export async function putRange(
  run: Run,
  blobs: Blobs,
  records: Records,
  { position, count, prefixBits }: { position: number; count: number; prefixBits: number },
): Promise<Range> {
  const stored = await blobs.put(records.segments);
  if (prefixBits === 0) return { records: stored };
  const buckets = 2 ** prefixBits / count;
  const index = new Uint8Array(buckets * INDEX_ENTRY_BYTES);
  const words = viewOf(index);
  for (let bucket = 0, end = 0; bucket < buckets; bucket++) {
    let checksum = 0;
    for (const view of records.range(prefixBits, position * buckets + bucket)) {
      checksum = crc32(view, checksum);
      end += view.length;
    }
    words.setUint32(bucket * INDEX_ENTRY_BYTES, end, true);
    words.setUint32(bucket * INDEX_ENTRY_BYTES + 4, checksum, true);
    await run.yieldIfDue();
  }
  return { records: stored, index: await blobs.put([index]) };
}

export function loadRecords(blobs: Blobs, settings: Settings, ranges: readonly Range[]): Promise<Records> {
  return joinRecords(
    blobs,
    settings,
    ranges.map((range) => range.records),
  );
}

/** The pieces hold whole records, in order. */
export async function joinRecords(
  blobs: Blobs,
  settings: Settings,
  pieces: readonly Blob[],
): Promise<Records> {
  const segments: Uint8Array[] = [];
  const stride = strideOf(tuningOf(settings).sealedBytes);
  const segmentBytes = stride * Math.ceil(2 ** 20 / stride);
  for await (const bytes of blobs.each(pieces)) {
    if (bytes.length % stride !== 0) throw damaged(blobs.store);
    for (let at = 0; at < bytes.length; at += segmentBytes) {
      const segment = sharedBytes(Math.min(segmentBytes, bytes.length - at));
      segment.set(bytes.subarray(at, at + segment.length));
      segments.push(segment);
    }
  }
  return new Records(stride, segments);
}

/** Each bucket then takes one ranged read. */
export async function bucketReader(
  blobs: Blobs,
  ranges: readonly Range[],
  prefixBits: number,
): Promise<(bucket: number, signal: AbortSignal) => Promise<Uint8Array>> {
  const indexes = await pMap(ranges, async ({ index }) => viewOf(await blobs.get(index!)), FEW_AT_ONCE);
  const buckets = 2 ** prefixBits / ranges.length;
  return async (bucket, signal) => {
    const position = Math.floor(bucket / buckets);
    const words = indexes[position];
    const at = (bucket % buckets) * INDEX_ENTRY_BYTES;
    const start = at === 0 ? 0 : words.getUint32(at - INDEX_ENTRY_BYTES, true);
    const records = await blobs.getSpan(ranges[position].records, start, words.getUint32(at, true), signal);
    if (crc32(records) !== words.getUint32(at + 4, true)) throw damaged(blobs.store);
    return records;
  };
}
