// The cells of a sheet, and the table of strings that they point to.
import { isFilled, MAX_ROW_CHARACTERS } from '../reading.ts';
import type { Reading, Row, RowBatches } from '../types.ts';
import { type Archive, damaged, textTooLong, type XmlHandlers } from './archive.ts';
import { type CellFormat, plainNumber, spellNumber } from './cell-formats.ts';

const MAX_COLUMNS = 16_384;

/** What all sheets of a workbook share. */
export interface Book {
  readonly name: string;
  readonly archive: Archive;
  readonly strings: readonly string[];
  readonly formats: readonly CellFormat[];
  readonly from1904: boolean;
}

/** Gathers the text in `<t>` and `<v>`, but not formulas or the phonetic guides of Japanese cells. */
class TextCollector {
  readonly #collected = { t: '', v: '' };
  #into: 't' | 'v' | undefined;
  #inGuide = false;

  constructor(private readonly name: string) {}

  open(tag: string): void {
    if (tag === 'rPh') this.#inGuide = true;
    this.#into = (tag === 't' || tag === 'v') && !this.#inGuide ? tag : undefined;
  }

  text(text: string): void {
    if (!this.#into) return;
    this.#collected[this.#into] += text;
    if (this.#collected[this.#into].length > MAX_ROW_CHARACTERS) throw textTooLong(this.name);
  }

  close(tag: string): void {
    if (tag === 'rPh') this.#inGuide = false;
    this.#into = undefined;
  }

  /** Some programs write a cell's text into both tags. Excel shows the one that the cell's type names. */
  take(isText: boolean): string {
    const { t, v } = this.#collected;
    this.#collected.t = '';
    this.#collected.v = '';
    const text = isText ? t || v : v || t;
    return text.replace(/_x([0-9a-f]{4})_/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  }
}

export async function readSharedStrings(archive: Archive, path: string, name: string): Promise<string[]> {
  const strings: string[] = [];
  const collector = new TextCollector(name);
  await archive.read(path, {
    open: (tag) => collector.open(tag),
    text: (text) => collector.text(text),
    close(tag) {
      collector.close(tag);
      if (tag === 'si') strings.push(collector.take(true));
    },
  });
  return strings;
}

/** The column of a reference such as AB12, from 0. */
function columnOf(reference: string): number {
  let column = 0;
  for (let at = 0; reference.charCodeAt(at) >= 65; at++)
    column = column * 26 + (reference.charCodeAt(at) & 31);
  return column - 1;
}

function plainCell(stored: string, type: string, format: CellFormat, book: Book): string {
  if (stored === '') return stored;
  switch (type) {
    case 'n':
      return plainNumber(stored, format, book.from1904);
    case 'b':
      return stored === '0' ? 'FALSE' : 'TRUE';
    case 'd':
      return stored.replace(/T00:00:00(?:\.0+)?Z?$/, '');
    case 's': {
      const text = book.strings[Number(stored)];
      if (text === undefined) throw damaged(book.name);
      return text;
    }
    default:
      return stored;
  }
}

function describeHidden(count: number, first: number, leftOut: boolean): string {
  const rows = count === 1 ? `Row ${first} is` : `${count} rows, from row ${first} on, are`;
  return leftOut
    ? `${rows} hidden, and left out.`
    : `${rows} hidden, as by a filter, but used like the others. Set \`visibleRows\` to leave hidden rows out.`;
}

export async function* readSheet(
  book: Book,
  path: string,
  { visibleRows = false, note }: Pick<Reading, 'visibleRows' | 'note'>,
): RowBatches {
  const collector = new TextCollector(book.name);
  const rows: Row[] = [];
  const hidden = { count: 0, first: 0 };
  let row: Row = { index: 0, number: 0, cells: [] };
  let [isHidden, isBlank, characters] = [false, true, 0];
  let cell: Record<string, string> = {};
  let column = -1;

  const endCell = (): void => {
    const { t: type = 'n', s: style = '0' } = cell;
    const stored = collector.take(type === 'inlineStr');
    characters += stored.length;
    if (characters > MAX_ROW_CHARACTERS) throw textTooLong(book.name);
    const format = book.formats[Number(style)] ?? 'plain';
    const plain = plainCell(stored, type, format, book);
    if (plain === '') return;
    const shown = type === 'n' ? spellNumber(plain, format) : plain;
    if (shown !== plain) {
      row.numbers ??= {};
      row.numbers[column] = plain;
    }
    row.cells[column] = shown;
    isBlank &&= !isFilled(shown);
  };
  const endRow = (): void => {
    if (isBlank) return;
    if (isHidden && hidden.count++ === 0) hidden.first = row.number;
    if (!(isHidden && visibleRows)) rows.push(row);
  };
  const handlers: XmlHandlers = {
    open(tag, attributes) {
      collector.open(tag);
      if (tag === 'row') {
        row = { index: 0, number: Math.max(Number(attributes.r) || 0, row.number + 1), cells: [] };
        [isHidden, isBlank, characters] = [
          attributes.hidden === '1' || attributes.hidden === 'true',
          true,
          0,
        ];
        column = -1;
      } else if (tag === 'c') {
        cell = attributes;
        column = attributes.r ? columnOf(attributes.r) : column + 1;
        if (!(column >= 0 && column < MAX_COLUMNS)) throw damaged(book.name);
      }
    },
    text: (text) => collector.text(text),
    close(tag) {
      collector.close(tag);
      if (tag === 'c') endCell();
      else if (tag === 'row') endRow();
    },
  };
  for await (const _ of book.archive.stream(path, handlers)) yield rows.splice(0);
  if (hidden.count > 0) note(describeHidden(hidden.count, hidden.first, visibleRows));
}
