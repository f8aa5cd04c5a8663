import type { Match } from '../runtime/index.ts';
import { foldName } from '../table/columns.ts';
import { csvLine, inertCell } from '../table/index.ts';
import { formatCount, plural } from './format.ts';
import type { OwnFile } from './own-file.ts';

const LINES_AT_ONCE = 1024;

/** A name for a column that the result adds, which the user's file does not have already. */
export function unusedName(name: string, header: readonly string[]): string {
  const taken = header.map(foldName);
  let unused = name;
  for (let number = 2; taken.includes(foldName(unused)); number++) unused = `${name}_${number}`;
  return unused;
}

/** A row with several keys can match several times. This keeps its first match. */
function oneForEachRow({ selection }: OwnFile, matches: readonly Match[]): readonly Match[] {
  if (selection.count + selection.skipped === selection.dataRows) return matches;
  const rowOf = (at: number): number => selection.locate(matches[at].index).index;
  return matches.filter((_, at) => at === 0 || rowOf(at) !== rowOf(at - 1));
}

/** One key a line, without quotes or the comments that stood beside it, so that it reads back as it was. */
async function* matchedLines(file: OwnFile, matches: readonly Match[]): AsyncGenerator<string> {
  if (file.header) yield `${file.header[0]}\n`;
  if (matches.every(({ item }) => typeof item === 'string')) {
    for (let start = 0; start < matches.length; start += LINES_AT_ONCE) {
      yield matches
        .slice(start, start + LINES_AT_ONCE)
        .map(({ item }) => `${item}\n`)
        .join('');
    }
    return;
  }
  // Records and raw bytes are written as the lines that they came from.
  for await (const rows of file.rowsAt(oneForEachRow(file, matches).map(({ index }) => index))) {
    yield rows.map(([line]) => `${line}\n`).join('');
  }
}

/** The user's own rows, as they are. Only the label comes from the peer. */
export async function* matchedRows(
  file: OwnFile,
  allMatches: readonly Match[],
  labeled = false,
): AsyncGenerator<string> {
  if (file.staysList && !labeled) return yield* matchedLines(file, allMatches);
  if (file.header) yield csvLine(labeled ? [...file.header, unusedName('label', file.header)] : file.header);
  const matches = oneForEachRow(file, allMatches);
  let next = 0;
  for await (const rows of file.rowsAt(matches.map(({ index }) => index))) {
    yield rows
      .map((cells) => csvLine(labeled ? [...cells, inertCell(matches[next++].label ?? '')] : cells))
      .join('');
  }
}

export function describeMatches(file: OwnFile, matches: readonly Match[]): string {
  return `${formatCount(oneForEachRow(file, matches).length)} of ${plural(file.dataRows, 'row')} matched`;
}
