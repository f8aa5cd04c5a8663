// The terms of release. The sender announces them, and both sides derive the noise and the shares' widths.
import { protocolError } from '../../wire/index.ts';
import { type Layout, signedBytes, unclampedBytes } from '../opprf/index.ts';
import { parseBound } from '../predicate/bound.ts';
import {
  type Announcement,
  announceColumns,
  type ColumnFormat,
  decimalsOf,
  type KindSizes,
  type NoiseTerms,
  parseColumnFormats,
  parseKindSizes,
  type ReleaseTerms,
  type Sizes,
} from '../session/index.ts';
import { deviationOf, noiseBound, type Scale } from './noise.ts';
import { type Clamp, isClamp, isEpsilon, MIN_COUNT } from './options.ts';

export interface Release {
  readonly columns: readonly ColumnFormat[];
  /** Whether the inputs are records with kinds of key. */
  readonly ofRecords: boolean;
  readonly hideCount: boolean;
  readonly minCount: number;
  /** With a clamp for each column. */
  readonly noise?: { readonly epsilon: number; readonly clamps: readonly Clamp[] };
}

export interface Agreed extends Release {
  readonly lists: KindSizes;
}

/** A hidden count is worked out only for a threshold. */
const needsCount = ({ hideCount, minCount }: Release): boolean => !hideCount || minCount > 0;

/**
 * The most by which one record's presence moves each figure: the count, if it is needed, and then the sums.
 * A record with K kinds adds itself, and by sharing their keys can take up to K others out.
 */
export function sensitivities(release: Release, kinds: number): bigint[] {
  const widths = release.noise?.clamps.map(([low, high]) => high - low) ?? [];
  const records = BigInt(release.ofRecords ? kinds + 1 : 1);
  return [...(needsCount(release) ? [1n] : []), ...widths].map((width) => records * width);
}

/** The scale of each figure's noise. Every figure that is opened or compared gets an equal part of ε. */
export function noiseScales(release: Release, kinds: number): Scale[] {
  if (!release.noise) return [];
  // ε stands for the decimal that it prints as, so that a ledger adds up what was spent.
  const { digits, exponent } = parseBound(String(release.noise.epsilon))!;
  const [up, down] = [Math.max(0, -exponent), Math.max(0, exponent)].map((power) => 10n ** BigInt(power));
  return sensitivities(release, kinds).map((sensitivity, _, all) => ({
    numerator: sensitivity * BigInt(all.length) * up,
    denominator: digits * down,
  }));
}

/** A share's width follows from the terms and the sizes, and never from the values. */
export function layoutOf(agreed: Agreed): Layout {
  const { lists, columns, ofRecords, hideCount, minCount, noise } = agreed;
  const records = BigInt(lists.reduce((total, { senderSize }) => total + senderSize, 0));
  const tails = noiseScales(agreed, lists.length).map(noiseBound);
  const countBytes = needsCount(agreed) ? signedBytes(records + BigInt(minCount) + (tails.shift() ?? 0n)) : 0;
  const sumBytes =
    noise?.clamps.map(([low, high], column) => signedBytes(records * (high - low) + tails[column])) ??
    columns.map(unclampedBytes);
  return { lists, ofRecords, countBytes, sumBytes, hideCount, minCount };
}

/** An object with one of the values for each column. */
export const byColumn = <T>(columns: readonly ColumnFormat[], values: readonly T[]): Record<string, T> =>
  Object.fromEntries(columns.map(({ name }, column) => [name, values[column]]));

export function describeNoise(agreed: Agreed): NoiseTerms | undefined {
  if (!agreed.noise) return undefined;
  const deviations = noiseScales(agreed, agreed.lists.length).map(deviationOf);
  const countDeviation = needsCount(agreed) ? deviations.shift() : undefined;
  return {
    epsilon: agreed.noise.epsilon,
    deviation: byColumn(agreed.columns, deviations),
    ...(!agreed.hideCount && { countDeviation }),
  };
}

export function describeRelease(agreed: Agreed): ReleaseTerms {
  const { columns, hideCount, minCount } = agreed;
  const noise = describeNoise(agreed);
  const clamp = byColumn(columns, agreed.noise?.clamps.map(([low, high]): Clamp => [low, high]) ?? []);
  return { decimals: decimalsOf(columns), hideCount, minCount, ...(noise && { noise: { ...noise, clamp } }) };
}

export function senderTerms(
  { columns, ofRecords, hideCount, minCount, noise }: Release,
  sizes: number[],
): Announcement {
  const clamps = noise?.clamps.map((ends) => ends.map(String)) ?? [];
  const epsilon = noise?.epsilon ?? null;
  return { sizes, columns: announceColumns(columns), ofRecords, hideCount, minCount, epsilon, clamps };
}

const malformed = (): Error => protocolError('its terms of release are malformed');

function parseClamp(ends: unknown): Clamp {
  const isEnd = (end: unknown): boolean => typeof end === 'string' && /^-?\d{1,19}$/.test(end);
  if (!Array.isArray(ends) || ends.length !== 2 || !ends.every(isEnd)) throw malformed();
  const clamp = [BigInt(ends[0]), BigInt(ends[1])] as const;
  if (!isClamp(clamp)) throw malformed();
  return clamp;
}

/** Reads what `senderTerms` wrote, and the receiver's sizes. One of them is the peer's unchecked JSON. */
export function agree(ofSender: unknown, receiverSizes: unknown, totals: Sizes): Agreed {
  const { sizes, ofRecords, hideCount, minCount, epsilon, clamps, ...rest } = Object(ofSender);
  const lists = parseKindSizes(sizes, receiverSizes, totals);
  const columns = parseColumnFormats(rest.columns);
  const isSound =
    (ofRecords === true || (ofRecords === false && lists.length === 1)) &&
    typeof hideCount === 'boolean' &&
    MIN_COUNT.test(minCount) &&
    (epsilon === null || (isEpsilon(epsilon) && Array.isArray(clamps) && clamps.length === columns.length));
  const agreed = { lists, columns, ofRecords, hideCount, minCount };
  if (!isSound || (columns.length === 0 && !needsCount(agreed))) throw malformed();
  return epsilon === null ? agreed : { ...agreed, noise: { epsilon, clamps: clamps.map(parseClamp) } };
}
