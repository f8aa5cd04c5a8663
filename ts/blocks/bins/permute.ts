import { binsGather, binsShuffle } from '#kernels/bins';
import { type Run, randomBytes } from '../../runtime/index.ts';
import { CHOICE_BITS, type Rows, readWords, STEP, withWorkspace } from './rows.ts';

const GATHER_STEP_BYTES = 1 << 21;

/** A fresh, uniformly random permutation of 0..count - 1, wiped when the run ends. */
export function randomPermutation(run: Run, count: number): Promise<Uint32Array> {
  return withWorkspace(run, async (space) => {
    const region = space.allocate(4 * count);
    for (let size = 0; size < count; ) {
      const wordCount = Math.min(STEP, count - size);
      const words = run.secret(randomBytes(4 * wordCount));
      size = (await binsShuffle(run, { permutation: region, size, count, words, wordCount })).value;
      run.wipe(words);
    }
    return run.secret(await readWords(region, count));
  });
}

/** Row i of the result is row `indexes[i]`, or zeros for `NONE`. */
export const gatherRows = (run: Run, rows: Rows, indexes: Uint32Array): Promise<Uint8Array> =>
  gather(run, rows, indexes, 0);

/** Row i of the result is that of the item in `entries[i]`, or zeros for an empty bin. */
export const gatherEntries = (run: Run, rows: Rows, entries: Uint32Array): Promise<Uint8Array> =>
  gather(run, rows, entries, CHOICE_BITS);

function gather(run: Run, rows: Rows, indexes: Uint32Array, shift: number): Promise<Uint8Array> {
  return withWorkspace(run, async (space) => {
    const { count, width } = rows;
    const source = space.share(rows);
    const gathered = new Uint8Array(indexes.length * width);
    await run.each(
      indexes.length,
      Math.min(STEP, Math.ceil(GATHER_STEP_BYTES / width)),
      async (start, end) => {
        const { ok } = await binsGather(run, {
          rows: source,
          rowCount: count,
          width,
          indexes: indexes.subarray(start, end),
          count: end - start,
          shift,
          out: gathered.subarray(start * width, end * width),
        });
        if (!ok) throw new RangeError('An index points past the last row.');
      },
    );
    return gathered;
  });
}
