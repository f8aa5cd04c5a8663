// Updates a published set. Any number of updates may run at once: one that finds the manifest replaced applies its
// edit to the newer version, and tries again.
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { readEdit, type Settings, UPDATE_OPTIONS, type UpdateLists } from '../lookup/internal.ts';
import type { UpdateOptions } from '../lookup/types.ts';
import { checkOptions, ignore, PsiError, type Run, randomBytes, toHex, withRun } from '../runtime/index.ts';
import type { Blob, Manifest } from './layout.ts';
import { Blobs, blobName, blobsOf, readForReplacing, readManifest } from './manifest.ts';
import { withStore } from './open-store.ts';
import { Reviser, type Revision } from './revisions.ts';
import { FEW_AT_ONCE } from './store.ts';
import { inTurn } from './turns.ts';

/** A replica has this long to finish reading a blob that the manifest has dropped. */
const RETIRED_MS = 600_000;
/** Updates that collided wait for up to this long, at random, so that they do not collide again. */
const RETRY_MS = 200;

export interface UpdateCounts {
  added: number;
  removed: number;
  skipped: number;
  size: number;
}

/** A set that can be updated, wherever it is. */
export interface UpdatableSet {
  readonly settings: Settings;
  update(lists: UpdateLists, options: UpdateOptions): Promise<UpdateCounts>;
}

/**
 * Lets `work` update the set at a location. With `redis`, updates take turns, which a store without conditional writes
 * needs. An update fails with `MISMATCH` if the set was prepared anew meanwhile, and so has another key.
 */
export function updatePublished<T>(
  location: string,
  work: (set: UpdatableSet) => Promise<T>,
  { redis }: { redis?: string } = {},
): Promise<T> {
  return withStore(location, async (store) => {
    const manifest = await readManifest(store);
    const blobs = new Blobs(store, manifest.folder, toHex(randomBytes(6)));
    const reviser = await Reviser.open(blobs, manifest);
    const update: UpdatableSet['update'] = (lists, given) => {
      const options = checkOptions(given, UPDATE_OPTIONS);
      return withRun(options, async (run) => {
        const edit = await readEdit(run, reviser.identity, lists, options);
        const apply = (): Promise<Revision> =>
          commit(run, blobs, (current) => reviser.revise(run, current, edit), options.cursor);
        const { added, removed, size } = await (redis
          ? inTurn(redis, store.location, run.signal, apply)
          : apply());
        return { added, removed, skipped: edit.skipped, size };
      });
    };
    return work({ settings: reviser.identity.settings, update }).finally(() => reviser.close());
  });
}

async function commit(
  run: Run,
  blobs: Blobs,
  revise: (current: Manifest) => Promise<Revision>,
  newCursor: string | undefined,
): Promise<Revision> {
  const { store, folder } = blobs;
  const nameOf = (blob: Blob): string => blobName(folder, blob);
  /** What attempts that lost have written. */
  const written: Blob[] = [];
  for (;;) {
    const [current, replace] = await readForReplacing(store);
    if (current.folder !== folder) {
      const problem = `The set at ${store.location} was prepared anew during this update, which is therefore not applied.`;
      throw new PsiError('MISMATCH', `${problem} Run it again.`);
    }
    const revision = await revise(current);
    const { manifest, changes, pending } = revision;
    const cursor = newCursor ?? current.cursor;
    if (manifest.version === current.version && cursor === current.cursor) return revision;

    const { count = 0, retired = [] } = current.updates ?? {};
    const updates = { count: count + 1, changes, pending, retired };
    const next = { ...manifest, previous: current.previous, cursor, updates };
    const needed = new Set(blobsOf(next).map(nameOf));
    const at = Date.now();
    const dropped = [
      ...retired,
      ...[...blobsOf(current), ...written].map((blob) => ({ ...blob, at })),
    ].filter((blob) => !needed.has(nameOf(blob)));
    const isExpired = (blob: { at: number }): boolean => at - blob.at > RETIRED_MS;
    updates.retired = dropped.filter((blob) => !isExpired(blob));

    run.signal.throwIfAborted();
    if (await replace(next)) {
      // The update stands. What cannot be deleted now goes with the folder, after two more preparations.
      await pMap(dropped.filter(isExpired), (blob) => blobs.remove(blob), FEW_AT_ONCE).catch(ignore);
      return revision;
    }
    written.push(...blobsOf(next).filter(({ suffix }) => suffix === blobs.suffix));
    await sleep(Math.random() * RETRY_MS);
  }
}
