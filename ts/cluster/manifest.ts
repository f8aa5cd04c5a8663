// A published set is one manifest, and the immutable blobs that it names. Replacing the manifest is
// the only step that readers can see, so they never see half a version.

import { createHash, subtle } from 'node:crypto';
import { concatBytes, fromUtf8, Pipeline, PsiError, randomBytes, toHex, utf8 } from '../runtime/index.ts';
import { type Blob, isManifest, type Manifest, namesUnknownRules, shardedTableOf } from './layout.ts';
import type { Store } from './store.ts';
import { WORK_FOLDER } from './workspace.ts';

const MANIFEST = 'manifest.json';
const SETS_FOLDER = 'sets';
/** A set that was never updated stays in format 1. An older release would overlook the updates, so it must refuse them. */
const FORMAT = 2;
const READ_AHEAD = 3;
/** What an unfinished preparation left is removed once it has lain untouched for a week. */
const ABANDONED_MS = 7 * 24 * 3600 * 1000;

/** `previous` is the folder that this version replaced. */
export type Stored = Manifest & { previous?: string };

export const newFolder = (): string => toHex(randomBytes(12));

/** The blobs of one version. */
export class Blobs {
  constructor(
    readonly store: Store,
    readonly folder: string,
    readonly suffix?: string,
  ) {}

  async put(parts: readonly Uint8Array[]): Promise<Blob> {
    const bytes = concatBytes(parts);
    const blob = {
      sha256: await sha256(bytes),
      bytes: bytes.length,
      ...(this.suffix && { suffix: this.suffix }),
    };
    await this.store.put(blobName(this.folder, blob), [bytes]);
    return blob;
  }

  async get(blob: Blob): Promise<Uint8Array> {
    const bytes = await this.store.get(blobName(this.folder, blob));
    if (bytes?.length !== blob.bytes || (await sha256(bytes)) !== blob.sha256) throw damaged(this.store);
    return bytes;
  }

  remove(blob: Blob): Promise<void> {
    return this.store.remove(blobName(this.folder, blob));
  }

  /** In order, and a few ahead. */
  each(blobs: readonly Blob[]): AsyncGenerator<Uint8Array> {
    return Pipeline.map({ lookAhead: READ_AHEAD + 1 }, blobs, (blob) => this.get(blob));
  }

  /** The caller checks these bytes, since the hash covers only the whole. */
  async getSpan(blob: Blob, start: number, end: number, signal: AbortSignal): Promise<Uint8Array> {
    if (start > end || end > blob.bytes) throw damaged(this.store);
    const bytes =
      start === end
        ? new Uint8Array()
        : await this.store.get(blobName(this.folder, blob), { start, end }, signal);
    if (bytes?.length !== end - start) throw damaged(this.store);
    return bytes;
  }
}

export function blobName(folder: string, { sha256, suffix }: Blob): string {
  return `${SETS_FOLDER}/${folder}/${sha256}${suffix ? `-${suffix}` : ''}`;
}

/** All that the version needs. */
export function blobsOf(manifest: Manifest): Blob[] {
  const changes = manifest.updates?.changes ?? [];
  return [...storedSetOf(manifest), ...changes.flatMap(({ removed, added }) => [...removed, ...added])];
}

export function storedSetOf(manifest: Manifest): Blob[] {
  if ('saved' in manifest) return manifest.saved;
  const { key, ranges } = manifest;
  const tables = shardedTableOf(manifest)?.shards.flatMap((shard) => shard.table) ?? [];
  return [key, ...ranges.flatMap(({ records, index }) => (index ? [records, index] : [records])), ...tables];
}

export async function readManifest(store: Store): Promise<Stored> {
  return parseManifest(store, await store.get(MANIFEST));
}

function parseManifest(store: Store, bytes: Uint8Array | undefined): Stored {
  if (!bytes) {
    const advice = 'Check the location, or publish a set with veilset prepare.';
    throw new PsiError('INVALID_INPUT', `No set is published at ${store.location}. ${advice}`);
  }
  const { format, checksum, set } = parseJson(bytes);
  const isWhole = !!set && checksum === checksumOf(set);
  const latest = isWhole ? formatOf(set) : FORMAT;
  if ((typeof format === 'number' && format > latest) || (isWhole && namesUnknownRules(set))) {
    throw new PsiError(
      'UNSUPPORTED',
      `The set at ${store.location} comes from a newer release. Upgrade veilset.`,
    );
  }
  if (!isWhole || format !== latest || !isManifest(set)) throw damaged(store);
  return set;
}

function parseIfSound(store: Store, bytes: Uint8Array | undefined): Stored | undefined {
  try {
    return parseManifest(store, bytes);
  } catch (error) {
    if ((error as PsiError).code === 'UNSUPPORTED') throw error;
    return undefined;
  }
}

/** The published version, unless there is none that can be read. */
export async function currentManifest(store: Store): Promise<Stored | undefined> {
  return parseIfSound(store, await store.get(MANIFEST));
}

/** The published version, and the way to put another in its place. That gives false if someone else was quicker. */
export async function readForReplacing(store: Store): Promise<[Stored, (next: Stored) => Promise<boolean>]> {
  const bytes = await store.get(MANIFEST);
  return [parseManifest(store, bytes), (next) => store.replace(MANIFEST, bytes!, encode(next))];
}

/** Puts a new set in the place of whatever is there, and gives what that was. */
async function overwrite(store: Store, manifest: Manifest): Promise<Stored | undefined> {
  for (;;) {
    const bytes = await store.get(MANIFEST);
    const replaced = parseIfSound(store, bytes);
    const parts = encode({ ...manifest, previous: replaced?.folder });
    if (!bytes) await store.put(MANIFEST, parts);
    if (!bytes || (await store.replace(MANIFEST, bytes, parts))) return replaced;
  }
}

/** Keeps the version that it replaces, which replicas still serve, and removes the one before that. */
export async function publish(store: Store, manifest: Manifest): Promise<void> {
  // A preparation may have been resumed after a cleanup, ours or the store's own, took what it had written.
  const objects = await store.list(SETS_FOLDER);
  const present = new Set(objects.map(({ name }) => name));
  if (!blobsOf(manifest).every((blob) => present.has(blobName(manifest.folder, blob)))) throw damaged(store);

  const replaced = await overwrite(store, manifest);

  const changed = new Map<string, number>();
  for (const { name, modified } of [...objects, ...(await store.list(WORK_FOLDER))]) {
    const folder = /^(?:sets\/[0-9a-f]{24}|work\/[0-9a-f]{32})(?=\/)/.exec(name)?.[0];
    if (folder) changed.set(folder, Math.max(modified, changed.get(folder) ?? 0));
  }
  for (const kept of [manifest.folder, replaced?.folder]) changed.delete(`${SETS_FOLDER}/${kept}`);
  for (const [folder, modified] of changed) {
    const isSuperseded = folder === `${SETS_FOLDER}/${replaced?.previous}`;
    if (isSuperseded || Date.now() - modified > ABANDONED_MS) await store.removeFolder(folder);
  }
}

export function damaged({ location }: Store): PsiError {
  return new PsiError('CORRUPT', `A part of the set at ${location} is missing or damaged. Publish it again.`);
}

function parseJson(bytes: Uint8Array): { format?: unknown; checksum?: unknown; set?: Stored } {
  try {
    return JSON.parse(fromUtf8(bytes) ?? '') ?? {};
  } catch {
    return {};
  }
}

function formatOf({ updates }: Stored): number {
  return updates ? FORMAT : 1;
}

function encode(set: Stored): Uint8Array[] {
  return [utf8(`${JSON.stringify({ format: formatOf(set), checksum: checksumOf(set), set })}\n`)];
}

function checksumOf(set: Stored): string {
  return createHash('sha256').update(JSON.stringify(set)).digest('hex');
}

/** Off the event loop. */
async function sha256(bytes: Uint8Array): Promise<string> {
  return toHex(new Uint8Array(await subtle.digest('SHA-256', bytes)));
}
