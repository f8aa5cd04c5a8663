// Finds a workbook's sheets, and chooses the one to read.
import type { Body } from '../assemble.ts';
import { foldName, holdsAll } from '../columns.ts';
import { problem, sampleRows } from '../reading.ts';
import type { Reading } from '../types.ts';
import { type Archive, damaged, openArchive } from './archive.ts';
import { readFormats } from './cell-formats.ts';
import { type Book, readSharedStrings, readSheet } from './sheet.ts';

const MAX_SHEETS = 4096;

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

/** A target is a URL relative to the folder of the part that names it. */
function resolve(folder: string, target: string): string {
  const url = new URL(/^[a-z]+:|^\/\//i.test(target) ? '/' : target, `http://package/${folder}`);
  return url.pathname.slice(1).replace(/(?:%[0-9a-f]{2})+/gi, decodeURIComponent);
}

/** What a zip file is, if it is no xlsx workbook. */
function otherKind(archive: Archive, main: string): string | undefined {
  const saveAgain = 'Open it in its program, and save it as xlsx or CSV';
  if (archive.has('content.xml')) return `an OpenDocument file, such as .ods. ${saveAgain}`;
  if (archive.has('Index/Document.iwa')) return 'a file of Apple Numbers. Export it as xlsx or CSV';
  if (main.endsWith('.bin')) return `a binary workbook (.xlsb). ${saveAgain}`;
  if (/^(?:word|ppt)\//.test(main)) return 'a Word or PowerPoint document. Copy its table into a workbook';
  return archive.has(main) ? undefined : 'a zip archive, but no xlsx workbook. Unpack it first';
}

/** The parts that a part points to. The empty path stands for the package itself. */
async function readRelationships(archive: Archive, part: string): Promise<Relationship[]> {
  const folder = part.slice(0, part.lastIndexOf('/') + 1);
  const found: Relationship[] = [];
  await archive.read(`${folder}_rels/${part.slice(folder.length)}.rels`, {
    open(tag, { Id = '', Type = '', Target = '' }) {
      if (tag !== 'Relationship') return;
      const path = resolve(folder, Target);
      found.push({ id: Id, type: Type.slice(Type.lastIndexOf('/') + 1), path });
    },
  });
  return found;
}

function pathOf(relationships: readonly Relationship[], wanted: string): string {
  return relationships.find(({ type }) => type === wanted)?.path ?? '';
}

async function openBook(archive: Archive, name: string): Promise<{ book: Book; sheets: Sheet[] }> {
  const main = pathOf(await readRelationships(archive, ''), 'officeDocument') || 'xl/workbook.xml';
  const kind = otherKind(archive, main);
  if (kind) throw problem(name, undefined, `the file is ${kind}.`);
  const related = await readRelationships(archive, main);
  const sheetPaths = new Map(
    related.filter(({ type }) => type === 'worksheet').map(({ id, path }) => [id, path]),
  );
  const sheets: Sheet[] = [];
  let from1904 = false;
  await archive.read(main, {
    open(tag, attributes) {
      if (tag === 'workbookPr') from1904 ||= ['1', 'true'].includes(attributes.date1904 ?? '');
      if (tag !== 'sheet') return;
      const id = Object.entries(attributes).find(([attribute]) => attribute.endsWith(':id'))?.[1];
      const path = sheetPaths.get(id ?? '');
      const hidden = (attributes.state ?? 'visible') !== 'visible';
      if (path) sheets.push({ name: attributes.name ?? '', path, hidden });
      if (sheets.length > MAX_SHEETS) throw problem(name, undefined, 'the workbook has over 4,096 sheets.');
    },
  });
  if (sheets.length === 0) throw damaged(name);
  const strings = await readSharedStrings(
    archive,
    pathOf(related, 'sharedStrings') || 'xl/sharedStrings.xml',
    name,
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
    const batches = readSheet(book, sheet.path, { note: () => undefined });
    const rows = (await sampleRows(batches)).sample;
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
    return {
      format: 'xlsx',
      sheets: visible,
      sheet: sheet.name,
      batches: readSheet(book, sheet.path, reading),
    };
  }
  throw problem(
    reading.name,
    undefined,
    `there is no sheet "${wanted}". Its sheets are ${listSheets(sheets)}.`,
  );
}
