// Splits delimited text into rows, once its syntax is known.
import Papa from 'papaparse';
import { isFilled, MAX_ROW_CHARACTERS, problem, rowTooLong } from './reading.ts';
import type { Reading, Row, RowBatches } from './types.ts';

/** No text holds this, so it stands in where a file has one column. */
const NO_SEPARATOR = '\x1f';

export interface Syntax {
  readonly separator: string | undefined;
  readonly quoteChar: string;
  readonly escapeChar?: string;
  /** Whether the space after a separator is mere layout. */
  readonly spaced?: boolean;
}

interface Parsed {
  rows: string[][];
  /** Where the text that was not taken starts. */
  cursor: number;
  /** The row, from 0, that could not be read. It and those after it are left out. */
  faultyRow?: number;
  /** The first row that had loose quotes. */
  firstRepaired?: number;
}

/** For text without quotes, which Papa Parse takes three times as long to split. */
function splitRows(text: string, separator: string, more: boolean): Parsed {
  const data: string[][] = [];
  const find = (what: string, from: number): number => {
    const at = text.indexOf(what, from);
    return at < 0 ? text.length : at;
  };
  const cursor = more ? text.lastIndexOf('\n') + 1 : text.length;
  for (let start = 0, cut = find(separator, 0); start < cursor; ) {
    const end = find('\n', start);
    const cells = [text.slice(start, Math.min(cut, end))];
    while (cut < end) {
      start = cut + separator.length;
      cut = find(separator, start);
      cells.push(text.slice(start, Math.min(cut, end)));
    }
    data.push(cells);
    start = end + 1;
  }
  return { rows: data, cursor };
}

function parseQuoted(text: string, syntax: Syntax, more: boolean, preview = 0): Papa.ParseResult<string[]> {
  const { separator: delimiter = NO_SEPARATOR, quoteChar, escapeChar } = syntax;
  return new Papa.Parser({ delimiter, quoteChar, escapeChar, newline: '\n', preview }).parse(text, 0, more);
}

const has = ({ errors }: Papa.ParseResult<string[]>, code: Papa.ParseError['code']): boolean =>
  errors.some((error) => error.code === code);

/** Reads a line in which a cell goes on after its closing quote, as in "Big" Al. */
function splitAfterQuotes(line: string, syntax: Syntax): string[] | undefined {
  const { separator = NO_SEPARATOR, quoteChar } = syntax;
  const cells: string[] = [];
  let open = false;
  for (const piece of line.split(separator)) {
    if (open) cells[cells.length - 1] += separator + piece;
    else cells.push(piece);
    if ((open || piece.startsWith(quoteChar)) && piece.split(quoteChar).length % 2 === 0) open = !open;
  }
  const unquoted = (cell: string): string => {
    const parsed = parseQuoted(`${cell}\n`, syntax, true);
    return parsed.errors.length === 0 && parsed.data[0]?.length === 1 ? parsed.data[0][0] : cell;
  };
  return open ? undefined : cells.map(unquoted);
}

/**
 * For text with loose quotes, which would make the parser swallow the rows that follow. A line with such
 * quotes is read by itself, in whichever way gives it as many cells as the widest row above.
 */
function parseByLine(text: string, syntax: Syntax, more: boolean, widest: number): Parsed {
  const parsed: Parsed = { rows: [], cursor: 0 };
  for (let width = widest; parsed.cursor < text.length; ) {
    let length = text.indexOf('\n', parsed.cursor) + 1 - parsed.cursor;
    const line = text.slice(parsed.cursor, parsed.cursor + length);
    const alone = parseQuoted(line, syntax, true);
    let cells: string[] | undefined = alone.data[0];
    if (has(alone, 'InvalidQuotes')) {
      // The parser's own reading keeps quotes that are not doubled inside a quoted cell.
      const readings = [cells, splitAfterQuotes(line.slice(0, -1), syntax)];
      cells = readings.find((reading) => reading && (width === 0 || reading.length === width));
      parsed.firstRepaired ??= parsed.rows.length;
    } else if (!cells) {
      const whole = parseQuoted(text.slice(parsed.cursor), syntax, true, 1);
      if (whole.errors.length === 0 && whole.data.length === 0 && more) break;
      cells = whole.errors.length === 0 ? whole.data[0] : undefined;
      length = whole.meta.cursor;
    }
    if (!cells) return { ...parsed, faultyRow: parsed.rows.length };
    parsed.rows.push(cells);
    parsed.cursor += length;
    width = Math.max(width, cells.length);
  }
  return parsed;
}

/** With `more`, an unfinished last row is left for the next call. `widest` is the most cells in a row so far. */
export function parseRows(text: string, syntax: Syntax, more: boolean, widest = 0): Parsed {
  if (!text.includes(syntax.quoteChar)) return splitRows(text, syntax.separator ?? NO_SEPARATOR, more);
  // The parser accepts spaces after a closing quote only before a line end.
  const lines = more ? text.slice(0, text.lastIndexOf('\n') + 1) : `${text}\n`;
  const { data, errors, meta } = parseQuoted(lines, syntax, more);
  return errors.length > 0 ? parseByLine(lines, syntax, more, widest) : { rows: data, cursor: meta.cursor };
}

/** Exports write ="007" to keep a spreadsheet from dropping zeros, and some pad cells with NULs. */
function unwrap(cell: string): string {
  return cell.replace(/^="([^"]*)"$/, '$1').replaceAll('\0', '');
}

export async function* readDelimited(
  text: AsyncGenerator<string>,
  reading: Reading,
  syntax: Syntax,
): RowBatches {
  const { name } = reading;
  let number = 0;
  let rest = '';
  let widest = 0;
  let repaired = false;
  const bare = /^(\S) $/.exec(syntax.separator ?? '')?.[1];
  const take = (more: boolean): Row[] => {
    const { rows, cursor, faultyRow, firstRepaired } = parseRows(rest, syntax, more, widest);
    if (faultyRow !== undefined) {
      throw problem(
        name,
        number + faultyRow + 1,
        'a quoted cell is not closed properly. End it with a quote, and double any quote inside it.',
      );
    }
    if (firstRepaired !== undefined && !repaired) {
      reading.note(
        `Row ${number + firstRepaired + 1} is the first with loose quotes. They are kept as text.`,
      );
      repaired = true;
    }
    const wrapped = rest.includes('="') || rest.includes('\0');
    rest = rest.slice(cursor);
    const filled: Row[] = [];
    for (const written of rows) {
      const unspaced = syntax.spaced ? written.map((cell) => cell.replace(/^ /, '')) : written;
      const cells = wrapped ? unspaced.map(unwrap) : unspaced;
      number++;
      widest = Math.max(widest, cells.length);
      if (bare && cells.length < widest && cells.some((cell) => cell.includes(bare))) {
        throw problem(
          name,
          number,
          'the separator lacks the space that follows it in the other rows. Add it.',
        );
      }
      if (number === 1 && /^sep=.?$/is.test(cells[0])) continue;
      if (isFilled(cells[0]) || cells.some(isFilled)) filled.push({ index: 0, number, cells });
    }
    return filled;
  };
  let unfinished = 0;
  for await (const chunk of text) {
    rest += chunk;
    // An unfinished row is parsed again from its start, so a long one waits until it has doubled.
    if (rest.length < Math.min(2 * unfinished, MAX_ROW_CHARACTERS)) continue;
    yield take(true);
    unfinished = rest.length;
    if (rest.length > MAX_ROW_CHARACTERS) throw rowTooLong(name, number + 1);
  }
  yield take(false);
}
