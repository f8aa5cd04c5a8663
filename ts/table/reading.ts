// What all readers share: their errors and notes, the limit on a row, and looking ahead in a stream.
import { PsiError } from '../runtime/index.ts';
import type { Row, RowBatches, Table } from './types.ts';

/** A fault in a file, with its place. Options are named in backticks, and cells are never quoted. */
export function problem(name: string, row: number | undefined, text: string): PsiError {
  return new PsiError('INVALID_INPUT', `${name}${row === undefined ? '' : `, row ${row}`}: ${text}`);
}

/** Adds to a table's notes, once. */
export function addNote(table: Pick<Table, 'notes'>, text: string): void {
  if (!table.notes.includes(text)) (table.notes as string[]).push(text);
}

/** Google's contacts put this between the values of one cell. The readers of vCards and JSON do the same. */
export const BETWEEN_VALUES = ' ::: ';

/** A row may take this many characters, so that a stray quote cannot swallow all memory. */
export const MAX_ROW_CHARACTERS = 1 << 22;

export function rowTooLong(name: string, row: number): PsiError {
  return problem(
    name,
    row,
    `the row does not end within ${MAX_ROW_CHARACTERS >> 20} million characters. Look for a quote that is never closed.`,
  );
}

export function isFilled(cell: string): boolean {
  const first = cell.charCodeAt(0);
  return (first > 0x20 && first < 0x7f) || cell.trim() !== '';
}

/** Reads pieces until they add up to `size`, and returns them with a stream that starts over. */
export async function lookAhead<T extends { length: number }>(
  pieces: AsyncGenerator<T>,
  size: number,
  sizeOf = (piece: T): number => piece.length,
): Promise<{ head: T[]; all: AsyncGenerator<T> }> {
  const head: T[] = [];
  for (let seen = 0; seen < size; ) {
    const next = await pieces.next();
    if (next.done) break;
    head.push(next.value);
    seen += sizeOf(next.value);
  }
  async function* replay(): AsyncGenerator<T> {
    try {
      yield* head;
      yield* pieces;
    } finally {
      await pieces.return(undefined);
    }
  }
  return { head, all: replay() };
}

export const SAMPLE_ROWS = 200;
/** A row counts once more for each so many cells and characters, so that huge rows make a short sample. */
const SAMPLE_ROW_SIZE = 20_000;

/** The first rows, from which the header is guessed, with a stream that starts over. */
export async function sampleRows(batches: RowBatches): Promise<{ sample: Row[]; all: RowBatches }> {
  const weight = ({ cells }: Row): number =>
    1 + Math.floor(cells.reduce((size, cell) => size + cell.length, cells.length) / SAMPLE_ROW_SIZE);
  const { head, all } = await lookAhead(batches, SAMPLE_ROWS, (rows) =>
    rows.slice(0, SAMPLE_ROWS).reduce((sum, row) => sum + weight(row), 0),
  );
  return { sample: head.flat().slice(0, SAMPLE_ROWS), all };
}
