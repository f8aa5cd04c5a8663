// Text by lines: lists, the DOS end mark, and lines of raw bytes.
import { concatBytes, type Item, utf8 } from '../runtime/index.ts';
import { isFilled, MAX_ROW_CHARACTERS, problem, rowTooLong } from './reading.ts';
import type { Row, RowBatches } from './types.ts';

const LINE_FEED = 10;
const END_MARK = '\x1a';
/** No valid text has a lone surrogate, so U+DC80 to U+DCFF can stand for bytes, as in Python's surrogateescape. */
const ESCAPE_BASE = 0xdc00;
const ESCAPED_BYTE = /([\udc80-\udcff])/u;

/** One row of one cell for each line that is not blank, or with `keepSpaces` not empty. */
export async function* readLines(text: AsyncGenerator<string>, name: string, keepSpaces = false): RowBatches {
  let number = 0;
  let rest = '';
  const toRows = (lines: string[]): Row[] => {
    const rows: Row[] = [];
    for (const line of lines) {
      number++;
      if (keepSpaces ? line !== '' : isFilled(line)) rows.push({ index: 0, number, cells: [line] });
    }
    return rows;
  };
  for await (const chunk of text) {
    const lines = chunk.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() as string;
    yield toRows(lines);
    if (rest.length > MAX_ROW_CHARACTERS) throw rowTooLong(name, number + 1);
  }
  yield toRows([rest]);
}

/** DOS programs, and Windows' `copy`, end a file with Ctrl-Z. */
export async function* withoutEndMark(text: AsyncGenerator<string>): AsyncGenerator<string> {
  let lastMark = '';
  for await (const chunk of text) {
    const joined = lastMark + chunk;
    lastMark = joined.endsWith(END_MARK) ? END_MARK : '';
    yield lastMark ? joined.slice(0, -1) : joined;
  }
}

function escapeLines(bytes: Uint8Array): string {
  // This decoder marks what is not UTF-8. One that throws would be several times as slow.
  const lines = new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes).split('\n');
  for (let at = 0, start = 0; at < lines.length; at++) {
    const end = at === lines.length - 1 ? bytes.length : bytes.indexOf(LINE_FEED, start);
    if (lines[at].includes('\ufffd')) {
      lines[at] = '';
      for (const byte of bytes.subarray(start, end))
        lines[at] += String.fromCharCode(byte < 0x80 ? byte : ESCAPE_BASE + byte);
    }
    start = end + 1;
  }
  return lines.join('\n');
}

/** For `encoding: 'bytes'`: text from which `toBytes` gets back each line exactly, without its line end. */
export async function* rawText(chunks: AsyncGenerator<Uint8Array>, name: string): AsyncGenerator<string> {
  let rest: Uint8Array[] = [];
  let restLength = 0;
  let atStart = true;
  const take = (): string => {
    const text = escapeLines(concatBytes(rest)).replaceAll('\r\n', '\n');
    const unmarked = atStart ? text.replace(/^\ufeff/, '') : text;
    [rest, restLength, atStart] = [[], 0, false];
    return unmarked;
  };
  for await (const chunk of chunks) {
    const end = chunk.lastIndexOf(LINE_FEED) + 1;
    if (end > 0) {
      rest.push(chunk.subarray(0, end));
      yield take();
    }
    rest.push(new Uint8Array(chunk.subarray(end)));
    restLength += chunk.length - end;
    if (restLength > MAX_ROW_CHARACTERS)
      throw problem(name, undefined, 'a line is over 4 million bytes long.');
  }
  yield take();
}

/** UTF-8, with the bytes that `rawText` escaped as they were. */
export function toBytes(text: string): Uint8Array {
  if (!ESCAPED_BYTE.test(text)) return utf8(text);
  const pieces = text.split(ESCAPED_BYTE);
  return concatBytes(
    pieces.map((piece, at) => (at % 2 ? Uint8Array.of(piece.charCodeAt(0) - ESCAPE_BASE) : utf8(piece))),
  );
}

/** A cell of `rawText`: itself if it is text, and else its bytes. */
export function toItem(cell: string): Item {
  return ESCAPED_BYTE.test(cell) ? toBytes(cell) : cell;
}
