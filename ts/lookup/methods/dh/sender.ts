// The sender's half of Resende and Aranha 2018, Figure 2: the filter, and its insertions and
// deletions. Tags are coded from the exact set as they are sent, so there is no filter to rebuild.

import { tagsEncode } from '#kernels/filter';
import { Pipeline, PsiError, type Run } from '../../../runtime/index.ts';
import { expect, protocolError, type Role, send, type ValueOf } from '../../../wire/index.ts';
import { netChange } from '../../set/change.ts';
import { type History, stepsSince } from '../../set/history.ts';
import type { Change, Records } from '../../set/records.ts';
import type {
  LocalTable,
  ReadBucket,
  Retrieval,
  SenderMethod,
  SetVersion,
  Table,
  Tuning,
} from '../method.ts';
import {
  codeBound,
  Fetch,
  filterBytes,
  holdsRate,
  kernelShape,
  Parameters,
  Part,
  Plan,
  paddedBytes,
  planShape,
  type Shape,
} from './shape.ts';

const FETCH_HEADER_BYTES = 64;
/** A store takes tens of milliseconds for each read, however small. */
const BUCKETS_AHEAD = 16;
/** How far a client's `partBits` may lie from the sender's own. */
const MORE_PART_BITS = 2;
/** About how many parts are being coded or sent at once, each held as records and as code. */
const PARTS_IN_MEMORY = 10;

interface Reply extends ValueOf<typeof Plan> {
  part(position: number): Promise<ValueOf<typeof Part>>;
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
    padding: new Uint8Array(),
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
  readonly parts: Table['parts'];
  readonly #size: number;
  readonly #rate: number;
  readonly #prefixBits: number;
  readonly #shape: Shape;
  readonly #read: ReadBucket;

  constructor(size: number, { falsePositiveRate, sealedBytes, prefixBits }: Tuning, read: ReadBucket) {
    const shape = planShape(size, falsePositiveRate, sealedBytes, prefixBits);
    this.#size = size;
    this.#rate = falsePositiveRate;
    this.#prefixBits = prefixBits;
    this.#shape = shape;
    this.#read = read;
    this.parameters = Parameters.encode({ ...shape, prefixBits });
    if (prefixBits > 0) return;
    this.parts = {
      count: 2 ** shape.partBits,
      async *send(run, index): Role {
        yield* send(Part, await encodePart(run, shape, index, await read(0, run.signal)));
      },
    };
  }

  /** Tags are coded as they are sent, so any number of slots will do that keeps the rate. */
  accepts(parameters: Uint8Array): boolean {
    const { slots, lowBits, prefixBits } = Parameters.decode(parameters);
    const shape = this.#shape;
    return lowBits === shape.lowBits && prefixBits === this.#prefixBits && this.#suits({ ...shape, slots });
  }

  /** Even an empty query may download the filter, and each item may fetch a bucket. */
  cost(items: number): number {
    return this.#prefixBits > 0 ? Math.max(1, items) : 1;
  }

  requestBytes(items: number): number {
    const partsEach = 2 ** (this.#shape.partBits + MORE_PART_BITS - this.#prefixBits);
    return FETCH_HEADER_BYTES + 4 * partsEach * Math.min(this.cost(items), 2 ** this.#prefixBits);
  }

  memoryBytes(items: number): number {
    const shape = this.#shape;
    const wanted = Math.min(1, this.cost(items) / 2 ** this.#prefixBits);
    return filterBytes(shape, this.#size, Math.min(2 * wanted, PARTS_IN_MEMORY / 2 ** shape.partBits));
  }

  async *answer(run: Run, items: number, { parameters, history, replyBytes }: Retrieval): Role {
    const fetch = yield* expect(Fetch, { atMost: this.requestBytes(items) });
    const { prefixes, extraBits, partBits = this.#shape.partBits, held, maxBytes } = fetch;
    const shape = { ...this.#shape, slots: Parameters.decode(parameters).slots, partBits };
    const bits = this.#prefixBits + extraBits;
    const ascending = prefixes.every(
      (prefix, i) => prefix < 2 ** bits && (i === 0 || prefix > prefixes[i - 1]),
    );
    const buckets = [...new Set(prefixes.map((prefix) => Math.floor(prefix / 2 ** extraBits)))];
    if (!ascending || buckets.length > this.cost(items) || bits > partBits || !this.#suits(shape))
      throw protocolError('it asked for buckets that it may not');
    if (prefixes.length === 0) return;

    const whole = this.#wholeReply(run, shape, prefixes, bits, buckets);
    const delta = held && bits === 0 ? await this.#deltaReply(run, held, history) : undefined;
    const reply = delta && delta.bytes < whole.bytes ? delta : whole;
    yield* send(Plan, reply);
    if (reply.bytes > Math.min(maxBytes, replyBytes)) return;
    for await (const part of run.batches(reply.parts, 1, reply.part)) yield* send(Part, part);
  }

  /** Not once the set has outgrown the shape's tags, or shrunk far below them. */
  #suits(shape: Shape): boolean {
    const own = this.#shape;
    const similar = shape.slots <= 4 * own.slots && Math.abs(shape.partBits - own.partBits) <= MORE_PART_BITS;
    return similar && shape.slots > 0 && holdsRate(shape, this.#size, this.#rate);
  }

  /** `buckets` are those that the `prefixes`, of `bits` each, lie in. */
  #wholeReply(run: Run, shape: Shape, prefixes: number[], bits: number, buckets: number[]): Reply {
    const each = 2 ** (shape.partBits - bits);
    const padded = this.#prefixBits > 0 ? paddedBytes(shape, this.#size) : 0;
    const ahead = Pipeline.map({ lookAhead: BUCKETS_AHEAD }, buckets, (bucket) =>
      this.#read(bucket, run.signal),
    );
    let current = -1;
    let reading: Promise<Records>;
    return {
      delta: false,
      parts: prefixes.length * each,
      bytes: filterBytes(shape, this.#size, prefixes.length / 2 ** bits),
      part: async (at) => {
        const index = prefixes[Math.floor(at / each)] * each + (at % each);
        const bucket = Math.floor(index / 2 ** (shape.partBits - this.#prefixBits));
        if (bucket !== current) [current, reading] = [bucket, ahead.next().then(({ value }) => value!)];
        const part = await encodePart(run, shape, index, await reading);
        return { ...part, padding: new Uint8Array(Math.max(0, padded - part.added.length)) };
      },
    };
  }

  async #deltaReply(
    run: Run,
    held: NonNullable<ValueOf<typeof Fetch>['held']>,
    history: History,
  ): Promise<Reply | undefined> {
    const shape = { ...this.#shape, slots: held.slots, partBits: held.partBits };
    const steps = stepsSince(history, held.version);
    return steps && this.#suits(shape) ? deltaReply(run, shape, await netChange(run, steps)) : undefined;
  }
}

async function build(_run: Run, { records }: SetVersion, tuning: Tuning): Promise<LocalTable> {
  return Object.assign(new FilterTable(records.count, tuning, async () => records), {
    update: (run: Run, next: SetVersion) => build(run, next, tuning),
    save: () => [],
  });
}

export const dhSender: SenderMethod = {
  build,
  load: build,
  fromBuckets: (size, tuning, read) => new FilterTable(size, tuning, read),
  traffic: (size, { falsePositiveRate, sealedBytes }) =>
    filterBytes(planShape(size, falsePositiveRate, sealedBytes, 0), size),
  firstDownload(size, { falsePositiveRate, sealedBytes, prefixBits }): number {
    const shape = planShape(size, falsePositiveRate, sealedBytes, prefixBits);
    return prefixBits > 0
      ? 2 ** (shape.partBits - prefixBits) * paddedBytes(shape, size)
      : filterBytes(shape, size);
  },
};
