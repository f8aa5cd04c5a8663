import { createHash, randomBytes } from 'node:crypto';
import { type FileHandle, open, readdir, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { basename, dirname, join, parse, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { abortable, abortError, ignore, PsiError, type Source } from '../runtime/index.ts';

const OWNER_ONLY = 0o600;
/** What a rename gives while another program, such as a virus scanner on Windows, holds either file. */
const HELD = ['EPERM', 'EACCES', 'EBUSY'];
const RENAME_PAUSES_MS = [20, 80, 300, 600, 1000];
/** A draft is written without long pauses, so one that is this far from now has lost its writer. */
const ABANDONED_MS = 10 * 60_000;
/** A draft's name: its target's, a hash of its writer's host name, the writer's process, and a random part. */
const DRAFT = /^\.(.+)\.([0-9a-f]{8})-(\d+)-[0-9a-f]{12}\.tmp$/s;

interface ReplaceOptions {
  signal?: AbortSignal;
  /** Runs once the new bytes are on disk, and keeps the old ones by throwing. */
  beforeReplace?: () => Promise<void>;
  /** For bytes that cannot be made again: if they cannot take the file's place, they stay beside it. */
  keepDraft?: boolean;
}

/** Replaces a file so that, after a crash at any point, it holds the old bytes or the new ones. */
export async function replaceFile(
  path: string,
  chunks: Source<Uint8Array>,
  { signal, beforeReplace, keepDraft }: ReplaceOptions = {},
): Promise<void> {
  const target = await targetOf(path);
  const name = `.${shortName(target)}.${machine()}-${process.pid}-${randomBytes(6).toString('hex')}.tmp`;
  const draft = join(dirname(target), name);
  let isKept = false;
  try {
    const file = await open(draft, 'wx', OWNER_ONLY);
    // An abort does not wait for a slow disk, so the draft is gone before an interrupted process ends.
    await abortable(fill(file, target, chunks, signal), signal);
    await beforeReplace?.();
    if (signal?.aborted) throw abortError(signal);
    await renamePatiently(draft, target).catch(async (error: unknown) => {
      isKept = keepDraft === true;
      throw isKept ? await keep(draft, target, error) : error;
    });
    await syncDirectory(dirname(target));
  } catch (error) {
    if (!isKept) await rm(draft, { force: true }).catch(ignore);
    throw fileError(error, 'write', path);
  }
}

/** Follows a symbolic link, so that the link stays one. */
function targetOf(path: string): Promise<string> {
  return realpath(path).catch(() => resolve(path));
}

async function fill(
  file: FileHandle,
  target: string,
  chunks: Source<Uint8Array>,
  signal: AbortSignal | undefined,
): Promise<void> {
  try {
    await keepOwner(file, target);
    await writeFile(file, chunks, { signal });
    await file.sync();
  } finally {
    await file.close();
  }
}

async function renamePatiently(from: string, to: string): Promise<void> {
  for (const pause of RENAME_PAUSES_MS) {
    try {
      return await rename(from, to);
    } catch (error) {
      if (!HELD.includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
    }
    await sleep(pause);
  }
  await rename(from, to);
}

/** Gives a finished draft a name that shows, and that no cleanup takes. Returns the error that says so. */
async function keep(draft: string, target: string, cause: unknown): Promise<PsiError> {
  const { dir, name, ext } = parse(target);
  const visible = join(dir, `${name}-${randomBytes(4).toString('hex')}${ext}`);
  const kept = await rename(draft, visible).then(
    () => visible,
    () => draft,
  );
  const problem = `Cannot replace ${target} (${(cause as NodeJS.ErrnoException).code}), which another program may have open.`;
  return new PsiError('INVALID_INPUT', `${problem} The result is in ${kept}.`, { cause });
}

/** Removes the drafts of `path` that killed writers left. */
export async function removeDeadDrafts(path: string): Promise<void> {
  const target = await targetOf(path);
  await removeDeadDraftsIn(dirname(target), (name) => name === shortName(target));
}

/** Only this machine's processes can be asked after, and containers change names and reuse ids. So age counts too. */
export async function removeDeadDraftsIn(
  directory: string,
  isOurs: (targetName: string) => boolean,
): Promise<void> {
  for (const name of await readdir(directory).catch(() => [])) {
    const [, target, host, pid] = DRAFT.exec(name) ?? [];
    if (target === undefined || !isOurs(target)) continue;
    const draft = join(directory, name);
    const modified = (await stat(draft).catch(ignore))?.mtimeMs ?? Date.now();
    const isAbandoned = Math.abs(Date.now() - modified) > ABANDONED_MS;
    if (isAbandoned || (host === machine() && !isRunning(Number(pid))))
      await rm(draft, { force: true }).catch(ignore);
  }
}

/** Differs whenever the file has been replaced or rewritten. */
export async function fileStamp(path: string): Promise<string> {
  try {
    const { ino, size, mtimeNs } = await stat(path, { bigint: true });
    return `${ino}:${size}:${mtimeNs}`;
  } catch (error) {
    throw fileError(error, 'read', path);
  }
}

const ADVICE: Record<string, [PsiError['code'], string]> = {
  ENOENT: ['INVALID_INPUT', 'there is no such file or directory. Check the path.'],
  ENOTDIR: ['INVALID_INPUT', 'a part of the path is not a directory. Check the path.'],
  EISDIR: ['INVALID_INPUT', 'it is a directory. Name a file.'],
  EACCES: ['INVALID_INPUT', 'permission is denied. Check its owner and mode.'],
  EROFS: ['INVALID_INPUT', 'the file system is read-only. Choose another place.'],
  ENOSPC: ['LIMIT', 'the disk is full. Free some space and try again.'],
  EDQUOT: ['LIMIT', 'the disk quota is used up. Free some space and try again.'],
  EMFILE: ['LIMIT', 'the process has too many open files. Raise the limit, as by ulimit -n.'],
  EBUSY: ['INVALID_INPUT', 'it is in use. Close the program that has it open.'],
  EFBIG: ['LIMIT', 'it is larger than the system allows. Raise the file size limit.'],
};

/** Turns a failed system call into a PsiError, and lets any other error pass. */
export function fileError(error: unknown, verb: 'read' | 'write', path: string): unknown {
  if (!(error instanceof Error && 'syscall' in error)) return error;
  const { code = 'unknown' } = error as NodeJS.ErrnoException;
  const [kind, advice] = ADVICE[code] ?? ['INVALID_INPUT', `${code}. Check the path and the disk.`];
  return new PsiError(kind, `Cannot ${verb} ${path}: ${advice}`, { cause: error });
}

/** Leaves room for the rest of a draft's name. */
function shortName(target: string): string {
  return basename(target).slice(0, 60);
}

function machine(): string {
  return createHash('sha256').update(hostname()).digest('hex').slice(0, 8);
}

/** An update by root must leave the file readable by the service that owns it. */
async function keepOwner(file: FileHandle, target: string): Promise<void> {
  const old = await stat(target).catch(() => undefined);
  if (old) await file.chown(old.uid, old.gid).catch(() => {});
}

export async function syncDirectory(path: string): Promise<void> {
  // Windows cannot open a directory, and needs no such step.
  if (process.platform === 'win32') return;
  const directory = await open(path, 'r');
  try {
    await directory.sync();
  } catch (error) {
    // Some network file systems cannot sync a directory.
    if ((error as NodeJS.ErrnoException).code !== 'EINVAL') throw error;
  } finally {
    await directory.close();
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
