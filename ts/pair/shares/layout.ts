// A row of shares: a 64-bit word for each column, then the padded key if the sides asked for it.

import { forEachIndex } from '../../blocks/loop.ts';
import { xorBytes } from '../../blocks/rows.ts';
import type { Run } from '../../runtime/index.ts';
import { writePaddedKeys } from '../characteristic/index.ts';
import { type Column, type ColumnFormat, decimalsOf, type KeySet } from '../session/index.ts';

export interface Layout {
  readonly columns: readonly ColumnFormat[];
  /** 0 without item shares. Otherwise a multiple of 16. */
  readonly keyBytes: number;
}

/** What each side of `shares` gets. */
export interface SharesResult {
  count: number;
  /** A word for each common key. The two sides' words add up to its value, modulo 2^64. */
  shares: Record<string, BigUint64Array>;
  decimals: Record<string, number>;
  /** With `items`. The two sides' rows XOR to the key, the byte 0x80, and zeros. */
  itemShares?: Uint8Array[];
}

export function rowBytes({ columns, keyBytes }: Layout): number {
  return 8 * columns.length + keyBytes;
}

export async function writeRows(
  run: Run,
  layout: Layout,
  keys: KeySet,
  columns: readonly Column[],
): Promise<Uint8Array> {
  const width = rowBytes(layout);
  const rows = run.secret(new Uint8Array(keys.count * width));
  const words = new BigInt64Array(rows.buffer);
  for (const [column, { values }] of columns.entries()) {
    await forEachIndex(run, keys.count, (number) => {
      words[(number * width) / 8 + column] = values[number];
    });
  }
  if (layout.keyBytes > 0) await writePaddedKeys(run, keys, rows.subarray(8 * columns.length), width);
  return rows;
}

/** Splits rows into columns. One side adds the common masks and the other subtracts them. */
export async function readRows(
  run: Run,
  layout: Layout,
  rows: Uint8Array,
  masks: Uint8Array,
  sign: 1n | -1n,
): Promise<SharesResult> {
  const { columns, keyBytes } = layout;
  const width = rowBytes(layout);
  const count = rows.length / width;
  const [words, maskWords] = [rows, masks].map(
    ({ buffer, byteOffset, length }) => new BigUint64Array(buffer, byteOffset, length / 8),
  );
  const shares: [string, BigUint64Array][] = [];
  for (const [column, { name }] of columns.entries()) {
    const values = new BigUint64Array(count);
    await forEachIndex(run, count, (row) => {
      const at = (row * width) / 8 + column;
      values[row] = words[at] + sign * maskWords[at];
    });
    shares.push([name, values]);
  }
  const result = { count, shares: Object.fromEntries(shares), decimals: decimalsOf(columns) };
  if (keyBytes === 0) return result;

  const masked = run.secret(await xorBytes(run, rows, masks));
  const itemShares: Uint8Array[] = [];
  await forEachIndex(run, count, (row) => {
    itemShares.push(masked.slice((row + 1) * width - keyBytes, (row + 1) * width));
  });
  return { ...result, itemShares };
}
