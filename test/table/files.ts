import { TextReader, Uint8ArrayWriter, ZipWriter } from '@zip.js/zip.js/lib/zip-core-native.js';
import { openTable, selectKeys } from '../../ts/table/index.ts';

export async function read(source, options = {}) {
  const table = await openTable(source, { name: 'people.csv', ...options });
  const rows = [];
  for await (const batch of table.rows()) rows.push(...batch);
  return { ...table, rows, cells: rows.map((row) => row.cells) };
}

export async function select(source, options = {}, name = 'people.csv') {
  const columns = [...(options.columns ?? []), ...(options.values ?? [])];
  return selectKeys(await openTable(source, { name, columns, normalize: options.normalize }), options);
}

export async function zip(files) {
  const writer = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false });
  for (const [path, text] of Object.entries(files)) await writer.add(path, new TextReader(text));
  return writer.close();
}

export const STYLE = { date: 1, customDate: 2, threeDigits: 3, time: 4, money: 5 };

const TYPES = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
const STYLES = `<styleSheet>
  <numFmts><numFmt numFmtId="164" formatCode="[$-407]dd\\.mm\\.yyyy;@"/><numFmt numFmtId="165" formatCode="000"/>
  <numFmt numFmtId="166" formatCode="#,##0.00 &quot;days&quot;;[Red]-0"/></numFmts>
  <cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>
  <cellXfs>${[0, 14, 164, 165, 20, 166].map((id) => `<xf numFmtId="${id}"/>`).join('')}</cellXfs></styleSheet>`;

/** A cell is text, a number, `[stored, style]`, `{ type, xml }` or null. */
export function workbook(sheets, { from1904 = false } = {}) {
  const strings = [];
  const cellXml = (cell, column, row) => {
    const reference = `r="${String.fromCharCode(65 + column)}${row + 1}"`;
    if (cell === null) return '';
    if (typeof cell === 'string') return `<c ${reference} t="s"><v>${strings.push(cell) - 1}</v></c>`;
    if (cell.xml) return `<c ${reference} t="${cell.type}">${cell.xml}</c>`;
    const [stored, style = 0] = [cell].flat();
    return `<c ${reference} s="${style}"><v>${stored}</v></c>`;
  };
  const rowXml = (cells, row) =>
    `<row r="${row + 1}">${cells.map((c, at) => cellXml(c, at, row)).join('')}</row>`;
  const link = (id, type, target) => `<Relationship Id="${id}" Type="${TYPES}/${type}" Target="${target}"/>`;
  const names = Object.keys(sheets);
  const parts = names.map((name, at) => [
    `xl/worksheets/sheet${at}.xml`,
    `<worksheet><sheetData>${sheets[name].map(rowXml).join('')}</sheetData></worksheet>`,
  ]);
  return zip({
    ...Object.fromEntries(parts),
    '_rels/.rels': `<Relationships>${link('w', 'officeDocument', 'xl/workbook.xml')}</Relationships>`,
    'xl/workbook.xml': `<workbook xmlns:r="${TYPES}"><workbookPr date1904="${Number(from1904)}"/><sheets>${names.map((name, at) => `<sheet name="${name}" r:id="r${at}"/>`).join('')}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships>${names.map((_, at) => link(`r${at}`, 'worksheet', `worksheets/sheet${at}.xml`)).join('')}${link('s', 'sharedStrings', '/xl/sharedStrings.xml')}${link('t', 'styles', 'styles.xml')}</Relationships>`,
    'xl/sharedStrings.xml': `<sst>${strings.map((text) => `<si><t>${text}</t></si>`).join('')}</sst>`,
    'xl/styles.xml': STYLES,
  });
}

/** A workbook from the XML of its rows. Style n + 1 has the format `formats[n]`. */
export function sheetOf(rowsXml, { formats = [], strings = '', target = 'sheet.xml' } = {}) {
  const codes = formats.map(
    (code, at) => `<numFmt numFmtId="${164 + at}" formatCode='${code.replaceAll('<', '&lt;')}'/>`,
  );
  const styles = formats.map((_, at) => `<xf numFmtId="${164 + at}"/>`);
  return zip({
    'xl/workbook.xml': `<workbook xmlns:r="${TYPES}"><sheets><sheet name="Data" r:id="r"/></sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships><Relationship Id="r" Type="${TYPES}/worksheet" Target="${target}"/></Relationships>`,
    'xl/sheet.xml': `<worksheet><sheetData>${rowsXml}</sheetData></worksheet>`,
    'xl/sharedStrings.xml': `<sst>${strings}</sst>`,
    'xl/styles.xml': `<styleSheet><numFmts>${codes.join('')}</numFmts><cellXfs><xf/>${styles.join('')}</cellXfs></styleSheet>`,
  });
}

export const textCell = (text) => `<c t="inlineStr"><is><t>${text}</t></is></c>`;
