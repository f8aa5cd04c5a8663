import { expect, test } from 'vitest';
import { read, STYLE, select, sheetOf, textCell, workbook, zip } from './files.ts';

test.each([
  ['007', '007'],
  ['a &amp; b_x000A_', 'a & b\n'],
  [[7, STYLE.threeDigits], '007'],
  [4915112345678, '4915112345678'],
  ['1234567890123456789', '1234567890123456789'],
  [['1234567890123456'], '1234567890123456'],
  [['23.300000000000001', STYLE.money], '23.3'],
  [[29314, STYLE.date], '1980-04-03'],
  [[29314.5, STYLE.customDate], '1980-04-03T12:00:00'],
  [[59, STYLE.date], '1900-02-28'],
  [[61, STYLE.date], '1900-03-01'],
  [[0.75, STYLE.time], '18:00:00'],
  [{ type: 'd', xml: '<v>1980-04-03T00:00:00Z</v>' }, '1980-04-03'],
  [{ type: 'inlineStr', xml: '<v>1001</v><is><t>1001</t></is>' }, '1001'],
  [{ type: 'inlineStr', xml: '<v>1001</v>' }, '1001'],
  [{ type: 'b', xml: '<v>1</v>' }, 'TRUE'],
  [{ type: 'str', xml: '<f>A1&amp;"x"</f><v>result</v>' }, 'result'],
  [
    { type: 'inlineStr', xml: '<is><r><t>Mü</t></r><r><t>ller</t></r><rPh><t>guide</t></rPh></is>' },
    'Müller',
  ],
])('the cell %j reads as %j', async (cell, text) => {
  const { cells } = await read(
    await workbook({
      Data: [
        ['id', 'gap', 'x'],
        ['a', null, cell],
      ],
    }),
  );
  expect(cells).toEqual([['a', '', text]]);
});

test('the 1904 date system is honoured', async () => {
  const book = await workbook({ Data: [['date'], [[27852, STYLE.date]]] }, { from1904: true });
  expect((await read(book)).cells).toEqual([['1980-04-03']]);
});

test('a sheet is found by its columns, its name or its number', async () => {
  const book = await workbook({
    Notes: [['name'], ['read me']],
    Data: [['Title'], [], [null, 'id', 'email'], [null, 1, 'a']],
  });
  for (const options of [{ columns: ['email'] }, { sheet: 'data' }, { sheet: '2' }]) {
    expect((await read(book, options)).rows).toEqual([{ index: 0, number: 4, cells: ['', '1', 'a'] }]);
  }
  expect((await read(book)).notes).toEqual([expect.stringContaining('"Notes" is read, not "Data"')]);
  await expect(read(book, { sheet: 'Other' })).rejects.toThrow('Its sheets are "Notes", "Data"');
});

test.each(['1.2345678901234501E+18', '1234567890123450'])('the ID %s has lost digits', async (stored) => {
  const book = await workbook({ Data: [['id'], [1], [[stored]]] });
  await expect(select(book)).rejects.toThrow(/row 3: a spreadsheet has rounded the ID/);
});

test('a sheet streams across chunks', async () => {
  const rows = Array.from({ length: 3000 }, (_, at) => [`é${at}`, `${at}`]);
  expect((await read(await workbook({ Data: [['name', 'id'], ...rows] }))).cells).toEqual(rows);
});

test('a damaged workbook is refused, or else reads right', async () => {
  const book = await workbook({ Data: [['id'], ['ada']] });
  await expect(read(book.subarray(0, book.length / 2))).rejects.toThrow(/damaged/);
  await expect(read(await zip({ 'a.csv': 'id' }))).rejects.toThrow(/no xlsx workbook/);
  for (let at = 4; at < book.length; at += 29) {
    const altered = book.with(at, book[at] ^ 0x10);
    const outcome = await read(altered).then(
      ({ cells }) => cells.join(),
      ({ code }) => code,
    );
    expect(['ada', 'INVALID_INPUT']).toContain(outcome);
  }
});

const formatted = (code, stored) =>
  sheetOf(`<row>${textCell('id')}</row><row><c s="1"><v>${stored}</v></c></row>`, { formats: [code] });

test.each([
  ['000\\-00\\-0000', 12345678, '012-34-5678'],
  ['000-00-0000', 12345678, '012-34-5678'],
  ['"C"00000', 42, 'C00042'],
  ['00000;\\-00000;00000;@', 1067, '01067'],
  ['[Blue]00000_)', 1067, '01067'],
  ['[<=99999]00000;00000\\-0000', 12345678, '01234-5678'],
  ['[<=9999999]###\\-####;\\(###\\)\\ ###\\-####', 4155550123, '(415) 555-0123'],
  ['000\\.000\\.000\\-00', 1234567890, '012.345.678-90'],
  ['0#" "##" "##" "##" "##', 612345678, '06 12 34 56 78'],
  ['\\+0', 4915112345678, '+4915112345678'],
  ['General', 4915112345678, '4915112345678'],
  ['@', 4915112345678, '4915112345678'],
  ['#,##0.00', 1234, '1234'],
  ['000', 1.5, '1.5'],
  [';;;', 7, '7'],
  ['0"', 7, '7'],
])('the format %s shows %d as %s', async (code, stored, shown) => {
  expect((await read(await formatted(code, stored))).cells).toEqual([[shown]]);
});

test('a value is the number behind its format', async () => {
  const { values } = await select(await formatted('0" kg"', 12), { columns: ['id'], values: ['id'] });
  expect([...values.id]).toEqual([12n]);
});

test('hidden rows are reported, and left out on request', async () => {
  const book = await sheetOf(
    `<row>${textCell('id')}</row><row hidden="1">${textCell('no')}</row><row>${textCell('yes')}</row><row hidden="1"/>`,
  );
  expect(await read(book)).toMatchObject({
    cells: [['no'], ['yes']],
    notes: [expect.stringMatching(/^Row 2 is hidden.*`visibleRows`/)],
  });
  expect(await read(book, { visibleRows: true })).toMatchObject({
    cells: [['yes']],
    notes: ['Row 2 is hidden, and left out.'],
  });
});

test.each(['./sheet.xml', '../xl/sheet.xml', '/xl/a/../sheet.xml', 'sh%65et.xml', '..\\xl\\sheet.xml'])(
  'a part may be named %s',
  async (target) => {
    expect((await read(await sheetOf('<row><c><v>7</v></c></row>', { target }))).cells).toEqual([['7']]);
  },
);

test.each([
  [
    { mimetype: 'application/vnd.oasis.opendocument.spreadsheet', 'content.xml': '<a/>' },
    /\.ods\. Open it .* save it as xlsx/,
  ],
  [
    {
      '_rels/.rels': '<a><Relationship Type="x/officeDocument" Target="xl/workbook.bin"/></a>',
      'xl/workbook.bin': '',
    },
    /\.xlsb\)\. Open it .* save it as xlsx/,
  ],
])('another kind of workbook gets its own advice', async (parts, advice) => {
  await expect(read(await zip(parts))).rejects.toThrow(advice);
});
