// The sender's tags, each with its sealed label, and the receiver's search for its own among them. The tags
// travel sorted by value, which hides the order of the sender's keys, and saves their leading bits.
import { prtyMergeTags, prtyPackTags, prtyUnpackTags } from '#kernels/prty';
import { gatherRows } from '../../../blocks/bins/index.ts';
import { search } from '../../../blocks/loop.ts';
import { handled, type Run } from '../../../runtime/index.ts';
import { expect, message, protocolError, type Role, send } from '../../../wire/index.ts';
import type { Outcome } from '../../session/index.ts';
import { TAG_BYTES } from './layout.ts';

/** The leading bits of all tags. */
export const Gaps = message.raw('intersection.tag-gaps');
/** The other bits of a batch of tags. */
export const Tags = message.raw('intersection.tags');
export const Labels = message.raw('intersection.labels');

const PHASE = 'tags';
const BATCH_BYTES = 1 << 19;
/** Batches are searched once all have arrived, but for those that exceed this much memory. */
const WAITING_BYTES = 128 << 20;

/** One side's OPRF outputs for one kind of key, in ascending order. Each starts with its tag. */
export interface SortedOutputs {
  readonly sorted: Uint8Array;
  /** The number of each output's key. */
  readonly order: Uint32Array;
  readonly width: number;
}

/** The search of one batch of the sender's tags, for those of the receiver's that lie in its range. */
export interface Searched {
  /** The ranks of the first of the receiver's tags in this range, and of the first of the sender's. */
  readonly ownStart: number;
  readonly senderStart: number;
  /** For each of the receiver's tags in the range: its place in the batch, or NONE. */
  readonly places: Uint32Array;
  /** Sealed labels, and for each of the receiver's tags that has a place, which of them is its own. */
  readonly labels?: { readonly sealed: Uint8Array; rowOf(own: number): number };
}

interface Batch {
  readonly senderStart: number;
  readonly tags: Uint8Array;
  readonly sealed?: Uint8Array;
}

const batchTags = (sealedBytes: number): number => Math.floor(BATCH_BYTES / (TAG_BYTES + sealedBytes));
const listOf = (total: number): { total: number; highBits: number } => ({
  total,
  highBits: 31 - Math.clz32(total),
});

export function tagTraffic(senderSize: number, sealedBytes: number): number {
  const list = listOf(senderSize);
  const body = prtyPackTags.bytes('body', { ...list, count: senderSize });
  return prtyPackTags.bytes('gaps', list) + body + senderSize * sealedBytes;
}

/** `seal` gives the sealed labels of a range of ranks. It is not called if `sealedBytes` is 0. */
export async function* sendTags(
  run: Run,
  { sorted, order, width }: SortedOutputs,
  sealedBytes: number,
  seal: (start: number, end: number) => Promise<Uint8Array>,
): Role {
  const list = listOf(order.length);
  const step = batchTags(sealedBytes);
  const gaps = run.allocate(prtyPackTags.bytes('gaps', list));
  const bodies: Uint8Array[] = [];
  for (let first = 0; first < list.total; first += step) {
    const count = Math.min(step, list.total - first);
    const tags = sorted.subarray(first * width, (first + count) * width);
    bodies.push((await prtyPackTags(run, { ...list, first, count, stride: width, tags, gaps })).body);
  }
  yield* send(Gaps, await gaps.read());
  gaps.free();

  for await (const { sealed, end } of run.batches(list.total, step, async (start, end) => ({
    sealed: sealedBytes > 0 ? await seal(start, end) : undefined,
    end,
  }))) {
    yield* send(Tags, bodies.shift()!);
    if (sealed) yield* send(Labels, sealed);
    run.progress(PHASE, end, list.total);
  }
}

/** How many of the outputs have a tag of at most `tag`. */
function countUpTo({ sorted, order, width }: SortedOutputs, tag: Uint8Array): number {
  return search(order.length, (rank) => {
    const differing = tag.findIndex((byte, at) => byte !== sorted[rank * width + at]);
    return differing >= 0 && sorted[rank * width + differing] > tag[differing];
  });
}

/** Does the same work whatever it finds. */
async function searchBatch(
  run: Run,
  { sorted, width }: SortedOutputs,
  [ownStart, ownEnd]: [number, number],
  { senderStart, tags, sealed }: Batch,
): Promise<Searched> {
  const count = tags.length / TAG_BYTES;
  const own = sorted.subarray(ownStart * width, ownEnd * width);
  const ownCount = ownEnd - ownStart;
  const { places } = await prtyMergeTags(run, { ownCount, stride: width, own, count, theirs: tags });
  const found = { ownStart, senderStart, places };
  if (!sealed) return found;
  if (ownCount >= count) return { ...found, labels: { sealed, rowOf: (at) => places[at] } };

  // A small receiver keeps one label for each of its own tags: the first, where it found none.
  const rows = run.secret(places.map((place) => place & ~(place >> 31)));
  const kept = await gatherRows(run, { data: sealed, count, width: sealed.length / count }, rows);
  run.wipe(rows);
  return { ...found, labels: { sealed: kept, rowOf: (at) => at } };
}

/** Whether the sender's list is in order is checked as it arrives, and does not depend on the receiver's keys. */
export async function* receiveTags(
  run: Run,
  sorting: Promise<SortedOutputs>,
  senderSize: number,
  sealedBytes: number,
): Role<Outcome<Searched[]>> {
  const list = listOf(senderSize);
  const step = batchTags(sealedBytes);
  const gaps = run.share(yield* expect(Gaps, { exactly: prtyUnpackTags.bytes('gaps', list) }));

  const waiting: Batch[] = [];
  const searches: Promise<Searched>[] = [];
  let ownSearched = 0;
  function searchOldest(own: SortedOutputs): Promise<Searched> {
    const batch = waiting.shift()!;
    const ownStart = ownSearched;
    ownSearched = countUpTo(own, batch.tags.subarray(-TAG_BYTES));
    const searching = handled(searchBatch(run, own, [ownStart, ownSearched], batch));
    searches.push(searching);
    return searching;
  }

  const cursor = new Uint32Array(1);
  let previous: Uint8Array | undefined;
  for (let first = 0; first < senderSize; first += step) {
    const batch = { ...list, first, count: Math.min(step, senderSize - first) };
    const body = yield* expect(Tags, { exactly: prtyUnpackTags.bytes('body', batch) });
    const unpacked = await prtyUnpackTags(run, { ...batch, gaps, cursor, body, previous });
    if (!unpacked.ok) throw protocolError('its tags are not as many as it announced, each above the last');
    previous = unpacked.tags.slice(-TAG_BYTES);
    const sealed =
      sealedBytes > 0 ? yield* expect(Labels, { exactly: batch.count * sealedBytes }) : undefined;
    waiting.push({ senderStart: first, tags: unpacked.tags, sealed });
    // The pace of reading must not follow what matches, so it never waits for a search.
    if (waiting.length * BATCH_BYTES > WAITING_BYTES) void searchOldest(await sorting);
    run.progress(PHASE, first + batch.count, senderSize);
  }
  gaps.free();

  return async () => {
    const own = await sorting;
    await run.each(waiting.length, 1, () => searchOldest(own));
    return Promise.all(searches);
  };
}
