export interface Timing {
  ms: number;
  /** Of all the process's threads. */
  cpuMs: number;
}

/** A page cannot tell. */
function cpuNow(): number {
  if (typeof process !== 'object') return Number.NaN;
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

export async function measure<T>(work: () => T | Promise<T>): Promise<Timing & { result: T }> {
  const [cpu, start] = [cpuNow(), performance.now()];
  const result = await work();
  return { result, ms: performance.now() - start, cpuMs: cpuNow() - cpu };
}

/** The fastest of several rounds, which leaves out warming up and most noise. */
export async function fastest<T>(
  rounds: number,
  work: () => T | Promise<T>,
): Promise<Timing & { result: T }> {
  let best = await measure(work);
  for (let round = 1; round < rounds; round++) {
    const next = await measure(work);
    if (next.ms < best.ms) best = next;
  }
  return best;
}

/** Gives each rival's least value of each figure. They take turns, so that a slow spell of the machine meets all. */
export async function byTurns<Figures extends { [Name in keyof Figures[number]]: number }[]>(
  turns: number,
  rivals: [...{ [At in keyof Figures]: () => Promise<Figures[At]> }],
): Promise<Figures> {
  const best: Record<string, number>[] = [];
  for (let turn = 0; turn < turns; turn++) {
    for (const [at, rival] of rivals.entries()) {
      const figures: Record<string, number> = await rival();
      best[at] ??= figures;
      for (const name in figures) best[at][name] = Math.min(best[at][name], figures[name]);
    }
  }
  return best as Figures;
}

export const quantile = (values: readonly number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];

/**
 * For each figure: our median, and the median of ours over theirs. The cores' speed drifts, so a small difference
 * shows only between two rounds that ran one right after the other.
 */
export async function inPairs<Name extends string>(
  turns: number,
  ...rivals: [ours: () => Promise<Record<Name, number>>, theirs: () => Promise<Record<Name, number>>]
): Promise<Record<Name, { ours: number; ratio: number }>> {
  const [ours, theirs]: Record<Name, number>[][] = [[], []];
  for (let turn = 0; turn < turns; turn++) {
    for (const at of turn % 2 ? [0, 1] : [1, 0]) [ours, theirs][at].push(await rivals[at]());
  }
  const medians = (Object.keys(ours[0]) as Name[]).map((name) => {
    const values = ours.map((figures) => figures[name]);
    const ratios = values.map((value, turn) => value / theirs[turn][name]);
    return [name, { ours: quantile(values, 0.5), ratio: quantile(ratios, 0.5) }];
  });
  return Object.fromEntries(medians);
}

export const peakRssBytes = (): number => process.resourceUsage().maxRSS * 1024;

/** Distinct addresses, numbered from `first`. */
export function* addresses(count: number, first = 0): Generator<string> {
  for (let i = first; i < first + count; i++) yield `user${i}@example.com`;
}

/** A benchmark of a wrong answer is worth nothing. */
export function check(condition: boolean, what: string): void {
  if (!condition) throw new Error(`Wrong result: ${what}`);
}

const digits = (value: number): string =>
  Number(value.toPrecision(3)).toLocaleString('en-US', { maximumFractionDigits: 6 });

/** Three significant digits. A megabyte is 10^6 bytes. */
export const format = {
  number: digits,
  ratio: (value: number): string => `${digits(value)}×`,
  percent: (share: number): string => `${digits(100 * share)}%`,
  size: (count: number): string =>
    count > 1024 && Number.isInteger(Math.log2(count))
      ? `2^${Math.log2(count)}`
      : count.toLocaleString('en-US'),
  time(ms: number): string {
    if (ms < 0.001) return `${digits(ms * 1e6)} ns`;
    if (ms < 1) return `${digits(ms * 1000)} µs`;
    return ms < 1000 ? `${digits(ms)} ms` : `${digits(ms / 1000)} s`;
  },
  bytes(count: number): string {
    const scale = Math.max(0, Math.min(3, Math.floor(Math.log10(count) / 3)));
    return `${digits(count / 1000 ** scale)} ${['B', 'KB', 'MB', 'GB'][scale]}`;
  },
} as const;
