// The library speaks to programmers, and names its options. A page's visitor has none, and gets these words.
import { type Normalizer, PsiError } from 'veilset';
import { NORMALIZER_TITLES } from '../common/key-types.ts';

/** A fault whose message is already meant for a visitor. */
export class Problem extends Error {}

/** What a visitor can do, by the option that the library's advice names. */
const ADVICE: Record<string, string> = {
  header: 'If it holds data, untick “The first row names the columns”.',
  encoding: 'If letters look wrong, save the file as “CSV UTF-8” or as a workbook.',
  separator: 'If the columns look wrong, save the file as a workbook.',
  decimalMark: 'Write the numbers without marks between thousands.',
  decimals: 'Round the column, or use a larger unit.',
  dateOrder: 'Choose how your dates are written.',
  country: 'Choose the country of your phone numbers.',
};
const NAMES_AN_OPTION = /`(\w+)[^`]*`|\b(dateOrder)\b|option ["'](\w+)["']|normalizer|on both sides/;

/** Replaces each sentence that names an option by what a visitor can do, if anything. */
export function withoutOptions(message: string): string {
  const titled = message.replace(
    /the normalizer is "([\w-]+)"/,
    (_, name: Normalizer) => `you matched by “${NORMALIZER_TITLES[name]}”`,
  );
  const sentences = titled.split(/(?<=\.) (?=[A-Z])/).map((sentence) => {
    const named = NAMES_AN_OPTION.exec(sentence);
    return named ? (ADVICE[named[1] ?? named[2] ?? named[3]] ?? '') : sentence;
  });
  return sentences.filter(Boolean).join(' ');
}

export type Explanations = Partial<
  Record<PsiError['code'], string | ((error: PsiError) => string | undefined)>
>;

/** An error as a visitor reads it. `explanations` know who the other side is. */
export function toProblem(error: unknown, explanations: Explanations = {}): Problem {
  if (error instanceof Problem) return error;
  if (!(error instanceof PsiError)) {
    console.error(error);
    return new Problem('This page has failed. Reload it, and if your list is very large, try a part of it.');
  }
  const known: Explanations = {
    ABORTED: 'Cancelled.',
    UNSUPPORTED: 'This browser cannot run this. Use a current Chrome, Edge, Firefox or Safari.',
    ...explanations,
  };
  const explain = known[error.code];
  const explanation = typeof explain === 'function' ? explain(error) : explain;
  if (explanation) return new Problem(explanation);
  if (error.message.startsWith('The peer')) return new Problem('The other side has failed. Try again.');
  return new Problem(withoutOptions(error.message) || 'The list cannot be read.');
}
