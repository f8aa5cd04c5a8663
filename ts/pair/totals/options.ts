// The options of `totals`, and what can be refused before any key is read.
import { type Checks, checkOptions, is, PsiError } from '../../runtime/index.ts';
import { MAX_KEYS } from '../opprf/index.ts';
import { type Bound, parseBound, scaleBound } from '../predicate/bound.ts';
import { checkValues, type PairOptions, VALUE_OPTIONS, type ValueOptions } from '../session/index.ts';

/** The options of `totals.receive`. */
export interface TotalsReceiveOptions extends PairOptions {
  /**
   * Pads this side's set to exactly this many records, so that the peer does not learn its size. More is LIMIT.
   * A kind with more keys than this is padded to the next multiple.
   */
  announcedSize?: number;
}

/** With no `values`, the run only counts. `repeats` defaults to 'sum'. */
export interface TotalsOptions extends TotalsReceiveOptions, Partial<ValueOptions> {
  /** Releases the sums without the count. */
  hideCount?: boolean;
  /** Releases nothing below this many matches. With `noise`, the noisy count decides. */
  minCount?: number;
  /**
   * Makes the run ε-differentially private for each of the sender's records, against a peer that follows the
   * protocol. It needs `announcedSize`, and allows a record one key of each kind.
   */
  noise?: {
    /** What the run spends of a privacy budget. The smaller, the more noise. */
    epsilon: number;
    /** For each column, the least and the most that one record adds, in the column's real unit. It includes 0. */
    clamp?: Record<string, [Bound, Bound]>;
  };
}

/** The ends of a range, in the column's smallest unit. */
export type Clamp = readonly [low: bigint, high: bigint];

/** With less, the noise of 4,096 columns could overflow the shares. */
const LEAST_EPSILON = 1e-6;

export const isEpsilon = (value: unknown): value is number =>
  Number.isFinite(value) && (value as number) >= LEAST_EPSILON;

export const isClamp = ([low, high]: Clamp): boolean =>
  low <= 0n && 0n <= high && low < high && [low, high].every((end) => BigInt.asIntN(64, end) === end);

export const MIN_COUNT = /* @__PURE__ */ is.integer(0, 2 ** 32);

export const RECEIVER_OPTIONS: Checks = { announcedSize: /* @__PURE__ */ is.integer(1) };
export const SENDER_OPTIONS: Checks = {
  ...RECEIVER_OPTIONS,
  ...VALUE_OPTIONS,
  hideCount: is.boolean,
  minCount: MIN_COUNT,
  noise: is.object,
};

const invalid = (message: string): PsiError => new PsiError('INVALID_INPUT', message);

function readClamp(name: string, range: unknown, decimals: number): Clamp {
  const subject = `The clamp of the column ${JSON.stringify(name)}`;
  const ends = Array.isArray(range) && range.length === 2 ? Array.from(range, parseBound) : [];
  if (!ends[0] || !ends[1])
    throw invalid(`${subject} must be two numbers, the least and the most, such as [0, 500].`);
  const [low, high] = [scaleBound(ends[0], decimals), scaleBound(ends[1], decimals)];
  if (low === undefined || high === undefined) {
    throw invalid(
      `${subject} has more decimals than the column, which has ${decimals}. Round it, or raise "decimals".`,
    );
  }
  if (isClamp([low, high])) return [low, high];
  throw invalid(
    `${subject} must rise from 0 or less to 0 or more, within 64 bits, since an absent record adds 0. Give a range such as 0 to 500.`,
  );
}

/** The clamp of each column, by its name. */
export function readClamps({ values = {}, decimals = {}, noise }: TotalsOptions): Map<string, Clamp> {
  const given = noise?.clamp ?? {};
  const stray = Object.keys(given).find((name) => !Object.hasOwn(values, name));
  if (stray !== undefined) {
    throw invalid(`A clamp names the column ${JSON.stringify(stray)}, which is not among those to add up.`);
  }
  return new Map(
    Object.keys(values).map((name) => {
      if (Object.hasOwn(given, name))
        return [name, readClamp(name, given[name], Object.hasOwn(decimals, name) ? decimals[name] : 0)];
      throw invalid(
        `With noise, the column ${JSON.stringify(name)} needs a clamp. Set "clamp" to the least and the most that one record may add to it.`,
      );
    }),
  );
}

function checkNoise(options: TotalsOptions): void {
  const { epsilon } = checkOptions(options.noise, { epsilon: is.anything, clamp: is.object }, 'noise');
  if (!isEpsilon(epsilon)) {
    throw invalid(
      `The option "epsilon" must be a finite number of at least 0.000001. Give one such as 1, or less for more noise.`,
    );
  }
  readClamps(options);
  if (options.announcedSize !== undefined) return;
  throw invalid(
    'With noise, the exact size of the set would give a record away. Set "announcedSize" to a round number that is at least that size.',
  );
}

export function checkAnnouncedSize({ announcedSize = 0 }: TotalsReceiveOptions): void {
  if (announcedSize <= MAX_KEYS) return;
  throw new PsiError(
    'LIMIT',
    `totals takes at most ${MAX_KEYS} keys a side. Lower "announcedSize", or split the set.`,
  );
}

export function checkSenderOptions(options: TotalsOptions, keyCount?: number): void {
  const { values = {}, hideCount, minCount } = options;
  checkValues({ ...options, values }, keyCount);
  checkAnnouncedSize(options);
  if (options.noise) checkNoise(options);
  if (hideCount && !minCount && Object.keys(values).length === 0) {
    throw invalid('With "hideCount" alone there is nothing to release. Set "values" or "minCount" too.');
  }
}
