// Lets processes take turns at a file, also across machines that share its folder.
import { realpath, rmdir, stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignore, PsiError } from '../runtime/index.ts';
import { fileError } from './atomic-file.ts';

/** A holder touches its lock every second. One untouched for this long belongs to a dead process. */
const LOCK_STALE_MS = 5000;
const LOCK_RETRY_MS = 100;

/** Waits for the turn, and returns how to end it. */
export async function lockFile(
  path: string,
  { signal, onWait }: { signal?: AbortSignal; onWait?: () => void } = {},
): Promise<() => Promise<void>> {
  // Loaded late, because it installs signal handlers.
  const { default: lockfile } = await import('proper-lockfile');
  // One of them would end the process at a file size limit, where Node only fails the write.
  process.off('SIGXFSZ', ignore).on('SIGXFSZ', ignore);
  const target = await realpath(path).catch((error) => Promise.reject(fileError(error, 'read', path)));
  const removeIfUntouched = lockWatcher(`${target}.lock`);
  for (let attempt = 0; ; attempt++) {
    throwIfAborted(signal);
    try {
      // A lost lock needs no action here: the stamp decides whether the save may go ahead.
      const settings = { stale: LOCK_STALE_MS, update: 1000, onCompromised: () => {} };
      const release = await lockfile.lock(target, settings);
      return () => release().catch(() => {});
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ELOCKED') throw fileError(error, 'write', path);
    }
    if (attempt === 0) onWait?.();
    await removeIfUntouched();
    await sleep(LOCK_RETRY_MS * (1 + Math.random()));
  }
}

/** A lock dated in the future never looks old, so a waiter also times by its own clock how long the date stands still. */
function lockWatcher(lock: string): () => Promise<void> {
  let seen: { date: number | undefined; since: number } | undefined;
  return async () => {
    const date = (await stat(lock).catch(ignore))?.mtimeMs;
    if (!seen || seen.date !== date) seen = { date, since: performance.now() };
    else if (performance.now() - seen.since > LOCK_STALE_MS) await rmdir(lock).catch(ignore);
  };
}

function throwIfAborted(signal: AbortSignal | undefined): void {
  if (!signal?.aborted) return;
  throw new PsiError('ABORTED', 'The update was aborted, and the file is unchanged.', {
    cause: signal.reason,
  });
}
