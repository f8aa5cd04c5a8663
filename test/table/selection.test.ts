import { expect, test } from 'vitest';
import { csvLine, formatDecimal, inertCell } from '../../ts/table/index.ts';
import { select, workbook } from './files.ts';

test('columns go by name in any case and spacing, or by number', async () => {
  const { keys } = await select('Date of Birth, E-Mail ,id\nx,y,007\n', {
    columns: ['email', 'date_of_birth', '3'],
  });
  expect([...keys]).toEqual([['y', 'x', '007']]);
});

test.each([
  ['id,email\n1,a\n', [], /choose the key .* "id", "email"/],
  ['id,email\n1,a\n', ['mail'], /no column "mail". Its columns are "id", "email"/],
  ['Id,ID\n1,a\n', ['id'], /by number: 1 or 2/],
  ['', ['id'], /The file is empty/],
  ['id,x\n1,a\n"1,23E+15",b\n', ['id'], /row 3: a spreadsheet has rounded the ID in column "id"/],
])('%j with columns %j is refused', async (text, columns, message) => {
  await expect(select(text, { columns })).rejects.toThrow(message);
});

test('only a list of exact items may hold what looks like a rounded ID', async () => {
  await expect(select('1E+15\n', {}, 'a.txt')).rejects.toThrow(/rounded/);
  expect([...(await select('1E+15\n', { normalize: 'none' }, 'a.txt')).keys]).toEqual(['1E+15']);
});

test('rows without a key are skipped with a reason, and keys still find their rows', async () => {
  const skips = [];
  const text = 'id,spend\na,1\n ,2\n\n#N/A,3\nTotal,4\nc,\nd,6\nTotal,16\n';
  const selection = await select(text, { values: ['spend'], onSkip: (skip) => skips.push(skip) });
  expect([...selection.keys]).toEqual(['a', 'Total', 'd']);
  expect([...selection.values.spend]).toEqual([1n, 4n, 6n]);
  expect(skips).toEqual([
    { row: 3, reason: 'blank' },
    { row: 5, reason: 'a spreadsheet error' },
    { row: 7, reason: 'a blank value' },
    { row: 9, reason: 'a row of totals' },
  ]);
  expect([0, 1, 2].map(selection.locate)).toEqual([
    { index: 0, number: 2 },
    { index: 3, number: 6 },
    { index: 5, number: 8 },
  ]);
  expect(await select(text, { values: ['spend'], blankValues: 'zero' })).toMatchObject({
    count: 4,
    zeroed: 1,
  });
});

async function amounts(cells, options = {}) {
  const text = `id;spend\n${cells.map((cell) => `k;${cell}\n`).join('')}`;
  return [...(await select(text, { values: ['spend'], decimals: 2, ...options })).values.spend];
}

test.each([
  [
    ['0.07', '1.1', '-4', '+.5', '12.500'],
    [7n, 110n, -400n, 50n, 1250n],
  ],
  [
    ['1.234', '12,5', '1.234.567,89'],
    [123400n, 1250n, 123456789n],
  ],
  [
    ['1,234', '1,234.5', '12,34,567'],
    [123400n, 123450n, 123456700n],
  ],
  [
    ['1\u00a0234,50', '1’000', '１２'],
    [123450n, 100000n, 1200n],
  ],
  [
    ['(4.00)', '4-', '−4', '-$4', '$ -4'],
    [-400n, -400n, -400n, -400n, -400n],
  ],
  [
    ['1.2505E+03', '5e-2'],
    [125050n, 5n],
  ],
  [
    ['92233720368547758.07', '-92233720368547758.08'],
    [2n ** 63n - 1n, -(2n ** 63n)],
  ],
])('the values %j are exact', async (cells, values) => {
  expect(await amounts(cells)).toEqual(values);
});

test.each([
  [['1', '1,234'], /row 3: .* decimal mark or a thousands mark/],
  [['1.234'], /row 2: .* decimal mark or a thousands mark/],
  [['1.5', '2,5'], /row 3: .* the column's decimal mark/],
  [['0.005'], /row 2: .* more than 2 decimals/],
  [['92233720368547758.08'], /64 bits/],
  [['$1', '€1'], /row 3: .* currency/],
  ...['Infinity', '--1', '1 2', '0x10', '5%', '2²', '1.2.3'].map((cell) => [[cell], /not a number/]),
])('the values %j are refused', async (cells, message) => {
  await expect(amounts(cells)).rejects.toThrow(message);
});

test('an option settles an open mark, and a workbook needs none for its own numbers', async () => {
  expect(await amounts(['1,230'], { decimalMark: ',' })).toEqual([123n]);
  const book = await workbook({
    Data: [
      ['id', 'spend'],
      ['a', '2,5'],
      ['b', 1.234],
    ],
  });
  expect([...(await select(book, { values: ['spend'], decimals: 3 })).values.spend]).toEqual([2500n, 1234n]);
});

test.each([
  ['Ada@Example.com', 'text', /e-mail addresses.*"email"/],
  ['(415) 555-0123', 'text', /phone numbers.*"phone"/],
  ['03/04/1980', 'none', /dates/],
  [' ada', 'none', /spaces/],
  ['4711.0', 'text', /end in ".0"/],
  ['ada@example.com', 'email-gmail', /^none$/],
  ['192.168.100.200', 'text', /^none$/],
  ['4155550123', 'text', /^none$/],
])('the hint for %j under %s', async (cell, normalize, hint) => {
  expect((await select(`key\n${cell}\n`)).hint(normalize) ?? 'none').toMatch(hint);
});

test.each([
  ['plain text', 'plain text'],
  ['-12.5', '-12.5'],
  ['=1+1', "'=1+1"],
  ['@SUM(A1)', "'@SUM(A1)"],
  ['-2+3', "'-2+3"],
  [' +A1', "' +A1"],
  ['a;=A1', `"a;'=A1"`],
  ['a,"b"\nc', '"a,""b""\nc"'],
  ['\x1b[2J\r\x9b\u202e', '\\u001b[2J\\u000d\\u009b\\u202e'],
  [Uint8Array.of(0xff, 1), '0xff01'],
])("a peer's %j is written as %j", (label, written) => {
  expect(csvLine([inertCell(label)])).toBe(`${written}\n`);
});

test('decimals are written exactly', () => {
  expect([formatDecimal(-5n, 2), formatDecimal(1250n, 2), formatDecimal(7n, 0)]).toEqual([
    '-0.05',
    '12.50',
    '7',
  ]);
});
