// How each operation's result is printed.
import { type Key, type Match, type Stats, toHex } from '../../runtime/index.ts';
import { csvLine, inertCell } from '../../table/index.ts';
import { plural } from '../format.ts';
import { describeMatches, matchedRows, unusedName } from '../matches.ts';
import type { OwnFile } from '../own-file.ts';
import { receivedLabels } from './labels.ts';
import { type Figures, figureLines, summarizeTotals } from './totals.ts';

/** The fields that the results of all operations have between them. */
export interface PairResult {
  stats: Stats;
  matches?: Match[];
  labelColumns?: string[];
  released?: boolean;
  noise?: Figures['noise'];
  count?: number;
  sums?: Record<string, bigint>;
  decimals?: Record<string, number>;
  missing?: Key[];
  shares?: Record<string, BigUint64Array>;
  itemShares?: Uint8Array[];
  ids?: (string | null)[];
  universe?: string[];
}

export interface Presentation {
  readonly lines: Iterable<string> | AsyncIterable<string>;
  readonly summary: string;
  /** The size of the intersection, where this side learns it. */
  readonly common?: number;
}

function* missingLines({ keyHeader }: OwnFile, missing: readonly Key[]): Generator<string> {
  if (keyHeader) yield csvLine(keyHeader);
  for (const key of missing) yield csvLine([key].flat().map(inertCell));
}

function* shareLines(
  count: number,
  shares: Record<string, BigUint64Array>,
  items?: Uint8Array[],
): Generator<string> {
  const names = Object.keys(shares);
  yield csvLine([...names.map(inertCell), ...(items ? [unusedName('item', names)] : [])]);
  for (let row = 0; row < count; row++) {
    yield csvLine([...names.map((name) => String(shares[name][row])), ...(items ? [toHex(items[row])] : [])]);
  }
}

/** A line for each ID of the universe: the user's row, or empty cells where only the peer has the key. */
async function* alignedLines(
  file: OwnFile,
  ids: readonly (string | null)[],
  universe: readonly string[],
): AsyncGenerator<string> {
  const positions = [...ids.keys()].filter((position) => ids[position] !== null);
  const lines: string[] = [];
  for await (const rows of file.rowsAt(positions)) {
    for (const cells of rows) lines.push(csvLine([ids[positions[lines.length]] as string, ...cells]));
  }
  // IDs are of one length, so the lines sort as the universe does.
  lines.sort();
  if (file.header) yield csvLine([unusedName('private_id', file.header), ...file.header]);
  let next = 0;
  for (const id of universe) {
    if (!lines[next]?.startsWith(id)) yield `${id}${','.repeat(file.width)}\n`;
    while (lines[next]?.startsWith(id)) yield lines[next++];
  }
}

export function present(file: OwnFile, result: PairResult): Presentation {
  const { matches, count, sums, decimals = {}, missing, shares, itemShares, ids, universe } = result;
  if (matches)
    return {
      lines: matchedRows(file, matches, receivedLabels(matches, result.labelColumns)),
      summary: describeMatches(file, matches),
      common: matches.length,
    };
  if (missing)
    return {
      lines: missingLines(file, missing),
      summary: `The other side has ${plural(missing.length, 'key')} that this one lacks`,
    };
  if (ids && universe)
    return {
      lines: alignedLines(file, ids, universe),
      summary: `Both sides together have ${plural(universe.length, 'ID')}`,
    };
  if (result.released === false)
    return { lines: [], summary: "Nothing is released, since the count is below the sender's minimum" };
  if (result.released && sums) {
    const figures = { count, sums, decimals, noise: result.noise };
    return {
      lines: figureLines(figures),
      summary: summarizeTotals(figures),
      common: result.noise ? undefined : count,
    };
  }
  if (count === undefined) return { lines: [], summary: 'Done. The other side has the result' };

  const summary = `${plural(count, 'key')} in common`;
  if (sums) return { lines: figureLines({ count, sums, decimals }), summary, common: count };
  return { lines: shares ? shareLines(count, shares, itemShares) : [`${count}\n`], summary, common: count };
}

/** The library's result, with positions that count all data rows of the file. */
export function byDataRow(file: OwnFile, result: PairResult): PairResult {
  const { matches, ids, stats } = result;
  const idsByRow = ids && new Array<string | null>(file.dataRows).fill(null);
  if (idsByRow)
    for (const [position, id] of ids.entries()) idsByRow[file.selection.locate(position).index] = id;
  return {
    ...result,
    matches: matches && file.byDataRow(matches),
    ids: idsByRow,
    stats: { ...stats, skipped: stats.skipped + file.selection.skipped },
  };
}
