// The sender's first step: a query becomes a selector for each row of the table, and a gate for each column bit.
import { pirGates, pirReadKeys, pirRotate, pirSelectors, pirSeparate, pirTables } from '#kernels/pirsender';
import type { Region, Run } from '../../runtime/index.ts';
import { protocolError } from '../../wire/index.ts';
import { QUERY_BYTES, type Request, SEED_BYTES, type Shape } from './shape.ts';

/** One bucket that a client wants. */
export interface Query {
  readonly shape: Shape;
  readonly seed: Uint8Array;
  /** Unpacked, and shared by the request's queries. */
  readonly keys: Uint8Array;
  readonly ciphertext: Uint8Array;
  /** Its position in the request. */
  readonly index: number;
}

export interface Expanded {
  readonly selectors: Region;
  readonly gates: Region;
}

/** A rotation is about 0.2 ms. */
const ROTATIONS_A_CALL = 128;

const tablesByRun = new WeakMap<Run, Promise<Region>>();

/** The roots of both transforms, computed once for each run. */
export function tablesOf(run: Run): Promise<Region> {
  let result = tablesByRun.get(run);
  if (!result) {
    const tables = run.allocate(pirTables.bytes('tables'));
    result = pirTables(run, { tables }).then(() => tables);
    tablesByRun.set(run, result);
  }
  return result;
}

/** The queries of a request whose lengths have been checked. Throws `PROTOCOL` for keys that are out of range. */
export async function readQueries(run: Run, shape: Shape, request: Request): Promise<Query[]> {
  const { keys, queries } = request;
  const seed = keys.subarray(0, SEED_BYTES);
  const read = await pirReadKeys(run, {
    tables: await tablesOf(run),
    seed,
    packed: keys.subarray(SEED_BYTES),
  });
  if (!read.ok) throw protocolError('its keys are out of range');
  return Array.from({ length: queries.length / QUERY_BYTES }, (_, index) => ({
    shape,
    seed,
    keys: read.keys,
    ciphertext: queries.subarray(index * QUERY_BYTES, (index + 1) * QUERY_BYTES),
    index,
  }));
}

/** The selectors of the first `blocks` blocks of rows, and the gates of `bits` column bits from `firstBit` on. */
export async function expand(
  run: Run,
  { shape, seed, keys, ciphertext, index }: Query,
  { blocks, firstBit, bits }: { blocks: number; firstBit: number; bits: number },
): Promise<Expanded> {
  const { fanOut } = shape;
  const tables = await tablesOf(run);
  const images = run.allocate(pirRotate.bytes('images', { fanOut }));
  const selectors = run.allocate(pirSelectors.bytes('selectors', { blocks }));
  const gates = run.allocate(pirGates.bytes('gates', { count: bits }));
  try {
    for (let start = 0; start < fanOut; start += ROTATIONS_A_CALL) {
      const end = Math.min(fanOut, start + ROTATIONS_A_CALL);
      await pirRotate(run, { tables, seed, keys, query: ciphertext, index, fanOut, start, end, images });
    }
    await pirSeparate(run, { images, fanOut });
    await Promise.all([
      pirSelectors(run, { tables, leaves: images, fanOut, blocks, selectors }),
      pirGates(run, { tables, keys, shape, leaves: images, first: firstBit, count: bits, gates }),
    ]);
    return { selectors, gates };
  } catch (error) {
    selectors.free();
    gates.free();
    throw error;
  } finally {
    images.free();
  }
}
