// The bytes of a table, or of one shard's parts: its buckets and its stash. They never change. An update makes
// another that shares all but the blocks of memory that it touches.
import { pirEncode } from '#kernels/pirsender';
import { forEachIndex } from '../../../blocks/loop.ts';
import type { Query } from '../../../blocks/pir/expand.ts';
import { Scanner } from '../../../blocks/pir/scanner.ts';
import { concatBytes, type Run, sharedBytes, viewOf } from '../../../runtime/index.ts';
import { type Change, ID_BYTES, PREFIX_END, Records } from '../../set/records.ts';
import { type RecordReader, readerOf } from '../../set/stream.ts';
import { bucketBytes, type PirPlan, partBuckets } from './plan.ts';

/** What one kernel call encodes, in under a millisecond. */
const BATCH_BYTES = 200_000;

/** Some whole parts of a table. */
export interface Extent {
  readonly plan: PirPlan;
  readonly firstPart: number;
  readonly parts: number;
}

/** Which of `count` equal ranges holds the id at `at`. */
export function rangeOf(bytes: Uint8Array, at: number, count: number): number {
  return Number((viewOf(bytes).getBigUint64(at) * BigInt(count)) >> 64n);
}

const segmentBytes = (plan: PirPlan): number => plan.segmentBuckets * bucketBytes(plan);

/** Encodes the segments from `first` on that fill `buckets`. Returns the entries that go to the stash. */
async function encodeSegments(
  run: Run,
  plan: PirPlan,
  source: RecordReader,
  first: number,
  buckets: Uint8Array,
): Promise<Uint8Array[]> {
  const segments = buckets.length / segmentBytes(plan);
  const { stride } = source;
  const width = PREFIX_END / (plan.parts * plan.segments);
  // The range is a little wide, against rounding. The kernel passes over the neighbours' records.
  const views = await source.read(Math.floor(first * width) - 1, Math.ceil((first + segments) * width) + 1);
  const records = new Records(stride, views);
  const { count } = records;
  const args = { layout: plan, first, segments, records: views, count, stride, buckets };
  const { value, overflow } = await pirEncode(run, args);
  return Array.from(overflow.subarray(0, value), (at) => {
    const [record] = records.slice(at, at + 1);
    return concatBytes([record.subarray(0, ID_BYTES), record.subarray(stride - plan.sealedBytes)]);
  });
}

export class EncodedTable {
  readonly #scanners = new Map<number, Scanner>();

  /** `blocks` hold the buckets in order. All but the last have one length, of whole segments. */
  constructor(
    readonly extent: Extent,
    readonly blocks: readonly Uint8Array[],
    readonly stash: readonly Uint8Array[],
  ) {}

  /** A block is about `blockBytes` long. Small ones suit updates, and large ones a store. */
  static async build(
    run: Run,
    extent: Extent,
    source: RecordReader,
    blockBytes: number = BATCH_BYTES,
  ): Promise<EncodedTable> {
    const { plan, firstPart, parts } = extent;
    const [total, each] = [parts * plan.segments, segmentBytes(plan)];
    const batch = Math.ceil(BATCH_BYTES / each);
    const blockSegments = batch * Math.max(1, Math.floor(blockBytes / (batch * each)));
    const blocks: Uint8Array[] = [];
    const stash: Uint8Array[] = [];
    const encode = (start: number, end: number): Promise<Uint8Array[]> => {
      const within = start % blockSegments;
      if (within === 0) blocks.push(sharedBytes(Math.min(blockSegments, total - start) * each));
      const buckets = blocks.at(-1)!.subarray(within * each, (within + end - start) * each);
      return encodeSegments(run, plan, source, firstPart * plan.segments + start, buckets);
    };
    for await (const entries of run.batches(total, batch, encode)) stash.push(...entries);
    return new EncodedTable(extent, blocks, stash);
  }

  /** The whole table of `records`, which `change` has produced from this one's. */
  async update(run: Run, records: Records, { added, removed }: Change): Promise<EncodedTable> {
    const { plan } = this.extent;
    const [total, each] = [plan.parts * plan.segments, segmentBytes(plan)];
    const source = readerOf(records);
    // A call for each segment would take longer than all of them in batches.
    if (added.count + removed.count > total / 2) return EncodedTable.build(run, this.extent, source);

    const touched = new Set<number>();
    for (const list of [...added.segments, ...removed.segments]) {
      await forEachIndex(run, list.length / records.stride, (at) => {
        touched.add(rangeOf(list, at * records.stride, total));
      });
    }
    const blockSegments = this.blocks[0].length / each;
    const blocks = [...this.blocks];
    const stash = this.stash.filter((entry) => !touched.has(rangeOf(entry, 0, total)));
    const segments = [...touched];
    const encode = (at: number): Promise<Uint8Array[]> => {
      const [block, within] = [Math.floor(segments[at] / blockSegments), segments[at] % blockSegments];
      if (blocks[block] === this.blocks[block]) {
        blocks[block] = sharedBytes(this.blocks[block].length);
        blocks[block].set(this.blocks[block]);
      }
      const buckets = blocks[block].subarray(within * each, (within + 1) * each);
      return encodeSegments(run, plan, source, segments[at], buckets);
    };
    for await (const entries of run.batches(segments.length, 1, encode)) stash.push(...entries);
    // In the order of a table that is built whole, so that it does not tell which entries came last.
    stash.sort((a, b) => rangeOf(a, 0, total) - rangeOf(b, 0, total));
    return new EncodedTable(this.extent, blocks, stash);
  }

  /** The ciphertexts of the query's bucket in one part. Queries that wait for the same part share a pass. */
  scan(part: number, query: Query, run: Run): Promise<Uint8Array> {
    const { plan, firstPart } = this.extent;
    let scanner = this.#scanners.get(part);
    if (!scanner) {
      const count = partBuckets(plan);
      const offset = (bucket: number): number => ((part - firstPart) * count + bucket) * bucketBytes(plan);
      const slice = (start: number, end: number): Uint8Array[] => this.#views(offset(start), offset(end));
      scanner = new Scanner({ count, pages: plan.pages, slice }, plan.shape);
      this.#scanners.set(part, scanner);
    }
    return scanner.scan(query, run);
  }

  #views(start: number, end: number): Uint8Array[] {
    const { length } = this.blocks[0];
    const views: Uint8Array[] = [];
    for (let block = Math.floor(start / length); block * length < end; block++) {
      views.push(this.blocks[block].subarray(Math.max(0, start - block * length), end - block * length));
    }
    return views;
  }
}
