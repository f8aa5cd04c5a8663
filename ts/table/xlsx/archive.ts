// The parts of a workbook's zip file, as streams of XML events.
import { SaxesParser } from 'saxes';
import { PsiError } from '../../runtime/index.ts';
import { readChunks, streamChunks } from '../bytes.ts';
import { MAX_ROW_CHARACTERS, problem } from '../reading.ts';
import type { Reading } from '../types.ts';

/** A zip file lists its contents at its end, so the compressed file is held whole. */
const MAX_ARCHIVE_BYTES = 1 << 30;
const MAX_DEPTH = 256;
/** What is read of a part in one go stays in memory. A real table of strings shrinks some 5 to 30 times. */
const MAX_KEPT_PART = { bytes: 1 << 25, timesPacked: 100 };

export interface XmlHandlers {
  open?(tag: string, attributes: Record<string, string>): void;
  text?(text: string): void;
  close?(tag: string): void;
}

export interface Archive {
  has(path: string): boolean;
  /** Feeds a part to the handlers, and pauses after each chunk. Tags come without their prefix. */
  stream(path: string, handlers: XmlHandlers): AsyncGenerator<void>;
  /** The same, in one go. A part that is missing counts as empty. */
  read(path: string, handlers: XmlHandlers): Promise<void>;
}

export function damaged(name: string): PsiError {
  return problem(
    name,
    undefined,
    'the workbook is damaged, cut short or encrypted. Save it again as xlsx or CSV.',
  );
}

export function textTooLong(name: string): PsiError {
  return problem(name, undefined, 'a row or a text of the workbook is over 4 million characters long.');
}

/** Returns a function that takes the next text, or null at the end. The parser keeps open tags and unfinished text. */
function createParser({ open, text, close }: XmlHandlers, name: string): (xml: string | null) => void {
  const local = (tag: string): string => tag.slice(tag.indexOf(':') + 1);
  const parser = new SaxesParser({ position: false });
  let depth = 0;
  let sinceLastClose = 0;
  parser.on('opentag', (tag) => {
    if (++depth > MAX_DEPTH)
      throw problem(name, undefined, "the workbook's XML is nested over 256 levels deep.");
    open?.(local(tag.name), tag.attributes as Record<string, string>);
  });
  parser.on('closetag', (tag) => {
    depth--;
    sinceLastClose = 0;
    close?.(local(tag.name));
  });
  if (text) {
    parser.on('text', text);
    parser.on('cdata', text);
  }
  return (xml) => {
    if (sinceLastClose > MAX_ROW_CHARACTERS) throw textTooLong(name);
    sinceLastClose += xml?.length ?? 0;
    parser.write(xml);
  };
}

async function collect(chunks: AsyncGenerator<Uint8Array>, name: string): Promise<Blob> {
  const parts: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > MAX_ARCHIVE_BYTES)
      throw problem(name, undefined, 'the workbook is over 1 GB. Save it as CSV.');
    parts.push(new Uint8Array(chunk));
  }
  return new Blob(parts);
}

export async function openArchive(
  chunks: AsyncGenerator<Uint8Array>,
  { name, signal }: Reading,
): Promise<Archive> {
  const { BlobReader, ZipReader } = await import('@zip.js/zip.js/lib/zip-core-native.js');
  const zip = new ZipReader(new BlobReader(await collect(chunks, name)), {
    useWebWorkers: false,
    checkSignature: true,
  });
  const entries = await zip.getEntries().catch(() => Promise.reject(damaged(name)));
  const parts = new Map(entries.map((entry) => [entry.filename.replaceAll('\\', '/').toLowerCase(), entry]));

  async function* stream(path: string, handlers: XmlHandlers): AsyncGenerator<void> {
    const entry = parts.get(path.toLowerCase());
    if (!entry || entry.directory) throw damaged(name);
    const pipe = new TransformStream<Uint8Array, Uint8Array>({
      start: (controller) => {
        queueMicrotask(() => entry.getData(pipe.writable).catch((error: unknown) => controller.error(error)));
      },
    });
    const parse = createParser(handlers, name);
    const decoder = new TextDecoder('utf-8', { fatal: true });
    try {
      for await (const chunk of readChunks(streamChunks(pipe.readable), signal)) {
        parse(decoder.decode(chunk, { stream: true }));
        yield;
      }
      parse(null);
    } catch (error) {
      throw error instanceof PsiError ? error : damaged(name);
    }
  }

  const has = (path: string): boolean => parts.has(path.toLowerCase());
  const read = async (path: string, handlers: XmlHandlers): Promise<void> => {
    const entry = parts.get(path.toLowerCase());
    if (!entry) return;
    if (
      entry.uncompressedSize > Math.max(MAX_KEPT_PART.bytes, MAX_KEPT_PART.timesPacked * entry.compressedSize)
    ) {
      throw problem(
        name,
        undefined,
        "the workbook's texts or styles unpack to over 32 MB, and to over 100 times their size. Save it as CSV.",
      );
    }
    const pauses = stream(path, handlers);
    while (!(await pauses.next()).done);
  };
  return { has, stream, read };
}
