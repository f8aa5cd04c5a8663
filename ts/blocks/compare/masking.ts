// Predicate masking (Yang, Weng, Yi, Dong, Zhang and Zhou, Algorithm 1): from shares of a bit for each row,
// masks that are equal where the bit is 1, and independent elsewhere.
//
// The OT sender could compute both of a row's masks, so whoever learns the result must be the OT receiver.

import { compareHashTags } from '#kernels/compare';
import type { Run, Tags } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import { bitRange } from '../bits.ts';
import { expectFlips, type OtReceiver, type OtSender, sendFlips } from '../random-ot/index.ts';
import { selectRows, xorBytes } from '../rows.ts';

export const MASK_BYTES = 16;

const ROUND_ROWS = 1 << 19;

/** Joins the masks of each round of rows. They are wiped with the run. */
async function* inRounds(
  run: Run,
  rows: number,
  shares: Uint8Array,
  masksOf: (count: number, shares: Uint8Array) => Role<Uint8Array>,
): Role<Uint8Array> {
  const masks = run.secret(new Uint8Array(rows * MASK_BYTES));
  for (let start = 0; start < rows; start += ROUND_ROWS) {
    const end = Math.min(rows, start + ROUND_ROWS);
    const some = yield* masksOf(end - start, bitRange(shares, start, end));
    masks.set(some, start * MASK_BYTES);
    run.wipe(some);
  }
  return masks;
}

export function maskAsSender(run: Run, ots: OtSender, rows: number, allShares: Uint8Array): Role<Uint8Array> {
  return inRounds(run, rows, allShares, async function* (count, shares): Role<Uint8Array> {
    const { zero, one } = yield* ots.draw(count, 8 * MASK_BYTES);
    // Lines 3 to 7: take the pad that the receiver holds if its share differs from ours.
    const drawnIfEqual = run.secret(await xorBytes(run, shares, yield* expectFlips(count)));
    const masks = await selectRows(run, drawnIfEqual, one, zero, MASK_BYTES);
    run.wipe(zero, one, drawnIfEqual);
    return masks;
  });
}

export function maskAsReceiver(
  run: Run,
  ots: OtReceiver,
  rows: number,
  allShares: Uint8Array,
): Role<Uint8Array> {
  return inRounds(run, rows, allShares, async function* (count, shares): Role<Uint8Array> {
    const { choices, pads } = yield* ots.draw(count, 8 * MASK_BYTES);
    yield* sendFlips(run, count, choices, shares);
    return pads;
  });
}

/** Hashes each 16-byte value with its 16-byte mask, to `width` bytes, at most 16. One kernel call. */
export async function hashTags(
  run: Run,
  key: Uint8Array,
  values: Uint8Array,
  masks: Uint8Array,
  width: number,
): Promise<Tags> {
  const count = values.length / MASK_BYTES;
  return (await compareHashTags(run, { key, outputs: values, masks, count, width })).tags;
}
