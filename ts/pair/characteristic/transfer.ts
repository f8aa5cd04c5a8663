// One OT for each row of the sender, in which the receiver takes the row or nothing
// (Garimella et al. 2021, Figure 8, steps 2 to 4).
import { gatherRows, type Rows } from '../../blocks/bins/index.ts';
import {
  openOtReceiver,
  openOtSender,
  receiveCorrections,
  sendCorrections,
} from '../../blocks/random-ot/index.ts';
import { selectRows, xorAndWipe } from '../../blocks/rows.ts';
import type { Role } from '../../wire/index.ts';
import type { Setting } from './method.ts';

const PHASE = 'transferring';

/** Offers `rows[order[i]]` in the i-th transfer. */
export async function* offerRows(
  { run, senderSize: count }: Setting,
  rows: Uint8Array,
  width: number,
  order: Uint32Array,
): Role<void> {
  if (count === 0) return;
  const ots = yield* openOtSender(run);
  const source = { data: run.share(rows), count: rows.length / width, width };
  yield* sendCorrections(run, ots, { phase: PHASE, count, bytes: width }, async (round, flips, zero, one) =>
    xorAndWipe(
      run,
      await selectRows(run, flips, one, zero, width),
      await gatherRows(run, source, order.subarray(round.start, round.start + round.count)),
    ),
  );
  source.data.free();
}

/** Row i of the result is the sender's where bit i of `wanted` is set, and random elsewhere. */
export async function* takeRows(
  setting: Setting,
  wanted: Uint8Array,
  width: number,
): Role<Rows & { data: Uint8Array }> {
  const { run, senderSize: count } = setting;
  const data = run.secret(new Uint8Array(count * width));
  if (count === 0) return { data, count, width };
  const ots = yield* openOtReceiver(run, count, setting);
  const transfers = { phase: PHASE, count, bytes: width };
  yield* receiveCorrections(run, ots, transfers, wanted, async ({ start }, _choices, pads, sealed) => {
    const opened = await xorAndWipe(run, pads, sealed);
    data.set(opened, start * width);
    run.wipe(opened);
  });
  return { data, count, width };
}
