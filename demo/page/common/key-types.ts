// The things that people match by, in their words, and which of a list's columns seem to hold them.
import type { Kinds, Normalize, Normalizer } from 'veilset';
import { listed } from './format.ts';
import type { Column, Matching, Rule } from './model.ts';

export const NORMALIZER_TITLES: Record<Normalizer, string> = {
  email: 'E-mail address',
  phone: 'Phone number',
  text: 'ID or other text',
  name: 'Name',
  date: 'Date',
  hex: 'Hash in hex',
  digest: 'Hash in hex or Base64',
  domain: 'Domain',
  url: 'Web address',
  'email-gmail': 'E-mail address (Gmail’s dots ignored)',
  'email-idn': 'E-mail address (any alphabet)',
  'phone-latam': 'Phone number (Latin America)',
  none: 'Exact text',
};

/** Every choice of the menu. */
export const KEY_TYPES: readonly Normalize[] = (
  Object.keys(NORMALIZER_TITLES) as Normalizer[]
).flatMap<Normalize>((name) => (name === 'name' ? [['name', 'date'], name] : [name]));

export const partsOf = (normalize: Normalize): Normalizer[] => [normalize].flat();

export const isKinds = (normalize: Normalize | Kinds): normalize is Kinds =>
  typeof normalize === 'object' && !Array.isArray(normalize);

const lowerFirst = (title: string): string =>
  title.replace(/^[A-Z](?![A-Z])/, (first) => first.toLowerCase());

export function titleOf(normalize: Normalize): string {
  const [first, ...others] = partsOf(normalize).map((part) => NORMALIZER_TITLES[part]);
  return [first, ...others.map(lowerFirst)].join(' with ');
}

/** As in "e-mail address or phone number". */
export function describeKeys(normalize: Normalize | Kinds): string {
  const kinds = isKinds(normalize) ? Object.values(normalize) : [normalize];
  return listed([...new Set(kinds.map((kind) => lowerFirst(titleOf(kind))))], 'disjunction');
}

export const uses = ({ rules }: Matching, family: 'phone' | 'date'): boolean =>
  rules.some(({ normalize }) => partsOf(normalize).some((part) => part.startsWith(family)));

export const chosenKeys = ({ keys }: Rule): string[][] => keys.filter((key) => !key.includes(''));

export function normalizeOf({ rules, isRecords }: Matching): Normalize | Kinds {
  return isRecords
    ? Object.fromEntries(rules.map(({ kind, normalize }) => [kind, normalize]))
    : rules[0].normalize;
}

/** The columns that seem to hold a key of this type: all of them, or for a compound key one of each part. */
function likelyKeys(normalize: Normalize, columns: readonly Column[]): string[][] {
  const candidates = partsOf(normalize).map((part) =>
    columns.filter(({ looksLike }) => looksLike && part.startsWith(looksLike)).map(({ name }) => name),
  );
  if (candidates.length > 1) return [candidates.map(([first = '']) => first)];
  return candidates[0].length > 0 ? candidates[0].map((name) => [name]) : [['']];
}

/** A rule whose kind is named after its type, as on the command line, and unlike any of `others`. */
export function newRule(normalize: Normalize, columns: readonly Column[], others: readonly Rule[]): Rule {
  const stem = typeof normalize === 'string' ? normalize : 'person';
  let kind: string = stem;
  for (let number = 2; others.some((other) => other.kind === kind); number++) kind = `${stem}${number}`;
  return { kind, normalize, keys: likelyKeys(normalize, columns) };
}

/** One key alone needs no kinds, and then pairs with a command's plain --column. */
export const freeMatching = (rules: Rule[]): Matching => ({
  rules,
  isRecords: rules.length > 1 || chosenKeys(rules[0]).length > 1,
});

/** For the side that decides: addresses and phone numbers where there are any, and else the first column. */
export function suggestMatching(columns: readonly Column[]): Matching {
  const found = (['email', 'phone'] as const)
    .map((type) => newRule(type, columns, []))
    .filter((rule) => chosenKeys(rule).length > 0);
  const { name, looksLike = 'text' } = columns[0];
  return freeMatching(found.length > 0 ? found : [{ kind: looksLike, normalize: looksLike, keys: [[name]] }]);
}

/** For the side that follows: the other side's kinds, each with the columns that seem to fit. */
export function followMatching(normalize: Normalize | Kinds, columns: readonly Column[]): Matching {
  if (isKinds(normalize)) {
    const rules = Object.entries(normalize).map(([kind, type]) => ({
      kind,
      normalize: type,
      keys: likelyKeys(type, columns),
    }));
    return { rules, isRecords: true };
  }
  const key = likelyKeys(normalize, columns)[0].map((name, part) => name || (columns[part]?.name ?? ''));
  return { rules: [{ kind: 'key', normalize, keys: [key] }], isRecords: false };
}
