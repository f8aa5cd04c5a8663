// A random OT of one bit is symmetric (Wolf and Wullschleger 2006), so one source serves both directions.
// The old sender's choice is the XOR of its pads, and the old receiver's pads differ by its choice.
import type { Run } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import { xorBytes } from '../rows.ts';
import type { Drawn, OtReceiver, OtSender, Pads } from './source.ts';

/** Gives pads of one bit only. */
export function reverseSender(run: Run, ots: OtSender): OtReceiver {
  return {
    isSilent: !ots.isSilent,
    recycle: (...spent) => run.wipe(...spent),
    async *draw(count): Role<Drawn> {
      const { zero, one } = yield* ots.draw(count, 1);
      const choices = run.secret(await xorBytes(run, zero, one));
      ots.recycle(one);
      return { choices, pads: zero };
    },
  };
}

/** Gives pads of one bit only. */
export function reverseReceiver(run: Run, ots: OtReceiver): OtSender {
  return {
    isSilent: !ots.isSilent,
    recycle: (...spent) => run.wipe(...spent),
    async *draw(count): Role<Pads> {
      const { choices, pads } = yield* ots.draw(count, 1);
      const one = run.secret(await xorBytes(run, pads, choices));
      ots.recycle(choices);
      return { zero: pads, one };
    },
  };
}
