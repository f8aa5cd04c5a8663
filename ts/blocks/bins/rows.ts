import { binsPrefixSums } from '#kernels/bins';
import type { Region, Run } from '../../runtime/index.ts';

/** Packed rows of one width. Pass a region to use the same rows in several calls without copies. */
export interface Rows {
  data: Uint8Array | Region;
  count: number;
  width: number;
}

/** An empty bin, or a row without a match. */
export const NONE = 0xffffffff;

/** The low bits of an entry of a bin, as in wasm/bins/choices.hpp. */
export const CHOICE_BITS = 2;

/** Rows for one kernel call, which should take under 50 ms. Each row costs a few cache misses. */
export const STEP = 1 << 17;

export function rowRange({ data, width }: Rows, start: number, end: number): Uint8Array | Region {
  return data instanceof Uint8Array ? data.subarray(start * width, end * width) : data.at(start * width);
}

/** The regions of one computation, to be freed together long before the run ends. */
export class Workspace {
  readonly #run: Run;
  readonly #regions: Region[] = [];

  constructor(run: Run) {
    this.#run = run;
  }

  share({ data }: Rows): Region {
    return data instanceof Uint8Array ? this.#keep(this.#run.share(data)) : data;
  }

  allocate(bytes: number): Region {
    return this.#keep(this.#run.allocate(bytes));
  }

  free(): void {
    for (const region of this.#regions.splice(0)) region.free();
  }

  #keep(region: Region): Region {
    this.#regions.push(region);
    return region;
  }
}

export async function withWorkspace<T>(run: Run, work: (space: Workspace) => Promise<T>): Promise<T> {
  const space = new Workspace(run);
  try {
    return await work(space);
  } finally {
    space.free();
  }
}

/** Runs steps that depend on each other, in order. */
export async function inSteps(
  count: number,
  step: (start: number, end: number) => Promise<unknown>,
): Promise<void> {
  for (let start = 0; start < count; start += STEP) await step(start, Math.min(start + STEP, count));
}

/** Copies a region's first `count` words out, a piece at a time. */
export async function readWords(region: Region, count: number): Promise<Uint32Array> {
  const words = new Uint32Array(count);
  const bytes = new Uint8Array(words.buffer);
  await inSteps(count, async (start, end) => {
    const piece = await region.read(4 * start, 4 * (end - start));
    bytes.set(piece, 4 * start);
    piece.fill(0);
  });
  return words;
}

/** Replaces each of `length` counts by the sum of those before it. */
export async function prefixSums(run: Run, counts: Region, length: number): Promise<void> {
  let total = 0;
  await inSteps(length, async (start, end) => {
    total = (await binsPrefixSums(run, { counts: counts.at(4 * start), length: end - start, total })).value;
  });
}
