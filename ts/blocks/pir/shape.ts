// Private information retrieval from ring-LWE: a client fetches buckets of a table, and the sender does not
// learn which. docs/internals/pir.md has the scheme, its parameters and its noise.
import { pirKeys, pirOpen, pirQueries, type Shape } from '#kernels/pir';

export type { Shape };

/** A bucket is a whole number of pages, each one polynomial. */
export const PAGE_BYTES = pirOpen.bytes('pages', { count: 1 });
export const SEED_BYTES = pirKeys.bytes('seed');
/** The seed, and then both keys. */
export const KEYS_BYTES = SEED_BYTES + pirKeys.bytes('keys');
export const QUERY_BYTES = pirQueries.bytes('queries', { count: 1 });
/** One encrypted page. */
export const ANSWER_BYTES = pirOpen.bytes('answers', { count: 1 });

/** The sender works on this many rows at a time. */
export const BLOCK_ROWS = 16;

/** A column bit takes three of a query's coefficients, and a row takes one. */
const shapeOf = (fanOut: number, columnBits: number): Omit<Shape, 'hiddenPartBits'> => ({
  fanOut,
  columnBits,
  rows: BLOCK_ROWS * Math.floor((fanOut - 3 * columnBits) / BLOCK_ROWS),
});

/** The noise allows no larger fan-out. */
const SHAPES = [shapeOf(64, 5), shapeOf(128, 10), shapeOf(256, 16)];

/** Above this, the longer columns of the largest shape save more folding than they cost to expand. */
const SMALL_TABLE_PAGES = 50_000;

/**
 * The cheapest shape for `hiddenParts` parts of `buckets` buckets each, where a query does not show which part
 * it wants. Undefined if they fit none.
 */
export function shapeFor(buckets: number, pages: number, hiddenParts: number): Shape | undefined {
  const hiddenPartBits = Math.ceil(Math.log2(hiddenParts));
  const shape = SHAPES.slice(buckets * pages > SMALL_TABLE_PAGES ? -1 : 0).find(
    ({ rows, columnBits }) =>
      hiddenPartBits <= columnBits && buckets <= rows * 2 ** (columnBits - hiddenPartBits),
  );
  return shape && { ...shape, hiddenPartBits };
}

/** How many of one request's queries share a pass over the table. Each holds up to 27 MB meanwhile. */
export const PASS_QUERIES = 16;

/** What a client sends. Its queries share one secret, and so one seed and one pair of keys. */
export interface Request {
  readonly keys: Uint8Array;
  readonly queries: Uint8Array;
}

/** A request for this many pages decrypts wrongly with a probability below 2^-59. */
export const MAX_REQUEST_PAGES = 128;
