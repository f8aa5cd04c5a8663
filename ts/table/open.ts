// Tells a file's format, and hands it to that format's reader.
import { HASH_AND_COUNT } from '../blocks/keys/index.ts';
import { type Checks, checkOptions, is } from '../runtime/index.ts';
import { assemble, type Body } from './assemble.ts';
import { type Content, openContent, readChunks } from './bytes.ts';
import { holdsAll, IS_COLUMN } from './columns.ts';
import { decode } from './decode.ts';
import { readDelimited } from './delimited.ts';
import { type Dialect, declaredSeparator, guessDialect } from './dialect.ts';
import { isCommonName } from './header.ts';
import { rawText, readLines, withoutEndMark } from './lines.ts';
import { addNote, isFilled, lookAhead, problem } from './reading.ts';
import { COMMENT_LINE, HOSTS_LINE } from './shapes.ts';
import {
  type Reading,
  TABLE_FORMATS,
  type Table,
  type TableFormat,
  type TableOptions,
  type TableSource,
} from './types.ts';

const SAMPLE_CHARACTERS = 1 << 15;
export const IS_NORMALIZE = is.either(is.string, is.listOf(is.string), is.object);
const TABLE_OPTIONS: Checks = {
  name: is.string,
  columns: is.listOf(IS_COLUMN),
  normalize: IS_NORMALIZE,
  visibleRows: is.boolean,
  header: is.boolean,
  sheet: is.string,
  format: is.oneOf(...TABLE_FORMATS),
  separator: {
    expected: 'one or more characters, but no quote or line end',
    test: (value) => typeof value === 'string' && /^[^"\r\n]+$/.test(value),
  },
  encoding: is.string,
  signal: is.signal,
};

/** Whether the sample's lines, but for comments and a last one that may be cut, all have this form. */
function allLinesAre(form: RegExp, sample: string): boolean {
  const lines = sample.split('\n').slice(0, sample.length < SAMPLE_CHARACTERS ? undefined : -1);
  const entries = lines.filter((line) => isFilled(line) && !COMMENT_LINE.test(line));
  return entries.length > 0 && entries.every((line) => form.test(line));
}

/** A file that does not say what it is holds one item a line, unless it is plainly a table. */
function guessFormat(sample: string, dialect: Dialect, { name, columns }: Reading): TableFormat {
  const extension = /\.(\w+)$/.exec(name.toLowerCase().replace(/\.gz$/, ''))?.[1] ?? '';
  if (/^\s*begin:vcard/i.test(sample)) return 'vcard';
  if (columns.length === 0 && allLinesAre(HOSTS_LINE, sample)) return 'list';
  if (['jsonl', 'ndjson', 'json'].includes(extension)) return 'jsonl';
  if (['csv', 'tsv', 'tab', 'psv'].includes(extension)) return 'csv';
  if (/^\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:/.test(sample)) return 'jsonl';
  const { rows, evenness, separator } = dialect;
  if (declaredSeparator(sample) || rows.some((cells) => holdsAll(cells, columns))) return 'csv';
  if (separator && columns.length > 0) return 'csv';
  const even = rows.length > 1 && evenness > 0.95;
  const hinted = extension !== 'txt' || separator === '\t' || rows[0]?.some(isCommonName);
  return even && hinted ? 'csv' : 'list';
}

async function openText(content: Content, reading: Reading): Promise<Body> {
  const { name } = reading;
  if (reading.format === 'xlsx') throw problem(name, undefined, 'the file is not an xlsx workbook.');
  if (reading.sheet !== undefined)
    throw problem(name, undefined, 'the file is not a workbook, so leave out `sheet`.');
  const text =
    reading.encoding === 'bytes' ? rawText(content.chunks, name) : withoutEndMark(decode(content, reading));
  const { head, all } = await lookAhead(text, SAMPLE_CHARACTERS);
  const sample = head.join('').slice(0, SAMPLE_CHARACTERS);
  const dialect = guessDialect(sample, reading.columns, reading.separator);
  const given = reading.format ?? (reading.separator ? 'csv' : undefined);
  const format = given ?? guessFormat(sample, dialect, reading);
  const isExact = format === 'list' && reading.normalize === 'none';
  if (sample.startsWith('```') && !isExact)
    throw problem(name, 1, 'this is a Markdown code fence. Remove it, and the one at the end.');
  // Whoever asks for column 2 of a list of HASH:COUNT wants the counts.
  if (!given && reading.columns.map(String).includes('2') && allLinesAre(HASH_AND_COUNT, sample)) {
    reading.note('The lines are read as HASH:COUNT, in columns 1 and 2.');
    const batches = readDelimited(all, reading, { separator: ':', quoteChar: '"' });
    return { format: 'csv', separator: ':', names: new Map(), batches };
  }
  switch (format) {
    case 'list':
      return { format, batches: readLines(all, name, isExact) };
    case 'jsonl': {
      const names = new Map<string, number>();
      return { format, names, batches: (await import('./json.ts')).readJson(all, reading, names) };
    }
    case 'vcard': {
      const { CARD_COLUMNS, readCards } = await import('./vcard.ts');
      return { format, names: CARD_COLUMNS, batches: readCards(all, name) };
    }
    default: {
      const [separator, rival] = [dialect.separator, dialect.rival].map((mark) => JSON.stringify(mark));
      if (rival)
        reading.note(`The cells are split at ${separator}. If it should be ${rival}, set \`separator\`.`);
      return { format, separator: dialect.separator, batches: readDelimited(all, reading, dialect) };
    }
  }
}

async function openBody(content: Content, reading: Reading): Promise<Body> {
  if (!content.isZip) return openText(content, reading);
  const { readWorkbook } = await import('./xlsx/workbook.ts');
  return readWorkbook(content.chunks, reading);
}

/**
 * Reads as much of a file as it takes to know its columns. It may be a list, CSV, JSON, vCards or an xlsx
 * workbook, and may be compressed with gzip.
 *
 * @example const table = await openTable(file, { name: file.name, columns: ['email'] });
 * @throws PsiError `INVALID_INPUT` for a file that cannot be read, with the row and the cause, and `ABORTED`.
 */
export function openTable(
  source: TableSource,
  options: TableOptions & { encoding: 'bytes' },
): Promise<Table & { rawBytes: true }>;
export function openTable(source: TableSource, options?: TableOptions): Promise<Table>;
export async function openTable(source: TableSource, options: TableOptions = {}): Promise<Table> {
  checkOptions(options, TABLE_OPTIONS);
  const notes: string[] = [];
  const reading: Reading = {
    ...options,
    name: options.name ?? 'The input',
    columns: options.columns ?? [],
    note: (text) => addNote({ notes }, text),
  };
  const chunks = readChunks(source, options.signal);
  const release = async (): Promise<void> => {
    await chunks.return(undefined);
  };
  try {
    const body = await openBody(await openContent(chunks, reading), reading);
    const table = await assemble(body, reading);
    const close = async (): Promise<void> => {
      await Promise.all([table.rows().return(undefined), body.batches.return(undefined), release()]);
    };
    return { ...table, rawBytes: options.encoding === 'bytes', notes, close };
  } catch (error) {
    release().catch(() => undefined);
    throw error;
  }
}
