import { binsCountBuckets, binsDealTags, binsSortBuckets } from '#kernels/bins';
import type { Run, Tags } from '../../runtime/index.ts';
import { inSteps, prefixSums, type Rows, readWords, STEP, withWorkspace } from './rows.ts';

/** Tags are first dealt into buckets by their leading bits. About 2^12 in each can then be sorted within the cache. */
const BUCKET_SIZE_BITS = 12;

/** Sorts tags of at least 4 bytes bytewise, equal ones by row. Tag i of `sorted` is row `order[i]`. */
export function sortTags(run: Run, tags: Rows): Promise<{ sorted: Tags; order: Uint32Array }> {
  return withWorkspace(run, async (space) => {
    const { count, width } = tags;
    const bucketBits = Math.max(0, Math.ceil(Math.log2(count)) - BUCKET_SIZE_BITS);
    const buckets = 2 ** bucketBits;
    const source = { tags: space.share(tags), width, bucketBits };
    const bounds = space.allocate(4 * (buckets + 1));
    const records = space.allocate(binsDealTags.bytes('records', { end: count, width }));
    const cursors = bounds.at(4);
    await inSteps(count, (start, end) => binsCountBuckets(run, { ...source, start, end, sizes: cursors }));
    await prefixSums(run, cursors, buckets);
    await inSteps(count, (start, end) => binsDealTags(run, { ...source, start, end, cursors, records }));

    const offsets = await readWords(bounds, buckets + 1);
    const sorted = new Uint8Array(count * width);
    const order = new Uint32Array(count);
    await run.each(buckets, STEP >> BUCKET_SIZE_BITS, async (first, last) => {
      const [start, end] = [offsets[first], offsets[last]];
      await binsSortBuckets(run, {
        records,
        width,
        offsets: offsets.subarray(first, last + 1),
        bucketCount: last - first,
        bucketBits,
        total: end - start,
        sorted: sorted.subarray(start * width, end * width),
        order: order.subarray(start, end),
      });
    });
    return { sorted, order };
  });
}
