import { openTable, selectKeys } from '../../ts/table/index.ts';
import { TYPES, zip } from './zipped.ts';

export { sheetOf, textCell, zip } from './zipped.ts';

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

export const STYLE = { date: 1, customDate: 2, threeDigits: 3, time: 4, money: 5 };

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
