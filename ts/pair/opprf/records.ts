// From a shared flag for each bin of each kind to one for each of the sender's records.
//
// A switching network on single bits puts the flags of each record's keys side by side. A running OR, which
// starts anew at each record, then leaves a record's flag at its last key. Only the sender knows the order and
// the starts, so the receiver learns no more than how many keys there are.

import { totalsCorrectSwitches, totalsCrossSwitches } from '#kernels/totals';
import { gatherRows, itemOf, NONE } from '../../blocks/bins/index.ts';
import { bytesForBits, packBits } from '../../blocks/bits.ts';
import { gatesOfReceiver, gatesOfSender, runningOr } from '../../blocks/gates/index.ts';
import { NO_KEY } from '../../blocks/keys/index.ts';
import { forEachIndex } from '../../blocks/loop.ts';
import {
  type OtReceiver,
  type OtSender,
  receiveCorrections,
  reverseReceiver,
  reverseSender,
  sendCorrections,
  type Transfers,
} from '../../blocks/random-ot/index.ts';
import { xorAndWipe } from '../../blocks/rows.ts';
import { route, switchCount } from '../../blocks/switching/index.ts';
import type { Run } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';

/** The sender's cuckoo table of one kind, and the record of each of that kind's keys, or NO_KEY. */
export interface OwnedTable {
  readonly table: Uint32Array;
  readonly owners: Uint32Array;
}

interface Grouping {
  /** The bins of all tables, numbered on: those of each record together, and the empty ones last. */
  readonly order: Uint32Array;
  /** For each key in that order, 1 if the one before it is of the same record. */
  readonly continues: Uint8Array;
  /** For each key in that order, its record if it is that record's last, and else NONE. */
  readonly rows: Uint32Array;
}

/** A counting sort. Keys of no record stand together, as if of one more record, and so do empty bins. */
async function groupByRecord(run: Run, tables: readonly OwnedTable[], records: number): Promise<Grouping> {
  const [ownerless, empty] = [records, records + 1];
  const groups = run.secret(new Uint32Array(tables.reduce((total, { table }) => total + table.length, 0)));
  const ends = run.secret(new Uint32Array(empty + 1));
  let next = 0;
  for (const { table, owners } of tables) {
    await forEachIndex(run, table.length, (bin) => {
      const owner = table[bin] === NONE ? empty : owners[itemOf(table[bin])];
      groups[next] = owner === NO_KEY ? ownerless : owner;
      ends[groups[next++]]++;
    });
  }
  const keys = groups.length - ends[empty];
  await forEachIndex(run, empty, (group) => {
    ends[group + 1] += ends[group];
  });

  const order = run.secret(new Uint32Array(groups.length));
  await forEachIndex(run, groups.length, (bin) => {
    order[--ends[groups[bin]]] = bin;
  });
  const continues = run.secret(new Uint8Array(keys));
  const rows = run.secret(new Uint32Array(keys));
  await forEachIndex(run, keys, (key) => {
    const group = groups[order[key]];
    continues[key] = Number(key > ends[group]);
    rows[key] = group < records && key + 1 === ends[group + 1] ? group : NONE;
  });
  run.wipe(groups, ends);
  return { order, continues, rows };
}

/** OTs with pads of one bit come in whole bytes. */
const transfersOf = (inputs: number, outputs: number): Transfers => ({
  phase: 'switching',
  count: 8 * bytesForBits(switchCount(inputs, outputs)),
  bytes: 1 / 8,
});

/** `flags` has a byte for each bin of each table. Gives a packed flag for each key, and the record that it stands for. */
export async function* sendRecordFlags(
  run: Run,
  ots: OtSender,
  flags: Uint8Array,
  tables: readonly OwnedTable[],
  records: number,
): Role<{ flags: Uint8Array; rows: Uint32Array }> {
  const { order, continues, rows } = await groupByRecord(run, tables, records);
  const [inputs, outputs] = [flags.length, rows.length];
  const wires = run.allocate(inputs);
  yield* receiveCorrections(
    run,
    reverseSender(run, ots),
    transfersOf(inputs, outputs),
    await route(run, order, outputs),
    (round, settings, pads, corrections) =>
      totalsCrossSwitches(run, { wires, inputs, outputs, ...round, settings, pads, corrections }),
  );
  const own = await gatherRows(run, { data: flags, count: inputs, width: 1 }, order.subarray(0, outputs));
  const switched = run.secret(await xorAndWipe(run, own, await wires.read(0, outputs)));
  wires.free();

  const [matches, links] = [run.secret(packBits(switched)), run.secret(packBits(continues))];
  return { flags: yield* runningOr(run, gatesOfSender(run, ots), matches, links, outputs), rows };
}

export async function* receiveRecordFlags(
  run: Run,
  ots: OtReceiver,
  flags: Uint8Array,
  outputs: number,
): Role<Uint8Array> {
  const inputs = flags.length;
  const wires = run.allocate(inputs);
  await wires.write(0, flags);
  const transfers = transfersOf(inputs, outputs);
  yield* sendCorrections(run, reverseReceiver(run, ots), transfers, async (round, flips, zero, one) => {
    const step = { wires, inputs, outputs, ...round, flips, zero, one };
    return (await totalsCorrectSwitches(run, step)).corrections;
  });
  const matches = run.secret(packBits(run.secret(await wires.read(0, outputs))));
  wires.free();
  // The sender holds the links whole, so this side's shares of them are zero.
  return yield* runningOr(run, gatesOfReceiver(run, ots), matches, new Uint8Array(matches.length), outputs);
}
