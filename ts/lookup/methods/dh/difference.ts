// The sender's half of set reconciliation: its own sketches, and the difference that a client's sketch shows.
import { sketchPeel, sketchRecords, sketchResolve } from '#kernels/sketch';
import type { Run } from '../../../runtime/index.ts';
import { Mutex } from '../../mutex.ts';
import { type Change, PREFIX_END, Records } from '../../set/records.ts';
import { kernelShape, type Shape, spanOf } from './shape.ts';
import { DIGEST_BYTES, FIRST_CELLS } from './sketch.ts';

const BATCH_BYTES = 1 << 20;
/** Clients hold few shapes at a time, since a filter's shape changes only when the set's size does by a fifth. */
const KEPT_SHAPES = 4;
/** A table peels if it has 1.3 cells an entry. The estimate has a deviation of 9%, and this allows for two. */
const CELLS_PER_ENTRY = 1.6;
const SPARE_CELLS = 64;
/** Larger sketches take megabytes to peel, so a process peels one at a time. */
const LARGE_CELLS = 2 ** 14;
const largeSketches = /* @__PURE__ */ new Mutex();

/** One part's change. The tags to remove are coded already, since the sender has no records for them. */
export interface PartChange {
  readonly index: number;
  readonly removed: { count: number; code: Uint8Array };
  readonly added: Records;
}

export type Difference =
  { found: true; parts: PartChange[]; digest: Uint8Array } | { found: false; entries: number; cells: number };

async function addRecords(
  run: Run,
  shape: Shape,
  cells: number,
  base: Uint8Array | undefined,
  change: Partial<Change>,
): Promise<Uint8Array> {
  const sketch = run.allocate(sketchRecords.bytes('sketch', { cells }));
  try {
    if (base) await sketch.write(0, base);
    for (const [remove, list] of [change.added, change.removed].entries()) {
      const { count = 0, stride = 1 } = list ?? {};
      const step = Math.ceil(BATCH_BYTES / stride);
      for (let start = 0; start < count; start += step) {
        const end = Math.min(count, start + step);
        const records = list!.slice(start, end);
        await sketchRecords(run, {
          shape: kernelShape(shape),
          records,
          count: end - start,
          stride,
          remove,
          sketch,
          cells,
        });
      }
    }
    return await sketch.read();
  } finally {
    sketch.free();
  }
}

/** The records whose tags may lie at these positions of one part, in order and each once. */
function candidatesAt(records: Records, shape: Shape, part: number, positions: Uint32Array): Records {
  const width = PREFIX_END / 2 ** shape.partBits;
  const firstSlot = Number((BigInt(part) * BigInt(shape.slots)) >> BigInt(shape.partBits));
  const views: Uint8Array[] = [];
  let taken = records.rank(part * width);
  for (const position of positions) {
    const slot = firstSlot + (position % spanOf(shape));
    // One more on each side covers the rounding.
    const from = Math.floor((slot / shape.slots) * PREFIX_END) - 1;
    const to = Math.min(Math.ceil(((slot + 1) / shape.slots) * PREFIX_END) + 1, (part + 1) * width);
    const start = Math.max(taken, records.rank(from));
    taken = Math.max(taken, records.rank(to));
    views.push(...records.slice(start, taken));
  }
  return new Records(records.stride, views);
}

/** Works out differences from one version of a set. It keeps the first sketch of each shape that clients hold. */
export class Reconciler {
  readonly #records: Records;
  readonly #kept = new Map<string, { shape: Shape; sketch: Uint8Array }>();

  constructor(records: Records) {
    this.#records = records;
  }

  /** That of the next version. The kept sketches take only the change. */
  async update(run: Run, records: Records, change: Change): Promise<Reconciler> {
    const next = new Reconciler(records);
    for (const [name, { shape, sketch }] of [...this.#kept]) {
      next.#kept.set(name, { shape, sketch: await addRecords(run, shape, FIRST_CELLS, sketch, change) });
    }
    return next;
  }

  difference(run: Run, shape: Shape, cells: number, packed: Uint8Array): Promise<Difference> {
    const work = (): Promise<Difference> => this.#peel(run, shape, cells, packed);
    return cells > LARGE_CELLS ? largeSketches.run(run.signal, work) : work();
  }

  async #peel(run: Run, shape: Shape, cells: number, packed: Uint8Array): Promise<Difference> {
    const sketch = await this.#sketch(run, shape, cells);
    const counts = new Uint32Array(1);
    const peeled = await sketchPeel(run, { shape: kernelShape(shape), sketch, cells, packed, counts });
    const [entries] = counts;
    if (!peeled.ok) {
      const wanted = Math.max(CELLS_PER_ENTRY * entries + SPARE_CELLS, 1.5 * cells);
      return { found: false, entries, cells: 4 * Math.ceil(wanted / 4) };
    }
    const entryBytes = sketchPeel.bytes('differences', { cells: 1 });
    const partOf = (at: number): number => Math.floor(peeled.positions[at] / spanOf(shape));
    const parts: PartChange[] = [];
    for (let start = 0, end = 0; start < entries; start = end) {
      while (end < entries && partOf(end) === partOf(start)) end++;
      const differences = peeled.differences.subarray(start * entryBytes, end * entryBytes);
      parts.push(
        await this.#resolve(run, shape, partOf(start), peeled.positions.subarray(start, end), differences),
      );
    }
    return { found: true, parts, digest: sketch.slice(0, DIGEST_BYTES) };
  }

  async #sketch(run: Run, shape: Shape, cells: number): Promise<Uint8Array> {
    const whole = { added: this.#records };
    if (cells !== FIRST_CELLS) return addRecords(run, shape, cells, undefined, whole);
    const name = `${shape.slots} ${shape.partBits}`;
    const kept = this.#kept.get(name) ?? {
      shape,
      sketch: await addRecords(run, shape, cells, undefined, whole),
    };
    // The map's order is that of their last use.
    this.#kept.delete(name);
    this.#kept.set(name, kept);
    if (this.#kept.size > KEPT_SHAPES) this.#kept.delete(this.#kept.keys().next().value!);
    return kept.sketch;
  }

  async #resolve(
    run: Run,
    shape: Shape,
    index: number,
    positions: Uint32Array,
    differences: Uint8Array,
  ): Promise<PartChange> {
    const {
      segments: candidates,
      count: candidateCount,
      stride,
    } = candidatesAt(this.#records, shape, index, positions);
    const { removed, added, counts } = await sketchResolve(run, {
      ...{ shape: kernelShape(shape), differences, count: positions.length },
      ...{ candidates, candidateCount, stride },
    });
    const [count, bytes, records] = counts;
    return {
      index,
      removed: { count, code: removed.subarray(0, bytes) },
      added: new Records(stride, [added.subarray(0, records * stride)]),
    };
  }
}
