// The container of a saved set: a header, then checksummed chunks, then an end mark.
// A chunk's checksum is keyed by the file's salt and its own position, so none can move or be spliced in.
import {
  bytesOf,
  concatBytes,
  equalBytes,
  handled,
  isBytes,
  Pipeline,
  PsiError,
  type Run,
  randomBytes,
  type Source,
  sharedBytes,
  utf8,
  viewOf,
} from '../../runtime/index.ts';
import { CHECKSUM_BYTES, checksum } from '../checksum.ts';

export const SAVED_SET_MAGIC = 'VEILSET\0';
const LATEST_FORMAT = 2;
const SALT_BYTES = 24;
const MAX_CHUNK_BYTES = 64 * 2 ** 20;
/** In place of a chunk's length. */
const END = 0xffffffff;

export function corrupt(what: string): PsiError {
  return new PsiError(
    'CORRUPT',
    `The saved set is damaged: ${what}. Restore it from a backup, or prepare it again.`,
  );
}

function words(...values: number[]): Uint8Array {
  const bytes = new Uint8Array(4 * values.length);
  for (const [i, value] of values.entries()) viewOf(bytes).setUint32(4 * i, value, true);
  return bytes;
}

function chunkChecksum(
  run: Run,
  salt: Uint8Array,
  position: number,
  length: number,
  body: Uint8Array,
): Promise<Uint8Array> {
  return handled(checksum(run, concatBytes([salt, words(position, length)]), body));
}

export async function* writeChunks(
  run: Run,
  format: number,
  chunks: AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  const salt = randomBytes(SALT_BYTES);
  // The format's complement tells a damaged number from a newer one.
  yield concatBytes([utf8(SAVED_SET_MAGIC), words(format, ~format), salt]);
  let position = 0;
  const seal = async (length: number, body: Uint8Array): Promise<Uint8Array[]> => [
    words(length),
    body,
    await chunkChecksum(run, salt, position++, length, body),
  ];
  const sealed = Pipeline.map(run, chunks, (chunk) => {
    if (chunk.length > MAX_CHUNK_BYTES)
      throw new RangeError(`A chunk of ${chunk.length} bytes could not be read back`);
    return seal(chunk.length, chunk);
  });
  for await (const parts of sealed) yield* parts;
  yield* await seal(END, new Uint8Array());
}

/** Copies from a source of pieces of any size. */
class ByteReader {
  readonly #pieces: AsyncGenerator<Uint8Array>;
  #piece: Uint8Array = new Uint8Array();

  constructor(source: Source<Uint8Array>) {
    this.#pieces = (async function* () {
      yield* source;
    })();
  }

  async atEnd(): Promise<boolean> {
    while (this.#piece.length === 0) {
      const { done, value } = await this.#pieces.next();
      if (done) return true;
      if (!isBytes(value))
        throw new PsiError(
          'INVALID_INPUT',
          'A saved set is read from Uint8Arrays. Do not decode it as text.',
        );
      this.#piece = bytesOf(value);
    }
    return false;
  }

  async fill(target: Uint8Array): Promise<Uint8Array> {
    for (let at = 0; at < target.length; ) {
      if (await this.atEnd()) throw corrupt('it ends early');
      const taken = this.#piece.subarray(0, target.length - at);
      target.set(taken, at);
      at += taken.length;
      this.#piece = this.#piece.subarray(taken.length);
    }
    return target;
  }

  async word(): Promise<number> {
    return viewOf(await this.fill(new Uint8Array(4))).getUint32(0, true);
  }

  async close(): Promise<void> {
    await this.#pieces.return(undefined);
  }
}

async function readHeader(reader: ByteReader): Promise<{ format: number; salt: Uint8Array }> {
  if (!equalBytes(await reader.fill(new Uint8Array(SAVED_SET_MAGIC.length)), utf8(SAVED_SET_MAGIC))) {
    throw new PsiError('CORRUPT', 'This is not a saved set. Make one with saveSender, or `veilset prepare`.');
  }
  const [format, complement] = [await reader.word(), await reader.word()];
  if (~format >>> 0 !== complement || format === 0) throw corrupt('its header is altered');
  if (format > LATEST_FORMAT)
    throw new PsiError(
      'UNSUPPORTED',
      `The set was saved in format ${format}, by a newer veilset. Upgrade this one.`,
    );
  return { format, salt: await reader.fill(new Uint8Array(SALT_BYTES)) };
}

interface StoredChunk {
  readonly position: number;
  /** `END` for the empty chunk that follows the last. */
  readonly length: number;
  readonly body: Uint8Array;
  /** Its checksum. */
  readonly stored: Uint8Array;
}

async function readChunk(reader: ByteReader, position: number): Promise<StoredChunk> {
  const length = await reader.word();
  if (length > MAX_CHUNK_BYTES && length !== END) throw corrupt('a length is altered');
  const body = await reader.fill(sharedBytes(length === END ? 0 : length));
  return { position, length, body, stored: await reader.fill(new Uint8Array(CHECKSUM_BYTES)) };
}

/** Yields each chunk once its checksum has passed, in memory that threads can share. */
export async function* readChunks(
  run: Run,
  source: Source<Uint8Array>,
  onFormat: (format: number) => void,
): AsyncGenerator<Uint8Array> {
  const reader = new ByteReader(source);
  try {
    const { format, salt } = await readHeader(reader);
    onFormat(format);
    const check = async ({ position, length, body, stored }: StoredChunk): Promise<Uint8Array> => {
      if (equalBytes(await chunkChecksum(run, salt, position, length, body), stored)) return body;
      throw corrupt('a checksum fails');
    };
    async function* stored(): AsyncGenerator<StoredChunk> {
      let chunk = await readChunk(reader, 0);
      for (; chunk.length !== END; chunk = await readChunk(reader, chunk.position + 1)) yield chunk;
      // The end is checked before the last chunks are handed on, since their reader may ask for nothing more.
      await check(chunk);
      if (!(await reader.atEnd())) throw corrupt('bytes follow its end');
    }
    yield* Pipeline.map(run, stored(), check);
  } finally {
    await reader.close();
  }
}
