// Set reconciliation: a client sends a sketch of its filter, and any replica works out the difference from that
// alone. The client's half is here. docs/internals/lookup.md has the steps.
import { sketchPack, sketchPart } from '#kernels/sketch';
import type { Run } from '../../../runtime/index.ts';
import { bucketsOf } from './cuckoo.ts';
import { kernelShape, type Shape } from './shape.ts';
import type { Filter } from './stored-filter.ts';

/** The size of a first sketch, which finds a difference of about 130 entries. */
export const FIRST_CELLS = 192;
/** A sketch stays within one HTTP request. */
export const MAX_SKETCH_BYTES = 3_000_000;
export const DIGEST_BYTES = 8;
/** Each thread fills a sketch of its own, which may take megabytes. */
const MAX_THREADS = 4;

export function packedBytes(shape: Shape, cells: number): number {
  return sketchPack.bytes('packed', { shape: kernelShape(shape), cells });
}

/** Whether a peer may name this size. A table has four equal quarters. */
export function isSketchSize(shape: Shape, cells: number): boolean {
  return cells >= FIRST_CELLS && cells % 4 === 0 && packedBytes(shape, cells) <= MAX_SKETCH_BYTES;
}

export async function sketchFilter(run: Run, filter: Filter, cells: number): Promise<Uint8Array> {
  const shape = kernelShape(filter.shape);
  const tables = [...filter.tables];
  const count = Math.min(run.threads, MAX_THREADS);
  const bytes = sketchPart.bytes('sketch', { cells });
  const sketches = run.allocate(count * bytes);
  try {
    await run.each(count, 1, async (thread) => {
      const sketch = sketches.at(thread * bytes);
      for (let at = thread; at < tables.length; at += count) {
        const [part, table] = tables[at];
        const buckets = bucketsOf(shape, table);
        await sketchPart(run, { shape, part, table: table.cells, buckets, sketch, cells });
      }
    });
    return (await sketchPack(run, { shape, sketches: await sketches.read(), count, cells })).packed;
  } finally {
    sketches.free();
  }
}

/** What confirms a filter that has caught up. */
export async function digestOf(run: Run, filter: Filter): Promise<Uint8Array> {
  return (await sketchFilter(run, filter, FIRST_CELLS)).subarray(0, DIGEST_BYTES);
}
