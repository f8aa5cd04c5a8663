import { createRequire } from 'node:module';
import { firstRelease } from '../../test/release/first-release.ts';
import { type Client, channelPair, connect, countMatches, type FilterCache, Sender } from '../../ts/index.ts';
import { encodeSender, senderFromRecords, stateOf } from '../../ts/lookup/internal.ts';
import { ask, clientOf, trafficOf } from '../cases/lookup.ts';
import { addresses, byTurns, check, format, measure } from '../harness/measure.ts';
import { shaped } from '../harness/shaped.ts';
import type { Context, Suite } from '../harness/suite.ts';

const LINK = { mbit: 100, roundTripMs: 10 };
const LABEL_BYTES = 16;
/** What sealing adds to a label. */
const SEALED_BYTES = LABEL_BYTES + 30;

/** A replica with the same contents and no history, as after a restart on a newly published set. */
function replicaOf(sender: Sender): Promise<Sender> {
  const { key, settings, local } = stateOf(sender);
  return senderFromRecords({ key, settings, records: local.records });
}

/** Holds the sender's filter as it is now, and takes no later one. */
async function cacheOf(sender: Sender): Promise<FilterCache> {
  const entries = new Map<string, Uint8Array>();
  const get: FilterCache['get'] = async (key) => entries.get(key);
  await ask(
    await clientOf(sender, { cache: { get, set: async (key, value) => void entries.set(key, value) } }),
    0,
    1,
  );
  return { get, set: async () => {} };
}

async function visit(
  sender: Sender,
  cache: FilterCache | false,
  item: string,
): Promise<{ ms: number; bytes: number }> {
  const [near, far] = channelPair().map((channel) => shaped(channel, LINK));
  void sender.answer(far);
  const client = await connect(near, { cache });
  const { matches, stats } = await client.intersect([item]).finally(() => client.close());
  check(matches.length === 1, 'catching up');
  return { ms: stats.ms, bytes: trafficOf(stats) };
}

async function catchingUp(base: Sender, labelled: boolean, { quick, report }: Context): Promise<void> {
  const size = base.size;
  const entries = (items: Iterable<string>): Parameters<Sender['update']>[0]['add'] =>
    labelled ? Array.from(items, (item) => ({ item, label: 'another' })) : items;
  const cache = await cacheOf(base);
  const unchanged = await visit(base, cache, 'user0@example.com');
  for (const changes of quick ? [1, 100] : [1, 100, 10_000]) {
    const changed = await replicaOf(base);
    // A new label is the dearest change: one entry goes, and one comes.
    const [removed, first] = labelled ? [0, size - changes] : [Math.floor(changes / 2), size];
    await changed.update({ remove: addresses(removed), add: entries(addresses(changes - removed, first)) });
    const replica = await replicaOf(changed);
    const item = `user${first}@example.com`;
    const bytes = (await visit(replica, cache, item)).bytes - unchanged.bytes;
    const most = changes * (64 + (labelled ? SEALED_BYTES : 0)) + 4096;
    report({
      name: `${format.size(size)}, ${format.size(changes)} ${labelled ? 'new labels' : 'changes'}: catching up with no history`,
      measured: `${format.bytes(bytes)}`,
      target: `at most ${format.bytes(most)}`,
      met: bytes <= most,
    });
    if (changes !== 100 || labelled) continue;
    const [delta, whole] = await byTurns(5, [
      () => visit(replica, cache, item),
      () => visit(replica, false, item),
    ]);
    report({
      name: 'Its time at 100 Mbit/s, against a full download',
      measured: `${format.percent(delta.ms / whole.ms)}: ${format.time(delta.ms)}, against ${format.time(whole.ms)}`,
      target: 'under a third',
      met: delta.ms < whole.ms / 3,
    });
    const passing = quick ? 1000 : 50_000;
    for (const side of ['add', 'remove']) {
      for (let at = 0; at < passing; at += 1000)
        await changed.update({ [side]: addresses(1000, 2 * size + at) });
    }
    report({
      name: `The same, after ${format.size(2 * passing)} changes in between that cancel out`,
      measured: format.bytes((await visit(await replicaOf(changed), cache, item)).bytes - unchanged.bytes),
    });
  }
}

async function updating(base: Sender, { report }: Context): Promise<void> {
  const before = await firstRelease<{ loadSender(from: unknown): Promise<Sender> }>(
    'veilset/node',
  ).loadSender(encodeSender(base));
  const [cache, today] = [await cacheOf(base), await replicaOf(base)];
  await today.update({ add: addresses(1, 3 * base.size) });
  // A replica keeps its sketch current once a client has needed it.
  const replica = await replicaOf(today);
  await visit(replica, cache, 'user0@example.com');
  const rivals = [replica, before].map((sender) => {
    let turn = 0;
    return async () => ({
      ms: (await measure(() => sender.update({ add: addresses(100, 4 * base.size + 100 * turn++) }))).ms,
    });
  });
  const [now, then] = await byTurns(30, rivals);
  report({
    name: 'Adding 100 items, against the first release',
    measured: `${format.ratio(now.ms / then.ms)}: ${format.time(now.ms)}, against ${format.time(then.ms)}`,
    target: 'at most 1.5×',
    met: now.ms <= 1.5 * then.ms,
  });
}

async function remembering(sender: Sender, { report }: Context): Promise<void> {
  const charged: number[] = [];
  const [near, far] = channelPair();
  void sender.answer(far, { admit: ({ items }) => charged.push(items) > 0 });
  const client = await connect(near, { remember: true });
  await client.intersect(addresses(2240));
  const { matches, stats } = await client.intersect(addresses(2250));
  check(matches.length === 2250, 'remember');
  await client.close();
  report({
    name: 'With `remember`, a second sync of 2,250 keys with 10 new ones',
    measured: `${charged[1]} charged, ${format.bytes(trafficOf(stats))}, ${format.time(stats.ms)}`,
    target: '10 charged',
    met: charged[1] === 10,
  });
}

/** Its setup message holds 2,000 items and not the whole set, which can only flatter it. */
async function countByPsiJs(mine: string[]): Promise<() => number> {
  const psi = await createRequire(import.meta.url)('@openmined/psi.js')();
  const [server, client] = [psi.server.createWithNewKey(false), psi.client.createWithNewKey(false)];
  const setup = server.createSetupMessage(1e-9, mine.length, [...addresses(2000)], psi.dataStructure.GCS);
  return () => client.getIntersectionSize(setup, server.processRequest(client.createRequest(mine)));
}

async function counting({ quick, report }: Context): Promise<void> {
  const size = quick ? 2000 : 200_000;
  const client: Client = await clientOf(
    await Sender.create(addresses(size), { method: 'dh', reveal: 'count' }),
  );
  const mine = [...addresses(50), ...addresses(50, size)];
  const byPsiJs = await countByPsiJs(mine);
  const [{ ms, bytes }, { ms: theirs }] = await byTurns(30, [
    async () => {
      const { ms, result } = await measure(() => countMatches(client, mine));
      check(result.count === 50, 'the count');
      return { ms, bytes: trafficOf(result.stats) };
    },
    async () => {
      const { ms, result } = await measure(byPsiJs);
      check(result === 50, 'psi.js');
      return { ms };
    },
  ]);
  await client.close();
  report({
    name: `A count of 100 items against ${format.size(size)}, on a cached filter`,
    measured: `${format.bytes(bytes)}, ${format.time(ms)}: ${format.ratio(theirs / ms)} as quick as psi.js`,
    target: 'under 10 KB, and at least 10×',
    met: bytes < 10_000 && theirs >= 10 * ms,
  });
}

export const suite: Suite = {
  title: 'Contact discovery: catching up, remembering and counting',
  method:
    'Both sides run in one process, on all cores. A returning client has the filter in its cache, and meets a replica that has never seen ' +
    'its version. Its traffic is both directions, less that of a visit with no change. Its time includes connecting and reading the cache, over ' +
    `a link shaped to ${LINK.mbit} Mbit/s and ${LINK.roundTripMs} ms. Labels have ${LABEL_BYTES} bytes, and take ${SEALED_BYTES} sealed. psi.js has one thread, and a set of 2,000.`,
  async run(context): Promise<void> {
    const size = context.quick ? 2 ** 14 : 2 ** 20;
    const plain = await Sender.create(addresses(size), { method: 'dh' });
    await catchingUp(plain, false, context);
    await updating(plain, context);
    await remembering(plain, context);
    await plain.close();
    const entries = Array.from(addresses(size), (item) => ({ item, label: 'first' }));
    await catchingUp(await Sender.create(entries, { method: 'dh', labelBytes: LABEL_BYTES }), true, context);
    await counting(context);
  },
};
