// What a cell or a line looks like, and from that, why nothing may have matched.
import { HASH_AND_COUNT, listNormalizers } from '../blocks/keys/index.ts';
import type { Normalize, Normalizer } from '../runtime/index.ts';
import { foldName } from './columns.ts';

/** A line of a hosts file: an IP address, then names. */
export const HOSTS_LINE =
  /^\s*(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{0,4}:[0-9a-f:]+(?:%\w+)?)[ \t]+(?=[^\s#;])/i;
export const COMMENT_LINE = /^\s*(?:[#;!]|\/\/)/;

/** Longer cells are not looked at, since some of these patterns take quadratic time. */
const LONGEST_SHAPE = 512;
const SHAPES: readonly (readonly [Normalizer, RegExp])[] = [
  ['url', /^https?:\/\/\S+$/i],
  ['email', /^[^\s@]+@[^\s@.]+\.[^\s@]+$/],
  ['date', /^(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(?:[ T].*)?$/],
  // Bare digits are as likely to be an ID, and four groups with dots an IP address.
  ['phone', /^(?!\d+$|\d+(?:\.\d+){3}$|\d+\.\d+$)\(?\+?(?:[ ()./-]{0,3}\d){9,15}$/],
  ['hex', /^(?!\d+$)(?:[0-9a-f]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$/i],
  [
    'digest',
    /^(?:[\w+/-]{22,86}={1,2}|(?=.*\d)(?=.*[a-z])(?=.*[A-Z])(?:[\w+/-]{43}|[\w+/-]{64}|[\w+/-]{86}))$/,
  ],
];
/** No shape of its own, since a header may be called user.email. */
const DOMAIN = /^(?:\|\|)?[^\s@/:,;]+\.[a-z][a-z\d-]+[.^]?$/i;
const IDENTIFYING_NAME = /mail|phone|mobile|ssn|passport|^(?:tel|cell|handy)\d*$|socsec/;

const LOOKS: Partial<Record<Normalizer, string>> = {
  email: 'e-mail addresses',
  phone: 'phone numbers',
  date: 'dates',
  hex: 'hashes or IDs in hex',
  digest: 'hashes in Base64',
  domain: 'domains, or a hosts file',
  url: 'URLs',
};

/** The normalizer that a cell seems made for. */
export function shapeOf(cell: string): Normalizer | undefined {
  const text = cell.trim();
  return text.length > LONGEST_SHAPE ? undefined : SHAPES.find(([, shape]) => shape.test(text))?.[0];
}

export function isNumeric(cell: string): boolean {
  return /^[-+(]?\d[\d., \u00a0]*\)?$/.test(cell.trim());
}

export interface SampledColumn {
  /** Undefined for a list. */
  readonly header: string | undefined;
  /** Its first cells that are not blank, each cut to a few hundred characters. */
  readonly sample: readonly string[];
}

function suggestFor(cell: string): Normalizer | undefined {
  if (HASH_AND_COUNT.test(cell)) return 'hex';
  const pasted = /<([^<>]+)>/.exec(cell)?.[1] ?? cell;
  return shapeOf(pasted) ?? (HOSTS_LINE.test(cell) || DOMAIN.test(cell.trim()) ? 'domain' : undefined);
}

/** The normalizer that most of these cells seem made for. */
function suggestNormalizer(cells: readonly string[]): Normalizer | undefined {
  const shapes = cells.filter((cell) => !COMMENT_LINE.test(cell)).map(suggestFor);
  const isMajority = (shape: Normalizer | undefined): boolean =>
    2 * shapes.filter((other) => other === shape).length > shapes.length;
  return [...new Set(shapes)].find((shape) => shape && isMajority(shape));
}

/** Whether two or more of a compound key's columns would each identify a person by themselves. */
export function lookLikeAlternatives(columns: readonly SampledColumn[]): boolean {
  const identifies = ({ header = '', sample }: SampledColumn): boolean =>
    IDENTIFYING_NAME.test(foldName(header)) || ['email', 'phone'].includes(suggestNormalizer(sample) ?? '');
  return columns.filter(identifies).length > 1;
}

/**
 * Why nothing may have matched, as far as one side can see, from a sample of each column of the key.
 * Before any query, it says nothing of a file that is read rightly.
 */
export function explainNoMatch(
  columns: readonly SampledColumn[],
  normalize: Normalize,
  isBeforeQuery: boolean,
): string | undefined {
  const normalizers = listNormalizers(normalize);
  for (const [part, { header, sample }] of columns.entries()) {
    const name = header === undefined ? 'The list' : `Column "${header}"`;
    const used = normalizers[part] ?? (normalizers[0] as Normalizer);
    const suggested = suggestNormalizer(sample);
    if (suggested && !used.startsWith(suggested) && !(suggested === 'hex' && used === 'digest')) {
      return `${name} looks like ${LOOKS[suggested]}, but the normalizer is "${used}". With "${suggested}" on both sides, other spellings would match too.`;
    }
    if (
      !isBeforeQuery &&
      used === 'hex' &&
      sample.length > 0 &&
      sample.every((cell) => /^(?:[0-9a-f]{8}){4,16}$/i.test(cell))
    ) {
      return `${name} holds hashes in hex. If the other side has them in Base64, give both sides the normalizer "digest".`;
    }
    if (!/^(?:phone|date)/.test(used) && sample.length > 0 && sample.every((cell) => /^\d+\.0$/.test(cell))) {
      return `${name} has IDs that end in ".0", as if a program took them for numbers. Export them again as text.`;
    }
    if (used === 'none' && sample.some((cell) => cell !== cell.trim())) {
      return `${name} has spaces around its items, which the normalizer "none" keeps. With "text" on both sides they would not count.`;
    }
  }
  return undefined;
}
