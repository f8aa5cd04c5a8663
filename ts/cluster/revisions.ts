// What an update writes to a store: for a set that servers hold whole its change, and for one that they read by
// buckets the ranges that it touches. Only the manifest that comes of it makes those blobs count.
import type { Sender } from '../lookup/index.ts';
import {
  applyChange,
  type Change,
  combineDigests,
  digestRecords,
  type Edit,
  type Identity,
  Records,
  replayChanges,
  senderFromRecords,
  stateOf,
  versionOf,
} from '../lookup/internal.ts';
import { fromHex, PsiError, type Run, toHex } from '../runtime/index.ts';
import { catchUp, putChange } from './changes.ts';
import { type Blob, type Manifest, type RangedLayout, type StoredChange, shardedTableOf } from './layout.ts';
import { type Blobs, storedSetOf } from './manifest.ts';
import { openVersion, readsOnDemand } from './open-sender.ts';
import { putSaved } from './publish.ts';
import { loadRecords, putRange } from './ranges.ts';

/** The set is stored afresh once a starting replica would have to apply more changes than this. */
const MAX_PENDING = 32;
/** Small changes stay listed after that, so that a replica which lags by up to this many need not load it. */
const MAX_LISTED = 2 * MAX_PENDING;
/** Or once the changes amount to this share of it, and to these bytes. */
const MAX_PENDING_SHARE = 1 / 4;
const LEAST_PENDING_BYTES = 1 << 20;

export interface Revision {
  /** Without `updates`. */
  readonly manifest: Manifest;
  readonly changes: StoredChange[];
  readonly pending: number;
  readonly size: number;
  readonly added: number;
  readonly removed: number;
}

const bytesIn = (blobs: readonly Blob[]): number => blobs.reduce((sum, { bytes }) => sum + bytes, 0);

async function digestAfter(
  run: Run,
  key: Uint8Array,
  digest: Uint8Array,
  change: Change,
): Promise<Uint8Array> {
  const changed = [change.removed, change.added].map((records) => digestRecords(run, key, records));
  return combineDigests([digest, ...(await Promise.all(changed))]);
}

/** Revises the versions of one folder. It keeps the set that it has loaded, in case it must try again. */
export class Reviser {
  #sender: Sender | undefined;

  private constructor(
    private readonly blobs: Blobs,
    readonly identity: Identity,
    sender?: Sender,
  ) {
    this.#sender = sender;
  }

  static async open(blobs: Blobs, manifest: Manifest): Promise<Reviser> {
    if ((shardedTableOf(manifest)?.shards.length ?? 1) > 1) {
      const problem = `The set at ${blobs.store.location} is split into shards, which cannot be updated.`;
      throw new PsiError('UNSUPPORTED', `${problem} Prepare it again.`);
    }
    if (!('saved' in manifest))
      return new Reviser(blobs, { key: await blobs.get(manifest.key), settings: manifest.settings });
    const sender = await openVersion(blobs.store.location, manifest);
    const { key, settings } = stateOf(sender);
    return new Reviser(blobs, { key: key.slice(), settings }, sender);
  }

  async revise(run: Run, manifest: Manifest, edit: Edit): Promise<Revision> {
    const { updates: _, ...plain } = manifest;
    return !('saved' in plain) && (await readsOnDemand(plain))
      ? this.#rewriteRanges(run, plain, edit)
      : this.#listChange(run, manifest, edit);
  }

  async close(): Promise<void> {
    this.identity.key.fill(0);
    await this.#sender?.close();
  }

  async #rewriteRanges(run: Run, manifest: Manifest & RangedLayout, edit: Edit): Promise<Revision> {
    const { key, settings } = this.identity;
    const ranges = [...manifest.ranges];
    const count = ranges.length;
    let digest = fromHex(manifest.digest)!;
    let [added, removed] = [0, 0];
    for (const [position, range] of manifest.ranges.entries()) {
      const [removals, additions] = [edit.removals, edit.additions].map(
        (records) => new Records(records.stride, records.range(Math.log2(count), position)),
      );
      if (removals.count + additions.count === 0) continue;
      const applied = await applyChange(
        run,
        await loadRecords(this.blobs, settings, [range]),
        removals,
        additions,
      );
      added += applied.added;
      removed += applied.removed;
      if (applied.change.removed.count + applied.change.added.count === 0) continue;
      digest = await digestAfter(run, key, digest, applied.change);
      const place = { position, count, prefixBits: settings.prefixBits };
      ranges[position] = await putRange(run, this.blobs, applied.records, place);
    }
    const size = manifest.size + added - removed;
    const version = await versionOf(run, key, settings, digest);
    const next = { ...manifest, version, size, digest: toHex(digest), ranges };
    return { manifest: next, changes: [], pending: 0, size, added, removed };
  }

  async #listChange(run: Run, manifest: Manifest, edit: Edit): Promise<Revision> {
    const { key, settings } = this.identity;
    const sender = await this.#senderAt(manifest);
    const { records, digest } = stateOf(sender).local;
    const applied = await applyChange(run, records, edit.removals, edit.additions);
    const version = await versionOf(run, key, settings, await digestAfter(run, key, digest, applied.change));
    const counts = { size: applied.records.count, added: applied.added, removed: applied.removed };
    const { updates, ...plain } = manifest;
    const { changes: earlier = [], pending: before = 0 } = updates ?? {};
    if (version === manifest.version)
      return { manifest: plain, changes: earlier, pending: before, ...counts };
    const own = await putChange(this.blobs, manifest.version, applied.change);
    const [changes, pending] = [[...earlier, own].slice(-MAX_LISTED), before + 1];

    const pendingBlobs = changes.slice(-pending).flatMap(({ removed, added }) => [...removed, ...added]);
    const mostBytes = Math.max(LEAST_PENDING_BYTES, MAX_PENDING_SHARE * bytesIn(storedSetOf(manifest)));
    // A table that workers built cannot take changes, so the first update stores one that can.
    if (pending <= MAX_PENDING && bytesIn(pendingBlobs) <= mostBytes && !shardedTableOf(manifest))
      return { manifest: { ...plain, version }, changes, pending, ...counts };
    await replayChanges(stateOf(sender), [applied.change], { version });
    const { folder, cursor } = manifest;
    const saved = await putSaved(this.blobs, sender);
    return { manifest: { folder, version, cursor, saved }, changes, pending: 0, ...counts };
  }

  async #senderAt(manifest: Manifest): Promise<Sender> {
    const { blobs, identity } = this;
    if (this.#sender && (await catchUp(this.#sender, blobs, manifest))) return this.#sender;
    await this.#sender?.close();
    this.#sender = await ('saved' in manifest || !shardedTableOf(manifest)
      ? openVersion(blobs.store.location, manifest)
      : senderFromRecords({
          ...identity,
          records: await loadRecords(blobs, identity.settings, manifest.ranges),
        }));
    return this.#sender;
  }
}
