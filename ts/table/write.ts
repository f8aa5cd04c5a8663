import { fromUtf8, type Item, toHex } from '../runtime/index.ts';

/** Control characters but tab and line feed, and the marks that reorder the text around them. */
const UNPRINTABLE = /[^\P{Cc}\t\n]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
/** Spreadsheets of some locales start a new cell at a semicolon or a line end, quoted or not. */
const FORMULA_START = /(?<=^|[;\t\n])(?=[ "]{0,64}[=+\-@＝＋－＠])|^(?=\s)/g;
const PLAIN_NUMBER = /^[-+]?\d+(?:\.\d+)?$/;

/** Spells out the characters that a terminal would obey, as in `\u001b`. */
export function printable(text: string): string {
  return text.replace(
    UNPRINTABLE,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/**
 * A peer's label or key as a cell that stays text in a terminal and in a spreadsheet. Bytes that are
 * not UTF-8 come out in hex.
 */
export function inertCell(item: Item): string {
  const text = typeof item === 'string' ? item : (fromUtf8(item) ?? `0x${toHex(item)}`);
  return PLAIN_NUMBER.test(text) ? text : printable(text).replace(FORMULA_START, "'");
}

/** One row of CSV (RFC 4180), with its line feed. The default separator is a comma. */
export function csvLine(cells: readonly string[], options: { separator?: string | undefined }): string;
export function csvLine(cells: readonly string[]): string;
export function csvLine(
  cells: readonly string[],
  { separator = ',' }: { separator?: string | undefined } = {},
): string {
  let line = '';
  for (let at = 0; at < cells.length; at++) {
    const cell = cells[at];
    const needsQuotes = /[",;\t\r\n]/.test(cell) || (separator !== ',' && cell.includes(separator));
    line += (at > 0 ? separator : '') + (needsQuotes ? `"${cell.replaceAll('"', '""')}"` : cell);
  }
  return `${line || '""'}\n`;
}
