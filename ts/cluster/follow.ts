// Keeps a server on the version that a store holds.
import { type Watched, watchSet } from '../node/watch.ts';
import type { Manifest } from './layout.ts';
import { readManifest } from './manifest.ts';
import { openVersion } from './open-sender.ts';
import { openStore } from './open-store.ts';

const POLL_MS = 2000;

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
