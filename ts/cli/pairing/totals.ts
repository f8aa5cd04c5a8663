// The flags of `veilset pair totals` and of the ledger, and how terms and figures are printed.
import type { Command } from 'commander';
import type { NoiseTerms, PairTerms, TotalsOptions } from '../../pair/index.ts';
import { foldName } from '../../table/columns.ts';
import { csvLine, formatDecimal, inertCell } from '../../table/index.ts';
import { usage } from '../errors.ts';
import { integer, positive, repeated } from '../flags.ts';
import { formatCount, plural } from '../format.ts';
import { unusedName } from '../matches.ts';

export interface TotalsFlags extends Pick<TotalsOptions, 'hideCount' | 'minCount' | 'announcedSize'> {
  epsilon?: number;
  clamp?: string[];
  ledger?: string;
  budget?: number;
}

/** The result of a sum, or of totals that were released. */
export interface Figures {
  count?: number;
  sums: Record<string, bigint>;
  decimals: Record<string, number>;
  noise?: NoiseTerms;
}

export function addTotalsFlags(command: Command): void {
  command
    .optionsGroup("The terms of totals, all but --announced-size the sender's:")
    .option('--hide-count', 'release the sums without the count')
    .option('--min-count <n>', 'release nothing below this many matches', integer())
    .option('--epsilon <e>', 'add noise, for differential privacy; less adds more', positive)
    .option(
      '--clamp <column=low..high>',
      'with --epsilon: what one record may add to a --value column',
      repeated,
    )
    .option('--announced-size <n>', 'pad this set to that many records; needed with --epsilon', integer(1))
    .optionsGroup('Keeping a record:')
    .option('--ledger <file>', "add a line with the run's terms and outcome, and no key or result")
    .option('--budget <e>', "refuse a run that takes the ledger's sum of --epsilon past this", positive);
}

export function checkTotalsFlags(isTotals: boolean, flags: TotalsFlags & { as: string }): void {
  const { hideCount, minCount, epsilon, clamp, announcedSize, ledger, budget } = flags;
  if ((hideCount ?? minCount ?? epsilon ?? clamp) !== undefined && !(isTotals && flags.as === 'sender'))
    throw usage('--hide-count, --min-count, --epsilon and --clamp are for the sender of totals.');
  if (announcedSize !== undefined && !isTotals) throw usage('--announced-size is for totals only.');
  if (clamp && epsilon === undefined) throw usage('--clamp bounds the noise, so it needs --epsilon.');
  if (budget === undefined) return;
  if (ledger === undefined) throw usage('--budget needs --ledger FILE, which keeps what has been spent.');
  if (epsilon === undefined)
    throw usage(
      '--budget is for the sender of totals with --epsilon. A result without noise fits no budget.',
    );
}

/** A clamp may spell its column as loosely as --value may. */
function parseClamps(texts: readonly string[], values: readonly string[]): Record<string, [string, string]> {
  const clamps = new Map<string, [string, string]>();
  for (const text of texts) {
    const [, column, low, high] = /^(.+)=([^=]+?)\.\.([^=.][^=]*)$/s.exec(text) ?? [];
    if (column === undefined) throw usage('Give --clamp as COLUMN=LOW..HIGH, such as spend=0..500.');
    const alike = values.find((value) => foldName(value) === foldName(column));
    const name = values.includes(column) ? column : (alike ?? column);
    if (clamps.has(name)) throw usage(`The column "${name}" has two clamps. Give one.`);
    clamps.set(name, [low.trim(), high.trim()]);
  }
  return Object.fromEntries(clamps);
}

/** Only what the flags set, since the receiver takes fewer options. */
export function totalsOptions(
  flags: TotalsFlags & { value?: string[] },
): Pick<TotalsOptions, 'hideCount' | 'minCount' | 'announcedSize' | 'noise'> {
  const { hideCount, minCount, announcedSize, epsilon, clamp = [], value = [] } = flags;
  const noise = epsilon === undefined ? undefined : { epsilon, clamp: parseClamps(clamp, value) };
  const given = Object.entries({ hideCount, minCount, announcedSize, noise });
  return Object.fromEntries(given.filter(([, option]) => option !== undefined));
}

/** A standard deviation in the column's real unit, to three digits. */
const formatDeviation = (deviation: number, decimals = 0): string =>
  String(Number((deviation / 10 ** decimals).toPrecision(3)));

/** What both sides are shown before any key is used. */
export function describeTerms(terms: PairTerms): string {
  const { senderSize, receiverSize, decimals = {}, hideCount, minCount, noise } = terms;
  const count =
    noise?.countDeviation === undefined
      ? 'the count'
      : `the count (±${formatDeviation(noise.countDeviation)})`;
  const sums = Object.entries(decimals).map(([name, places]) => {
    const sum = `the sum of ${JSON.stringify(name)}`;
    if (!noise) return sum;
    const [low, high] = noise.clamp[name].map((end) => formatDecimal(end, places));
    return `${sum} (±${formatDeviation(noise.deviation[name], places)}, with each record clamped to ${low}..${high})`;
  });
  const figures =
    [...(hideCount ? [] : [count]), ...sums].join(' and ') || 'word of whether the minimum is met';
  return [
    `Terms of release: the receiver gets ${figures}${hideCount ? ', and no count' : ''}.`,
    noise
      ? `Noise is added, with epsilon ${noise.epsilon}; ± is its standard deviation.`
      : 'No noise is added.',
    minCount
      ? `Nothing is released below ${plural(minCount, 'match', 'matches')}.`
      : 'There is no minimum count.',
    `The sender announces ${plural(senderSize, 'key')}, and the receiver ${formatCount(receiverSize)}.`,
  ].join(' ');
}

/** A header and one row. With noise, each figure has its standard deviation in the next column. */
export function figureLines({ count, sums, decimals, noise }: Figures): string[] {
  const taken = Object.keys(sums);
  const figures = taken.map((name) => ({
    name,
    value: formatDecimal(sums[name], decimals[name]),
    deviation: noise && formatDeviation(noise.deviation[name], decimals[name]),
  }));
  if (count !== undefined) {
    const deviation = noise && formatDeviation(noise.countDeviation ?? 0);
    figures.unshift({ name: unusedName('count', taken), value: String(count), deviation });
  }
  const cells = figures.flatMap(({ name, value, deviation }) => [
    [name, value],
    ...(deviation === undefined ? [] : [[unusedName(`${name}_sd`, taken), deviation]]),
  ]);
  return [csvLine(cells.map(([name]) => inertCell(name))), csvLine(cells.map(([, value]) => value))];
}

export function summarizeTotals({ count, noise }: Figures): string {
  if (count === undefined) return 'The totals are released, without their count';
  if (!noise) return `${plural(count, 'record')} of the sender's matched`;
  return `About ${formatCount(count)} ± ${formatDeviation(noise.countDeviation ?? 0)} of the sender's records matched`;
}
