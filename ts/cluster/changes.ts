// The changes that a manifest lists, by which a loaded set reaches the published version without loading it again.

import pMap from 'p-map';
import type { Sender } from '../lookup/index.ts';
import { type Change, type Records, replayChanges, stateOf } from '../lookup/internal.ts';
import type { Blob, Manifest, StoredChange } from './layout.ts';
import type { Blobs } from './manifest.ts';
import { joinRecords } from './ranges.ts';
import { FEW_AT_ONCE } from './store.ts';

const BLOB_BYTES = 16 << 20;

async function putRecords(blobs: Blobs, records: Records): Promise<Blob[]> {
  const step = Math.ceil(BLOB_BYTES / records.stride);
  const stored: Blob[] = [];
  for (let start = 0; start < records.count; start += step)
    stored.push(await blobs.put(records.slice(start, Math.min(start + step, records.count))));
  return stored;
}

export async function putChange(
  blobs: Blobs,
  from: string,
  { removed, added }: Change,
): Promise<StoredChange> {
  return { from, removed: await putRecords(blobs, removed), added: await putRecords(blobs, added) };
}

/**
 * Brings a sender of the manifest's folder to the manifest's version, all at once. False if the listed changes do not
 * reach back to its version. A version names contents, so where one recurs, the way from its last place will do.
 */
export async function catchUp(sender: Sender, blobs: Blobs, manifest: Manifest): Promise<boolean> {
  const listed = manifest.updates?.changes ?? [];
  const first =
    sender.version === manifest.version
      ? listed.length
      : listed.findLastIndex(({ from }) => from === sender.version);
  if (first < 0) return false;
  const state = stateOf(sender);
  const changes = await pMap(
    listed.slice(first),
    async ({ removed, added }) => ({
      removed: await joinRecords(blobs, state.settings, removed),
      added: await joinRecords(blobs, state.settings, added),
    }),
    FEW_AT_ONCE,
  );
  await replayChanges(state, changes, manifest);
  return true;
}
