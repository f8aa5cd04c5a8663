// Every protocol, on the smallest input that makes it send all its messages.
import { onTestFinished, vi } from 'vitest';
import * as cost from '../../ts/blocks/cost.ts';
import {
  receiveChosenOt,
  sendChosenOt,
  softSpokenReceiver,
  softSpokenSender,
} from '../../ts/blocks/ot/index.ts';
import { connectShards } from '../../ts/cluster/gateway.ts';
import { answerGateway } from '../../ts/cluster/shard.ts';
import { channelPair, connect, type Sender } from '../../ts/index.ts';
import { queryBytes } from '../../ts/lookup/methods/fhe/plan.ts';
import { asShard, fheSharding } from '../../ts/lookup/methods/fhe/sharding.ts';
import { Opening } from '../../ts/lookup/protocol.ts';
import * as platform from '../../ts/node/platform.ts';
import {
  cardinality,
  intersection,
  predicate,
  privateId,
  shares,
  sum,
  totals,
  union,
} from '../../ts/pair/index.ts';
import { METHODS, NAMED_ONLY } from '../../ts/pair/intersection/methods.ts';
import { withRun } from '../../ts/runtime/index.ts';
import { dialWith } from '../../ts/wire/dial.ts';
import { both, decodeFrame, encodeFrame, expect, message, send } from '../../ts/wire/index.ts';
import { SECRET_BYTES, secureAsListener } from '../../ts/wire/secure-channel.ts';
import { randomRows, tableOf, tuningWith } from '../fhe/support.ts';
import { clientOf, fixedKey, mapCache, names, senderOf } from '../lookup/support.ts';
import type { Protocol } from '../support/faults.ts';
import { guarded } from '../support/guards.ts';
import { playRole } from '../support/roles.ts';

type Table = Record<string, () => Protocol | Promise<Protocol>>;

function lookup(sender, options = {}, items = names(2, 19)): Protocol {
  const ask = async (channel) => {
    const client = await connect(channel, options);
    await client.intersect(items).finally(() => client.close());
  };
  return { parties: [(channel) => sender.answer(channel), ask] };
}

/** The client's greeting offers version 1 alone, so that both sides run their adapters. */
function inVersion1({ parties: [sender, client] }: Protocol): Protocol {
  const older = (channel) => ({
    receive: () => channel.receive(),
    close: () => channel.close(),
    send(bytes) {
      const frame = decodeFrame(bytes);
      if (frame.tag !== Opening.tag || frame.stream !== 1) return channel.send(bytes);
      const payload = Opening.encode({ versions: { least: 1, most: 1 } });
      return channel.send(encodeFrame({ ...frame, payload }));
    },
  });
  return { parties: [sender, (channel) => client(older(channel))] };
}

const labelled = names(20).map((item) => ({ item, label: item }));
const dhSender = (entries, options = {}) => senderOf(entries, { method: 'dh', key: fixedKey(), ...options });
const fheSender = (entries) => senderOf(entries, { method: 'fhe', key: fixedKey(), querySize: 2 });
const proof = ({ publicKey }) => ({ publicKey });

/** The client's cache stays as it was before the change. */
async function cached(entries, change = {}) {
  const [sender, cache] = [await dhSender(entries), mapCache()];
  await (await clientOf(sender, { cache })).intersect([]);
  await sender.update(change);
  return lookup(sender, { cache: { get: cache.get, set: async () => {} } });
}

/** A gateway first checks that its shard is there, and then opens a connection for the evaluation. */
async function gatewayAndShard(spoiled: 'check' | 'evaluation'): Promise<Protocol> {
  const table = await tableOf(randomRows(1, 5), { querySize: 2 });
  const { plan, groups } = table;
  const gateway = async (channel) => {
    const [clean, far] = channelPair();
    const connections = spoiled === 'check' ? [channel] : [clean, channel];
    const other = spoiled === 'check' || answerGateway(far, asShard(table));
    vi.spyOn(platform, 'dial').mockImplementation(async () => connections.shift());
    const set = { folder: 'set', key: fixedKey(), shards: 1 };
    const [ask] = await Promise.all([connectShards(set, ['ws://shard.invalid']), other]);
    if (spoiled === 'check') return;
    await withRun({}, async (run) => {
      const joined = fheSharding.join(table.parameters, [groups], tuningWith({ querySize: 2 }), ask);
      for await (const _ of joined.evaluate(run, 0, new Uint8Array(queryBytes(plan))));
    });
  };
  return { parties: [gateway, (channel) => answerGateway(channel, asShard(table))] };
}

export const LOOKUPS: Table = {
  dh: async () => lookup(await dhSender(names(20))),
  'dh with labels and a proof': () => dhSender(labelled).then((sender) => lookup(sender, proof(sender))),
  'dh with a fixed base and a proof': () =>
    dhSender(names(20)).then((sender) => lookup(sender, proof(sender), names(16, 10))),
  'dh on FourQ with a proof': () =>
    dhSender(names(20), { suite: 'fourq' }).then((sender) => lookup(sender, proof(sender))),
  'dh with a current filter': () => cached(names(20)),
  'dh with a delta': () => cached(names(20), { add: names(1, 20), remove: names(1) }),
  'dh with a delta of labels': () =>
    cached(labelled, { add: [{ ...labelled[19], label: '' }], remove: names(1) }),
  async 'dh with a sketch'() {
    const [older, cache] = [await dhSender(names(900)), mapCache()];
    await (await clientOf(older, { cache })).intersect([]);
    return lookup(await dhSender(names(900, 2)), { cache: { get: cache.get, set: async () => {} } });
  },
  'dh in version 1': async () => inVersion1(lookup(await dhSender(labelled))),
  'dh with a delta in version 1': () => cached(names(20), { add: names(1, 20) }).then(inVersion1),
  'dh with prefix bits': async () =>
    lookup(await dhSender(labelled, { prefixBits: 3 }), { allowPrefixBits: 3 }),
  fhe: async () => lookup(await fheSender(names(20))),
  'fhe with labels and a proof': () =>
    fheSender([{ item: names(1, 19)[0], label: 'a' }]).then((sender) => lookup(sender, proof(sender))),
  'fhe-direct': async () =>
    lookup(await senderOf(['abcd'], { method: 'fhe-direct', querySize: 2 }), {}, ['abcd']),
  pir: async () => lookup(await senderOf(names(20), { method: 'pir', key: fixedKey() }), {}, names(1, 19)),
  'pir with labels and prefix bits': async () => {
    const sender = await senderOf(labelled, { method: 'pir', key: fixedKey(), prefixBits: 3 });
    return lookup(sender, { allowPrefixBits: 3 }, names(1, 19));
  },
  "a gateway's check of a shard": () => gatewayAndShard('check'),
  "a shard's evaluation": () => gatewayAndShard('evaluation'),
};

/** `maxPeerItems` is what bounds the memory that a peer's size can claim. */
function pairing(operation, common, senderOptions = {}, receiverOptions = {}, [theirs, mine] = [2, 3]) {
  const options = { ...common, maxPeerItems: 100 };
  return (): Protocol => ({
    parties: [
      (channel) => operation.send(channel, names(theirs), { ...options, ...senderOptions }),
      (channel) => operation.receive(channel, names(mine, 1), { ...options, ...receiverOptions }),
    ],
  });
}

const valuesFor = (count: number) => ({ values: { spend: new Int32Array(count).fill(5) } });
const where = { where: [{ spend: { gt: 1, lt: 9 } }, { spend: { eq: 0 } }] };
const byMethod = (methods: string[], rows: (method: string) => Table): Table =>
  Object.fromEntries(
    methods.flatMap((method) =>
      Object.entries(rows(method)).map(([name, row]) => [`${name} by ${method}`, row]),
    ),
  );

/** Silent OT is the last kind on offer, and the quickest only for sets too large to run hundreds of times. */
function silentSwitching(): Protocol {
  const choice = vi.spyOn(cost, 'quickest').mockImplementation((choices) => choices.at(-1));
  onTestFinished(() => choice.mockRestore());
  return pairing(cardinality, { method: 'switching' })();
}

function chosenOt(): Protocol {
  const given = {
    count: 8,
    bytes: 1,
    choices: new Uint8Array(1),
    zero: new Uint8Array(8),
    one: new Uint8Array(8),
  };
  async function* sender(run) {
    yield* sendChosenOt(run, yield* softSpokenSender(run, 2), given);
  }
  async function* receiver(run) {
    yield* receiveChosenOt(run, yield* softSpokenReceiver(run, 2), given);
  }
  return { parties: [(channel) => playRole(channel, sender), (channel) => playRole(channel, receiver)] };
}

export const PAIRINGS: Table = {
  ...byMethod(['dh', 'switching'], (method) => ({
    cardinality: pairing(cardinality, { method, mutual: true }),
    sum: pairing(sum, { method, mutual: true }, valuesFor(2)),
    union: pairing(union, { method, mutual: true }),
    shares: pairing(shares, { method, items: true }, valuesFor(2)),
    privateId: pairing(privateId, { method }),
  })),
  ...byMethod(Object.keys({ ...METHODS, ...NAMED_ONLY }), (method) => ({
    intersection: pairing(intersection, { method, mutual: true }),
  })),
  'totals of records, under a threshold and with noise': () => {
    const options = { normalize: { a: 'none' }, announcedSize: 2, maxPeerItems: 100 };
    const records = names(2).map((name) => ({ a: name }));
    const terms = { ...valuesFor(2), minCount: 1, noise: { epsilon: 1, clamp: { spend: [0, 9] } } };
    return {
      parties: [
        (channel) => totals.send(channel, records, { ...options, ...terms }),
        (channel) => totals.receive(channel, records, options),
      ],
    };
  },
  'intersection of labelled records': () => {
    const options = { method: 'voprf', normalize: { a: 'none', b: 'none' }, maxPeerItems: 100 };
    const records = names(2).map((name) => ({ a: name, b: name }));
    const entries = records.map((item) => ({ item, label: 'label' }));
    return {
      parties: [
        (channel) => intersection.send(channel, entries, options),
        (channel) => intersection.receive(channel, records, options),
      ],
    };
  },
  'intersection by fhe, with the larger set sending': pairing(
    intersection,
    { method: 'fhe' },
    {},
    {},
    [3, 2],
  ),
  ...byMethod(['ot', 'silent'], (method) => ({
    "a predicate on the sender's values": pairing(predicate, { method }, valuesFor(2), where),
    "a predicate on the receiver's values": pairing(predicate, { method }, where, valuesFor(3)),
  })),
  'cardinality by switching over silent OT': silentSwitching,
  'chosen-message OT': chosenOt,
};

/** The handshake, and a short run on the channel that it gives. */
export function invitation(): Protocol {
  const Greeting = message.raw('test.greeting');
  const greet = (channel) =>
    playRole(channel, () => both(send(Greeting, Buffer.from(names(1)[0])), expect(Greeting, { atMost: 99 })));
  const address = `ws://listener.invalid/#${'00'.repeat(SECRET_BYTES)}`;
  return {
    sealed: true,
    parties: [
      (channel) => dialWith(() => ({ channel, opened: Promise.resolve() }), address).then(greet),
      (channel) => secureAsListener(channel, new Uint8Array(SECRET_BYTES)).then(greet),
    ],
  };
}

/** Loads a damaged set, and if that passes asks and updates it, all under the guards. Gives the load's code. */
export async function useSender(where: string, load, options = {}) {
  let sender: Sender;
  const [refusal] = await guarded(where, async () => {
    sender = await load();
  });
  if (refusal) return refusal.code;
  const items = ['1001', '2000', '3000', '4000'];
  const channels = channelPair();
  const { parties } = lookup(sender, { allowPrefixBits: 24, ...options }, items);
  await guarded(where, ...parties.map((party, side) => () => party(channels[side])));
  await guarded(where, () => sender.update({ add: items.slice(2), remove: items.slice(0, 1) }));
  await sender.close();
}
