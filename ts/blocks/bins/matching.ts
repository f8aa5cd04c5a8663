import { binsIndexRows, binsMatchTags, binsNumberClasses, binsReadMatches } from '#kernels/bins';
import { type Region, type Run, randomBytes, type Tags } from '../../runtime/index.ts';
import { inSteps, type Rows, readWords, STEP, Workspace, withWorkspace } from './rows.ts';

interface RowIndex {
  rows: Region;
  width: number;
  key: Uint8Array;
  slots: Region;
  slotCount: number;
  /** For each row, the first row that equals it. Matching notes a position in that first row's place. */
  originals: Region;
}

async function indexRows(run: Run, space: Workspace, rows: Rows): Promise<RowIndex> {
  const { count, width } = rows;
  const slotCount = 2 * count + 1;
  const index = {
    rows: space.share(rows),
    width,
    key: randomBytes(binsIndexRows.bytes('key', { width })),
    slots: space.allocate(4 * slotCount),
    slotCount,
    originals: space.allocate(4 * count),
  };
  await inSteps(count, (start, end) => binsIndexRows(run, { ...index, start, end }));
  return index;
}

/**
 * Numbers the distinct values among rows of at least 4 bytes, in order of first appearance.
 * `firsts[d]` is the first row that holds value d, and `classes[row]` is that row's d.
 */
export function dedupe(run: Run, rows: Rows): Promise<{ firsts: Uint32Array; classes: Uint32Array }> {
  return withWorkspace(run, async (space) => {
    const { originals } = await indexRows(run, space, rows);
    const firsts = new Uint32Array(rows.count);
    let distinct = 0;
    await inSteps(rows.count, async (start, end) => {
      const step = { originals, start, end, classCount: distinct, firsts: firsts.subarray(distinct) };
      distinct = (await binsNumberClasses(run, step)).value;
    });
    return { firsts: firsts.subarray(0, distinct), classes: await readWords(originals, rows.count) };
  });
}

/** Finds one's own tags, of at least 4 bytes, among a peer's. The time is linear whatever the peer sends. */
export class TagMatcher {
  readonly #run: Run;
  readonly #space: Workspace;
  readonly #own: Rows;
  readonly #index: RowIndex;
  #seen = 0;

  private constructor(run: Run, space: Workspace, own: Rows, index: RowIndex) {
    this.#run = run;
    this.#space = space;
    this.#own = own;
    this.#index = index;
  }

  static async create(run: Run, own: Rows): Promise<TagMatcher> {
    const space = new Workspace(run);
    return new TagMatcher(run, space, own, await indexRows(run, space, own));
  }

  /** Looks up the peer's next tags. Calls may overlap. */
  async match(tags: Tags, firstPosition: number = this.#seen): Promise<void> {
    const { width } = this.#own;
    const count = Math.floor(tags.length / width);
    this.#seen += count;
    await this.#run.each(count, STEP, (start, end) =>
      binsMatchTags(this.#run, {
        ...this.#index,
        tags: tags.subarray(start * width, end * width),
        count: end - start,
        firstPosition: firstPosition + start,
      }),
    );
  }

  /** For each own tag, a position at which the peer sent it, or `NONE`. Await every `match` first. */
  async finish(): Promise<Uint32Array> {
    const positions = new Uint32Array(this.#own.count);
    const { originals } = this.#index;
    await this.#run.each(positions.length, STEP, (start, end) =>
      binsReadMatches(this.#run, { originals, start, end, positions: positions.subarray(start, end) }),
    );
    this.#space.free();
    return positions;
  }
}
