// Keeps a server on the version that a store holds.
import { holdsRecords } from '../lookup/internal.ts';
import { type Watched, watchSet } from '../node/watch.ts';
import type { PsiError } from '../runtime/index.ts';
import { catchUp } from './changes.ts';
import type { Manifest } from './layout.ts';
import { Blobs, readManifest } from './manifest.ts';
import { openVersion } from './open-sender.ts';
import { openStore } from './open-store.ts';

const POLL_MS = 1000;

/** With `shards`, the addresses of all the set's shards in order, the sender is a gateway to them. */
export function watchPublished(
  location: string,
  { shards }: { shards?: readonly string[] } = {},
): Promise<Watched> {
  /** The folder of the sender in service, if that holds its records, and so can apply changes. */
  let updatable: string | undefined;
  return watchManifest(location, async (manifest, blobs, inService) => {
    if (inService && manifest.folder === updatable) {
      // A damaged change may be one that the stored set already holds.
      const unlessDamaged = (error: PsiError): false | Promise<never> =>
        error.code === 'CORRUPT' ? false : Promise.reject(error);
      if (await catchUp(inService, blobs, manifest).catch(unlessDamaged)) return inService;
    }
    const sender = await openVersion(location, manifest, shards?.length ? shards : undefined);
    updatable = holdsRecords(sender) ? manifest.folder : undefined;
    return sender;
  });
}

export async function watchManifest<Loaded>(
  location: string,
  load: (manifest: Manifest, blobs: Blobs, inService?: Loaded) => Promise<Loaded>,
): Promise<Watched<Loaded>> {
  // It lasts as long as the process, which its idle connections do not keep alive.
  const store = await openStore(location);
  let manifest: Manifest;
  return watchSet<Loaded>({
    async stamp() {
      manifest = await readManifest(store);
      return `${manifest.folder} ${manifest.version} ${manifest.updates?.count}`;
    },
    load: (inService) => load(manifest, new Blobs(store, manifest.folder), inService),
    intervalMs: POLL_MS,
  });
}
