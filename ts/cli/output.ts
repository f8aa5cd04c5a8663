import { access, constants, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { fileError, removeDeadDrafts, replaceFile } from '../node/atomic-file.ts';
import { abortError, type Source } from '../runtime/index.ts';
import { toBytes } from '../table/lines.ts';
import { printable } from '../table/write.ts';
import type { Context } from './context.ts';
import { usage } from './errors.ts';

const CHUNK_CHARACTERS = 1 << 16;

export type Output = (text: Source<string>) => Promise<void>;

/** Fails before the work does, if its result could not be written, or would replace an input. */
export async function checkDestination(path: string, inputs: readonly (string | undefined)[]): Promise<void> {
  const existing = await stat(path).catch(() => undefined);
  if (path === '' || existing?.isDirectory())
    throw usage(`Cannot write "${path}": it is a directory. Name a file.`);
  if (existing && !existing.isFile()) return;
  for (const input of inputs) {
    const read = existing && input ? await stat(input).catch(() => undefined) : undefined;
    if (read && read.ino === existing?.ino && read.dev === existing.dev) {
      throw usage(`--out would replace ${input}, which this command reads. Name another file.`);
    }
  }
  await access(`${dirname(path)}/`, constants.W_OK).catch((error: unknown) =>
    Promise.reject(fileError(error, 'write', path)),
  );
}

async function* inChunks(pieces: Source<string>, signal: AbortSignal): AsyncGenerator<string> {
  let chunk = '';
  for await (const piece of pieces) {
    chunk += piece;
    if (chunk.length < CHUNK_CHARACTERS) continue;
    if (signal.aborted) throw abortError(signal);
    yield chunk;
    chunk = '';
  }
  if (chunk !== '') yield chunk;
}

async function toStdout(pieces: Source<string>, { stdout, signal }: Context): Promise<void> {
  for await (const chunk of inChunks(pieces, signal)) {
    const error = await new Promise<NodeJS.ErrnoException | null | undefined>((resolve) => {
      stdout.write(stdout.isTTY ? printable(chunk) : toBytes(chunk), resolve);
    });
    // The reader has all that it wants, as `head` does.
    if (error?.code === 'EPIPE') return;
    if (error) throw fileError(error, 'write', 'standard output');
  }
}

/** A regular file appears whole or not at all. A device or a pipe is written in place. */
async function toFile(path: string, pieces: Source<string>, { signal }: Context): Promise<void> {
  async function* bytes(): AsyncGenerator<Uint8Array> {
    for await (const chunk of inChunks(pieces, signal)) yield toBytes(chunk);
  }
  const existing = await stat(path).catch(() => undefined);
  if (!existing || existing.isFile()) {
    await removeDeadDrafts(path);
    return replaceFile(path, bytes(), { signal, keepDraft: true });
  }
  await writeFile(path, bytes()).catch((error: unknown) => Promise.reject(fileError(error, 'write', path)));
}

export async function openOutput(
  path: string | undefined,
  inputs: readonly (string | undefined)[],
  context: Context,
): Promise<Output> {
  const file = path === '-' || path === '/dev/stdout' ? undefined : path;
  if (file !== undefined) await checkDestination(file, inputs);
  return (pieces) => {
    context.reporter.endProgress();
    return file === undefined ? toStdout(pieces, context) : toFile(file, pieces, context);
  };
}
