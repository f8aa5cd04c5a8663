// The visitor's list: a copy of a file, or pasted text, and what its first rows look like.
import { type Normalizer, normalizeKey } from 'veilset';
import { openTable, type Row, type Table, type TableOptions } from 'veilset/table';
import type { Column, Layout, Preview } from '../common/model.ts';
import { Problem, withoutOptions } from './wording.ts';

const SAMPLE_ROWS = 200;
const BETWEEN_ITEMS = /[,;\t\r\n]+/;
const PHONE_HEADER = /phone|mobil|handy|^tel|^cell/i;
const NAME_HEADER = /^(?:full|last|sur|family|nach)?[ _-]?name$/i;

export interface Source {
  /** The file that `content` was copied from. */
  readonly file?: File;
  readonly content: Uint8Array | string;
  readonly options: TableOptions;
  /** The first rows. */
  readonly sample: readonly Row[];
}

async function readFile(file: File, part: Blob): Promise<Uint8Array> {
  const bytes = await part.arrayBuffer().catch(() => {
    throw new Problem(`“${file.name}” has changed or moved since you chose it. Choose it again.`);
  });
  return new Uint8Array(bytes);
}

/** A browser refuses to read a file that was saved again, and the copy is then out of date. */
export async function checkUnchanged({ file }: Source): Promise<void> {
  if (file) await readFile(file, file.slice(0, 1));
}

/** Opens the list, under names that tell all its columns apart. */
export async function openSource(
  { content, options }: Pick<Source, 'content' | 'options'>,
  signal?: AbortSignal,
): Promise<Table & { readonly header: readonly string[] }> {
  const table = await openTable(content, { ...options, signal });
  const { columns: header, hasHeader } = table;
  const columns = header.map((name, at) => {
    if (!hasHeader) return header.length === 1 ? 'Entry' : `Column ${at + 1}`;
    return header.indexOf(name) === header.lastIndexOf(name) ? name : `${name} (column ${at + 1})`;
  });
  return { ...table, columns, header: hasHeader ? header : columns };
}

async function shareFitting(cells: readonly string[], normalizer: Normalizer): Promise<number> {
  const settings = { country: 'US', dateOrder: 'dmy' } as const;
  const keys = await Promise.all(
    cells.map((cell) => normalizeKey(cell, normalizer, settings).catch(() => null)),
  );
  return keys.filter((key) => key !== null).length / cells.length;
}

const isNumber = (cell: string): boolean => /^[-+($€£¥₹ ]*\d[\d.,' \u00a0]*[)$€£¥₹-]?$/.test(cell.trim());

async function suggestNormalizer(name: string, cells: readonly string[]): Promise<Normalizer | undefined> {
  const most = (shape: RegExp): boolean =>
    2 * cells.filter((cell) => shape.test(cell.trim())).length > cells.length;
  if ((await shareFitting(cells, 'email')) > 0.5) return 'email';
  // Bare digits are as likely to be an ID as a date or a phone number.
  if (
    most(/^\d{1,4}[-/. ]+\w+[-/. ]+\d{1,4}(?:[ T]\d\d?:.*)?$/) &&
    (await shareFitting(cells, 'date')) > 0.25
  )
    return 'date';
  if (most(/^(?:\+|\(|0\d* )[\d ()./-]{7,}$/) || (PHONE_HEADER.test(name) && most(/^[\d ()+./-]{7,}$/)))
    return 'phone';
  if (most(/^(?!\d+$)[\da-f]{32,}$/i)) return 'hex';
  if (most(/^https?:\/\//i)) return 'url';
  return NAME_HEADER.test(name) ? 'name' : undefined;
}

async function describeColumn(name: string, all: readonly string[]): Promise<Column> {
  const cells = all.filter((cell) => cell.trim() !== '');
  return {
    name,
    example: cells[0]?.slice(0, 40) ?? '',
    looksLike: await suggestNormalizer(name, cells),
    isNumeric: cells.length > 0 && cells.every(isNumber),
  };
}

/**
 * People paste lists, lines of addresses with commas between them, and cells from a spreadsheet.
 * With `keepsCommas`, as for names and passwords, only a tab parts two cells.
 */
async function shapePasted(text: string, keepsCommas: boolean): Promise<Pick<Source, 'content' | 'options'>> {
  const name = 'Your list';
  const pieces = text.split(keepsCommas ? /[\t\r\n]+/ : BETWEEN_ITEMS).filter((piece) => piece.trim() !== '');
  const isOneLine = !keepsCommas && !/[\r\n]/.test(text.trim());
  const isAddressLines = !keepsCommas && !text.includes('\t') && pieces.every((piece) => piece.includes('@'));
  if (isOneLine || isAddressLines) return { content: pieces.join('\n'), options: { name, format: 'list' } };
  const fixed = text.includes('\t') ? { separator: '\t' } : keepsCommas ? { format: 'list' as const } : {};
  const table = await openTable(text, { name, ...fixed });
  await table.close();
  // The reader makes a note where it has only guessed at a header. Pasted cells seldom have one.
  return { content: text, options: { name, ...fixed, header: table.hasHeader && table.notes.length === 0 } };
}

export async function loadSource(
  from: File | string,
  layout: Layout,
  keepsCommas: boolean,
): Promise<{ source: Source; preview: Preview }> {
  const file = typeof from === 'string' ? undefined : from;
  const { content, options: found } = file
    ? { content: await readFile(file, file), options: { name: file.name } }
    : await shapePasted(from as string, keepsCommas);
  const options = { ...found, ...layout };
  const table = await openSource({ content, options });
  const sample: Row[] = [];
  for await (const rows of table.rows()) {
    sample.push(...rows.slice(0, SAMPLE_ROWS - sample.length));
    // A workbook is read to its end, since the visitor must hear of hidden rows before any is used.
    if (sample.length === SAMPLE_ROWS && table.format !== 'xlsx') break;
  }
  await table.close();
  const { sheets = [], sheet, hasHeader, notes } = table;
  // A workbook's other sheets may have rows, so the visitor still gets the choice.
  if (sample.length === 0 && sheets.length < 2)
    throw new Problem(`${file ? `“${file.name}”` : 'Your list'} has no rows.`);
  const columns = await Promise.all(
    table.columns.map((name, at) =>
      describeColumn(
        name,
        sample.map(({ cells }) => cells[at]),
      ),
    ),
  );
  return {
    source: { file, content, options, sample },
    preview: {
      fileName: file?.name,
      sheets,
      sheet,
      header: hasHeader,
      hasHiddenRows: notes.some((note) => note.includes('`visibleRows')),
      columns,
      notes: notes.map(withoutOptions).filter(Boolean),
    },
  };
}

/** The regions that both this browser and the normalizer know, by name. */
export async function phoneCountries(): Promise<{ code: string; name: string }[]> {
  const names = new Intl.DisplayNames('en', { type: 'region', fallback: 'none' });
  const letters = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZ'];
  const countries = [];
  for (const code of letters.flatMap((first) => letters.map((second) => first + second))) {
    const name = names.of(code);
    if (!name || new Intl.Locale(`und-${code}`).region !== code) continue;
    const isKnown = await normalizeKey('1', 'phone', { country: code }).then(
      () => true,
      () => false,
    );
    if (isKnown) countries.push({ code, name });
  }
  return countries.sort((one, other) => one.name.localeCompare(other.name));
}
