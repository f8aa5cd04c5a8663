// The sender's half of Resende and Aranha 2018, Figure 2: the filter, and its insertions and
// deletions. Tags are coded from the exact set as they are sent, so there is no filter to rebuild.
import { Pipeline, type Run } from '../../../runtime/index.ts';
import { expect, protocolError, type Role, send, type ValueOf } from '../../../wire/index.ts';
import { netChange } from '../../set/change.ts';
import { type History, stepsSince } from '../../set/history.ts';
import { type Change, ID_BYTES, Records } from '../../set/records.ts';
import type {
  LocalTable,
  LookupTable,
  ReadBucket,
  Retrieval,
  SenderMethod,
  SetVersion,
  Tuning,
} from '../method.ts';
import { Reconciler } from './difference.ts';
import { askForSketch, deltaReply, differenceReply, encodePart, PLAIN, type Reply } from './replies.ts';
import {
  Fetch,
  filterBytes,
  holdsRate,
  Outline,
  Parameters,
  Part,
  paddedBytes,
  planShape,
  type Shape,
} from './shape.ts';
import { FIRST_CELLS, isSketchSize, MAX_SKETCH_BYTES, packedBytes } from './sketch.ts';

const FETCH_HEADER_BYTES = 80;
/** A store takes tens of milliseconds for each read, however small. */
const BUCKETS_AHEAD = 16;
/** How far a client's `partBits` may lie from the sender's own. */
const MORE_PART_BITS = 2;
/** About how many parts are being coded or sent at once, each held as records and as code. */
const PARTS_IN_MEMORY = 10;

/** What a table needs to bring a client's filter up to date. One that reads buckets from a store has none. */
interface Changes {
  readonly version: string;
  readonly reconciler: Reconciler;
}

export class FilterTable implements LookupTable {
  readonly parameters: Uint8Array;
  readonly parts: LookupTable['parts'];
  readonly #size: number;
  readonly #rate: number;
  readonly #prefixBits: number;
  readonly #shape: Shape;
  readonly #read: ReadBucket;
  readonly #changes: Changes | undefined;

  constructor(
    size: number,
    { falsePositiveRate, sealedBytes, prefixBits }: Tuning,
    read: ReadBucket,
    changes?: Changes,
  ) {
    const shape = planShape(size, falsePositiveRate, sealedBytes, prefixBits);
    this.#size = size;
    this.#rate = falsePositiveRate;
    this.#prefixBits = prefixBits;
    this.#shape = shape;
    this.#read = read;
    this.#changes = changes;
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
    const sketchBytes = this.#prefixBits > 0 ? 0 : MAX_SKETCH_BYTES;
    return (
      FETCH_HEADER_BYTES + 4 * partsEach * Math.min(this.cost(items), 2 ** this.#prefixBits) + sketchBytes
    );
  }

  memoryBytes(items: number): number {
    const shape = this.#shape;
    const wanted = Math.min(1, this.cost(items) / 2 ** this.#prefixBits);
    return filterBytes(shape, this.#size, Math.min(2 * wanted, PARTS_IN_MEMORY / 2 ** shape.partBits));
  }

  async *answer(run: Run, items: number, { parameters, history, replyBytes }: Retrieval): Role {
    const fetch = yield* expect(Fetch, { atMost: this.requestBytes(items) });
    const { prefixes, extraBits, partBits = this.#shape.partBits, maxBytes } = fetch;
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
    const delta = bits === 0 ? await this.#deltaReply(run, fetch, history, whole.bytes) : undefined;
    const reply = delta && delta.bytes < whole.bytes ? delta : whole;
    yield* send(Outline, reply);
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
      ...PLAIN,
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

  /** From the history where that reaches back to the client's version, and otherwise from the client's sketch. */
  async #deltaReply(
    run: Run,
    { held, sketch }: ValueOf<typeof Fetch>,
    history: History,
    wholeBytes: number,
  ): Promise<Reply | undefined> {
    const shape = held && { ...this.#shape, slots: held.slots, partBits: held.partBits };
    if (!this.#changes || !held || !shape || !this.#suits(shape)) return undefined;
    const { version, reconciler } = this.#changes;
    const nothing = new Records(ID_BYTES);
    if (held.version === version) return deltaReply(run, shape, { removed: nothing, added: nothing });
    const steps = stepsSince(history, held.version);
    if (steps) return deltaReply(run, shape, await netChange(run, steps));
    if (!sketch) return undefined;

    let wanted = { entries: 0, cells: FIRST_CELLS };
    if (sketch.cells > 0) {
      if (!isSketchSize(shape, sketch.cells) || sketch.packed.length !== packedBytes(shape, sketch.cells))
        throw protocolError('its sketch is not of the size that it said');
      const difference = await reconciler.difference(run, shape, sketch.cells, sketch.packed);
      if (difference.found) return differenceReply(run, shape, difference);
      wanted = difference;
    }
    // About half of the entries that differ are the sender's, and come with a label.
    const answerBytes = filterBytes({ ...shape, sealedBytes: shape.sealedBytes / 2 }, wanted.entries);
    const isWorth =
      isSketchSize(shape, wanted.cells) && packedBytes(shape, wanted.cells) + answerBytes < wholeBytes;
    return isWorth ? askForSketch(wanted.cells) : undefined;
  }
}

function tableOf({ records, version }: SetVersion, tuning: Tuning, reconciler: Reconciler): LocalTable {
  return Object.assign(new FilterTable(records.count, tuning, async () => records, { version, reconciler }), {
    update: async (run: Run, next: SetVersion, change: Change) =>
      tableOf(next, tuning, await reconciler.update(run, next.records, change)),
    save: () => [],
  });
}

const build: SenderMethod['build'] = async (_run, set, tuning) =>
  tableOf(set, tuning, new Reconciler(set.records));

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
