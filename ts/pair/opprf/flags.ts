// Circuit PSI for one list of keys (Pinkas, Schneider, Tkachenko and Yanai 2019). The sender places its keys
// one to a bin, and the receiver has a random secret for each bin. A programmable OPRF gives the sender that
// secret where the receiver holds the bin's key too, and a random string elsewhere. The two are then compared.
//
// Each side ends with a byte for each bin. The XOR of the two is 1 for a match, and else 0.
import { binChoices, binCount, cuckooHash, gatherEntries, gatherRows } from '../../blocks/bins/index.ts';
import { forEachIndex } from '../../blocks/loop.ts';
import {
  placesIn,
  receiveHints,
  type Store,
  sendHints,
  splitIntoShards,
  storeShape,
  WAYS,
} from '../../blocks/okvs/index.ts';
import { type PrtySetting, prtyOprfReceiver, prtyOprfSender } from '../../blocks/prty/index.ts';
import type { OtReceiver, OtSender } from '../../blocks/random-ot/index.ts';
import { xorAndWipe } from '../../blocks/rows.ts';
import { handled, type Run } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import { DIGEST_BYTES, deriveSeed, digestRows, type Session } from '../session/index.ts';
import { ReceiverMasks, SenderMasks } from './equality.ts';
import { firstLevel, type Layout, oprfValueBytes } from './layout.ts';

type Setting = Pick<Session<unknown>, 'run' | 'seed'>;

const DIGEST_WORDS = DIGEST_BYTES / 4;

async function partsOf(setting: Setting, layout: Layout, list: number): Promise<[PrtySetting, Store]> {
  const { senderSize, receiverSize } = layout.lists[list];
  const { width } = firstLevel(layout);
  // The OPRF's receiver is this operation's sender.
  const oprf = {
    run: setting.run,
    seed: await deriveSeed(setting, `opprf masks ${list}`),
    receiverSize: senderSize,
    valueBytes: oprfValueBytes(receiverSize),
    outputBytes: width,
    checked: false,
  };
  return [
    oprf,
    { ...storeShape(receiverSize, width), seed: await deriveSeed(setting, `opprf hints ${list}`) },
  ];
}

/**
 * The OPRF's inputs: `copies` of each digest, with a way added into each one's last word. So the sender can
 * unmask only the hint for the bin that it chose. Digests are pseudorandom, so the inputs stay distinct.
 */
async function withWays(
  run: Run,
  digests: Uint8Array,
  copies: number,
  wayOf: (input: number) => number,
): Promise<Uint8Array> {
  const given = new Uint32Array(digests.buffer, digests.byteOffset, digests.length / 4);
  const inputs = run.secret(new Uint8Array(copies * digests.length));
  const words = new Uint32Array(inputs.buffer);
  await forEachIndex(run, inputs.length / DIGEST_BYTES, (input) => {
    const [from, to] = [Math.floor(input / copies) * DIGEST_WORDS, input * DIGEST_WORDS];
    for (let word = 0; word < DIGEST_WORDS; word++) words[to + word] = given[from + word];
    words[to + DIGEST_WORDS - 1] ^= wayOf(input);
  });
  return inputs;
}

/** Gives the cuckoo table too. */
export async function* sendFlags(
  setting: Setting,
  ots: OtSender,
  layout: Layout,
  list: number,
  digests: Uint8Array,
): Role<{ flags: Uint8Array; table: Uint32Array }> {
  const { run } = setting;
  const count = layout.lists[list].senderSize;
  const [oprf, store] = await partsOf(setting, layout, list);
  const { width } = store;
  const table = run.secret(await cuckooHash(run, digestRows({ digests, count }), binCount(count)));
  const { bins, ways } = await placesIn(run, table, count);
  run.wipe(bins);

  const inputs = await withWays(run, digests, 1, (number) => ways[number]);
  const outputs = yield* prtyOprfReceiver(oprf, inputs);
  const hintMasks = run.secret(await outputs.data.read());
  outputs.data.free();
  run.wipe(inputs);

  const sharding = handled(splitIntoShards(run, digests, store.shards));
  const equality = new SenderMasks(run, ots, table.length, firstLevel(layout));
  yield* equality.drawAll();

  const hints = yield* receiveHints(run, store, await sharding, ways);
  const secrets = run.secret(await xorAndWipe(run, hints, hintMasks));
  const strings = run.secret(await gatherEntries(run, { data: secrets, count, width }, table));
  run.wipe(secrets, ways);

  const flags = yield* equality.compare(strings);
  // The two bytes were equal for a match.
  await forEachIndex(run, flags.length, (bin) => {
    flags[bin] ^= 1;
  });
  return { flags, table };
}

export async function* receiveFlags(
  setting: Setting,
  ots: OtReceiver,
  layout: Layout,
  list: number,
  digests: Uint8Array,
): Role<Uint8Array> {
  const { run } = setting;
  const bins = binCount(layout.lists[list].senderSize);
  const [oprf, store] = await partsOf(setting, layout, list);
  const { width } = store;
  const sharded = await splitIntoShards(run, digests, store.shards);

  const inputs = await withWays(run, sharded.sorted, WAYS, (input) => input % WAYS);
  const hintMasks = (yield* prtyOprfSender(oprf, inputs)).data;
  run.wipe(inputs);

  const equality = new ReceiverMasks(run, ots, bins, firstLevel(layout));
  yield* equality.drawAll();

  const secrets = { data: run.share(equality.strings), count: bins, width };
  yield* sendHints(run, store, sharded, async (members, rank) => {
    const count = members.length / DIGEST_BYTES;
    const choices = run.secret(await binChoices(run, digestRows({ digests: members, count }), bins));
    const values = run.secret(await gatherRows(run, secrets, choices));
    run.wipe(choices);
    return xorAndWipe(run, values, await hintMasks.read(WAYS * rank * width, values.length));
  });
  secrets.data.free();
  hintMasks.free();
  return yield* equality.compare();
}
