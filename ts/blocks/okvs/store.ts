// The random-band oblivious key-value store (Bienstock et al. 2023), cut into shards by the digests' first
// bits. Shards are solved side by side and within the cache, and all have one public size.

import { okvsDecode, okvsEncode } from '#kernels/switching';
import { PsiError, type Run, randomBytes, viewOf } from '../../runtime/index.ts';
import { sortTags } from '../bins/index.ts';
import { search } from '../loop.ts';

export const DIGEST_BYTES = 16;
const BAND_BITS = 256;
/** Some shard overflows with probability at most 2^-44. */
const OVERFLOW_BITS = 44;
const DECODE_STEP = 1 << 16;

/** A store holds a value for each of a digest's three hash functions. */
export const WAYS = 3;

/** The values that a store holds for each digest, and about how many digests share a shard. */
export interface StoreLayout {
  readonly ways: number;
  readonly shardDigests: number;
}

const CUCKOO_LAYOUT: StoreLayout = { ways: WAYS, shardDigests: 1 << 14 };

export interface StoreShape {
  readonly shards: number;
  /** The most digests in a shard. */
  readonly capacity: number;
  readonly columns: number;
  /** Bytes in a value, from 8 to 16. */
  readonly width: number;
}

export interface Store extends StoreShape {
  /** 32 public bytes, fresh for the store. */
  readonly seed: Uint8Array;
}

/** Digests in ascending order, of which shard s has those from `starts[s]` to `starts[s + 1]`. */
export interface Sharded {
  readonly sorted: Uint8Array;
  /** `sorted[i]` is the given digest `order[i]`. */
  readonly order: Uint32Array;
  readonly starts: readonly number[];
}

export function storeShape(
  digests: number,
  width: number,
  { ways, shardDigests }: StoreLayout = CUCKOO_LAYOUT,
): StoreShape {
  const shards = Math.max(1, Math.ceil(digests / shardDigests));
  // Bernstein: a load exceeds its mean by t with probability at most exp(-t^2 / (2 mean + 2t / 3)).
  const mean = digests / shards + 1;
  const exponent = 0.7 * (OVERFLOW_BITS + 32 - Math.clz32(shards));
  const excess = exponent / 3 + Math.sqrt((exponent * exponent) / 9 + 2 * exponent * mean);
  const capacity = Math.min(digests, Math.ceil(mean + excess));
  // With a tenth more columns than rows, bands of about 190 bits already reach 2^-40 at this size.
  return { shards, capacity, columns: Math.ceil((11 * ways * capacity) / 10) + BAND_BITS, width };
}

export async function splitIntoShards(run: Run, digests: Uint8Array, shards: number): Promise<Sharded> {
  const count = digests.length / DIGEST_BYTES;
  const { sorted, order } = await sortTags(run, { data: digests, count, width: DIGEST_BYTES });
  run.secret(order);
  const view = viewOf(run.secret(sorted));
  const starts = Array.from({ length: shards + 1 }, (_, shard) =>
    search(count, (rank) => view.getUint32(rank * DIGEST_BYTES) * shards >= shard * 2 ** 32),
  );
  return { sorted, order, starts };
}

/** One shard, from its digests and `ways` values for each. If the values are random, so is the result. */
export async function encodeShard(
  run: Run,
  { seed, capacity, columns, width }: Store,
  digests: Uint8Array,
  values: Uint8Array,
  ways: number = WAYS,
): Promise<Uint8Array> {
  const count = digests.length / DIGEST_BYTES;
  if (count <= capacity) {
    const encoded = randomBytes(columns * width);
    const { ok } = await okvsEncode(run, {
      seed,
      columns,
      width,
      digests,
      count,
      ways,
      values,
      encoded,
    });
    if (ok) return encoded;
  }
  throw new PsiError(
    'LIMIT',
    'The keys did not fit into their table, which happens by chance less than once in 2^40 runs. Start a new run.',
  );
}

/** The value at one way of each digest: random where the shard does not hold that digest. */
export async function decodeShard(
  run: Run,
  { seed, columns, width }: Store,
  shard: Uint8Array,
  digests: Uint8Array,
  ways: Uint8Array,
): Promise<Uint8Array> {
  const values = run.secret(new Uint8Array(ways.length * width));
  await run.each(ways.length, DECODE_STEP, (start, end) =>
    okvsDecode(run, {
      seed,
      columns,
      width,
      encoded: shard,
      digests: digests.subarray(start * DIGEST_BYTES, end * DIGEST_BYTES),
      ways: ways.subarray(start, end),
      count: end - start,
      out: values.subarray(start * width, end * width),
    }),
  );
  return values;
}
