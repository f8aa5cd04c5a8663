// One side of a comparison: every call of veilset/pair that the comparing page makes.
import type { Channel, Item, Key, Normalize, RunOptions } from 'veilset';
import type { PairOptions, PairTerms } from 'veilset/pair';
import { formatDecimal, inertCell } from 'veilset/table';
import type { Matching, RowReport } from '../common/model.ts';
import type { Plan } from '../compare/plan.ts';
import { type Found, OwnRows } from './own-rows.ts';
import type { Source } from './source.ts';
import { type Explanations, Problem } from './wording.ts';

const MAX_LABEL_BYTES = 4096;

export interface Totals {
  released: boolean;
  count?: number;
  sums: { name: string; value: string }[];
  isNoisy: boolean;
}

export interface Comparison extends RowReport {
  /** What the two sides told each other before any key was used. */
  terms: PairTerms;
  /** Only for the side that learns them. */
  totals?: Totals;
}

/** A partner can write anything into an error, so no text of theirs is shown. It only chooses among these. */
export const PARTNER_FAULTS: Explanations = {
  UNAUTHORIZED: ({ message }) =>
    message.includes('secrets')
      ? 'This link is not quite the one that was made. Copy all of it, or ask for a new one.'
      : 'Nobody waits behind this link. It has been used, has expired, or its maker has closed the page. Ask for a new one.',
  CONNECTION({ message }) {
    if (message.includes('cancelled'))
      return 'The other person has cancelled. You need a new link to try again.';
    if (message.includes('relay'))
      return 'The relay has stopped or restarted, which ends its links. You need a new one.';
    return 'The connection is lost: the other person has left or reloaded their page, or the relay has restarted. You need a new link.';
  },
  TIMEOUT: ({ message }) =>
    message.includes('relay')
      ? 'The link has expired. You need a new one.'
      : 'The other side has stopped answering. You need a new link to try again.',
  LIMIT: ({ message }) =>
    message.includes('is full')
      ? 'The relay is busy. Try again in a few minutes.'
      : 'These lists are too large for this relay or this browser. Compare them in parts.',
  MISMATCH:
    'The two sides have not asked for the same thing. Agree on the question, who gets the result and what to match by, and start again.',
  PROTOCOL: 'The other side does not follow the rules, so the comparison was stopped.',
  VERIFICATION: 'The other side does not follow the rules, so the comparison was stopped.',
  INVALID_INPUT: ({ message }) =>
    message.startsWith('The peer')
      ? 'The other person’s file has a fault, which their page names. You need a new link.'
      : undefined,
};

/** Several cells travel as a JSON array, as they do from the command line. */
const toLabel = (cells: readonly string[]): string => (cells.length === 1 ? cells[0] : JSON.stringify(cells));

function fromLabel(label: Item, width: number): Item[] {
  let cells: Item[] = [label];
  try {
    const parsed: unknown = width > 1 && JSON.parse(label as string);
    if (Array.isArray(parsed) && parsed.every((cell) => typeof cell === 'string')) cells = parsed;
  } catch {
    // A partner may send any label. It then stands whole in the first column.
  }
  return Array.from({ length: width }, (_, at) => cells[at] ?? '');
}

export async function readFor(
  plan: Plan,
  source: Source,
  matching: Matching,
  signal: AbortSignal,
): Promise<OwnRows> {
  const given = plan.receives ? [] : (plan.given ?? []);
  const labels = plan.question === 'columns' ? given : [];
  const own = await OwnRows.read(source, matching, {
    labels,
    values: plan.question === 'totals' ? given : [],
    signal,
  });
  const { count, labelsAt, locate } = own.selection;
  for (let position = 0; labels.length > 0 && position < count; position++) {
    const label = toLabel(labelsAt(position));
    // A character takes at most three bytes.
    if (3 * label.length <= MAX_LABEL_BYTES || new TextEncoder().encode(label).length <= MAX_LABEL_BYTES)
      continue;
    throw new Problem(`Row ${locate(position).number}: the cells to add are too long. Tick fewer columns.`);
  }
  return own;
}

function* labelled({ selection }: OwnRows): Generator<{ item: Key; label: string }> {
  let position = 0;
  for (const item of selection.keys)
    yield { item: item as Key, label: toLabel(selection.labelsAt(position++)) };
}

type Outcome = Omit<Comparison, 'terms'>;

async function runTotals(
  channel: Channel,
  { receives, given = [], minCount }: Plan,
  own: OwnRows,
  options: PairOptions,
): Promise<Outcome> {
  const { totals } = await import('veilset/pair');
  const keys = own.selection.keys as Iterable<Key>;
  if (!receives) {
    const { values, decimals } = own.selection;
    const sums = given.length > 0 ? { values, decimals } : {};
    return own.report((await totals.send(channel, keys, { ...options, ...sums, minCount })).stats);
  }
  const result = await totals.receive(channel, keys, options);
  const report = await own.report(result.stats);
  if (!result.released) return { ...report, totals: { released: false, sums: [], isNoisy: false } };
  const { count, decimals, noise } = result;
  const sums = Object.entries(result.sums).map(([name, sum]) => {
    const deviation = noise
      ? ` ± ${formatDecimal(BigInt(Math.round(noise.deviation[name])), decimals[name] ?? 0)}`
      : '';
    return { name: inertCell(name), value: formatDecimal(sum, decimals[name] ?? 0) + deviation };
  });
  return { ...report, totals: { released: true, count, sums, isNoisy: noise !== undefined } };
}

async function runIntersection(
  channel: Channel,
  plan: Plan,
  own: OwnRows,
  options: PairOptions,
): Promise<Outcome> {
  const { intersection } = await import('veilset/pair');
  const { question, receives, mutual, given } = plan;
  const keys = own.selection.keys as Iterable<Key>;
  const strict = { ...options, mutual, security: 'malicious' } as const;
  if (!receives) {
    const { stats, matches } = await (question === 'columns'
      ? intersection.send(channel, labelled(own), { ...strict, labelColumns: given })
      : intersection.send(channel, keys, strict));
    return own.report(stats, matches && { matches, names: [], cellsOf: () => [] });
  }
  const { stats, matches, labelColumns } = await intersection.receive(channel, keys, strict);
  const names = labelColumns ?? (matches[0]?.label === undefined ? [] : ['label']);
  const found: Found<(typeof matches)[number]> = {
    matches,
    names,
    cellsOf: ({ label = '' }) => fromLabel(label, names.length),
  };
  return own.report(stats, found);
}

export async function compare(
  channel: Channel,
  plan: Plan,
  own: OwnRows,
  run: RunOptions,
): Promise<Comparison> {
  let terms!: PairTerms;
  const outcome = await (plan.question === 'totals' ? runTotals : runIntersection)(channel, plan, own, {
    ...run,
    ...own.runOptions,
    // The library's overloads tell keys from records by types that only the visitor's choice settles.
    normalize: own.normalize as Normalize,
    onTerms(agreed) {
      terms = agreed;
    },
  });
  return { ...outcome, terms };
}
