// The rules for text, names and hashes, and the cleaning with which version 2 of every rule starts.
import { toHex } from '../../runtime/index.ts';
import { BLANK, type Refusal, type Rule } from './rules.ts';

const PLAIN_TEXT = /^[!-~](?:[ -~]*[!-~])?$/;
export const PLAIN_WORD = /^[!-~]+$/;
const HEX = /^(?:0x)?[0-9a-f](?:[0-9a-f:-]*[0-9a-f])?$/;

// Spelled out, since an engine's own idea of white space follows its version of Unicode.
export const SPACES = /[\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+/g;
const INVISIBLE = /[\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]/g;

const BEYOND_PRINTABLE_ASCII = /[^ -~]/;
/** Control characters that are no white space, the soft hyphen, fillers, and marks of direction and format. */
const NEVER_SEEN =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is looked for
  /[\0-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u061c\u115f\u1160\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\u3164\ufeff\uffa0\ufff9-\ufffb]|\u034f|(?<![\u1800-\u18af])\u180e/g;
/** Joiners are spelling in the scripts of the Middle East and South Asia, and in emoji. Elsewhere they are not. */
const IDLE_JOINERS =
  /(?<![\u0590-\u1cff\u2100-\u2bff\udc00-\udfff\ufb1d-\ufefc]|\u200c|\u200d)(?:\u200c|\u200d)+/g;
/** A variation selector changes no ASCII character, except in the emoji of a key, such as 1️⃣. */
const IDLE_SELECTORS = /(?<=^|[ -~])[\ufe00-\ufe0f]+(?![\ufe00-\ufe0f]|\u20e3)/g;
/** What colours text in a terminal, and comes along when that is saved. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: it is what is looked for
const COLOUR_CODES = /\x1b\[[\d;]*[mK]/g;
const FULL_WIDTH = /[\uff01-\uff5e\uffe0-\uffe6]/g;
const ODD_SPACES = /[\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]/g;

const NOT_HEX: Refusal = { reason: 'not hexadecimal' };
const WITH_COUNT: Refusal = { reason: 'a hash with a colon and a number after it' };

/** A line of a list of breached passwords. No address or ID in hex has a group this long before a colon. */
export const HASH_AND_COUNT = /^\s*([0-9a-f]{32,128}) ?: ?\d{1,12}\s*$/i;

/** Removes what a reader cannot see, wherever it stands, and makes full-width forms and odd spaces plain. */
export function clean(text: string): string {
  if (!BEYOND_PRINTABLE_ASCII.test(text)) return text;
  return text
    .replace(COLOUR_CODES, '')
    .replace(NEVER_SEEN, '')
    .replace(FULL_WIDTH, (character) => character.normalize('NFKC'))
    .replace(ODD_SPACES, ' ')
    .replace(IDLE_JOINERS, '')
    .replace(IDLE_SELECTORS, '');
}

export function afterCleaning(rule: Rule): Rule {
  return (text) => rule(clean(text));
}

/** Exports guard a value against spreadsheets with a leading apostrophe, or write it as ="007". */
export function unguard(text: string): string {
  return text.replace(/^(?:['‘’] ?|="(.*)"$)/, '$1');
}

function isPadding(character: string): boolean {
  return character.search(SPACES) === 0 || character.search(INVISIBLE) === 0;
}

/** Drops spaces, byte-order marks and direction marks from both ends. */
export function trim(text: string): string {
  let start = 0;
  let end = text.length;
  while (start < end && isPadding(text.charAt(start))) start++;
  while (start < end && isPadding(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

export function collapseSpaces(text: string): string {
  return trim(text.replace(INVISIBLE, '').replace(SPACES, ' '));
}

/** Going through upper case joins ß with SS, and ı with I. No step consults a locale. */
function foldCase(text: string): string {
  return text
    .normalize('NFD')
    .toLowerCase()
    .toUpperCase()
    .toLowerCase()
    .replaceAll('ς', 'σ')
    .replaceAll('i\u0307', 'i')
    .normalize('NFC');
}

export function normalizeText(text: string): string | Refusal {
  if (PLAIN_TEXT.test(text)) return text;
  return trim(text).normalize('NFC') || BLANK;
}

export function normalizeName(text: string): string | Refusal {
  if (PLAIN_WORD.test(text)) return text.toLowerCase();
  // Word processors and phones swap these marks as people type.
  const typed = text.replace(/[\u2018\u2019]/g, "'").replace(/[\u2010-\u2014]/g, '-');
  return foldCase(collapseSpaces(typed)) || BLANK;
}

export function normalizeHex(text: string): string | Refusal {
  if (HEX.test(text)) return text;
  const digits = trim(text).toLowerCase();
  if (digits === '') return BLANK;
  return HEX.test(digits) ? digits : NOT_HEX;
}

export function normalizeHexV2(text: string): string | Refusal {
  const digits = normalizeHex(HEX.test(text) ? text : unguard(trim(clean(text))));
  // The number is not dropped, since it may be part of the key, as in a transaction's ID and output.
  return typeof digits === 'string' && digits.includes(':') && HASH_AND_COUNT.test(digits)
    ? WITH_COUNT
    : digits;
}

const GROUPED_HEX = /^(?:0x|\\x)?([0-9a-f][0-9a-f:-]*)$/i;
const BASE64 = /^[\w+/-]{22,86}={0,2}$/;
const NOT_DIGEST: Refusal = { reason: 'not 16 to 64 bytes in hex or Base64' };

function base64ToHex(text: string): string {
  const standard = text.replaceAll('-', '+').replaceAll('_', '/').replace(/=+$/, '');
  if (standard.length % 4 === 1) return '';
  const binary = atob(standard);
  // Bits left over in the last character show that the text was cut, or is no Base64.
  if (!btoa(binary).startsWith(standard)) return '';
  return toHex(Uint8Array.from(binary, (character) => character.charCodeAt(0)));
}

/** Text of hex digits alone is never tried as Base64: with the wrong length, it is a damaged hash. */
export function normalizeDigest(text: string): string | Refusal {
  const written = unguard(trim(clean(text)));
  if (written === '') return BLANK;
  if (HASH_AND_COUNT.test(written)) return WITH_COUNT;
  const hex =
    GROUPED_HEX.exec(written)?.[1].replace(/[:-]/g, '').toLowerCase() ??
    (BASE64.test(written) ? base64ToHex(written) : '');
  return hex.length >= 32 && hex.length <= 128 && hex.length % 2 === 0 ? hex : NOT_DIGEST;
}
