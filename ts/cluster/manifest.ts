// A published set is one manifest, and the immutable blobs that it names. Replacing the manifest is
// the only step that readers can see, so they never see half a version.
import { createHash, subtle } from 'node:crypto';
import { concatBytes, fromUtf8, handled, PsiError, randomBytes, toHex, utf8 } from '../runtime/index.ts';
import { type Blob, isManifest, type Manifest, namesUnknownRules, shardedTableOf } from './layout.ts';
import type { Store } from './store.ts';
import { WORK_FOLDER } from './workspace.ts';

const MANIFEST = 'manifest.json';
const SETS_FOLDER = 'sets';
const FORMAT = 1;
const READ_AHEAD = 3;
/** What an unfinished preparation left is removed once it has lain untouched for a week. */
const ABANDONED_MS = 7 * 24 * 3600 * 1000;

/** `previous` is the folder that this version replaced. */
type Stored = Manifest & { previous?: string };

export const newFolder = (): string => toHex(randomBytes(12));

/** The blobs of one version. */
export class Blobs {
  constructor(
    readonly store: Store,
    readonly folder: string,
  ) {}

  async put(parts: readonly Uint8Array[]): Promise<Blob> {
    const bytes = concatBytes(parts);
    const blob = { sha256: await sha256(bytes), bytes: bytes.length };
    await this.store.put(blobName(this.folder, blob), [bytes]);
    return blob;
  }

  async get(blob: Blob): Promise<Uint8Array> {
    const bytes = await this.store.get(blobName(this.folder, blob));
    if (bytes?.length !== blob.bytes || (await sha256(bytes)) !== blob.sha256) throw damaged(this.store);
    return bytes;
  }

  /** In order, and a few ahead. */
  async *each(blobs: readonly Blob[]): AsyncGenerator<Uint8Array> {
    const reading: Promise<Uint8Array>[] = [];
    for (const blob of blobs) {
      if (reading.push(handled(this.get(blob))) > READ_AHEAD) yield await reading.shift()!;
    }
    while (reading.length > 0) yield await reading.shift()!;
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

function blobName(folder: string, blob: Blob): string {
  return `${SETS_FOLDER}/${folder}/${blob.sha256}`;
}

function blobsOf(manifest: Manifest): Blob[] {
  if ('saved' in manifest) return manifest.saved;
  const { key, ranges } = manifest;
  const tables = shardedTableOf(manifest)?.shards.flatMap((shard) => shard.table) ?? [];
  return [key, ...ranges.flatMap(({ records, index }) => (index ? [records, index] : [records])), ...tables];
}

export async function readManifest(store: Store): Promise<Stored> {
  const bytes = await store.get(MANIFEST);
  if (!bytes) {
    const advice = 'Check the location, or publish a set with veilset prepare.';
    throw new PsiError('INVALID_INPUT', `No set is published at ${store.location}. ${advice}`);
  }
  const { format, checksum, set } = parseJson(bytes);
  const isWhole = format === FORMAT && !!set && checksum === checksumOf(set);
  if ((typeof format === 'number' && format > FORMAT) || (isWhole && namesUnknownRules(set))) {
    throw new PsiError(
      'UNSUPPORTED',
      `The set at ${store.location} comes from a newer release. Upgrade veilset.`,
    );
  }
  if (!isWhole || !isManifest(set)) throw damaged(store);
  return set;
}

/** The published version, unless there is none that can be read. */
export function currentManifest(store: Store): Promise<Stored | undefined> {
  return readManifest(store).catch((error: PsiError) => {
    if (error.code === 'INVALID_INPUT' || error.code === 'CORRUPT') return undefined;
    throw error;
  });
}

/** Keeps the version that it replaces, which replicas still serve, and removes the one before that. */
export async function publish(store: Store, manifest: Manifest): Promise<void> {
  // A preparation may have been resumed after a cleanup, ours or the store's own, took what it had written.
  const objects = await store.list(SETS_FOLDER);
  const present = new Set(objects.map(({ name }) => name));
  if (!blobsOf(manifest).every((blob) => present.has(blobName(manifest.folder, blob)))) throw damaged(store);

  const replaced = await currentManifest(store);
  const set: Stored = { ...manifest, previous: replaced?.folder };
  const text = JSON.stringify({ format: FORMAT, checksum: checksumOf(set), set });
  await store.put(MANIFEST, [utf8(`${text}\n`)]);

  const changed = new Map<string, number>();
  for (const { name, modified } of [...objects, ...(await store.list(WORK_FOLDER))]) {
    const folder = /^(?:sets\/[0-9a-f]{24}|work\/[0-9a-f]{32})(?=\/)/.exec(name)?.[0];
    if (folder) changed.set(folder, Math.max(modified, changed.get(folder) ?? 0));
  }
  for (const kept of [set.folder, set.previous]) changed.delete(`${SETS_FOLDER}/${kept}`);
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

function checksumOf(set: Stored): string {
  return createHash('sha256').update(JSON.stringify(set)).digest('hex');
}

/** Off the event loop. */
async function sha256(bytes: Uint8Array): Promise<string> {
  return toHex(new Uint8Array(await subtle.digest('SHA-256', bytes)));
}
