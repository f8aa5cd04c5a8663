import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, rm, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { type FilterCache, KEEP_MS } from '../lookup/index.ts';
import { ignore, PsiError } from '../runtime/index.ts';
import { removeDeadDraftsIn, replaceFile } from './atomic-file.ts';

const ENTRY = /^[0-9a-f]{32}\.filter$/;

/** Keeps downloaded filters in a directory, which any number of processes may share or empty. */
export function fileCache(directory: string): FilterCache {
  if (typeof directory !== 'string' || directory === '') {
    throw new PsiError('INVALID_INPUT', 'fileCache takes the path of a directory, as a string.');
  }
  const root = resolve(directory);
  // A key comes partly from a server, so it never names a file itself.
  const pathOf = (key: string): string =>
    join(root, `${createHash('sha256').update(key).digest('hex').slice(0, 32)}.filter`);
  let swept: Promise<void> | undefined;
  return {
    async get(key) {
      const bytes = await readFile(pathOf(key)).catch(() => undefined);
      return bytes && new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
    },
    async set(key, value) {
      await mkdir(root, { recursive: true, mode: 0o700 });
      swept ??= removeExpired(root).catch(ignore);
      await swept;
      await replaceFile(pathOf(key), [value]);
    },
  };
}

async function removeExpired(root: string): Promise<void> {
  await removeDeadDraftsIn(root, (name) => ENTRY.test(name));
  for (const name of await readdir(root)) {
    const path = join(root, name);
    if (ENTRY.test(name) && Date.now() - (await stat(path)).mtimeMs > KEEP_MS) await rm(path);
  }
}
