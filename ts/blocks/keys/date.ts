import { BLANK, type Refusal } from './rules.ts';
import { clean, collapseSpaces, trim, unguard } from './text.ts';

export type DateOrder = 'dmy' | 'mdy';

const LONGEST_DATE = 64;
const MONTHS = 'january february march april may june july august september october november december';

const TIME = /(?:t|,? )\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[+-]\d\d(?::?\d\d)?))?$/;
const WEEKDAY = /^(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?[.,]? /;
const YEAR_FIRST = /^(\d{4})(?:[-/.] ?(\d\d?)[-/.] ?(\d\d?)\.?|(\d\d)(\d\d))$/;
const YEAR_LAST = /^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)$/;
const DAY_THEN_NAME = /^(\d\d?)(?:st|nd|rd|th)?[-/. ]*([a-z]{3,})[-/., ]*(\d{4}|\d\d)$/;
const NAME_THEN_DAY = /^([a-z]{3,})[-/. ]*(\d\d?)(?:st|nd|rd|th)?[-/., ]+(\d{4}|\d\d)$/;

const NOT_DATE: Refusal = { reason: 'not a date' };
const SERIAL: Refusal = { reason: "a spreadsheet's serial number, not a date" };
const NO_CENTURY: Refusal = { reason: 'a year of two digits' };
const AMBIGUOUS: Refusal = {
  reason: "is a date that reads both day first and month first. Set dateOrder to 'dmy' or 'mdy'",
  fatal: true,
};

function daysIn(year: number, month: number): number {
  if (month !== 2) return [4, 6, 9, 11].includes(month) ? 30 : 31;
  return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
}

function isoDate(year: string | undefined, month: number, day: number): string | Refusal {
  if (year?.length !== 4) return NO_CENTURY;
  if (month < 1 || month > 12 || day < 1 || day > daysIn(Number(year), month)) return NOT_DATE;
  return `${year}-${String(month).padStart(2, '0')}-${String(day).padStart(2, '0')}`;
}

function monthNumber(name = ''): number {
  return MONTHS.split(' ').findIndex((month) => month.startsWith(name)) + 1;
}

function fromYearLast(parts: RegExpExecArray, order?: DateOrder): string | Refusal {
  const dayFirst = isoDate(parts[3], Number(parts[2]), Number(parts[1]));
  const monthFirst = isoDate(parts[3], Number(parts[1]), Number(parts[2]));
  if (order) return order === 'dmy' ? dayFirst : monthFirst;
  if (typeof dayFirst !== 'string') return monthFirst;
  return typeof monthFirst !== 'string' || monthFirst === dayFirst ? dayFirst : AMBIGUOUS;
}

/** The calendar day as written: a time of day is dropped, and no time zone is applied. */
export function normalizeDate(text: string, order?: DateOrder): string | Refusal {
  const written = collapseSpaces(text);
  if (written === '') return BLANK;
  if (written.length > LONGEST_DATE) return NOT_DATE;
  const date = written.toLowerCase().replace(TIME, '').replace(WEEKDAY, '');

  let parts = YEAR_FIRST.exec(date);
  if (parts) return isoDate(parts[1], Number(parts[2] ?? parts[4]), Number(parts[3] ?? parts[5]));
  parts = YEAR_LAST.exec(date);
  if (parts) return fromYearLast(parts, order);
  parts = DAY_THEN_NAME.exec(date);
  if (parts) return isoDate(parts[3], monthNumber(parts[2]), Number(parts[1]));
  parts = NAME_THEN_DAY.exec(date);
  if (parts) return isoDate(parts[3], monthNumber(parts[1]), Number(parts[2]));
  return /^\d{5}(?:[.,]\d+)?$/.test(date) ? SERIAL : NOT_DATE;
}

export function normalizeDateV2(text: string, order?: DateOrder): string | Refusal {
  // A program that took 19800403 for a number leaves ".0" behind.
  return normalizeDate(unguard(trim(clean(text))).replace(/^(\d{8})[.,]0$/, '$1'), order);
}
