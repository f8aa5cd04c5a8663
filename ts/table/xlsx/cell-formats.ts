// A cell's number as its format shows it.
import { format as applyFormat } from 'numfmt';
import type { Archive } from './archive.ts';

const DAY_SECONDS = 86_400;
const EPOCH_1900 = Date.UTC(1899, 11, 30);
const EPOCH_1904 = Date.UTC(1904, 0, 1);
const LAST_SERIAL = 2_957_003;
/** A spreadsheet keeps this many digits of a number. */
const DIGITS_KEPT = 15;

/** Excel allows no longer code for a format. */
const LONGEST_CODE = 255;

/** A date, a time of day, a plain number, or a code that spells whole numbers as IDs, such as 000-00-0000. */
export type CellFormat = 'date' | 'time' | 'plain' | { readonly code: string };

/** ECMA-376 part 1, §18.8.30. Those from 27 up are the dates of East Asian locales. */
function builtInFormat(id: number): CellFormat {
  const within = (low: number, high: number): boolean => id >= low && id <= high;
  if (within(18, 21) || within(32, 33) || id === 45 || id === 47) return 'time';
  return within(14, 22) || within(27, 36) || within(50, 58) ? 'date' : 'plain';
}

function customFormat(code: string): CellFormat {
  if (code.length > LONGEST_CODE || /\[(?:h+|m+|s+)\]/i.test(code)) return 'plain';
  const symbols = code.replace(/"[^"]*"|\[[^\]]*\]|[\\_*].|general/gi, '');
  if (/[dy]/i.test(symbols)) return 'date';
  if (/[hs]/i.test(symbols)) return 'time';
  if (/m/i.test(symbols)) return 'date';
  // Decimals, groups of thousands, percentages and exponents dress up an amount, and are no part of an ID.
  const spellsId = /[0#]/.test(symbols) && !/[.,%e?]/i.test(symbols) && !/general|^0$/i.test(code);
  return spellsId ? { code } : 'plain';
}

/** The format of each style that a cell can name. */
export async function readFormats(archive: Archive, path: string): Promise<CellFormat[]> {
  const custom = new Map<string, CellFormat>();
  const formats: CellFormat[] = [];
  let section = '';
  await archive.read(path, {
    open(tag, { numFmtId = '0', formatCode = '' }) {
      if (tag === 'numFmts' || tag === 'cellXfs') section = tag;
      if (section === 'numFmts' && tag === 'numFmt') custom.set(numFmtId, customFormat(formatCode));
      if (section === 'cellXfs' && tag === 'xf')
        formats.push(custom.get(numFmtId) ?? builtInFormat(Number(numFmtId)));
    },
    close(tag) {
      if (tag === section) section = '';
    },
  });
  return formats;
}

function showDate(serial: number, format: 'date' | 'time', from1904: boolean): string {
  // The 1900 system counts a 29 February 1900, which never was.
  const days = !from1904 && serial > 0 && serial < 60 ? serial + 1 : serial;
  const time = (from1904 ? EPOCH_1904 : EPOCH_1900) + Math.round(days * DAY_SECONDS) * 1000;
  const iso = new Date(time).toISOString().slice(0, 19);
  return format === 'time' && serial < 1 ? iso.slice(11) : iso.replace('T00:00:00', '');
}

/** A number without the dress of its format, or a date in ISO 8601. */
export function plainNumber(stored: string, format: CellFormat, from1904: boolean): string {
  const value = Number(stored);
  if (stored.trim() === '' || !Number.isFinite(value)) return stored;
  if ((format === 'date' || format === 'time') && value > -600_000 && value < LAST_SERIAL)
    return showDate(value, format, from1904);
  const rounded = Number(value.toPrecision(DIGITS_KEPT));
  // A longer number that the program stored whole is sound. Any other shows, by its exponent, that digits are lost.
  if (Math.abs(rounded) >= 10 ** DIGITS_KEPT) {
    const whole = /^-?\d+$/.test(stored) && Number.isSafeInteger(value) && value !== rounded;
    return whole ? stored : value.toExponential().toUpperCase();
  }
  return String(rounded);
}

/** A whole number with the zeros and the literal text of its format. Others stay plain, since it would round them. */
export function spellNumber(plain: string, format: CellFormat): string {
  if (typeof format === 'string' || !/^\d{1,15}$/.test(plain)) return plain;
  const shown = applyFormat(format.code, Number(plain), { throws: false, nbsp: false }).trim();
  // A format may also hide a number, or be one that the library cannot read.
  return /\d/.test(shown) ? shown : plain;
}
