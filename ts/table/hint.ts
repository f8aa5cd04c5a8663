import { listNormalizers } from '../blocks/keys/index.ts';
import type { Normalize, Normalizer } from '../runtime/index.ts';
import { foldName } from './columns.ts';
import { shapeOf } from './shapes.ts';

const LOOKS: Partial<Record<Normalizer, string>> = {
  email: 'e-mail addresses',
  phone: 'phone numbers',
  date: 'dates',
  hex: 'hashes or IDs in hex',
};

export interface SampledColumn {
  /** Undefined for a list. */
  readonly header: string | undefined;
  /** Its first cells that are not blank. */
  readonly sample: readonly string[];
}

const IDENTIFYING_NAME = /mail|phone|mobile|ssn|passport|^(?:tel|cell|handy)\d*$|socsec/;

/** The normalizer that most of these cells seem made for. */
function suggestNormalizer(cells: readonly string[]): Normalizer | undefined {
  const shapes = cells.map(shapeOf);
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

/** Why nothing may have matched, as far as one side can see, from a sample of each column of the key. */
export function explainNoMatch(columns: readonly SampledColumn[], normalize: Normalize): string | undefined {
  const normalizers = listNormalizers(normalize);
  for (const [part, { header, sample }] of columns.entries()) {
    const name = header === undefined ? 'The list' : `Column "${header}"`;
    const used = normalizers[part] ?? (normalizers[0] as Normalizer);
    const suggested = suggestNormalizer(sample);
    if (suggested && !used.startsWith(suggested)) {
      return `${name} looks like ${LOOKS[suggested]}, but the normalizer is "${used}". With "${suggested}" on both sides, other spellings would match too.`;
    }
    if (sample.length > 0 && sample.every((cell) => /^\d+\.0$/.test(cell))) {
      return `${name} has IDs that end in ".0", as if a program took them for numbers. Export them again as text.`;
    }
    if (used === 'none' && sample.some((cell) => cell !== cell.trim())) {
      return `${name} has spaces around its items, which the normalizer "none" keeps. With "text" on both sides they would not count.`;
    }
  }
  return undefined;
}
