// The sizes of the OPRF, which both sides derive from public values, and its cost.
import { prtyExtendSender, prtyPlaneSums } from '#kernels/prty';
import type { Run } from '../../runtime/index.ts';
import type { Cost } from '../cost.ts';
import { type StoreLayout, type StoreShape, storeShape } from '../okvs/index.ts';
import { BASE_OTS, OT_SETUP, TILE_ROWS } from '../ot/index.ts';

/** What the sizes follow from. */
interface PrtySizes {
  /** The most digests that the receiver brings. */
  readonly receiverSize: number;
  /** The width of the store, from 8 to 16 bytes. A digest that it lacks passes for one that it holds once in 2^(8 × this). */
  readonly valueBytes: number;
  /** Whether the sender checks that the receiver follows the protocol. That needs values of 16 bytes. */
  readonly checked: boolean;
}

/** Equal on both sides, but for `run`. */
export interface PrtySetting extends PrtySizes {
  readonly run: Run;
  /** 32 public bytes, fresh for each use. With `checked`, neither side may be able to bias them. */
  readonly seed: Uint8Array;
  /** Bytes of each output, at most 64. */
  readonly outputBytes: number;
}

export interface PrtyShape extends StoreShape {
  /** Bytes of the sender's secret, and of each row of the extension. */
  readonly rowBytes: number;
  /** Rows that each shard takes from the extension: one for each column, and some that hold random values. */
  readonly rows: number;
  /** The rows, in the kernels' units of 128. */
  readonly squares: number;
  /** Each shard has tiles of its own, so that no part of a stream is used twice. */
  readonly tilesAShard: number;
}

/** A shard's rows take 5 MB, and so stay near the cache. */
const LAYOUT: StoreLayout = { ways: 1, shardDigests: 1 << 15 };
const SQUARE_ROWS = 128;
/** The decoder reads rows in fours, and so up to this many past the last column. */
const OVERREAD_ROWS = 4;

const SECONDS_A_ROW_BYTE = 8e-9;
const SECONDS_A_CHECKED_ROW = 0.6e-6;
const SECONDS_A_DIGEST = 0.7e-6;

/** The sums of a shard's check. Each is masked by one spare row, whose value is random. */
export const checkSums = (): number => prtyPlaneSums.bytes('sums', { width: 1 });

export function prtyShape({ receiverSize, valueBytes, checked }: PrtySizes): PrtyShape {
  const store = storeShape(receiverSize, valueBytes, LAYOUT);
  const squares = Math.ceil((store.columns + (checked ? checkSums() : OVERREAD_ROWS)) / SQUARE_ROWS);
  const rows = squares * SQUARE_ROWS;
  const rowBytes = prtyExtendSender.bytes('delta', { valueBytes });
  return { ...store, rowBytes, rows, squares, tilesAShard: Math.ceil(rows / TILE_ROWS) };
}

export function prtyOprfCost(sizes: PrtySizes, senderSize: number): Cost {
  const { shards, rows, squares, rowBytes } = prtyShape(sizes);
  const { valueBytes, checked, receiverSize } = sizes;
  const setups = (8 * rowBytes) / BASE_OTS;
  const corrections = prtyExtendSender.bytes('corrections', { valueBytes, squares });
  const secondsARow = rowBytes * SECONDS_A_ROW_BYTE + (checked ? SECONDS_A_CHECKED_ROW : 0);
  return {
    bytes: setups * OT_SETUP.bytes + shards * (corrections + (checked ? checkSums() * valueBytes : 0)),
    seconds:
      setups * OT_SETUP.seconds +
      shards * rows * secondsARow +
      (receiverSize + senderSize) * SECONDS_A_DIGEST,
  };
}
