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

export function packedBytes(shape: Shape, cells: number): number {
  return sketchPack.bytes('packed', { shape: kernelShape(shape), cells });
}

/** Whether a peer may name this size. A table has four equal quarters. */
export function isSketchSize(shape: Shape, cells: number): boolean {
  return cells >= FIRST_CELLS && cells % 4 === 0 && packedBytes(shape, cells) <= MAX_SKETCH_BYTES;
}

export async function sketchFilter(run: Run, filter: Filter, cells: number): Promise<Uint8Array> {
  const shape = kernelShape(filter.shape);
  const sketch = run.allocate(sketchPart.bytes('sketch', { cells }));
  try {
    for (const [part, table] of filter.tables) {
      await sketchPart(run, {
        shape,
        part,
        table: table.cells,
        buckets: bucketsOf(shape, table),
        sketch,
        cells,
      });
    }
    return (await sketchPack(run, { shape, sketch: await sketch.read(), cells })).packed;
  } finally {
    sketch.free();
  }
}

/** What confirms a filter that has caught up. */
export async function digestOf(run: Run, filter: Filter): Promise<Uint8Array> {
  return (await sketchFilter(run, filter, FIRST_CELLS)).subarray(0, DIGEST_BYTES);
}
