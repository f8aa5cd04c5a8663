// The rules for phone numbers. The library's tables are part of them, which is why its version is pinned exactly.
import type { CountryCode, PhoneNumber } from 'libphonenumber-js';
import type { RulesVersion } from './rules.ts';
import { BLANK, type Refusal, type Rule, unknownCountry } from './rules.ts';
import { clean, collapseSpaces, unguard } from './text.ts';

const NOT_PHONE: Refusal = { reason: 'not a phone number' };
const NO_COUNTRY: Refusal = { reason: 'a national phone number, and no country is set' };
const NO_PLUS: Refusal = { reason: 'a phone number that may start with a country code, but has no +' };
const SEVERAL: Refusal = { reason: 'several phone numbers in one' };

/** With its country code, nearly every number is longer than this. */
const USUAL_NATIONAL_DIGITS = 10;
/** The library takes digits after a comma or a semicolon for an extension. This many are a second number. */
const SECOND_NUMBER_DIGITS = 7;
/** Mexico dropped the 1 before mobile numbers in 2019. Address books and WhatsApp still have it. */
const OLD_MEXICAN = /^\+521(\d{10})$/;

type Parse = (text: string) => PhoneNumber | undefined;

const digitsOf = (text: string): string => text.replace(/\D/g, '');
const isMobile = (phone: PhoneNumber): boolean => /MOBILE/.test(phone.getType() ?? '');

function tidy(text: string): string {
  return collapseSpaces(text.normalize('NFKC'))
    .replace(/^tel: ?/i, '')
    .replace(/^\(\+/, '+(');
}

/** Whether these digits are a number as its own country writes it, with any leading 0 that it needs. */
function isWholeNational(phone: PhoneNumber, digits: string): boolean {
  const spellings = [true, false].map((nationalPrefix) => phone.format('NATIONAL', { nationalPrefix }));
  return phone.isValid() && spellings.some((spelling) => digitsOf(spelling) === digits);
}

/**
 * Digits with neither + nor 0 in front may be a national number, or a country code and a number. Where
 * both have a possible length, the assigned ranges decide. If they leave it open, the number is refused.
 */
function settle(national: PhoneNumber, international: PhoneNumber, digits: string): string | Refusal {
  if (!national.isPossible()) return NO_PLUS;
  if (national.number === international.number || isWholeNational(national, digits)) return national.number;
  if (!international.isValid()) {
    return digits.length <= USUAL_NATIONAL_DIGITS || isMobile(national) ? national.number : NO_PLUS;
  }
  const ownCode = international.countryCallingCode === national.countryCallingCode;
  return ownCode && (!national.isValid() || isMobile(international)) ? international.number : NO_PLUS;
}

function readPhoneV2(text: string, parse: Parse, ownCode: string | undefined): string | Refusal | undefined {
  const phone = parse(text);
  if (!phone) return undefined;
  if ((phone.ext?.length ?? 0) >= SECOND_NUMBER_DIGITS) return SEVERAL;
  if (ownCode === phone.countryCallingCode && /^\(?[1-9]/.test(text)) {
    const international = parse(`+${text}`);
    if (international?.isPossible()) return settle(phone, international, digitsOf(text));
  }
  return phone.isPossible() ? phone.number : undefined;
}

export async function phoneRule(version: RulesVersion, country?: string): Promise<Rule> {
  // Only the larger tables know which ranges are assigned.
  const library = await (version === 1 ? import('libphonenumber-js/min') : import('libphonenumber-js/max'));
  const defaultCountry = country?.toUpperCase() as CountryCode | undefined;
  if (defaultCountry && !library.isSupportedCountry(defaultCountry)) throw unknownCountry();
  const options = defaultCountry ? { defaultCountry, extract: false } : { extract: false };
  const parse: Parse = (text) => library.parsePhoneNumberFromString(text, options);
  const refusal = (written: string): Refusal => {
    if (written === '') return BLANK;
    return !defaultCountry && /^\(?\d[\d ()./-]{5,}$/.test(written) ? NO_COUNTRY : NOT_PHONE;
  };

  if (version === 1) {
    return (text) => {
      const written = tidy(text);
      const phone = parse(written);
      // isPossible judges length alone, where isValid would ask which ranges are assigned.
      return phone?.isPossible() ? phone.number : refusal(written);
    };
  }

  const ownCode = defaultCountry && library.getCountryCallingCode(defaultCountry);
  const parseToday: Parse = (text) => {
    const phone = parse(text);
    const mexican = phone && OLD_MEXICAN.exec(phone.number.replace(/^\+52(?=521\d{10}$)/, '+'));
    return mexican ? parse(`+52${mexican[1]}`) : phone;
  };
  return (text) => {
    // A program that took the digits for a number leaves ".0" behind.
    const written = tidy(unguard(collapseSpaces(clean(text)))).replace(/^(\+?\d{4,})[.,]00?$/, '$1');
    return readPhoneV2(written, parseToday, ownCode) ?? refusal(written);
  };
}

/**
 * Argentina's mobile numbers have a 9 after the country code, which people often leave out, and no fixed
 * line has the same ten digits. Brazil put a 9 before its mobile numbers, which older lists lack.
 */
export function withMobileNine(number: string): string {
  return number.replace(/^\+54(?=[1-3]\d{9}$)|^\+55[1-9]{2}(?=[6-9]\d{7}$)/, '$&9');
}
