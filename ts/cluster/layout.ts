// What a manifest holds. Its checksum shows that it is whole, and the checks here that it describes a set.
import { isDeepStrictEqual } from 'node:util';
import { SCALAR_BYTES } from '../blocks/group/index.ts';
import { isKinds, isNormalizer, LATEST_RULES } from '../blocks/keys/index.ts';
import type { MethodName } from '../lookup/index.ts';
import {
  isMethod,
  isSuite,
  METHOD_NAMES,
  METHODS,
  recheck,
  type Settings,
  type Sharding,
  strideOf,
  tuningOf,
} from '../lookup/internal.ts';
import { is } from '../runtime/index.ts';

/** Its name within the version's folder is its hash, so a task that runs twice overwrites nothing. */
export interface Blob {
  sha256: string;
  bytes: number;
  /** An update's blobs have random ends to their names, so that none is the namesake of one that is being deleted. */
  suffix?: string;
}

/** The records of one range of OPRF outputs, and with `prefixBits` the index of its buckets. */
export interface Range {
  records: Blob;
  index?: Blob;
}

export interface StoredShard {
  /** The chunks of its table. */
  table: Blob[];
  groups: number;
}

/** What `saveSender` would write, in pieces. */
interface SavedLayout {
  saved: Blob[];
}

export interface ShardedTable {
  parameters: string;
  shards: StoredShard[];
}

/** A table that was built ahead, in shards, stands under its method's name. */
export interface RangedLayout extends Partial<Record<MethodName, ShardedTable>> {
  settings: Settings;
  size: number;
  digest: string;
  key: Blob;
  ranges: Range[];
}

/** One update's net effect on the version `from`, as sorted records. */
export interface StoredChange {
  from: string;
  removed: Blob[];
  added: Blob[];
}

/** What `veilset update` has done since the set was prepared. */
export interface Updates {
  count: number;
  /** The latest ones, oldest first. They lead from the stored set, or from before it, to the manifest's `version`. */
  changes: StoredChange[];
  /** How many of those the stored set lacks. */
  pending: number;
  /** Blobs that no longer count, but that a replica may still be reading, with the time at which they were dropped. */
  retired: (Blob & { at: number })[];
}

export type Manifest = { folder: string; version: string; cursor?: string; updates?: Updates } & (
  | SavedLayout
  | RangedLayout
);

/** What the index of a range holds for each bucket. */
export const INDEX_ENTRY_BYTES = 8;

/** How a set with these settings is split, if it is. A set with several methods is built where it is served. */
export function shardingOf({ method, otherMethods }: Settings): (() => Promise<Sharding>) | undefined {
  return otherMethods ? undefined : METHODS[method].sharding;
}

export function shardedTableOf(manifest: Manifest): ShardedTable | undefined {
  return 'saved' in manifest ? undefined : manifest[manifest.settings.method];
}

const isHex = (text: unknown, bytes?: number): boolean =>
  typeof text === 'string' && /^([0-9a-f]{2})+$/.test(text) && text.length === 2 * (bytes ?? text.length / 2);

const areSome = <T>(list: T[], test: (entry: T) => boolean): boolean =>
  Array.isArray(list) && list.length > 0 && list.every(test);

const areAll = <T>(list: T[], test: (entry: T) => boolean): boolean =>
  Array.isArray(list) && list.every(test);

const isBlob = (blob?: Blob): boolean =>
  isHex(blob?.sha256, 32) && is.integer(0).test(blob?.bytes) && isHex(blob?.suffix ?? '00');

const isChange = (change: StoredChange): boolean =>
  isHex(change?.from, 16) && areAll(change.removed, isBlob) && areAll(change.added, isBlob);

const areUpdates = (updates: Updates): boolean =>
  is.integer(1).test(updates?.count) &&
  areAll(updates.changes, isChange) &&
  is.integer(0, updates.changes.length).test(updates.pending) &&
  areAll(updates.retired, (blob) => isBlob(blob) && Number.isFinite(blob.at));

const isShard = (shard: StoredShard): boolean =>
  is.integer(0).test(shard?.groups) && areSome(shard.table, isBlob);

function areSettings(settings: Settings): boolean {
  try {
    return !METHODS[settings.method].ownIds && isDeepStrictEqual(recheck(settings), settings);
  } catch {
    return false;
  }
}

function isRanged(layout: RangedLayout): boolean {
  const { settings, size, digest, key, ranges } = layout;
  if (!areSettings(settings) || !isHex(digest, 32) || !isBlob(key) || key.bytes !== SCALAR_BYTES)
    return false;
  const { method, prefixBits } = settings;
  const stride = strideOf(tuningOf(settings).sealedBytes);
  const isIndex = (index?: Blob): boolean =>
    2 ** prefixBits % ranges.length === 0 &&
    isBlob(index) &&
    index?.bytes === (INDEX_ENTRY_BYTES * 2 ** prefixBits) / ranges.length;
  const isTable = (name: MethodName): boolean => {
    const table = layout[name];
    if (table === undefined) return name !== method || prefixBits > 0 || !shardingOf(settings);
    return (
      name === method && !!shardingOf(settings) && isHex(table?.parameters) && areSome(table.shards, isShard)
    );
  };
  const isRange = (range: Range): boolean =>
    isBlob(range?.records) &&
    range.records.bytes % stride === 0 &&
    (prefixBits === 0 || isIndex(range.index));
  return (
    areSome(ranges, isRange) &&
    size === ranges.reduce((sum, range) => sum + range.records.bytes, 0) / stride &&
    METHOD_NAMES.every(isTable)
  );
}

/** A later release may add a method, a suite or a normalizer within the same format. */
export function namesUnknownRules(set: Manifest): boolean {
  const {
    method,
    otherMethods,
    suite,
    normalize,
    rulesVersion = 1,
  } = (set as Partial<RangedLayout>).settings ?? {};
  const lacks = (names: unknown, isKnown: (name: string) => boolean): boolean =>
    [names].flat(2).some((name) => typeof name === 'string' && !isKnown(name));
  return (
    lacks([method, otherMethods], isMethod) ||
    lacks(suite, isSuite) ||
    lacks(isKinds(normalize) ? Object.values(normalize) : normalize, isNormalizer) ||
    rulesVersion > LATEST_RULES
  );
}

export function isManifest(set: Manifest): boolean {
  const { folder, version, cursor = '', updates } = set;
  if (!isHex(folder, 12) || !isHex(version, 16) || typeof cursor !== 'string') return false;
  if (updates !== undefined && !areUpdates(updates)) return false;
  return 'saved' in set ? areSome(set.saved, isBlob) : isRanged(set);
}
