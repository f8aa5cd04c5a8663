// Run by memory.test.ts in a process with a small heap. Prints what became of each file.
import { gzipSync } from 'node:zlib';
import { openTable, selectKeys } from '../../ts/table/index.ts';
import { sheetOf, textCell } from './files.ts';

const MILLION = 2 ** 20;
const names = (count) =>
  JSON.stringify(Object.fromEntries(Array.from({ length: count }, (_, at) => [at ? `n${at}` : 'id', 1])));
const header = `<row>${textCell('id')}</row>`;

function* repeated(start, piece, times, end = '') {
  yield Buffer.from(start);
  const bytes = Buffer.from(piece);
  for (let time = 0; time < times; time++) yield bytes;
  yield Buffer.from(end);
}

const FILES = {
  'many names, then empty rows.jsonl': () => `${names(16_000)}\n${'{}\n'.repeat(60_000)}`,
  'many names, then short rows.json': () =>
    `[${names(16_000)}${',{"id":1,"n999":1,"n15999":1}'.repeat(20_000)}]`,
  'deep arrays.json': () => '['.repeat(MILLION),
  'deep objects.jsonl': () => `{"id":${'{"a":'.repeat(5000)}1${'}'.repeat(5001)}`,
  'a long array in a cell.jsonl': () => repeated('{"id":1,"a":[', '1,'.repeat(MILLION), 30, '1]}'),
  'a million columns.csv': () => `id${',c'.repeat(MILLION)}\n${'1\n'.repeat(50_000)}`,
  'huge rows.csv': () => repeated('id,a\n', `1,ж${'x'.repeat(3.5 * MILLION)}\n`, 80),
  'huge keys.csv.gz': () => gzipSync(`id\n${'x'.repeat(3 * MILLION)}\n`),
  'column XFD.xlsx': () =>
    sheetOf(header + '<row><c><v>1</v></c><c r="XFD1"><v>1</v></c></row>'.repeat(30_000)),
  'deep XML.xlsx': () => sheetOf('<a>'.repeat(MILLION)),
  'a huge cell.xlsx': () => sheetOf(`${header}<row>${textCell('x'.repeat(5 * MILLION))}</row>`),
  'a huge cell in runs.xlsx': () =>
    sheetOf(`<row><c t="inlineStr"><is>${`<t>${'x'.repeat(MILLION)}</t>`.repeat(5)}</is></c></row>`),
  'a table of empty strings.xlsx': () => sheetOf(header, { strings: '<si/>'.repeat(7 * MILLION) }),
  'one long string, often.xlsx': () =>
    sheetOf(header + '<row><c t="s"><v>0</v></c></row>'.repeat(20_000), {
      strings: `<si><t>${'ж'.repeat(32_000)}</t></si>`,
    }),
};

const outcomes = {};
for (const [name, make] of Object.entries(FILES)) {
  try {
    const table = await openTable(await make(), { name, columns: ['id'] });
    outcomes[name] = (await selectKeys(table, { columns: ['id'] })).count;
  } catch (error) {
    outcomes[name] = `${error.code} ${error.message}`;
  }
}

let cells = 0;
for await (const rows of (
  await openTable(`id${',c'.repeat(100_000)}\n${'1\n'.repeat(1000)}`, { name: 'a.csv' })
).rows()) {
  for (const row of rows) cells += row.cells.length;
}
console.log(JSON.stringify({ ...outcomes, 'cells of a wide table, filled out': cells }));
