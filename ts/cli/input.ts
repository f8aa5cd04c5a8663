import { open } from 'node:fs/promises';
import { fileError } from '../node/atomic-file.ts';
import { openTable, type Table, type TableOptions } from '../table/index.ts';
import type { Context } from './context.ts';
import { usage } from './errors.ts';
import type { FileFlags } from './flags.ts';

/** Each read waits for another thread, so reads are large. Chunks are small, so that their rows die young. */
const READ_BYTES = 1 << 20;
const CHUNK_BYTES = 1 << 16;

/** A file or standard input, which can be read a second time to print its rows. */
export interface Input {
  readonly name: string;
  /** Known for a regular file. */
  readonly size: number | undefined;
  bytesRead: number;
  chunks(): AsyncGenerator<Uint8Array>;
}

/** A pipe gives its bytes once. To give them again they are held in memory, and never on disk. */
function fromPipe(name: string, pipe: AsyncIterable<Uint8Array>, twice: boolean): Input {
  let kept: Uint8Array[] | undefined;
  return {
    name,
    size: undefined,
    bytesRead: 0,
    async *chunks() {
      if (kept) return yield* kept;
      kept = [];
      try {
        for await (const chunk of pipe) {
          if (twice) kept.push(chunk);
          this.bytesRead += chunk.length;
          yield chunk;
        }
      } catch (error) {
        throw fileError(error, 'read', name);
      }
    },
  };
}

export async function openInput(path: string, context: Context, { twice = false } = {}): Promise<Input> {
  if (path === '-') {
    const stdin = context.stdin();
    if (stdin.isTTY) context.reporter.summary('Type one item a line, then Ctrl-D.');
    context.defer(() => stdin.destroy());
    return fromPipe('standard input', stdin, twice);
  }
  const fail = (error: unknown): Promise<never> => Promise.reject(fileError(error, 'read', path));
  const file = await open(path).catch(fail);
  context.defer(() => file.close());
  const before = await file.stat();
  if (!before.isFile()) return fromPipe(path, file.createReadStream({ autoClose: false }), twice);

  const checkUnchanged = async (): Promise<void> => {
    const { size, mtimeMs } = await file.stat();
    if (size === before.size && mtimeMs === before.mtimeMs) return;
    throw usage(`${path} changed while it was in use. Run the command again.`);
  };
  return {
    name: path,
    size: before.size,
    bytesRead: 0,
    async *chunks(this: Input) {
      await checkUnchanged();
      for (this.bytesRead = 0; ; ) {
        const buffer = new Uint8Array(READ_BYTES);
        const { bytesRead } = await file.read(buffer, 0, READ_BYTES, this.bytesRead).catch(fail);
        if (bytesRead === 0) break;
        for (let at = 0; at < bytesRead; at += CHUNK_BYTES) {
          const chunk = buffer.subarray(at, Math.min(at + CHUNK_BYTES, bytesRead));
          this.bytesRead += chunk.length;
          yield chunk;
        }
      }
      await checkUnchanged();
    },
  };
}

export async function readTable(
  name: string,
  chunks: AsyncIterable<Uint8Array>,
  flags: FileFlags,
  wanted: Pick<TableOptions, 'columns' | 'normalize'>,
  context: Context,
): Promise<Table> {
  const { header, sheet, visibleRows, format, separator, encoding } = flags;
  const { signal } = context;
  return openTable(chunks, {
    name,
    ...wanted,
    header,
    sheet,
    visibleRows,
    format,
    separator,
    encoding,
    signal,
  });
}
