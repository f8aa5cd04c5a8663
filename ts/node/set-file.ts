import { createReadStream, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { Sender } from '../lookup/index.ts';
import { assertSender, encodeSender, loadForServing } from '../lookup/internal.ts';
import { ignore, PsiError, type Source } from '../runtime/index.ts';
import { fileError, fileStamp, removeDeadDrafts, replaceFile } from './atomic-file.ts';
import { lockFile } from './file-lock.ts';

const READ_BYTES = 4 * 2 ** 20;

/** The latest save of each file that has one under way. */
const saves = new Map<string, Promise<void>>();

/** Saves of one file take turns, each with the set as it then is, so the last call's stays. */
export async function saveSender(sender: Sender, path: string, signal?: AbortSignal): Promise<void> {
  assertSender(sender);
  checkPath(path);
  const file = canonical(path);
  const saving = (saves.get(file) ?? Promise.resolve()).catch(ignore).then(async () => {
    await removeDeadDrafts(path);
    await replaceFile(path, encodeSender(sender), { signal });
  });
  saves.set(file, saving);
  await saving.finally(() => saves.get(file) === saving && saves.delete(file));
}

/** One name for all paths to a file, also before it exists. It does not wait, so calls keep their order. */
function canonical(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    const parent = dirname(resolve(path));
    return parent === resolve(path) ? parent : join(canonical(parent), basename(path));
  }
}

/** Opens what `saveSender` wrote, from its path or from its bytes in chunks. */
export async function loadSender(from: string | Source<Uint8Array>): Promise<Sender> {
  if (typeof from !== 'string') return Sender.load(from);
  checkPath(from);
  return Sender.load(readChunks(from));
}

/** For a server that only ever replaces the set as a whole. */
export function loadFileForServing(path: string): Promise<Sender> {
  return loadForServing(readChunks(path));
}

/**
 * Loads a saved set, lets `change` update it, and saves it, while other updates of the file wait.
 * A writer that ignores the lock is noticed before its work would be overwritten.
 */
export async function updateSetFile<T>(
  path: string,
  change: (sender: Sender) => Promise<T>,
  options: { signal?: AbortSignal; onWait?: () => void } = {},
): Promise<T> {
  checkPath(path);
  const unlock = await lockFile(path, options);
  try {
    const stamp = await fileStamp(path);
    const sender = await loadSender(path);
    try {
      const result = await change(sender);
      await removeDeadDrafts(path);
      const beforeReplace = async (): Promise<void> => {
        if ((await fileStamp(path)) === stamp) return;
        throw new PsiError(
          'MISMATCH',
          `${path} was replaced during this update, which is therefore not saved. Run it again.`,
        );
      };
      await replaceFile(path, encodeSender(sender), { signal: options.signal, beforeReplace });
      return result;
    } finally {
      await sender.close();
    }
  } finally {
    await unlock();
  }
}

async function* readChunks(path: string): AsyncGenerator<Uint8Array> {
  try {
    yield* createReadStream(path, { highWaterMark: READ_BYTES });
  } catch (error) {
    throw fileError(error, 'read', path);
  }
}

function checkPath(path: unknown): void {
  if (typeof path === 'string' && path !== '' && !path.includes('\0')) return;
  throw new PsiError('INVALID_INPUT', 'The path of a saved set must be a file name, as a string.');
}
