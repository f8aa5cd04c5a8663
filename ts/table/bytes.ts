// From any source to a stream of small chunks, with gzip undone and foreign formats refused.
import { threadPlatform } from '#threads';
import { abortError, concatBytes, isBytes, PsiError, utf8 } from '../runtime/index.ts';
import { lookAhead, problem } from './reading.ts';
import type { Reading, TableSource } from './types.ts';

const CHUNK_BYTES = 1 << 16;
const SLICE_MS = 8;
/** Deflate shrinks data at most 1,032 times, so this much unpacks to some 4 MB at worst. */
const PACKED_BYTES = 1 << 12;

const GZIP = '\x1f\x8b';
const ZIP = 'PK\x03\x04';
const UNREADABLE: readonly (readonly [signature: string, what: string])[] = [
  [
    '\xd0\xcf\x11\xe0',
    'an old (.xls) or password-protected workbook. Save it as xlsx or CSV, with no password',
  ],
  ['%PDF-', 'a PDF. Export the data as CSV'],
  ['PAR1\x15', 'a Parquet file. Export the data as CSV'],
  ['SQLite format 3\0', 'an SQLite database. Export the data as CSV'],
  ['\x28\xb5\x2f\xfd', 'compressed with zstd. Decompress it first'],
  ['7z\xbc\xaf', 'compressed with 7-Zip. Unpack it first'],
  ['BZh91AY', 'compressed with bzip2. Decompress it first'],
  ['\xfd7zXZ', 'compressed with xz. Decompress it first'],
  ['\xff\xfe\0\0', 'UTF-32 text. Save it as UTF-8'],
];

/** Safari's streams cannot be iterated. */
export async function* streamChunks(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    reader.cancel().catch(() => undefined);
  }
}

function toChunks(source: TableSource): Iterable<unknown> | AsyncIterable<unknown> {
  if (typeof source === 'string') return [utf8(source)];
  if (isBytes(source)) return [source];
  if (typeof source === 'object' && source !== null) {
    if ('stream' in source) return streamChunks(source.stream());
    if ('getReader' in source) return streamChunks(source);
    if (Symbol.asyncIterator in source || Symbol.iterator in source) return source;
  }
  return [source];
}

/** Cuts the input into small chunks, and lets the event loop turn between them. */
export async function* readChunks(
  source: TableSource,
  signal: AbortSignal | undefined,
): AsyncGenerator<Uint8Array> {
  let deadline = performance.now() + SLICE_MS;
  for await (const chunk of toChunks(source)) {
    if (!isBytes(chunk)) {
      throw new PsiError('INVALID_INPUT', 'A table is read from text, a Blob or a stream of bytes.');
    }
    for (let start = 0; start < chunk.length; start += CHUNK_BYTES) {
      if (performance.now() > deadline) {
        await threadPlatform.nextTurn();
        deadline = performance.now() + SLICE_MS;
      }
      if (signal?.aborted) throw abortError(signal);
      yield chunk.subarray(start, start + CHUNK_BYTES);
    }
  }
}

/** A gzip file may be several, joined. DecompressionStream refuses those in Chromium and newer releases of Node. */
async function* gunzip(chunks: AsyncGenerator<Uint8Array>, name: string): AsyncGenerator<Uint8Array> {
  const { Inflate } = await import('pako');
  const damaged = problem(name, undefined, 'the gzip data is damaged or cut short. Fetch the file again.');
  const unpacked: Uint8Array[] = [];
  let member: InstanceType<typeof Inflate> | undefined;
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length; start += PACKED_BYTES) {
      const packed = chunk.subarray(start, start + PACKED_BYTES);
      if (!member || member.ended) {
        // Tape archivers pad a file with zeros.
        if (packed.every((byte) => byte === 0)) continue;
        member = new Inflate();
        member.onData = (bytes): void => void unpacked.push(bytes);
      }
      if (!member.push(packed)) throw damaged;
      yield* unpacked.splice(0);
    }
  }
  if (!member?.ended) throw damaged;
}

export interface Content {
  readonly isZip: boolean;
  /** The first bytes, unless the file is shorter. */
  readonly head: Uint8Array;
  readonly chunks: AsyncGenerator<Uint8Array>;
}

/** Tells a file's kind by its first bytes, never by its name, and unwraps gzip. */
export async function openContent(
  chunks: AsyncGenerator<Uint8Array>,
  reading: Reading,
  unwrapped = false,
): Promise<Content> {
  const ahead = await lookAhead(chunks, 512);
  const head = concatBytes(ahead.head).subarray(0, 512);
  const start = String.fromCharCode(...head);
  if (start.startsWith(GZIP) && !unwrapped) {
    return openContent(readChunks(gunzip(ahead.all, reading.name), reading.signal), reading, true);
  }
  const unreadable = UNREADABLE.find(([signature]) => start.startsWith(signature));
  if (unreadable) throw problem(reading.name, undefined, `the file is ${unreadable[1]}.`);
  return { isZip: start.startsWith(ZIP), head, chunks: ahead.all };
}
