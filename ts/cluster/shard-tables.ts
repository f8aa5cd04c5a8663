// Loads the tables that workers have built, one shard or all.
import { availableBytes } from '../blocks/memory.ts';
import { type AskShards, type Settings, type Shard, tuningOf } from '../lookup/internal.ts';
import { PsiError, withRun } from '../runtime/index.ts';
import { type StoredShard, shardingOf } from './layout.ts';
import { type Blobs, damaged } from './manifest.ts';

export async function loadShard(blobs: Blobs, settings: Settings, { table }: StoredShard): Promise<Shard> {
  const sharding = await shardingOf(settings)!();
  const chunks = blobs.each(table);
  return withRun({}, (run) =>
    sharding.load(run, tuningOf(settings), async () => {
      const { value } = await chunks.next();
      if (!value) throw damaged(blobs.store);
      return value;
    }),
  );
}

export async function loadAllShards(
  blobs: Blobs,
  settings: Settings,
  shards: readonly StoredShard[],
): Promise<AskShards> {
  const bytes = shards.flatMap((shard) => shard.table).reduce((sum, blob) => sum + blob.bytes, 0);
  if (bytes > availableBytes()) {
    const advice = 'Serve its shards from several machines, behind a gateway.';
    throw new PsiError(
      'LIMIT',
      `The set needs ${Math.ceil(bytes / 1e6)} MB of memory, which is not free. ${advice}`,
    );
  }
  const tables: Shard[] = [];
  for (const shard of shards) tables.push(await loadShard(blobs, settings, shard));
  return async function* (run, requests) {
    for (const [shard, asked] of requests.entries()) {
      if (asked) yield* tables[shard].evaluate(run, asked.kind, asked.request);
    }
  };
}
