import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { StoredShard } from '../../ts/cluster/layout.ts';
import { Blobs, newFolder, publish } from '../../ts/cluster/manifest.ts';
import { withStore } from '../../ts/cluster/open-store.ts';
import { putRange } from '../../ts/cluster/ranges.ts';
import { connect } from '../../ts/index.ts';
import { stateOf, tuningOf } from '../../ts/lookup/internal.ts';
import { EncodedTable } from '../../ts/lookup/methods/pir/encoded.ts';
import { extentOf, PirShard, pirSharding, STORED_BLOCK_BYTES } from '../../ts/lookup/methods/pir/sharding.ts';
import { ID_BYTES } from '../../ts/lookup/set/records.ts';
import { type Run, toHex, withRun } from '../../ts/runtime/index.ts';
import { ask, trafficOf } from '../cases/lookup.ts';
import { inSetFolder, paddedRecords, REAL_ITEMS, realSender } from '../cases/pir.ts';
import { type Command, startCommand } from '../cases/service.ts';
import { format } from '../harness/measure.ts';
import { inProcess } from '../harness/processes.ts';
import type { Context, Suite } from '../harness/suite.ts';

const SHARDS = 2;
const PREFIX_BITS = 6;

interface PaddedSet {
  location: string;
  size: number;
  prefixBits: number;
}

/** Builds and stores one shard at a time. The random records are not stored, since no server of shards reads them. */
export async function publishPadded({ location, size, prefixBits }: PaddedSet): Promise<void> {
  const { key, settings, local } = stateOf(await realSender(REAL_ITEMS, prefixBits));
  const write = async (run: Run, blobs: Blobs): Promise<void> => {
    const shards: StoredShard[] = [];
    const parameters = await pirSharding.prepare(
      Array(SHARDS).fill(size / SHARDS),
      tuningOf(settings),
      async (plan) => {
        for (let shard = 0; shard < SHARDS; shard++) {
          const records = paddedRecords(local.records, size);
          const built = new PirShard(
            await EncodedTable.build(run, extentOf(plan, shard), records, STORED_BLOCK_BYTES),
          );
          shards[shard] = { groups: built.groups, table: [] };
          for (const chunk of built.save()) shards[shard].table.push(await blobs.put([chunk]));
        }
        return shards.map(({ groups }) => groups);
      },
    );
    const range = await putRange(run, blobs, local.records, { position: 0, count: 1, prefixBits });
    await publish(blobs.store, {
      folder: blobs.folder,
      version: local.version,
      settings,
      size,
      digest: toHex(local.digest),
      key: await blobs.put([key]),
      ranges: [{ ...range, records: { ...range.records, bytes: size * ID_BYTES } }],
      pir: { parameters: toHex(parameters), shards },
    });
  };
  await mkdir(location, { recursive: true });
  await withStore(location, (store) => withRun({}, (run) => write(run, new Blobs(store, newFolder()))));
}

/** Gives the time of one item. */
async function serveAndAsk({ location, size, prefixBits }: PaddedSet, { report }: Context): Promise<number> {
  const serve = (...words: string[]): Promise<Command> =>
    startCommand('serve', location, '--port', '0', ...words);
  const servers = await Promise.all(
    Array.from({ length: SHARDS }, (_, shard) => serve('--shard', `${shard}`)),
  );
  try {
    const gateway = await serve('--shard-url', servers.map(({ firstLine }) => firstLine).join(','));
    servers.push(gateway);
    const client = await connect(gateway.firstLine, { allowPrefixBits: prefixBits });
    const asked = [];
    for (let left = prefixBits > 0 ? 10 : 3; left > 0; left--) asked.push(await ask(client, REAL_ITEMS, 1));
    // One that is present, and one that is not.
    await ask(client, REAL_ITEMS, 2);
    await client.close();
    const name = `${format.size(size)}${prefixBits > 0 ? `, with ${prefixBits} prefix bits` : ''}`;
    const [ms, bytes] = [Math.min(...asked.map((stats) => stats.ms)), trafficOf(asked[0])];
    const measured = `${format.time(ms)}, ${format.bytes(bytes)}`;
    report({ name: `One item among ${name}`, measured, target: 'at most 170 KB', met: bytes <= 170_000 });
    let memory = 0;
    for (const server of servers) memory += (await server.collect()).peak;
    report({
      name: `The servers' peak memory in all, ${name}`,
      measured: format.bytes(memory),
      target: 'under 8 GB',
      met: memory < 8e9,
    });
    return ms;
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
  }
}

export const suite: Suite = {
  title: 'One item among 2^30 by `pir`, on two shards',
  method:
    `The set holds ${format.size(REAL_ITEMS)} real items. Random records, which a server cannot tell from OPRF outputs, fill it up to its size. ` +
    'Two shards and their gateway are `veilset serve` on a published directory. They and the client share the cores of one machine, and talk over loopback. ' +
    'Times are the best of three, or of ten with prefix bits. To keep the published sets, name a folder in `VEILSET_BENCH_SET`.',
  long: true,
  run: (context) =>
    inSetFolder(async (folder) => {
      const size = context.quick ? 2 ** 20 : 2 ** 30;
      const sets = [0, PREFIX_BITS].map((prefixBits) => ({
        location: join(folder, `shards-${size}-${prefixBits}`),
        size,
        prefixBits,
      }));
      for (const set of sets) {
        if (!existsSync(join(set.location, 'manifest.json')))
          await inProcess(import.meta.url, publishPadded, set);
      }
      const gain = (await serveAndAsk(sets[0], context)) / (await serveAndAsk(sets[1], context));
      context.report({
        name: `How much quicker ${PREFIX_BITS} prefix bits are`,
        measured: format.ratio(gain),
        target: 'at least 40×',
        met: gain >= 40,
      });
    }),
};
