// From a format's rows to a table: its header, its columns, and data rows that are all as wide.
import { holdsAll } from './columns.ts';
import { findHeader, isCommonName } from './header.ts';
import { lookAhead } from './look-ahead.ts';
import { isFilled, problem } from './problem.ts';
import type { Reading, Row, RowBatches, Table } from './types.ts';

const SAMPLE_ROWS = 200;

export interface Body extends Pick<Table, 'format' | 'separator' | 'sheets' | 'sheet'> {
  readonly batches: RowBatches;
  /** For JSON objects, which bring their own names. */
  readonly names?: Map<string, number>;
}

function usedWidth({ cells }: Row): number {
  return cells.findLastIndex(isFilled) + 1;
}

/** A row that is wrongly taken for a header or a title loses its match, so every guess is reported. */
function noteGuesses(header: Row, rowsAbove: number, reading: Reading): void {
  if (rowsAbove > 0) reading.note(`The header is row ${header.number}. What stands above it is ignored.`);
  if (reading.header || holdsAll(header.cells, reading.columns) || header.cells.some(isCommonName)) return;
  reading.note(`Row ${header.number} is taken as a header. If it holds data, set \`header: false\`.`);
}

async function* dataRows(
  { format, batches, names }: Body,
  header: Row | undefined,
  columns: string[],
  name: string,
): RowBatches {
  // Only in CSV can a cell slip sideways. Elsewhere, a cell beyond the header is one more column.
  const widest = format === 'csv' && header ? header.cells.length : Number.POSITIVE_INFINITY;
  const reshape = (row: Row): void => {
    const width = usedWidth(row);
    if (width > widest) {
      const text = `the row has ${width} cells, but the header has ${widest}. Put quotes around any cell that holds the separator.`;
      throw problem(name, row.number, text);
    }
    while (columns.length < width) columns.push(String(columns.length + 1));
    while (row.cells.length < columns.length) row.cells.push('');
    row.cells.length = columns.length;
  };

  let index = 0;
  for await (const batch of batches) {
    for (const [column, at] of names ?? []) columns[at] = column;
    const rows = index > 0 || !header ? batch : batch.filter(({ number }) => number > header.number);
    for (const row of rows) {
      row.index = index++;
      if (row.cells.length !== columns.length) reshape(row);
    }
    if (rows.length > 0) yield rows;
  }
}

export async function assemble(body: Body, reading: Reading): Promise<Omit<Table, 'notes' | 'close'>> {
  const { format, separator, sheets, sheet, names } = body;
  const { head, all } = await lookAhead(body.batches, SAMPLE_ROWS);
  const sample = head.flat().slice(0, SAMPLE_ROWS);
  const headerless = format === 'jsonl' || (format === 'list' && !reading.header);
  const headerAt = headerless ? undefined : findHeader(sample, reading.columns, reading.header);
  const header = headerAt === undefined ? undefined : sample[headerAt];
  if (header) noteGuesses(header, headerAt as number, reading);

  const used = Math.max(0, ...sample.slice(headerAt).map(usedWidth));
  const length = format === 'csv' && header ? Math.min(used, header.cells.length) : used;
  const columns = Array.from({ length }, (_, at) => header?.cells[at]?.trim() || String(at + 1));
  for (const [column, at] of names ?? []) columns[at] = column;

  const rows = dataRows({ ...body, batches: all }, header, columns, reading.name);
  const hasHeader = header !== undefined || Boolean(names?.size);
  return { name: reading.name, format, separator, sheets, sheet, hasHeader, columns, rows: () => rows };
}
