import { foldName, holdsAll } from './columns.ts';
import { isFilled } from './reading.ts';
import { isNumeric, shapeOf } from './shapes.ts';
import type { Column, Row } from './types.ts';

const MAX_TITLE_ROWS = 30;
const LONGEST_NAME = 200;
const COMMON_NAME =
  /^(?:.*(?:email|mail|phone|mobile|name|address|number|hash)|(?:user|customer|client|patient|device)?ids?|keys?|items?|label|value|date)$/;

export function isCommonName(cell: string): boolean {
  return cell.length <= LONGEST_NAME && !shapeOf(cell) && COMMON_NAME.test(foldName(cell));
}

function looksLikeData({ cells }: Row): boolean {
  return cells.some(shapeOf) || cells.filter(isFilled).every(isNumeric);
}

function filledCells({ cells }: Row): number {
  return cells.filter(isFilled).length;
}

/** A title may hold a date, but nothing that identifies someone, and no familiar name of a column. */
function mayBeTitle({ cells }: Row): boolean {
  return !cells.some((cell) => isCommonName(cell) || (shapeOf(cell) ?? 'date') !== 'date');
}

/** The header under titles of several cells, such as "Customers;;;As of:;2025-03-01", or -1. */
function belowWideTitles(top: readonly Row[], widest: number): number {
  const at = top.findIndex((row) => !mayBeTitle(row) || filledCells(row) === widest);
  if (at < 1 || looksLikeData(top[at]) || top[at].cells.some(isNumeric)) return -1;
  const margin = filledCells(top[at]) - Math.max(...top.slice(0, at).map(filledCells));
  const aboveData = top.length > at + 1 && looksLikeData(top[at + 1]);
  return (top[at].cells.some(isCommonName) ? margin > 0 : margin > 1 && aboveData) ? at : -1;
}

/** A header would not have a number above a first column of numbers. */
function startsWithId(rows: readonly Row[]): boolean {
  const numbered = rows.length > 1 && rows.every(({ cells }) => isNumeric(cells[0] ?? ''));
  return numbered && !rows[0].cells.some(isCommonName);
}

/**
 * The first of the table proper. Titles and export details are narrower than what follows, or stand
 * apart from a row of familiar names by a blank row.
 */
function firstTableRow(sample: readonly Row[], widest: number): number {
  const top = sample.slice(0, MAX_TITLE_ROWS);
  const apart = top.findIndex((row, at) => at > 0 && row.number > (top[at - 1] as Row).number + 1);
  const below = top[apart];
  if (below && !looksLikeData(below)) {
    const above = top.slice(0, apart);
    const narrower = above.every((row) => filledCells(row) < filledCells(below));
    const onlyTitles = apart <= 3 && !above.some((row) => looksLikeData(row) || row.cells.some(isCommonName));
    if (narrower || (onlyTitles && below.cells.some(isCommonName))) return apart;
  }
  return Math.max(
    0,
    belowWideTitles(top, widest),
    top.findIndex((row) => filledCells(row) > 1 || widest === 1),
  );
}

/** Which row of the sample is the header, if any. */
export function findHeader(
  sample: readonly Row[],
  wanted: readonly Column[],
  header: boolean | undefined,
): number | undefined {
  if (sample.length === 0 || header === false) return undefined;
  const widest = Math.max(...sample.map(filledCells));
  const start = firstTableRow(sample, widest);
  // Further down, a row of data may hold a wanted name as a mere value.
  const named = sample.filter(
    (row, at) => holdsAll(row.cells, wanted) && (at <= start || !looksLikeData(row)),
  );
  const best = named.find((row) => 2 * filledCells(row) > widest) ?? named[0];
  if (best) return sample.indexOf(best);
  return header || !(looksLikeData(sample[start]) || startsWithId(sample.slice(start))) ? start : undefined;
}
