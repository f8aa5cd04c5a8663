// From shared flags to additive shares of each figure: the sum of the sender's rows whose flag is set.
// wasm/totals/weights.cpp has the arithmetic.
import { totalsOfferRows, totalsTakeRows } from '#kernels/totals';
import { bitRange } from '../../blocks/bits.ts';
import {
  type OtReceiver,
  type OtSender,
  receiveCorrections,
  sendCorrections,
} from '../../blocks/random-ot/index.ts';
import { readWide, WIDE_BYTES, type WideValues, wideRows } from '../../blocks/wide-integers.ts';
import type { Region, Run } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';

const PHASE = 'summing';

function shapeOf(
  run: Run,
  bytes: readonly number[],
): {
  columns: number;
  widths: Uint8Array;
  rowBytes: number;
  totals: Region;
} {
  return {
    columns: bytes.length,
    widths: Uint8Array.from(bytes),
    rowBytes: bytes.reduce((total, width) => total + width, 0),
    totals: run.allocate(WIDE_BYTES * bytes.length),
  };
}

/** Flag i weighs row `rows[i]` of the columns. Only the low `bytes[c]` bytes of share c are of use. */
export async function* sendWeights(
  run: Run,
  ots: OtSender,
  bytes: readonly number[],
  { flags, rows }: { flags: Uint8Array; rows: Uint32Array },
  columns: readonly WideValues[],
): Role<bigint[]> {
  const shape = shapeOf(run, bytes);
  const transfers = { phase: PHASE, count: rows.length, bytes: shape.rowBytes };
  yield* sendCorrections(run, ots, transfers, async ({ start, count }, flips, zero, one) => {
    const values = run.secret(wideRows(columns, rows.subarray(start, start + count)));
    const round = { rows: count, values, flags: bitRange(flags, start, start + count), flips, zero, one };
    const { corrections } = await totalsOfferRows(run, { ...shape, ...round });
    run.wipe(values);
    return corrections;
  });
  return readWide(run.secret(await shape.totals.read()));
}

export async function* receiveWeights(
  run: Run,
  ots: OtReceiver,
  bytes: readonly number[],
  { flags: allFlags, count }: { flags: Uint8Array; count: number },
): Role<bigint[]> {
  const shape = shapeOf(run, bytes);
  const transfers = { phase: PHASE, count, bytes: shape.rowBytes };
  yield* receiveCorrections(run, ots, transfers, allFlags, (round, flags, pads, corrections) =>
    totalsTakeRows(run, { ...shape, rows: round.count, flags, pads, corrections }),
  );
  return readWide(run.secret(await shape.totals.read()));
}
