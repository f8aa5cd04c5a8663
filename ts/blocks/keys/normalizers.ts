import { type Kinds, type Normalize, type Normalizer, PsiError } from '../../runtime/index.ts';
import { type DateOrder, normalizeDate, normalizeDateV2 } from './date.ts';
import { emailRule, withAsciiDomain, withGmailAliasesJoined } from './email.ts';
import { listNormalizers, type Rule, type RulesVersion, unknownCountry } from './rules.ts';
import {
  afterCleaning,
  normalizeDigest,
  normalizeHex,
  normalizeHexV2,
  normalizeName,
  normalizeText,
} from './text.ts';
import { normalizeDomain, normalizeUrl } from './web.ts';

export interface NormalizeOptions {
  readonly normalize?: Normalize | Kinds | undefined;
  /** The default is 1, as in everything that names no version. */
  readonly rulesVersion?: RulesVersion | undefined;
  readonly country?: string | undefined;
  readonly dateOrder?: DateOrder | undefined;
}

/** One rule for all parts, or one for each. Undefined stands for exact bytes. */
export type Rules = readonly (Rule | undefined)[];

/** Rules that need a library are loaded only when they are named. */
async function loadRule(name: Normalizer, options: NormalizeOptions): Promise<Rule | undefined> {
  const { rulesVersion = 1, country, dateOrder } = options;
  const first = rulesVersion === 1;
  switch (name) {
    case 'none':
      return undefined;
    case 'text':
      return keepingWords(first ? normalizeText : afterCleaning(normalizeText));
    case 'name':
      return first ? normalizeName : afterCleaning(normalizeName);
    case 'email':
      return emailRule(rulesVersion);
    case 'email-gmail':
      return followedBy(await emailRule(rulesVersion), withGmailAliasesJoined);
    case 'email-idn':
      return followedBy(await emailRule(2), withAsciiDomain);
    case 'phone':
      return (await import('./phone.ts')).phoneRule(rulesVersion, country);
    case 'phone-latam': {
      const { phoneRule, withMobileNine } = await import('./phone.ts');
      return followedBy(await phoneRule(2, country), withMobileNine);
    }
    case 'date':
      return (text) => (first ? normalizeDate : normalizeDateV2)(text, dateOrder);
    case 'hex':
      return first ? normalizeHex : normalizeHexV2;
    case 'digest':
      return normalizeDigest;
    case 'domain':
      return normalizeDomain;
    case 'url':
      return normalizeUrl;
  }
}

function keepingWords(rule: Rule): Rule {
  return Object.assign((text: string) => rule(text), { keepsWords: true } as const);
}

function followedBy(rule: Rule, next: Rule): Rule {
  return (text) => {
    const key = rule(text);
    return typeof key === 'string' ? next(key) : key;
  };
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
