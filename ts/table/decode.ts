import { concatBytes, fromUtf8, PsiError } from '../runtime/index.ts';
import type { Content } from './bytes.ts';
import { MAX_ROW_CHARACTERS, problem, rowTooLong } from './reading.ts';
import type { Reading } from './types.ts';

const WINDOWS_1252_HIGH = '€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ';
const BEYOND_ASCII = /[\x80-\uffff]/;

/** Turns the next chunk into text. No chunk means the end. `line` is where the chunk starts. */
type Decoder = (chunk: Uint8Array | undefined, line: number) => string;

function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

function declaredEncoding(head: Uint8Array): string | undefined {
  if (head[0] === 0xef && head[1] === 0xbb && head[2] === 0xbf) return 'utf-8';
  if (head[0] === 0xff && head[1] === 0xfe) return 'utf-16le';
  if (head[0] === 0xfe && head[1] === 0xff) return 'utf-16be';
  return undefined;
}

/** UTF-16 without a byte-order mark shows in the zero halves of its ASCII characters. */
function unmarkedUtf16(head: Uint8Array): string | undefined {
  const zeros = (parity: number): number => head.filter((byte, at) => byte === 0 && at % 2 === parity).length;
  const [even, odd] = [zeros(0), zeros(1)];
  if (Math.abs(even - odd) * 5 <= head.length) return undefined;
  return odd > even ? 'utf-16le' : 'utf-16be';
}

/** Some releases of Node decode this encoding as Latin-1, which lacks € and ’. */
function decodeWindows1252(bytes: Uint8Array | undefined): string {
  return new TextDecoder('windows-1252')
    .decode(bytes)
    .replace(/[\x80-\x9f]/g, (character) => WINDOWS_1252_HIGH.charAt(character.charCodeAt(0) - 0x80));
}

function knownDecoder(label: string, name: string): Decoder {
  let decoder: TextDecoder;
  try {
    decoder = new TextDecoder(label, { fatal: true });
  } catch {
    throw new PsiError(
      'INVALID_INPUT',
      'Unknown `encoding`. Use a name such as utf-8, windows-1250 or shift_jis.',
    );
  }
  if (decoder.encoding === 'windows-1252') return decodeWindows1252;
  return (chunk, line) => {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      const before = new TextDecoder(label).decode(chunk).split('\ufffd', 1)[0] ?? '';
      const text = `the text is not valid ${decoder.encoding}. Save the file again as UTF-8.`;
      throw problem(name, line + countLines(before), text);
    }
  };
}

/** UTF-8 or Windows-1252, as the first bytes beyond ASCII decide. A file that changes its mind is refused. */
function guessingDecoder({ name, note }: Reading): Decoder {
  let seen: 'utf-8' | 'windows-1252' | undefined;
  let held = new Uint8Array(0);
  const mixed = (line: number, text: string, at: number): PsiError =>
    problem(
      name,
      line + countLines(text.slice(0, at)),
      'the text is neither all UTF-8 nor all Windows-1252. Save the file as UTF-8, or set `encoding: bytes` to take each line as it is.',
    );

  return (chunk, line) => {
    const bytes = chunk && held.length === 0 ? chunk : concatBytes(chunk ? [held, chunk] : [held]);
    // No character spans an ASCII byte, so cutting after one leaves whole characters.
    let end = bytes.length;
    while (chunk && end > held.length && (bytes[end - 1] as number) >= 0x80) end--;
    if (chunk && end === held.length) end = 0;
    held = new Uint8Array(bytes.subarray(end));
    if (held.length > MAX_ROW_CHARACTERS) throw rowTooLong(name, line);
    const whole = bytes.subarray(0, end);

    const text = fromUtf8(whole);
    if (text !== undefined) {
      if (text.length === whole.length) return text;
      if (seen === 'windows-1252') throw mixed(line, text, text.search(BEYOND_ASCII));
      seen = 'utf-8';
      return text;
    }
    const lenient = new TextDecoder().decode(whole);
    const invalid = lenient.split('\ufffd').length - 1;
    const valid = lenient.match(/[\x80-\ufffc]/g)?.length ?? 0;
    // A few pairs of Windows-1252, such as ß followed by “, happen to be valid UTF-8.
    if (seen === 'utf-8' || valid * 20 > invalid) throw mixed(line, lenient, lenient.indexOf('\ufffd'));
    if (!seen) note('The text is not UTF-8, so it is read as Windows-1252. Set `encoding` if it is another.');
    seen = 'windows-1252';
    return decodeWindows1252(whole);
  };
}

function chooseDecoder(head: Uint8Array, reading: Reading): Decoder {
  const label = declaredEncoding(head) ?? reading.encoding ?? unmarkedUtf16(head);
  if (label !== undefined) return knownDecoder(label, reading.name);
  const controls = head.filter((byte) => byte > 0 && (byte < 9 || (byte > 13 && byte < 26))).length;
  if (controls > 4 && controls * 32 > head.length) {
    throw problem(reading.name, undefined, 'the file is not text. Use a list, CSV, JSON Lines or xlsx.');
  }
  return guessingDecoder(reading);
}

/** The file as text, with every kind of line end turned into `\n`. */
export async function* decode({ head, chunks }: Content, reading: Reading): AsyncGenerator<string> {
  const decoder = chooseDecoder(head, reading);
  let line = 1;
  let afterReturn = false;
  const next = (chunk?: Uint8Array): string => {
    let text = decoder(chunk, line);
    if (text === '') return text;
    if (afterReturn && text.startsWith('\n')) text = text.slice(1);
    afterReturn = text.endsWith('\r');
    text = text.replaceAll('\r\n', '\n').replaceAll('\r', '\n');
    line += countLines(text);
    return text;
  };
  for await (const chunk of chunks) yield next(chunk);
  yield next();
}
