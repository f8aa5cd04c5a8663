// What each side learns from a plan, in the words that both the page and the receipt use.
import { count, quoted } from '../common/format.ts';
import { describeKeys, isKinds } from '../common/key-types.ts';
import type { Plan } from './plan.ts';

export interface Disclosure {
  you: string[];
  they: string[];
  caveat: string;
}

interface Words {
  own: string;
  other: string;
}

function result({ question, normalize, given, minCount }: Plan, { own, other }: Words): string[] {
  const keys = describeKeys(normalize);
  if (question !== 'totals') {
    const rows = `Which of ${own} rows match one of ${other}s, by ${keys}.`;
    const columns = given?.length ? quoted(given) : 'chosen columns';
    return question === 'rows' ? [rows] : [rows, `For those rows only, ${other} ${columns}.`];
  }
  const lines = [`How many people are on both lists, by ${keys}, but not who.`];
  if (!given)
    lines.push(`The sums over those people of any columns that ${other === 'your' ? 'you' : 'they'} choose.`);
  else if (given.length > 0) lines.push(`The sum of ${other} ${quoted(given)} over those people.`);
  if (minCount) lines.push(`If fewer than ${count(minCount)} match, only that fact.`);
  return lines;
}

function learned(plan: Plan, learns: boolean, words: Words): string[] {
  const sizes = isKinds(plan.normalize)
    ? `How many rows ${words.other} list has, and how many entries of each kind.`
    : `How many different entries ${words.other} list has.`;
  return learns ? [...result(plan, words), sizes] : [sizes, 'Not which rows match, nor how many.'];
}

export function disclose(plan: Plan): Disclosure {
  const { question, receives, mutual } = plan;
  return {
    you: learned(plan, receives || mutual, { own: 'your', other: 'their' }),
    they: learned(plan, !receives || mutual, { own: 'their', other: 'your' }),
    caveat:
      question === 'totals'
        ? 'This holds only if the other side runs unaltered software. A total over a few people, or two totals that differ by one person, can give that person away.'
        : `This holds even if the other side alters its software, though it can then try about twice as many entries as it declares${mutual ? ', or keep the result from you' : ''}. Nothing stops it from putting guesses on its list.`,
  };
}
