// An address book as a table: a row for each card, and in each cell all the card's values of one property.
import ICAL from 'ical.js';
import { readLines } from './lines.ts';
import { BETWEEN_VALUES, problem } from './reading.ts';
import type { Row, RowBatches } from './types.ts';

/** Each column's name, its property, and for a property of several parts, which part. */
const COLUMNS: readonly (readonly [column: string, property: string, part?: number])[] = [
  ['name', 'fn'],
  ['email', 'email'],
  ['phone', 'tel'],
  ['surname', 'n', 0],
  ['given name', 'n', 1],
  ['birthday', 'bday'],
  ['organization', 'org', 0],
  ['url', 'url'],
  ['uid', 'uid'],
];
export const CARD_COLUMNS = new Map(COLUMNS.map(([column], at) => [column, at]));

const MAX_CARD_CHARACTERS = 1 << 16;
const PROPERTY = /^(?:[\w-]+\.)?([\w-]+)[;:]/;
const QUOTED_PRINTABLE = /^[^:]*QUOTED-PRINTABLE/i;
/** The library's own idea of a birthday cuts up forms that the normalizer `date` reads, so it stays text. */
const DESIGN = { ...ICAL.design.vcard, value: { text: ICAL.design.vcard.value.text } };

function unquotePrintable(text: string, charset = 'utf-8'): string {
  const pieces = text.match(/=[0-9a-f]{2}|./gis) ?? [];
  const bytes = pieces.map((piece) =>
    piece.length > 1 ? Number.parseInt(piece.slice(1), 16) : piece.charCodeAt(0),
  );
  return new TextDecoder(charset, { fatal: true }).decode(Uint8Array.from(bytes));
}

/** Adds a property's value to the cells of its columns. */
function addProperty(line: string, property: string, cells: string[]): void {
  // vCard 2.1, which phones still export, has parameters without names, as in TEL;CELL.
  const named = line.replace(/^[^:"]*/, (head) => head.replace(/;(?=[\w-]+(?:;|$))/g, ';TYPE='));
  const [, { charset }, , value] = ICAL.parse.property(named, DESIGN);
  for (const [at, [, wanted, part = 0]] of COLUMNS.entries()) {
    if (wanted !== property) continue;
    const written = [[value].flat(1)[part] ?? ''].flat().join(' ');
    const text = QUOTED_PRINTABLE.test(line) ? unquotePrintable(written, charset) : written;
    if (text !== '') cells[at] = cells[at] ? cells[at] + BETWEEN_VALUES + text : text;
  }
}

/** Rows are numbered by card. */
export async function* readCards(text: AsyncGenerator<string>, name: string): RowBatches {
  const rows: Row[] = [];
  let number = 0;
  let cells: string[] | undefined;
  let size = 0;
  /** A line waits here for those that continue it. Of a property that is not read, such as a photo, only its start does. */
  let pending = '';
  let property = '';
  let isWanted = false;
  let softBreaks = false;

  const finishLine = (): void => {
    const mark = /^(begin|end):vcard\s*$/i.exec(pending)?.[1].toLowerCase();
    if (mark === 'begin') {
      if (cells) throw problem(name, number, 'the card has no END:VCARD.');
      [number, cells, size] = [number + 1, [], 0];
    } else if (!cells) {
      if (pending !== '') throw problem(name, number + 1, 'the card has no BEGIN:VCARD.');
    } else if (mark === 'end') {
      rows.push({ index: 0, number, cells });
      cells = undefined;
    } else if (isWanted) {
      try {
        addProperty(pending, property, cells);
      } catch {
        throw problem(
          name,
          number,
          `the card's ${property.toUpperCase()} cannot be read. Export the contacts again.`,
        );
      }
    }
  };

  for await (const lines of readLines(text, name)) {
    for (const {
      cells: [line],
    } of lines) {
      const afterSoftBreak = softBreaks && isWanted && pending.endsWith('=');
      if (afterSoftBreak || (pending !== '' && /^[ \t]/.test(line))) {
        if (isWanted) pending = afterSoftBreak ? pending.slice(0, -1) + line : pending + line.slice(1);
      } else {
        finishLine();
        pending = line.replace(/^\s+/, '');
        property = PROPERTY.exec(pending)?.[1].toLowerCase() ?? '';
        isWanted = COLUMNS.some(([, wanted]) => wanted === property);
        softBreaks = QUOTED_PRINTABLE.test(pending);
      }
      if (isWanted) size += line.length;
      if (size > MAX_CARD_CHARACTERS)
        throw problem(
          name,
          number,
          'the names, addresses and numbers of the card take over 65,536 characters.',
        );
    }
    yield rows.splice(0);
  }
  finishLine();
  if (cells) throw problem(name, number, 'the card has no END:VCARD.');
  yield rows;
}
