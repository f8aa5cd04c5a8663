// Opens a published version as a sender: whole, by buckets on demand, or as a gateway to its shards.
import { Sender } from '../lookup/index.ts';
import {
  holdsRecords,
  METHODS,
  methodsOf,
  senderFromBuckets,
  senderFromRecords,
  senderFromTables,
  tuningOf,
} from '../lookup/internal.ts';
import { fromHex, PsiError } from '../runtime/index.ts';
import { catchUp } from './changes.ts';
import { type Manifest, type RangedLayout, shardedTableOf, shardingOf } from './layout.ts';
import { Blobs, damaged, readManifest } from './manifest.ts';
import { openStore, withStore } from './open-store.ts';
import { bucketReader, loadRecords } from './ranges.ts';
import { loadAllShards } from './shard-tables.ts';

/** Every query holds several buckets at once, so a set with larger ones is loaded whole instead. */
const MAX_BUCKET_BYTES = 1 << 20;

/**
 * Opens the version that is now published at s3://bucket/name, or in a directory.
 *
 * @example
 * const sender = await openSender('s3://sets/users');
 * @throws {PsiError} `INVALID_INPUT` if no set is published there, `CONNECTION` if the store cannot be reached, `CORRUPT`, or `UNSUPPORTED`.
 */
export async function openSender(location: string): Promise<Sender> {
  return openVersion(location, await withStore(location, readManifest));
}

export async function openVersion(
  location: string,
  manifest: Manifest,
  shardUrls?: readonly string[],
): Promise<Sender> {
  if (shardUrls && !shardedTableOf(manifest)) {
    throw new PsiError(
      'INVALID_INPUT',
      `The set at ${location} has no shards. Serve it without their addresses.`,
    );
  }
  const store = await openStore(location);
  const blobs = new Blobs(store, manifest.folder);
  let keepsStore = false;
  try {
    const onDemand = await readsOnDemand(manifest);
    const sender = await ('saved' in manifest
      ? Sender.load(blobs.each(manifest.saved))
      : openRanged(blobs, manifest, onDemand, shardUrls));
    try {
      if (manifest.updates && holdsRecords(sender)) await catchUp(sender, blobs, manifest);
      if (sender.version !== manifest.version) throw damaged(store);
    } catch (error) {
      await sender.close();
      throw error;
    }
    keepsStore = onDemand;
    return sender;
  } finally {
    if (!keepsStore) store.close();
  }
}

export async function readsOnDemand(manifest: Manifest): Promise<boolean> {
  if ('saved' in manifest) return false;
  const { settings, ranges } = manifest;
  const bytes = ranges.reduce((sum, range) => sum + range.records.bytes, 0);
  const methods = await Promise.all(methodsOf(settings).map((name) => METHODS[name].sender()));
  const isSmall = settings.prefixBits > 0 && bytes / 2 ** settings.prefixBits <= MAX_BUCKET_BYTES;
  return isSmall && methods.every((method) => method.fromBuckets);
}

async function openRanged(
  blobs: Blobs,
  layout: Manifest & RangedLayout,
  onDemand: boolean,
  shardUrls?: readonly string[],
): Promise<Sender> {
  const { settings, size, ranges, cursor } = layout;
  const key = await blobs.get(layout.key);
  const set = { key, settings, size, cursor, digest: fromHex(layout.digest)! };
  try {
    if (onDemand) {
      const read = await bucketReader(blobs, ranges, settings.prefixBits);
      return await senderFromBuckets({ ...set, read, close: () => blobs.store.close() });
    }
    const table = layout[settings.method];
    if (!table)
      return await senderFromRecords({ ...set, records: await loadRecords(blobs, settings, ranges) });

    const { connectShards } = await import('./gateway.ts');
    const { parameters, shards } = table;
    const sharding = await shardingOf(settings)!();
    const ask = await (shardUrls
      ? connectShards({ folder: blobs.folder, key, shards: shards.length }, shardUrls)
      : loadAllShards(blobs, settings, shards));
    const groups = shards.map((shard) => shard.groups);
    return await senderFromTables(set, () =>
      sharding.join(fromHex(parameters)!, groups, tuningOf(settings), ask),
    );
  } finally {
    key.fill(0);
  }
}
