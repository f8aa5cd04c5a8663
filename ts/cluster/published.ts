import { availableBytes } from '../blocks/memory.ts';
import { Sender } from '../lookup/index.ts';
import {
  type AskShards,
  encodeSender,
  METHODS,
  methodsOf,
  Records,
  type Settings,
  type Shard,
  senderFromBuckets,
  senderFromRecords,
  senderFromTables,
  stateOf,
  strideOf,
  tuningOf,
} from '../lookup/internal.ts';
import { type Watched, watchSet } from '../node/watch.ts';
import { fromHex, PsiError, sharedBytes, toHex, withRun } from '../runtime/index.ts';
import {
  type Blob,
  type Manifest,
  type Range,
  type RangedLayout,
  type StoredShard,
  shardedTableOf,
  shardingOf,
} from './layout.ts';
import { Blobs, damaged, newFolder, publish, readManifest } from './manifest.ts';
import { openStore, withStore } from './open-store.ts';
import { bucketReader, putRange, rangeCount } from './ranges.ts';

const SAVED_BLOB_BYTES = 16 << 20;
/** Every query holds several buckets at once, so a set with larger ones is loaded whole instead. */
const MAX_BUCKET_BYTES = 1 << 20;
const POLL_MS = 2000;

/** Opens the version that is now published at s3://bucket/name, or in a directory. */
export async function openSender(location: string): Promise<Sender> {
  return openVersion(location, await withStore(location, readManifest));
}

/** With `shards`, the addresses of all the set's shards in order, the sender is a gateway to them. */
export function watchPublished(
  location: string,
  { shards }: { shards?: readonly string[] } = {},
): Promise<Watched> {
  return watchManifest(location, (manifest) =>
    openVersion(location, manifest, shards?.length ? shards : undefined),
  );
}

export async function watchManifest<Loaded>(
  location: string,
  load: (manifest: Manifest) => Promise<Loaded>,
): Promise<Watched<Loaded>> {
  // It lasts as long as the process, which its idle connections do not keep alive.
  const store = await openStore(location);
  let manifest: Manifest;
  return watchSet({
    async stamp() {
      manifest = await readManifest(store);
      return manifest.folder;
    },
    load: () => load(manifest),
    intervalMs: POLL_MS,
  });
}

/** Publishes a set that this process has prepared. */
export function publishSender(sender: Sender, location: string): Promise<void> {
  const { key, settings, local } = stateOf(sender);
  const { version, size, records, digest, cursor } = local;
  return withStore(location, async (store) => {
    const blobs = new Blobs(store, newFolder());
    const { folder } = blobs;
    const { prefixBits } = settings;
    if (prefixBits === 0) return publish(store, { folder, version, saved: await putSaved(blobs, sender) });
    const count = rangeCount(size * records.stride, prefixBits);
    const ranges: Range[] = [];
    await withRun({}, async (run) => {
      for (let position = 0; position < count; position++) {
        const part = new Records(records.stride, records.range(Math.log2(count), position));
        ranges.push(await putRange(run, blobs, part, { position, count, prefixBits }));
      }
    });
    await publish(store, {
      folder,
      version,
      settings,
      size,
      digest: toHex(digest),
      key: await blobs.put([key]),
      ranges,
      cursor,
    });
  });
}

export async function loadRecords(
  blobs: Blobs,
  settings: Settings,
  ranges: readonly Range[],
): Promise<Records> {
  const segments: Uint8Array[] = [];
  const stride = strideOf(tuningOf(settings).sealedBytes);
  const segmentBytes = stride * Math.ceil(2 ** 20 / stride);
  for await (const bytes of blobs.each(ranges.map((range) => range.records))) {
    for (let at = 0; at < bytes.length; at += segmentBytes) {
      const segment = sharedBytes(Math.min(segmentBytes, bytes.length - at));
      segment.set(bytes.subarray(at, at + segment.length));
      segments.push(segment);
    }
  }
  return new Records(stride, segments);
}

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

async function putSaved(blobs: Blobs, sender: Sender): Promise<Blob[]> {
  const saved: Blob[] = [];
  let waiting: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of encodeSender(sender)) {
    waiting.push(chunk);
    bytes += chunk.length;
    if (bytes < SAVED_BLOB_BYTES) continue;
    saved.push(await blobs.put(waiting));
    [waiting, bytes] = [[], 0];
  }
  return bytes > 0 ? [...saved, await blobs.put(waiting)] : saved;
}

async function openVersion(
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
    if ('saved' in manifest) return await Sender.load(blobs.each(manifest.saved));
    const onDemand = await readsOnDemand(manifest);
    const sender = await openRanged(blobs, manifest, onDemand, shardUrls);
    if (sender.version !== manifest.version) {
      await sender.close();
      throw damaged(store);
    }
    keepsStore = onDemand;
    return sender;
  } finally {
    if (!keepsStore) store.close();
  }
}

async function readsOnDemand({ settings, ranges }: RangedLayout): Promise<boolean> {
  const bytes = ranges.reduce((sum, range) => sum + range.records.bytes, 0);
  const methods = await Promise.all(methodsOf(settings).map((name) => METHODS[name].sender()));
  const isSmall = settings.prefixBits > 0 && bytes / 2 ** settings.prefixBits <= MAX_BUCKET_BYTES;
  return isSmall && methods.every((method) => method.fromBuckets);
}

async function openRanged(
  blobs: Blobs,
  layout: RangedLayout,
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

async function loadAllShards(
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
