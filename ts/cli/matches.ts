import type { Item, Match } from '../runtime/index.ts';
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

/** The columns that a peer's labels fill. */
export interface LabelColumns {
  readonly names: readonly string[];
  split(label: Item): readonly Item[];
}

export const ONE_LABEL: LabelColumns = { names: ['label'], split: (label) => [label] };

/**
 * The user's own rows, as they are. Records gain the kind of key that matched. The labels that follow, and
 * their names, are the peer's text.
 */
export async function* matchedRows(
  file: OwnFile,
  allMatches: readonly (Match & { by?: string })[],
  labels?: LabelColumns,
): AsyncGenerator<string> {
  const added = [...(file.records ? ['matched_by'] : []), ...(labels?.names ?? [])];
  if (file.staysList && added.length === 0) return yield* matchedLines(file, allMatches);
  if (file.header) {
    const header = [...file.header];
    for (const name of added) header.push(unusedName(inertCell(name) || 'label', header));
    yield csvLine(header);
  }
  const matches: typeof allMatches = oneForEachRow(file, allMatches);
  let next = 0;
  const withAdded = (cells: string[]): string[] => {
    const { by, label = '' } = matches[next++];
    const parts = labels?.split(label) ?? [];
    const labelCells = labels?.names.map((_, column) => inertCell(parts[column] ?? '')) ?? [];
    return [...cells, ...(by === undefined ? [] : [by]), ...labelCells];
  };
  for await (const rows of file.rowsAt(matches.map(({ index }) => index))) {
    yield rows.map((cells) => csvLine(added.length > 0 ? withAdded(cells) : cells)).join('');
  }
}

export function describeMatches(file: OwnFile, matches: readonly Match[]): string {
  return `${formatCount(oneForEachRow(file, matches).length)} of ${plural(file.entries, 'row')} matched`;
}
