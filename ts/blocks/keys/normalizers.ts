import { type Kinds, type Normalize, type Normalizer, PsiError } from '../../runtime/index.ts';
import { type DateOrder, normalizeDate } from './date.ts';
import { type Rule, unknownCountry } from './refusal.ts';
import { listNormalizers, type RulesVersion } from './rules.ts';
import { normalizeEmail, normalizeGmail, normalizeHex, normalizeName, normalizeText } from './text.ts';

export interface NormalizeOptions {
  readonly normalize?: Normalize | Kinds | undefined;
  /** The default is 1, as in everything that names no version. */
  readonly rulesVersion?: RulesVersion | undefined;
  readonly country?: string | undefined;
  readonly dateOrder?: DateOrder | undefined;
}

/** One rule for all parts, or one for each. Undefined stands for exact bytes. */
export type Rules = readonly (Rule | undefined)[];

async function loadRule(name: Normalizer, options: NormalizeOptions): Promise<Rule | undefined> {
  switch (name) {
    case 'none':
      return undefined;
    case 'text':
      return normalizeText;
    case 'name':
      return normalizeName;
    case 'email':
      return normalizeEmail;
    case 'email-gmail':
      return normalizeGmail;
    case 'hex':
      return normalizeHex;
    case 'date':
      return (text) => normalizeDate(text, options.dateOrder);
    case 'phone':
      return (await import('./phone.ts')).phoneRule(options.country);
  }
}

export async function loadRules(options: NormalizeOptions): Promise<Rules> {
  const { normalize, country, dateOrder } = options;
  if (country !== undefined && (typeof country !== 'string' || !/^[a-z]{2}$/i.test(country))) {
    throw unknownCountry();
  }
  if (dateOrder !== undefined && dateOrder !== 'dmy' && dateOrder !== 'mdy') {
    throw new PsiError('INVALID_INPUT', `The option "dateOrder" must be 'dmy' or 'mdy'.`);
  }
  return Promise.all(listNormalizers(normalize).map((name) => loadRule(name, options)));
}
