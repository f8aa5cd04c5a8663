// Scans a table for every query that waits, whoever sent it. Most of the work is to transform the pages, which
// is the same for all queries. So the scan goes round and round the table: a query joins wherever it has got to,
// and leaves one round later.
import { pirFoldSums, pirScan } from '#kernels/pirsender';
import { type Deferred, deferred, Pipeline, type Region, type Run, withRun } from '../../runtime/index.ts';
import { type Expanded, expand, type Query, tablesOf } from './expand.ts';
import { FoldTree } from './fold.ts';
import { BLOCK_ROWS, PAGE_BYTES, type Shape } from './shape.ts';
import { type Asker, inTurn, MAX_EXPANDED } from './turns.ts';

/** Buckets that never change. Bucket j lies in row j % rows of column j / rows. */
export interface Buckets {
  readonly count: number;
  /** In each bucket. */
  readonly pages: number;
  /** Views of buckets `start` to `end`, which is at most `count`. */
  slice(start: number, end: number): Uint8Array[];
}

/** A strip is neighbouring columns that are scanned together, with this many pages in each row. */
const STRIP_PAGES = { most: 16, least: 4 };

/** Transforming a page takes about as long as multiplying it for this many queries. */
const TRANSFORM_COST = 3;

/** The work of one call, in pages times queries: about 10 ms, on a copy that is small enough to stay in cache. */
const CALL_COST = 4096;

interface Waiting {
  readonly query: Query;
  readonly signal: AbortSignal;
  readonly root: Deferred<Uint8Array>;
}

interface Rider extends Waiting, Expanded {
  readonly tree: FoldTree;
  unstartedStrips: number;
  runningStrips: number;
}

/** How much of a shape a table fills. */
function extentOf({ rows }: Shape, buckets: number): { blocks: number; columns: number; bits: number } {
  const columns = Math.ceil(buckets / rows);
  return {
    blocks: Math.ceil(Math.min(rows, buckets) / BLOCK_ROWS),
    columns,
    bits: Math.ceil(Math.log2(columns)),
  };
}

export class Scanner {
  readonly #buckets: Buckets;
  readonly #shape: Shape;
  readonly #extent: ReturnType<typeof extentOf>;
  readonly #waiting: Waiting[] = [];
  #running = false;

  constructor(buckets: Buckets, shape: Shape) {
    this.#buckets = buckets;
    this.#shape = shape;
    this.#extent = extentOf(shape, buckets.count);
  }

  /** The ciphertexts of the pages of the query's bucket. An abort rejects at once, and leaves the others be. */
  scan(query: Query, asker: Asker): Promise<Uint8Array> {
    return inTurn(asker, () => {
      const root = deferred<Uint8Array>();
      this.#waiting.push({ query, signal: asker.signal, root });
      if (!this.#running) void this.#serve();
      return root.promise;
    });
  }

  /** The scan is a run of its own, since it outlives any one of the queries that share it. */
  async #serve(): Promise<void> {
    this.#running = true;
    while (this.#waiting.length > 0) {
      const unanswered = new Set<Waiting['root']>();
      try {
        await withRun({}, (run) => this.#goRound(run, unanswered));
      } catch (error) {
        for (const root of [...unanswered, ...this.#waiting.splice(0).map(({ root }) => root)])
          root.reject(error);
      }
    }
    this.#running = false;
  }

  async #goRound(run: Run, unanswered: Set<Waiting['root']>): Promise<void> {
    const { pages } = this.#buckets;
    // A small table has narrower strips, so that every thread gets some.
    let width = STRIP_PAGES.most / pages;
    while (width * pages > STRIP_PAGES.least && this.#extent.columns < width * run.lookAhead) width /= 2;
    const strips = Math.ceil(this.#extent.columns / width);
    const inFlight = new Pipeline(run);
    const leave = (rider: Rider): void => {
      if (rider.unstartedStrips + rider.runningStrips > 0) return;
      rider.selectors.free();
      rider.gates.free();
      unanswered.delete(rider.root);
    };
    const spareTiles: Region[] = [];
    let riders: Rider[] = [];
    // Lets the queries of one request all arrive.
    await tablesOf(run);
    for (let strip = 0; riders.length + this.#waiting.length > 0; strip = (strip + 1) % strips) {
      riders.push(...(await this.#board(run, strips)));
      const members = riders;
      for (const rider of members) {
        unanswered.add(rider.root);
        rider.unstartedStrips = rider.signal.aborted ? 0 : rider.unstartedStrips - 1;
        rider.runningStrips++;
      }
      riders = members.filter(({ unstartedStrips }) => unstartedStrips > 0);
      const tiles = spareTiles.pop() ?? run.allocate(pirScan.bytes('tiles', { queries: MAX_EXPANDED }));
      const scanned = this.#scanStrip(run, members, tiles, strip, width).then(() => {
        spareTiles.push(tiles);
        for (const rider of members) {
          rider.runningStrips--;
          leave(rider);
        }
      });
      await inFlight.push(scanned);
      if (riders.length + this.#waiting.length === 0) await inFlight.drain();
    }
  }

  /** Expands waiting queries, and any that come meanwhile. One that fails to expand fails alone. */
  async #board(run: Run, strips: number): Promise<Rider[]> {
    const { blocks, bits, columns } = this.#extent;
    const boarded: Rider[] = [];
    // Queries that come and leave without end must not hold up the scan.
    for (let left = MAX_EXPANDED; left > 0 && this.#waiting.length > 0; ) {
      const next = this.#waiting.splice(0, left);
      left -= next.length;
      await run.each(next.length, 1, async (at) => {
        const waiting = next[at];
        if (waiting.signal.aborted) return;
        try {
          const expanded = await expand(run, waiting.query, { blocks, firstBit: 0, bits });
          const tree = new FoldTree(expanded.gates, columns);
          boarded.push({ ...waiting, ...expanded, tree, unstartedStrips: strips, runningStrips: 0 });
        } catch (error) {
          waiting.root.reject(error);
        }
      });
    }
    return boarded;
  }

  async #scanStrip(
    run: Run,
    riders: readonly Rider[],
    tiles: Region,
    strip: number,
    width: number,
  ): Promise<void> {
    const { pages } = this.#buckets;
    const tables = await tablesOf(run);
    const columns = Math.min(width, this.#extent.columns - strip * width);
    const queries = riders.length;
    const abandoned = (): boolean => riders.every(({ signal }) => signal.aborted);
    if (abandoned()) return;
    const sumBytes = pirScan.bytes('sums', { queries: 1, columns, pages });
    const sums = run.allocate(queries * sumBytes);
    const selectors = riders.map((rider) => rider.selectors);
    const step = Math.ceil(CALL_COST / ((TRANSFORM_COST + queries) * columns * pages * BLOCK_ROWS));
    for (let firstBlock = 0; firstBlock < this.#extent.blocks && !abandoned(); firstBlock += step) {
      const blocks = Math.min(step, this.#extent.blocks - firstBlock);
      const buckets = Array.from({ length: columns }, (_, column) =>
        this.#rows(
          (strip * width + column) * this.#shape.rows + firstBlock * BLOCK_ROWS,
          blocks * BLOCK_ROWS,
        ),
      ).flat();
      await pirScan(run, {
        tables,
        buckets,
        columns,
        pages,
        firstBlock,
        blocks,
        selectors,
        queries,
        sums,
        tiles,
      });
    }
    const level = Math.log2(width);
    const bits = Math.min(level, this.#extent.bits);
    const fold = async ({ gates, tree, root, signal }: Rider, at: number): Promise<void> => {
      if (signal.aborted) return;
      const own = await pirFoldSums(run, {
        tables,
        gates,
        bits,
        sums: sums.at(at * sumBytes),
        columns,
        pages,
      });
      const whole = await tree.add(run, level, strip, own.root);
      if (whole) root.resolve(whole);
    };
    await Promise.all(riders.map(fold));
    sums.free();
  }

  /** `count` buckets from `start` on. Those past the table's end are zeros. */
  #rows(start: number, count: number): Uint8Array[] {
    const present = Math.max(0, Math.min(count, this.#buckets.count - start));
    const views = present > 0 ? this.#buckets.slice(start, start + present) : [];
    if (present < count) views.push(new Uint8Array((count - present) * this.#buckets.pages * PAGE_BYTES));
    return views;
  }
}
