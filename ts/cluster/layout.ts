// What a manifest holds. Its checksum shows that it is whole, and the checks here that it describes a set.
import { isDeepStrictEqual } from 'node:util';
import { SCALAR_BYTES } from '../blocks/group/index.ts';
import { isNormalizer } from '../blocks/keys/index.ts';
import { type Settings, settingsFrom, strideOf, tuningOf } from '../lookup/internal.ts';
import { is } from '../runtime/index.ts';

/** Its name within the version's folder is its hash, so a task that runs twice overwrites nothing. */
export interface Blob {
  sha256: string;
  bytes: number;
}

/** The records of one range of OPRF outputs, and with `prefixBits` the index of its buckets. */
export interface Range {
  records: Blob;
  index?: Blob;
}

export interface Shard {
  /** The chunks of its FHE table. */
  table: Blob[];
  groups: number;
}

/** What `saveSender` would write, in pieces. */
interface SavedLayout {
  saved: Blob[];
}

export interface RangedLayout {
  settings: Settings;
  size: number;
  digest: string;
  key: Blob;
  ranges: Range[];
  fhe?: { parameters: string; shards: Shard[] };
}

export type Manifest = { folder: string; version: string } & (SavedLayout | RangedLayout);

/** What the index of a range holds for each bucket. */
export const INDEX_ENTRY_BYTES = 8;

const METHODS: readonly string[] = ['dh', 'fhe'];

const isHex = (text: unknown, bytes?: number): boolean =>
  typeof text === 'string' && /^([0-9a-f]{2})+$/.test(text) && text.length === 2 * (bytes ?? text.length / 2);

const areSome = <T>(list: T[], test: (entry: T) => boolean): boolean =>
  Array.isArray(list) && list.length > 0 && list.every(test);

const isBlob = (blob?: Blob): boolean => isHex(blob?.sha256, 32) && is.integer(0).test(blob?.bytes);

const isShard = (shard: Shard): boolean => is.integer(1).test(shard?.groups) && areSome(shard.table, isBlob);

function areSettings(settings: Settings): boolean {
  try {
    const { method, labelBytes } = settings;
    return (
      METHODS.includes(method) && isDeepStrictEqual(settingsFrom(settings, method, labelBytes ?? 0), settings)
    );
  } catch {
    return false;
  }
}

function isRanged({ settings, size, digest, key, ranges, fhe }: RangedLayout): boolean {
  if (!areSettings(settings) || !isHex(digest, 32) || !isBlob(key) || key.bytes !== SCALAR_BYTES)
    return false;
  const { method, prefixBits } = settings;
  const stride = strideOf(tuningOf(settings).sealedBytes);
  const isIndex = (index?: Blob): boolean =>
    2 ** prefixBits % ranges.length === 0 &&
    isBlob(index) &&
    index?.bytes === (INDEX_ENTRY_BYTES * 2 ** prefixBits) / ranges.length;
  const isRange = (range: Range): boolean =>
    isBlob(range?.records) &&
    range.records.bytes % stride === 0 &&
    (prefixBits === 0 || isIndex(range.index));
  return (
    areSome(ranges, isRange) &&
    size === ranges.reduce((sum, range) => sum + range.records.bytes, 0) / stride &&
    (method === 'fhe' ? isHex(fhe?.parameters) && areSome(fhe!.shards, isShard) : fhe === undefined)
  );
}

/** A later release may add a method or a normalizer within the same format. */
export function namesUnknownRules(set: Manifest): boolean {
  const { method, normalize } = (set as Partial<RangedLayout>).settings ?? {};
  const isUnknownNormalizer = (name: unknown): boolean => typeof name === 'string' && !isNormalizer(name);
  return (
    (typeof method === 'string' && !METHODS.includes(method)) || [normalize].flat().some(isUnknownNormalizer)
  );
}

export function isManifest(set: Manifest): boolean {
  if (!isHex(set.folder, 12) || !isHex(set.version, 16)) return false;
  return 'saved' in set ? areSome(set.saved, isBlob) : isRanged(set);
}
