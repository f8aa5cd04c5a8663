// The permuted characteristic by oblivious switching (Garimella et al. 2021, Figure 6).
// The sender is the figure's Alice, and the receiver its Bob.

import { binChoices, binCount, cuckooHash, gatherRows, itemOf, NONE } from '../../blocks/bins/index.ts';
import type { Cost } from '../../blocks/cost.ts';
import { receiveEquality, sendEquality } from '../../blocks/equality/index.ts';
import { forEachIndex } from '../../blocks/loop.ts';
import { type Programming, programOprf, queryOprf, storeShape } from '../../blocks/okvs/index.ts';
import { OT_SETUP } from '../../blocks/ot/index.ts';
import { kindsFor, openOtReceiver, openOtSender, transferCost } from '../../blocks/random-ot/index.ts';
import { xorAndWipe } from '../../blocks/rows.ts';
import {
  chooseRows,
  drawSelection,
  holdRows,
  type NetworkShape,
  route,
  SECONDS_A_SWITCH,
  switchCount,
} from '../../blocks/switching/index.ts';
import { handled, randomBytes } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import {
  type Agreement,
  DIGEST_BYTES,
  deriveSeed,
  digestRows,
  known,
  type Outcome,
} from '../session/index.ts';
import type { CharacteristicMethod, Setting } from './method.ts';

const OPRF_ROW_BYTES = 56;
const SECONDS_A_KEY = 2e-6;

/**
 * Each of the sender's keys passes wrongly if either its value or its equality tag collides. At 42 + log n
 * bits those come to 2^-41 together, which leaves the rest of 2^-40 to the hashing.
 */
export function valueBytes(senderSize: number): number {
  return Math.max(8, Math.ceil((42 + 32 - Math.clz32(senderSize - 1)) / 8));
}

function networkShape(senderSize: number): NetworkShape {
  return { inputs: binCount(senderSize), outputs: senderSize, width: valueBytes(senderSize), added: 0 };
}

async function programming(setting: Setting): Promise<Programming> {
  const { senderSize, receiverSize } = setting;
  const seed = await deriveSeed(setting, 'characteristic hints');
  return { seed, programmerSize: receiverSize, querierSize: senderSize, width: valueBytes(senderSize) };
}

async function* send(setting: Setting, digests: Uint8Array): Role<Uint32Array> {
  const { run, senderSize: count } = setting;
  const shape = networkShape(count);
  const { inputs: bins, width } = shape;

  // Steps 1 and 6. Routing goes on beside the next steps.
  const table = run.secret(await cuckooHash(run, digestRows({ digests, count }), bins));
  const selection = await drawSelection(run, bins, count, (bin) => table[bin] !== NONE);
  const routing = handled(route(run, selection, count));
  const order = run.secret(new Uint32Array(count));
  await forEachIndex(run, count, (row) => {
    order[row] = itemOf(table[selection[row]]);
  });

  // Steps 2 and 5.
  const hinted = run.secret(yield* queryOprf(run, await programming(setting), digests, table));

  // Steps 7 to 9.
  const ots = yield* openOtReceiver(run, switchCount(bins, count), setting);
  const shares = yield* chooseRows(run, ots, shape, await routing);
  const shuffled = await gatherRows(run, { data: hinted, count, width }, order);
  yield* sendEquality(run, { count, width }, run.secret(await xorAndWipe(run, shares, shuffled)));
  return order;
}

async function* receive(setting: Setting, digests: Uint8Array): Role<Outcome<Uint8Array>> {
  const { run, senderSize: count } = setting;
  const shape = networkShape(count);
  const { inputs: bins, width } = shape;

  // Steps 2 to 4.
  const secrets = run.secret(randomBytes(bins * width));
  const secretRows = { data: run.share(secrets), count: bins, width };
  yield* programOprf(run, await programming(setting), digests, async (members) => {
    const rows = digestRows({ digests: members, count: members.length / DIGEST_BYTES });
    const choices = await binChoices(run, rows, bins);
    return gatherRows(run, secretRows, choices).finally(() => run.wipe(choices));
  });
  secretRows.data.free();

  // Steps 7 and 9.
  const ots = yield* openOtSender(run);
  const shares = yield* holdRows(run, ots, shape, secrets);
  return known(run.secret(yield* receiveEquality(run, { count, width }, shares)));
}

function cost(plan: Agreement<unknown>): Cost {
  const { senderSize, receiverSize, bandwidth } = plan;
  const { inputs: bins, width } = networkShape(senderSize);
  const switches = switchCount(bins, senderSize);
  const { shards, columns } = storeShape(receiverSize, width);
  const ots = transferCost(switches, bandwidth, kindsFor(plan));
  const oprfRows = bins + senderSize;
  const values = switches + shards * columns + senderSize;
  return {
    bytes: 2 * OT_SETUP.bytes + ots.bytes + OPRF_ROW_BYTES * oprfRows + width * values,
    seconds:
      2 * OT_SETUP.seconds +
      ots.seconds +
      SECONDS_A_SWITCH * switches +
      SECONDS_A_KEY * (senderSize + receiverSize),
  };
}

export const switchingCharacteristic = {
  send,
  receive,
  cost,
  maxItems: 2 ** 24,
} satisfies CharacteristicMethod;
