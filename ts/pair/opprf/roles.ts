// A count and sums by circuit PSI, for parties that follow the protocol. Nothing is opened before the end:
// flags for the bins, then for the records, then shares of each figure, and at last the release.
import { binCount, itemOf } from '../../blocks/bins/index.ts';
import { packBits } from '../../blocks/bits.ts';
import {
  type OtLink,
  type OtReceiver,
  type OtSender,
  openOtReceiver,
  openOtSender,
} from '../../blocks/random-ot/index.ts';
import type { WideValues } from '../../blocks/wide-integers.ts';
import { concatBytes } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import type { Outcome, Session } from '../session/index.ts';
import { receiveFlags, sendFlags } from './flags.ts';
import { comparedLists, figureBytes, type Layout, workOf } from './layout.ts';
import { type OwnedTable, receiveRecordFlags, sendRecordFlags } from './records.ts';
import { type Figures, receiveRelease, sendRelease } from './release.ts';
import { receiveWeights, sendWeights } from './weights.ts';

export type Setting = Pick<Session<unknown>, 'run' | 'seed'> & OtLink;

export interface SenderInput {
  /** The distinct digests of each kind. */
  readonly digests: readonly Uint8Array[];
  /** For records: the row of each of those digests, or NO_KEY. Otherwise digest i has row i, if there is one. */
  readonly owners?: readonly Uint32Array[];
  readonly rows: number;
  readonly columns: readonly WideValues[];
  /** Added to each figure before it is compared or opened. */
  readonly noise?: readonly bigint[];
}

async function* senderShares(
  setting: Setting,
  ots: OtSender,
  layout: Layout,
  input: SenderInput,
): Role<bigint[]> {
  const { run } = setting;
  const widths = figureBytes(layout);
  const parts: Uint8Array[] = [];
  const tables: OwnedTable[] = [];
  for (const list of comparedLists(layout)) {
    const { flags, table } = yield* sendFlags(setting, ots, layout, list, input.digests[list]);
    parts.push(flags);
    tables.push({ table, owners: input.owners?.[list] ?? new Uint32Array(0) });
  }
  if (parts.length === 0) return widths.map(() => 0n);

  const weighed = layout.ofRecords
    ? yield* sendRecordFlags(run, ots, run.secret(concatBytes(parts)), tables, input.rows)
    : {
        flags: run.secret(packBits(parts[0])),
        rows: run.secret(tables[0].table.map(itemOf)),
      };
  const ones = layout.countBytes > 0 ? [{ values: new BigInt64Array(input.rows).fill(1n) }] : [];
  return yield* sendWeights(run, ots, widths, weighed, [...ones, ...input.columns]);
}

async function* receiverShares(
  setting: Setting,
  ots: OtReceiver,
  layout: Layout,
  digests: readonly Uint8Array[],
): Role<bigint[]> {
  const { run } = setting;
  const widths = figureBytes(layout);
  const parts: Uint8Array[] = [];
  let keys = 0;
  for (const list of comparedLists(layout)) {
    parts.push(yield* receiveFlags(setting, ots, layout, list, digests[list]));
    keys += layout.lists[list].senderSize;
  }
  if (parts.length === 0) return widths.map(() => 0n);

  const weighed = layout.ofRecords
    ? { flags: yield* receiveRecordFlags(run, ots, run.secret(concatBytes(parts)), keys), count: keys }
    : { flags: run.secret(packBits(parts[0])), count: binCount(keys) };
  return yield* receiveWeights(run, ots, widths, weighed);
}

export async function* sender(setting: Setting, layout: Layout, input: SenderInput): Role {
  const ots = yield* openOtSender(setting.run);
  const shares = yield* senderShares(setting, ots, layout, input);
  const noisy = shares.map((share, figure) => share + (input.noise?.[figure] ?? 0n));
  yield* sendRelease(setting.run, ots, layout, noisy);
}

/** Gives undefined below the threshold. */
export async function* receiver(
  setting: Setting,
  layout: Layout,
  digests: readonly Uint8Array[],
): Role<Outcome<Figures | undefined>> {
  const ots = yield* openOtReceiver(setting.run, workOf(layout).ots, setting);
  const shares = yield* receiverShares(setting, ots, layout, digests);
  return yield* receiveRelease(setting.run, ots, layout, shares);
}
