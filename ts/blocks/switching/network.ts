// The oblivious switching network (Garimella et al. 2021, Figure 2). The holder has rows, the chooser an
// injection into them, and each ends with shares of the chosen rows.
//
// The chooser sees only corrections under pads that it lacks, and the holder sees nothing. Each side's
// shares follow from its own view, so they are not independent of it: mask them before they are an output.
import { switchingCorrect, switchingCross } from '#kernels/switching';
import type { Region, Run } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import {
  type OtReceiver,
  type OtSender,
  receiveCorrections,
  sendCorrections,
  type Transfers,
} from '../random-ot/index.ts';
import { switchCount } from './routing.ts';

/** What a switch costs beside its OT. */
export const SECONDS_A_SWITCH = 0.05e-6;

export interface NetworkShape {
  readonly inputs: number;
  readonly outputs: number;
  /** Bytes in a row. */
  readonly width: number;
  /** How many leading 64-bit words of a row are shared modulo 2^64. The rest is shared by XOR. */
  readonly added: number;
}

function transfersOf({ inputs, outputs, width }: NetworkShape): Transfers {
  return { phase: 'switching', count: switchCount(inputs, outputs), bytes: width };
}

async function takeOutputs(run: Run, wires: Region, { outputs, width }: NetworkShape): Promise<Uint8Array> {
  const shares = run.secret(await wires.read(0, outputs * width));
  wires.free();
  return shares;
}

export async function* holdRows(
  run: Run,
  ots: OtSender,
  shape: NetworkShape,
  rows: Uint8Array,
): Role<Uint8Array> {
  const wires = run.allocate(rows.length);
  await wires.write(0, rows);
  yield* sendCorrections(run, ots, transfersOf(shape), async ({ start, count }, flips, pads0, pads1) => {
    return (await switchingCorrect(run, { ...shape, wires, start, count, flips, pads0, pads1 })).corrections;
  });
  return await takeOutputs(run, wires, shape);
}

/** `settings` come from `route`. */
export async function* chooseRows(
  run: Run,
  ots: OtReceiver,
  shape: NetworkShape,
  settings: Uint8Array,
): Role<Uint8Array> {
  const wires = run.allocate(shape.inputs * shape.width);
  yield* receiveCorrections(
    run,
    ots,
    transfersOf(shape),
    settings,
    ({ start, count }, choices, pads, corrections) =>
      switchingCross(run, { ...shape, wires, start, count, settings: choices, pads, corrections }),
  );
  return await takeOutputs(run, wires, shape);
}
