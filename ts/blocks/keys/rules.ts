// What a rule is, which rules the option `normalize` may name, and how saved sets and peers write them down.
import { type Kinds, type Normalize, type Normalizer, PsiError } from '../../runtime/index.ts';
import { MAX_KEY_PARTS } from './encoding.ts';

/** Why a key cannot be used. The reason never holds the key. */
export interface Refusal {
  readonly reason: string;
  /** Ends the call with `INVALID_INPUT`; any other refusal only skips the key. */
  readonly fatal?: true;
}

export interface Rule {
  (text: string): string | Refusal;
  /** It is quick, and leaves printable ASCII without spaces as it is, so that many keys can be tested at once. */
  readonly keepsWords?: true;
}

export const BLANK: Refusal = { reason: 'blank' };

export function unknownCountry(): PsiError {
  return new PsiError(
    'INVALID_INPUT',
    'The option "country" must be a two-letter ISO 3166 code, such as US, GB or DE.',
  );
}

/** The edition of all normalizers' rules together. Version 1 is the first release's. */
export type RulesVersion = 1 | 2;
export const LATEST_RULES: RulesVersion = 2;

/** The last version in which each rule changed. Any change to a rule needs a new one. */
const LAST_CHANGED: Readonly<Record<Normalizer, RulesVersion>> = {
  none: 1,
  text: 2,
  name: 2,
  email: 2,
  'email-gmail': 2,
  phone: 2,
  date: 2,
  hex: 2,
  // The first release lacks these, so each has one edition, which builds on version 2 of the others.
  'email-idn': 1,
  'phone-latam': 1,
  digest: 1,
  domain: 1,
  url: 1,
};

export const MAX_KINDS = 8;
const MAX_KIND_NAME = 64;
/** An entry is told from a record by these fields. */
const RESERVED_NAMES = ['item', 'label', '__proto__'];

export function normalizerNames(): Normalizer[] {
  return Object.keys(LAST_CHANGED) as Normalizer[];
}

export function isNormalizer(value: unknown): value is Normalizer {
  return typeof value === 'string' && Object.hasOwn(LAST_CHANGED, value);
}

/** Whether a `normalize` option names kinds of key, so that each input is a record. */
export function isKinds(normalize: unknown): normalize is Kinds {
  return typeof normalize === 'object' && normalize !== null && !Array.isArray(normalize);
}

function checkedNormalizers(normalize: unknown, option: string, mostParts: number): Normalizer[] {
  const names: unknown[] = Array.isArray(normalize) ? Array.from(normalize) : [normalize];
  if (names.length > 0 && names.length <= mostParts && names.every(isNormalizer)) return names;
  throw new PsiError(
    'INVALID_INPUT',
    `The option "${option}" must be one of ${normalizerNames().join(', ')}, or a list with one of them for each part of a key.`,
  );
}

/** The normalizers that a `normalize` option names: one for all parts, or one for each. Refuses kinds. */
export function listNormalizers(normalize: unknown = 'none'): Normalizer[] {
  return checkedNormalizers(normalize, 'normalize', MAX_KEY_PARTS);
}

/** Each kind's name and the normalizers of its parts, in order of priority. */
export function listKinds(kinds: Kinds): [name: string, normalizers: Normalizer[]][] {
  const entries = Object.entries(kinds);
  if (entries.length === 0 || entries.length > MAX_KINDS) {
    throw new PsiError('INVALID_INPUT', `The option "normalize" must name 1 to ${MAX_KINDS} kinds of key.`);
  }
  return entries.map(([name, normalize]) => {
    // An object puts names that are numbers first, which would change the order of priority.
    if (!/^[\p{L}_][\p{L}\p{M}\p{N}_ .-]*$/u.test(name) || name.length > MAX_KIND_NAME) {
      throw new PsiError(
        'INVALID_INPUT',
        `${JSON.stringify(name.slice(0, MAX_KIND_NAME))} cannot name a kind of key. Start with a letter, and use at most ${MAX_KIND_NAME} letters, digits, spaces, and _ . -`,
      );
    }
    if (RESERVED_NAMES.includes(name)) {
      throw new PsiError('INVALID_INPUT', `A kind of key cannot be called "${name}". Rename it.`);
    }
    // The kind's name is encoded as one more part.
    return [name, checkedNormalizers(normalize, `normalize.${name}`, MAX_KEY_PARTS - 1)];
  });
}

/**
 * Names the normalizers with their versions, as in `name/2,date/2`, or for kinds as in
 * `email=email/2;person=name/2,date/2`. Equal texts, equal rules.
 */
export function describeRules(normalize?: Normalize | Kinds, version: RulesVersion = 1): string {
  const describe = (names: Normalizer[]): string =>
    names.map((name) => `${name}/${Math.min(version, LAST_CHANGED[name])}`).join(',');
  if (!isKinds(normalize)) return describe(listNormalizers(normalize));
  return listKinds(normalize)
    .map(([kind, names]) => `${kind}=${describe(names)}`)
    .join(';');
}

/** Whether any key could come out differently under another version of the rules. */
export function dependsOnVersion(normalize?: Normalize | Kinds): boolean {
  return describeRules(normalize, 1) !== describeRules(normalize, LATEST_RULES);
}

function namesIn(description: string): Normalize {
  const names = description.split(',', MAX_KEY_PARTS).map((rule) => rule.split('/', 1)[0] as Normalizer);
  return names.length === 1 ? names[0] : names;
}

/** The inverse of `describeRules`, or undefined for rules that this release does not have. */
export function readRules(
  description: string,
): { normalize: Normalize | Kinds; rulesVersion: RulesVersion } | undefined {
  const kinds = description.split(';', MAX_KINDS).map((kind) => kind.split('=', 2));
  const normalize: Normalize | Kinds = description.includes('=')
    ? Object.fromEntries(kinds.map(([name, rules = '']) => [name, namesIn(rules)]))
    : namesIn(description);
  try {
    const rulesVersion = ([1, 2] as const).find((each) => describeRules(normalize, each) === description);
    return rulesVersion && { normalize, rulesVersion };
  } catch (error) {
    if (error instanceof PsiError) return undefined;
    throw error;
  }
}

/** `readRules`, for a format that knows neither kinds nor any version but the first. */
export function parseRules(description: string): Normalize | undefined {
  const rules = readRules(description);
  return rules?.rulesVersion === 1 && !isKinds(rules.normalize) ? rules.normalize : undefined;
}
