// Writes a set that this process has prepared to a store.
import type { Sender } from '../lookup/index.ts';
import { encodeSender, Records, stateOf } from '../lookup/internal.ts';
import { toHex, withRun } from '../runtime/index.ts';
import type { Blob, Range } from './layout.ts';
import { Blobs, newFolder, publish } from './manifest.ts';
import { withStore } from './open-store.ts';
import { putRange, rangeCount } from './ranges.ts';

const SAVED_BLOB_BYTES = 16 << 20;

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

/** What `saveSender` would write, in pieces. */
export async function putSaved(blobs: Blobs, sender: Sender): Promise<Blob[]> {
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
