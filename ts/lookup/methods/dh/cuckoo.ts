// The client's cuckoo filter: one table a part, kept outside Wasm and replaced whole when it changes.

import { cuckooLocate, cuckooPatch } from '#kernels/filter';
import { concatBytes, type Ids, type Run, viewOf } from '../../../runtime/index.ts';
import { protocolError, type ValueOf } from '../../../wire/index.ts';
import { ID_BYTES, prefixAt } from '../../set/records.ts';
import type { Hits } from '../method.ts';
import { cellBytes, kernelShape, MAX_PART_BYTES, type Part, type Shape, spanOf } from './shape.ts';

const BUCKET_CELLS = 4;
/** A table is built with a little room, and rebuilt past the paper's load of 0.95. */
const BUILT_LOAD = 0.94;
const MAX_LOAD = 0.95;
/** A cell's head holds this many quotients. */
const QUOTIENTS = 127;
const MAX_ATTEMPTS = 12;
const LOCATE_BATCH = 4096;
const PLACE_BYTES = 16;
/** `PatchFailure` in wasm/filter/cuckoo.cpp. */
const FAILURES = ['crowded', 'malformed', 'diverged'] as const;

export interface Cuckoo {
  readonly cells: Uint8Array;
  readonly count: number;
}

export const EMPTY: Cuckoo = { cells: new Uint8Array(), count: 0 };

export function bucketsOf(shape: Shape, { cells }: Cuckoo): number {
  return cells.length / (BUCKET_CELLS * cellBytes(shape));
}

function leastBuckets(shape: Shape): number {
  return Math.ceil(spanOf(shape) / QUOTIENTS);
}

/** For a table from storage. */
export function fitsShape(shape: Shape, table: Cuckoo): boolean {
  const buckets = bucketsOf(shape, table);
  return Number.isInteger(buckets) && buckets >= leastBuckets(shape);
}

/** Applies a part's deletions and insertions. Undefined means that the table is not the one they are for. */
export async function patch(
  run: Run,
  shape: Shape,
  old: Cuckoo,
  part: ValueOf<typeof Part>,
): Promise<Cuckoo | undefined> {
  const { removed, removedCount, added, addedCount } = part;
  const count = old.count - removedCount + addedCount;
  if (removedCount > old.count) return undefined;
  if (
    addedCount * (shape.sealedBytes + shape.lowBits / 8) > added.length ||
    count * cellBytes(shape) > MAX_PART_BYTES
  ) {
    throw protocolError('a part of its filter has too many tags');
  }
  const oldBuckets = bucketsOf(shape, old);
  const fits = oldBuckets > 0 && count <= MAX_LOAD * BUCKET_CELLS * oldBuckets;
  let buckets = fits
    ? oldBuckets
    : Math.max(leastBuckets(shape), Math.ceil(count / (BUILT_LOAD * BUCKET_CELLS)));
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const patched = await cuckooPatch(run, {
      shape: kernelShape(shape),
      old: old.cells,
      oldBuckets,
      removed,
      removedBytes: removed.length,
      removedCount,
      added,
      addedBytes: added.length,
      addedCount,
      buckets,
    });
    if (patched.ok) return { cells: patched.out, count };
    if (FAILURES[patched.detail] === 'diverged') return undefined;
    if (FAILURES[patched.detail] === 'malformed') break;
    // Insertion can fail below the usual load. No tag is dropped: the table grows.
    buckets += Math.ceil((buckets * (attempt + 1)) / 100);
  }
  throw protocolError('a part of its filter is malformed');
}

export function partOf(ids: Ids, position: number, bits: number): number {
  return Math.floor(prefixAt(ids, position * ID_BYTES) / 2 ** (32 - bits));
}

/** Where the fingerprint at `places[at]` lies in its bucket, or -1. */
function probe(cells: Uint8Array, cell: number, printBytes: number, places: DataView, at: number): number {
  const first = places.getUint32(at, true) * BUCKET_CELLS * cell;
  for (let start = first; start < first + BUCKET_CELLS * cell; start += cell) {
    let same = 0;
    while (same < printBytes && cells[start + same] === places.getUint8(at + 4 + same)) same++;
    if (same === printBytes) return start;
  }
  return -1;
}

/** `tables` must hold the part of every id. */
export async function lookUp(
  run: Run,
  shape: Shape,
  tables: ReadonlyMap<number, Cuckoo>,
  ids: Ids,
): Promise<Hits> {
  const cell = cellBytes(shape);
  const printBytes = cell - shape.sealedBytes;
  const positions: number[] = [];
  const sealed: Uint8Array[] = [];
  await run.each(ids.length / ID_BYTES, LOCATE_BATCH, async (start, end) => {
    const homes = Array.from(
      { length: end - start },
      (_, i) => tables.get(partOf(ids, start + i, shape.partBits))!,
    );
    const args = {
      shape: kernelShape(shape),
      ids: ids.subarray(start * ID_BYTES, end * ID_BYTES),
      buckets: Uint32Array.from(homes, (table) => bucketsOf(shape, table)),
      count: homes.length,
    };
    const { out } = await cuckooLocate(run, args, { mayRunInPlace: true });
    const places = viewOf(out);
    homes.forEach(({ cells }, i) => {
      for (const at of [2 * i * PLACE_BYTES, (2 * i + 1) * PLACE_BYTES]) {
        const found = probe(cells, cell, printBytes, places, at);
        if (found < 0) continue;
        positions.push(start + i);
        if (shape.sealedBytes > 0) sealed.push(cells.subarray(found + printBytes, found + cell));
        break;
      }
    });
    run.wipe(out);
  });
  return { positions, sealed: concatBytes(sealed) };
}
