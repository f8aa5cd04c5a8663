import { type Checks, checkOptions, is } from '../runtime/index.ts';
import { assemble, type Body } from './assemble.ts';
import { type Content, openContent, readChunks } from './bytes.ts';
import { holdsAll } from './columns.ts';
import { decode } from './decode.ts';
import { type Dialect, declaredSeparator, guessDialect, readDelimited } from './delimited.ts';
import { isCommonName } from './header.ts';
import { readJsonLines } from './json-lines.ts';
import { readLines } from './lines.ts';
import { lookAhead } from './look-ahead.ts';
import { problem } from './problem.ts';
import type { Reading, Table, TableFormat, TableOptions, TableSource } from './types.ts';

const SAMPLE_CHARACTERS = 1 << 15;
const TABLE_OPTIONS: Checks = {
  name: is.string,
  columns: is.listOf(is.string),
  header: is.boolean,
  sheet: is.string,
  format: is.oneOf('list', 'csv', 'jsonl', 'xlsx'),
  separator: {
    expected: 'one or more characters, but no quote or line end',
    test: (value) => typeof value === 'string' && /^[^"\r\n]+$/.test(value),
  },
  encoding: is.string,
  signal: is.signal,
};

/** A file that does not say what it is holds one item a line, unless it is plainly a table. */
function guessFormat(sample: string, dialect: Dialect, { name, columns }: Reading): TableFormat {
  const extension = /\.(\w+)$/.exec(name.toLowerCase().replace(/\.gz$/, ''))?.[1] ?? '';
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
  const { head, all } = await lookAhead(decode(content, reading), SAMPLE_CHARACTERS);
  const sample = head.join('').slice(0, SAMPLE_CHARACTERS);
  if (sample.startsWith('```'))
    throw problem(name, 1, 'this is a Markdown code fence. Remove it, and the one at the end.');
  const dialect = guessDialect(sample, reading.columns, reading.separator);
  const format = reading.format ?? (reading.separator ? 'csv' : guessFormat(sample, dialect, reading));
  if (format === 'list') return { format, batches: readLines(all, name) };
  if (format === 'jsonl') {
    const names = new Map<string, number>();
    return { format, names, batches: readJsonLines(all, name, names) };
  }
  return { format, separator: dialect.separator, batches: readDelimited(all, name, dialect) };
}

async function openBody(content: Content, reading: Reading): Promise<Body> {
  if (!content.isZip) return openText(content, reading);
  const { readWorkbook } = await import('./xlsx/workbook.ts');
  return readWorkbook(content.chunks, reading);
}

/** Reads as much of a file as it takes to know its columns. */
export async function openTable(source: TableSource, options: TableOptions = {}): Promise<Table> {
  checkOptions(options, TABLE_OPTIONS);
  const notes: string[] = [];
  const reading: Reading = {
    ...options,
    name: options.name ?? 'The input',
    columns: options.columns ?? [],
    note: (text) => notes.push(text),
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
    return { ...table, notes, close };
  } catch (error) {
    release().catch(() => undefined);
    throw error;
  }
}
