// The sender's half of Resende and Aranha 2018, Figure 2: the filter, and its insertions and
// deletions. Tags are coded from the exact set as they are sent, so there is no filter to rebuild.
import kernels from '#kernels/filter';
import { gather, handled, output, PsiError, type Run } from '../../../runtime/index.ts';
import { expect, protocolError, type Role, send, type ValueOf } from '../../../wire/index.ts';
import { netChange } from '../../set/change.ts';
import { type History, stepsSince } from '../../set/history.ts';
import type { Change, Records } from '../../set/records.ts';
import type { LocalTable, SenderMethod, Table, Tuning } from '../method.ts';
import {
  Fetch,
  filterBytes,
  holdsRate,
  Parameters,
  Part,
  Plan,
  packShape,
  planShape,
  type Shape,
  spanOf,
} from './shape.ts';

const FETCH_HEADER_BYTES = 64;
/** A store takes tens of milliseconds for each read, however small. */
const BUCKETS_AHEAD = 16;

/** Records that include all of one bucket's. */
export type ReadBucket = (bucket: number, signal: AbortSignal) => Promise<Records>;

interface Reply extends ValueOf<typeof Plan> {
  part(position: number): Promise<ValueOf<typeof Part>>;
}

/** A tag has its low bits, a stop bit, `shift` bits of slots, and on average under two of quotient. */
function codeBound(shape: Shape, count: number, sealedBytes: number): number {
  if (count === 0) return 0;
  const shift = Math.max(0, Math.ceil(Math.log2(spanOf(shape) / count)));
  return count * sealedBytes + Math.ceil((count * (shape.lowBits + shift + 3)) / 8);
}

/** One part's records as sealed labels and Rice-coded tags. */
export async function encodeTags(
  run: Run,
  shape: Shape,
  records: Records,
  index: number,
  sealedBytes: number,
): Promise<{ count: number; code: Uint8Array }> {
  const count = records.countIn(shape.partBits, index);
  if (count === 0) return { count, code: new Uint8Array() };
  const { status, outputs } = await run.call(kernels, 'tags_encode', [
    packShape(shape),
    gather(records.range(shape.partBits, index)),
    count,
    records.stride,
    sealedBytes,
    output(codeBound(shape, count, sealedBytes)),
  ]);
  if (status === 0) throw new PsiError('CORRUPT', "The set's records are out of order. Prepare it again.");
  return { count, code: outputs[0].subarray(0, status) };
}

async function encodePart(
  run: Run,
  shape: Shape,
  index: number,
  added: Records,
  removed?: Records,
): ReturnType<Reply['part']> {
  const [additions, removals] = await Promise.all([
    encodeTags(run, shape, added, index, shape.sealedBytes),
    removed ? encodeTags(run, shape, removed, index, 0) : { count: 0, code: new Uint8Array() },
  ]);
  return {
    index,
    removedCount: removals.count,
    addedCount: additions.count,
    removed: removals.code,
    added: additions.code,
  };
}

function deltaReply(run: Run, shape: Shape, { removed, added }: Change): Reply {
  const touched: number[] = [];
  let bytes = 0;
  for (let index = 0; index < 2 ** shape.partBits; index++) {
    const [removals, additions] = [removed, added].map((list) => list.countIn(shape.partBits, index));
    if (removals + additions > 0) touched.push(index);
    bytes += codeBound(shape, removals, 0) + codeBound(shape, additions, shape.sealedBytes);
  }
  return {
    delta: true,
    parts: touched.length,
    bytes,
    part: (at) => encodePart(run, shape, touched[at], added, removed),
  };
}

export class FilterTable implements Table {
  readonly parameters: Uint8Array;
  readonly #size: number;
  readonly #rate: number;
  readonly #prefixBits: number;
  readonly #shape: Shape;
  readonly #read: ReadBucket;

  constructor(size: number, tuning: Tuning, prefixBits: number, read: ReadBucket) {
    this.#size = size;
    this.#rate = tuning.falsePositiveRate;
    this.#prefixBits = prefixBits;
    this.#shape = planShape(size, this.#rate, tuning.sealedBytes, prefixBits);
    this.#read = read;
    this.parameters = Parameters.encode({ ...this.#shape, prefixBits });
  }

  /** Even an empty query may download the filter. */
  cost(items: number): number {
    return Math.max(1, items);
  }

  async *answer(run: Run, items: number, history: History = []): Role {
    // A client that could not apply a delta asks for everything, and one that could for nothing.
    if (yield* this.#answerFetch(run, items, history)) yield* this.#answerFetch(run, items, []);
  }

  /** Returns whether it sent a delta. */
  async *#answerFetch(run: Run, items: number, history: History): Role<boolean> {
    const end = 2 ** this.#prefixBits;
    const { buckets, held, maxBytes } = yield* expect(Fetch, {
      atMost: FETCH_HEADER_BYTES + 4 * Math.min(items, end),
    });
    const ascending = buckets.every((bucket, i) => bucket < end && (i === 0 || bucket > buckets[i - 1]));
    if (!ascending || buckets.length > this.cost(items))
      throw protocolError('it asked for buckets that it may not');
    if (buckets.length === 0) return false;

    const whole = this.#wholeReply(run, buckets);
    const delta = held && (await this.#deltaReply(run, held, history));
    const reply = delta && delta.bytes < whole.bytes ? delta : whole;
    yield* send(Plan, reply);
    if (reply.bytes > maxBytes) return false;
    for await (const part of run.batches(reply.parts, 1, reply.part)) yield* send(Part, part);
    return reply.delta;
  }

  #wholeReply(run: Run, buckets: number[]): Reply {
    const shape = this.#shape;
    const each = 2 ** (shape.partBits - this.#prefixBits);
    const ahead: Promise<Records>[] = [];
    let started = 0;
    let reading: Promise<Records>;
    return {
      delta: false,
      parts: buckets.length * each,
      bytes: filterBytes(shape, this.#size, buckets.length / 2 ** this.#prefixBits),
      part: async (at) => {
        const bucket = buckets[Math.floor(at / each)];
        if (at % each === 0) {
          while (started < buckets.length && ahead.length < BUCKETS_AHEAD) {
            ahead.push(handled(this.#read(buckets[started++], run.signal)));
          }
          reading = ahead.shift()!;
        }
        return encodePart(run, shape, bucket * each + (at % each), await reading);
      },
    };
  }

  /** There is none once the set has outgrown the client's tags, or shrunk far below them. */
  async #deltaReply(
    run: Run,
    held: NonNullable<ValueOf<typeof Fetch>['held']>,
    history: History,
  ): Promise<Reply | undefined> {
    const shape = { ...this.#shape, slots: held.slots, partBits: held.partBits };
    const similar =
      held.slots <= 4 * this.#shape.slots && Math.abs(held.partBits - this.#shape.partBits) <= 2;
    const steps = stepsSince(history, held.version);
    if (!steps || !similar || !holdsRate(shape, this.#size, this.#rate)) return undefined;
    return deltaReply(run, shape, await netChange(run, steps));
  }
}

export function dhSender(prefixBits: number): SenderMethod {
  const build = async (_run: Run, records: Records, tuning: Tuning): Promise<LocalTable> =>
    Object.assign(new FilterTable(records.count, tuning, prefixBits, async () => records), {
      update: (run: Run, next: Records) => build(run, next, tuning),
      save: () => [],
    });
  return {
    build,
    load: build,
    traffic: (size, { falsePositiveRate, sealedBytes }) =>
      filterBytes(planShape(size, falsePositiveRate, sealedBytes, 0), size),
  };
}
