import type { Body } from '../assemble.ts';
import { foldName, holdsAll } from '../columns.ts';
import { lookAhead } from '../look-ahead.ts';
import { problem } from '../problem.ts';
import type { Reading } from '../types.ts';
import { type Archive, damaged, openArchive } from './archive.ts';
import { readFormats } from './cell-formats.ts';
import { type Book, readSharedStrings, readSheet } from './sheet.ts';

const ROWS_SEARCHED = 200;

interface Relationship {
  readonly id: string;
  readonly type: string;
  readonly path: string;
}

interface Sheet {
  readonly name: string;
  readonly path: string;
  readonly hidden: boolean;
}

/** The parts that a part points to. The empty path stands for the package itself. */
async function readRelationships(archive: Archive, part: string): Promise<Relationship[]> {
  const folder = part.slice(0, part.lastIndexOf('/') + 1);
  const found: Relationship[] = [];
  await archive.read(`${folder}_rels/${part.slice(folder.length)}.rels`, {
    open(tag, { Id = '', Type = '', Target = '' }) {
      const path = Target.startsWith('/') ? Target.slice(1) : folder + Target;
      if (tag === 'Relationship') found.push({ id: Id, type: Type.slice(Type.lastIndexOf('/') + 1), path });
    },
  });
  return found;
}

function pathOf(relationships: readonly Relationship[], wanted: string): string {
  return relationships.find(({ type }) => type === wanted)?.path ?? '';
}

async function openBook(archive: Archive, name: string): Promise<{ book: Book; sheets: Sheet[] }> {
  const main = pathOf(await readRelationships(archive, ''), 'officeDocument') || 'xl/workbook.xml';
  if (!archive.has(main) || !main.endsWith('.xml')) {
    throw problem(
      name,
      undefined,
      'the file is a zip archive, but no xlsx workbook. Unpack it, or save it as xlsx or CSV.',
    );
  }
  const related = await readRelationships(archive, main);
  const sheets: Sheet[] = [];
  let from1904 = false;
  await archive.read(main, {
    open(tag, attributes) {
      if (tag === 'workbookPr') from1904 ||= ['1', 'true'].includes(attributes.date1904 ?? '');
      if (tag !== 'sheet') return;
      const id = Object.entries(attributes).find(([attribute]) => attribute.endsWith(':id'))?.[1];
      const target = related.find((part) => part.id === id && part.type === 'worksheet');
      const hidden = (attributes.state ?? 'visible') !== 'visible';
      if (target) sheets.push({ name: attributes.name ?? '', path: target.path, hidden });
    },
  });
  if (sheets.length === 0) throw damaged(name);
  const strings = await readSharedStrings(
    archive,
    pathOf(related, 'sharedStrings') || 'xl/sharedStrings.xml',
  );
  const formats = await readFormats(archive, pathOf(related, 'styles') || 'xl/styles.xml');
  return { book: { name, archive, strings, formats, from1904 }, sheets };
}

function listSheets(sheets: readonly Sheet[]): string {
  return sheets.map(({ name }) => JSON.stringify(name)).join(', ');
}

/** The first visible sheet that has the wanted columns, or else the first that has anything. */
async function guessSheet(book: Book, sheets: readonly Sheet[], { columns, note }: Reading): Promise<Sheet> {
  if (sheets.length === 1) return sheets[0] as Sheet;
  const filled: Sheet[] = [];
  let headed: Sheet | undefined;
  for (const sheet of sheets.filter(({ hidden }) => !hidden)) {
    const batches = readSheet(book, sheet.path);
    const rows = (await lookAhead(batches, ROWS_SEARCHED)).head.flat().slice(0, ROWS_SEARCHED);
    await batches.return(undefined);
    if (rows.length > 0) filled.push(sheet);
    if (rows.some(({ cells }) => holdsAll(cells, columns))) headed ??= sheet;
  }
  const chosen = headed ?? filled[0] ?? (sheets[0] as Sheet);
  const others = filled.filter((sheet) => sheet !== chosen);
  if (others.length > 0) {
    note(
      `Only the sheet ${listSheets([chosen])} is read, not ${listSheets(others)}. Set \`sheet\` for another.`,
    );
  }
  return chosen;
}

export async function readWorkbook(chunks: AsyncGenerator<Uint8Array>, reading: Reading): Promise<Body> {
  const { book, sheets } = await openBook(await openArchive(chunks, reading), reading.name);
  const wanted = reading.sheet;
  const sheet =
    wanted === undefined
      ? await guessSheet(book, sheets, reading)
      : (sheets.find(({ name }) => name === wanted) ??
        sheets.find(({ name }) => foldName(name) === foldName(wanted)) ??
        sheets[Number(wanted) - 1]);
  if (sheet) {
    const visible = sheets.filter(({ hidden }) => !hidden).map(({ name }) => name);
    return { format: 'xlsx', sheets: visible, sheet: sheet.name, batches: readSheet(book, sheet.path) };
  }
  throw problem(
    reading.name,
    undefined,
    `there is no sheet "${wanted}". Its sheets are ${listSheets(sheets)}.`,
  );
}
