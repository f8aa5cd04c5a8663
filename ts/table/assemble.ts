// From a format's rows to a table: its header, its columns, and data rows that are all as wide.
import { holdsAll } from './columns.ts';
import { findHeader, isCommonName } from './header.ts';
import { isFilled, problem, sampleRows } from './reading.ts';
import type { Reading, Row, RowBatches, Table } from './types.ts';

/** Filling the gaps of a wide table can multiply its size, so only this many cells are filled at a time. */
const CELLS_A_BATCH = 1 << 20;

export interface Body extends Pick<Table, 'format' | 'separator' | 'sheets' | 'sheet'> {
  readonly batches: RowBatches;
  /** For formats that have no row of names. JSON objects and vCards bring their own, and may add more. */
  readonly names?: ReadonlyMap<string, number>;
}

function usedWidth({ cells }: Row): number {
  return cells.findLastIndex((cell) => cell !== undefined && isFilled(cell)) + 1;
}

/** A row that is wrongly taken for a header or a title loses its match, so every guess is reported. */
function noteGuesses(header: Row, rowsAbove: number, reading: Reading): void {
  if (rowsAbove > 0) reading.note(`The header is row ${header.number}. What stands above it is ignored.`);
  if (reading.header || holdsAll(header.cells, reading.columns) || header.cells.some(isCommonName)) return;
  reading.note(`Row ${header.number} is taken as a header. If it holds data, set \`header: false\`.`);
}

function* filledOut(rows: readonly Row[], width: number, mayHaveHoles: boolean): Generator<Row[]> {
  const fill = (row: Row): Row => {
    if (!mayHaveHoles && row.cells.length === width) return row;
    const cells = new Array<string>(width).fill('');
    // Unlike forEach, this visits the few cells of a long array without passing its holes.
    for (const at in row.cells) cells[at] = row.cells[at];
    return { ...row, cells };
  };
  const step = Math.ceil(CELLS_A_BATCH / Math.max(1, width));
  for (let start = 0; start < rows.length; start += step) yield rows.slice(start, start + step).map(fill);
}

async function* dataRows(
  { format, batches, names }: Body,
  header: Row | undefined,
  table: { name: string; columns: string[] },
  only: readonly number[] | undefined,
): RowBatches {
  const { name, columns } = table;
  // Only in CSV can a cell slip sideways. Elsewhere, a cell beyond the header is one more column.
  const widest = format === 'csv' && header ? header.cells.length : Number.POSITIVE_INFINITY;
  const makeRoomFor = (row: Row): void => {
    const width = usedWidth(row);
    if (width > widest) {
      const text = `the row has ${width} cells, but the header has ${widest}. Put quotes around any cell that holds the separator.`;
      throw problem(name, row.number, text);
    }
    while (columns.length < width) columns.push(String(columns.length + 1));
    row.cells.length = columns.length;
  };

  let index = 0;
  for await (const batch of batches) {
    for (const [column, at] of names ?? []) columns[at] = column;
    const rows = index > 0 || !header ? batch : batch.filter(({ number }) => number > header.number);
    for (const row of rows) {
      row.index = index++;
      if (row.cells.length > columns.length) makeRoomFor(row);
      if (only) for (const at of only) row.cells[at] ??= '';
    }
    if (!only) yield* filledOut(rows, columns.length, format !== 'csv' && format !== 'list');
    else if (rows.length > 0) yield rows;
  }
}

export async function assemble(body: Body, reading: Reading): Promise<Omit<Table, 'notes' | 'close'>> {
  const { format, separator, sheets, sheet, names } = body;
  const { name } = reading;
  const { sample, all } = await sampleRows(body.batches);
  const headerless = names !== undefined || (format === 'list' && !reading.header);
  const headerAt = headerless ? undefined : findHeader(sample, reading.columns, reading.header);
  const header = headerAt === undefined ? undefined : sample[headerAt];
  if (header) noteGuesses(header, headerAt as number, reading);

  const used = Math.max(0, ...sample.slice(headerAt).map(usedWidth));
  const length = format === 'csv' && header ? Math.min(used, header.cells.length) : used;
  const columns = Array.from({ length }, (_, at) => header?.cells[at]?.trim() || String(at + 1));
  for (const [column, at] of names ?? []) columns[at] = column;

  let started: RowBatches | undefined;
  const rows: Table['rows'] = (only) => {
    started ??= dataRows({ ...body, batches: all }, header, { name, columns }, only);
    return started;
  };
  const hasHeader = header !== undefined || Boolean(names?.size);
  return { name, format, separator, sheets, sheet, hasHeader, columns, rows };
}
