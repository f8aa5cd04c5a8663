import { mkdir, open, readdir, readFile, rm, stat } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import { fileError, replaceFile, syncDirectory } from '../node/atomic-file.ts';
import { lockFile } from '../node/file-lock.ts';
import { bytesOf } from '../runtime/index.ts';
import type { Span, Store } from './store.ts';

export function directoryStore(root: string): Store {
  const failed =
    (verb: 'read' | 'write') =>
    (error: unknown): never => {
      throw fileError(error, verb, root);
    };
  const unlessMissing = (error: NodeJS.ErrnoException): undefined =>
    error.code === 'ENOENT' ? undefined : failed('read')(error);

  return {
    location: root,
    get(name, span) {
      const path = join(root, name);
      return (span ? readSpan(path, span) : readFile(path).then(bytesOf)).catch(unlessMissing);
    },
    async put(name, parts) {
      const path = join(root, name);
      await makeDirectory(dirname(path)).catch(failed('write'));
      await replaceFile(path, parts);
    },
    async replace(name, expected, parts) {
      const path = join(root, name);
      const unlock = await lockFile(path);
      try {
        if (!(await readFile(path).catch(failed('read'))).equals(expected)) return false;
        await replaceFile(path, parts);
        return true;
      } finally {
        await unlock();
      }
    },
    async list(folder) {
      const names = (await readdir(join(root, folder), { recursive: true }).catch(unlessMissing)) ?? [];
      const objects = [];
      for (const name of names) {
        const entry = await stat(join(root, folder, name)).catch(unlessMissing);
        if (entry?.isFile())
          objects.push({ name: `${folder}/${name.replaceAll(sep, '/')}`, modified: entry.mtimeMs });
      }
      return objects;
    },
    remove: (name) => rm(join(root, name), { force: true }).catch(failed('write')),
    removeFolder: (folder) =>
      rm(join(root, folder), { recursive: true, force: true, maxRetries: 3 }).catch(failed('write')),
    close() {},
  };
}

/** A new directory lasts only once its parent is synced. */
async function makeDirectory(path: string): Promise<void> {
  const first = await mkdir(path, { recursive: true, mode: 0o700 });
  for (let made = path; first && made.length >= first.length; made = dirname(made)) {
    await syncDirectory(dirname(made));
  }
}

/** Shorter than the span if the file is. */
async function readSpan(path: string, { start, end }: Span): Promise<Uint8Array> {
  const file = await open(path, 'r');
  try {
    const bytes = new Uint8Array(end - start);
    let filled = 0;
    while (filled < bytes.length) {
      const { bytesRead } = await file.read(bytes, filled, bytes.length - filled, start + filled);
      if (bytesRead === 0) break;
      filled += bytesRead;
    }
    return bytes.subarray(0, filled);
  } finally {
    await file.close();
  }
}
