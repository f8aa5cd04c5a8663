import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { csvLine, openTable } from '../../ts/table/index.ts';
import { eventually } from '../support/eventually.ts';
import { read, workbook } from './files.ts';

const CSV = 'id,Surname,note\n007,Müller,5 €\n012,O’Neil,ok\n';
const CELLS = [
  ['007', 'Müller', '5 €'],
  ['012', 'O’Neil', 'ok'],
];
const utf16 = (text) => Buffer.from(text, 'utf16le');
const windows1252 = (text) => Buffer.from(text.replace('€', '\x80').replace('’', '\x92'), 'latin1');
const byteByByte = (data) => [...Buffer.from(data)].map((byte) => Uint8Array.of(byte));

describe.each(
  Object.entries({
    plain: CSV,
    semicolons: CSV.replaceAll(',', ';'),
    tabs: CSV.replaceAll(',', '\t'),
    bars: CSV.replaceAll(',', '|'),
    quoted: CSV.replace(/[^,\n]+/g, '"$&"'),
    'quoted after spaces': CSV.replace(/[^,\n]+/g, '"$&"').replaceAll(',', ', '),
    spaces: CSV.replaceAll(',', ', '),
    'single quotes': CSV.replace(/[^,\n]+/g, "'$&'"),
    'IDs as formulas': CSV.replace('007', '="007"').replace('012', '"=""012"""'),
    'padded with NULs': CSV.replace('Müller', 'Müller\0\0'),
    'sep line': `sep=;\n${CSV.replaceAll(',', ';')}`,
    CRLF: CSV.replaceAll('\n', '\r\n'),
    CR: CSV.replaceAll('\n', '\r'),
    'mixed line ends': CSV.replace('\n', '\r\n'),
    'no last line end': CSV.trimEnd(),
    'blank rows': `\n${CSV.replace('€\n', '€\n\n  \n,,\n')},,\n`,
    'trailing separators': CSV.replaceAll('\n', ',\n'),
    title: `Patients, 2024\n\n${CSV}`,
    'padded title': `Patients,,\n${CSV}`,
    'export details': `Exported by,Ada\nRows,2\n\n${CSV}`,
    'UTF-8 with a mark': `\ufeff${CSV}`,
    'UTF-16LE': utf16(`\ufeff${CSV}`),
    'UTF-16BE': utf16(`\ufeff${CSV}`).swap16(),
    'UTF-16 without a mark': utf16(CSV),
    'Windows-1252': windows1252(CSV),
    gzip: gzipSync(CSV),
    'gzip of several members': Buffer.concat(
      [CSV.slice(0, 9), '', CSV.slice(9)].map((part) => gzipSync(part)),
    ),
    'gzip padded with zeros': Buffer.concat([gzipSync(CSV), Buffer.alloc(600)]),
    'DOS end mark': `${CSV}\x1a`,
    'DOS end mark in the last cell': `${CSV.trimEnd()}\x1a`,
    'title of two cells': `Patients,,March\n${CSV}`,
    'commented header': `# Made on Monday\n#\n${CSV}`,
  }),
)('a table saved as: %s', (_, data) => {
  test.each([[[]], [['SURNAME ']]])(
    'reads the same, whole or byte by byte, looking for %j',
    async (columns) => {
      for (const source of [new Blob([data]), byteByByte(data)]) {
        const table = await read(source, { columns });
        expect(table.columns).toEqual(['id', 'Surname', 'note']);
        expect(table.cells).toEqual(CELLS);
      }
    },
  );
});

test('any cells survive writing and reading, wherever the chunks end', async () => {
  const cell = fc.string({ unit: fc.constantFrom('a', 'é', '"', ',', ';', '\n', ' ', '😀'), maxLength: 9 });
  const rows = fc
    .sample(fc.tuple(cell, cell), { seed: 3, numRuns: 6000 })
    .map((row, at) => [`${at}`, ...row]);
  const bytes = Buffer.from([['id', 'a', 'b'], ...rows].map(csvLine).join(''));
  const chunks = Array.from({ length: Math.ceil(bytes.length / 37) }, (_, at) =>
    bytes.subarray(37 * at, 37 * at + 37),
  );
  expect((await read(chunks, { columns: ['id'] })).cells).toEqual(rows);
});

test('rows know their place among the data, and in the file', async () => {
  const { rows, notes } = await read('Title\n\nid,note\n1,"a\nb"\n\n2\n');
  expect(rows).toEqual([
    { index: 0, number: 4, cells: ['1', 'a\nb'] },
    { index: 1, number: 6, cells: ['2', ''] },
  ]);
  expect(notes).toEqual([expect.stringContaining('header is row 3')]);
});

test.each([
  ['a.txt', 'Smith, John\n"Doe", Jane\n', {}, [['Smith, John'], ['"Doe", Jane']]],
  ['a.txt', 'email\nada\n', {}, [['email'], ['ada']]],
  ['a.txt', 'email\nada\n', { columns: ['email'] }, [['ada']]],
  ['a.txt', 'email\nada\n', { header: true }, [['ada']]],
  ['a.txt', 'x\ty\n1\t2\n', {}, [['1', '2']]],
  ['a.txt', 'id,email\n1,a\n', {}, [['1', 'a']]],
  ['stdin', 'x,y\n1,2\n', {}, [['1', '2']]],
  ['stdin', 'x,y\n1,2\n', { format: 'list' }, [['x,y'], ['1,2']]],
  ['stdin', 'a\nb,c\nd\n', {}, [['a'], ['b,c'], ['d']]],
  ['a.csv', 'ada@example.com\nalan@example.com\n', {}, [['ada@example.com'], ['alan@example.com']]],
  ['a.csv', '007\n008\n', {}, [['007'], ['008']]],
  ['a.csv', 'Customers\n\nE-Mail\nada@example.com\n', {}, [['ada@example.com']]],
  ['a.csv', 'word\nfoo\n\nname\n', { columns: ['word'] }, [['foo'], ['name']]],
  ['a.csv', 'name\nSmith, John\nDoe, Jane\n', { columns: ['name'] }, [['Smith, John'], ['Doe, Jane']]],
  ['a.csv', 'x,y\n', { header: false }, [['x', 'y']]],
  ['a.csv', 'id;spend\n1;2,5\n', {}, [['1', '2,5']]],
  ['a.csv', 'x:y\n1:2\n', { separator: ':' }, [['1', '2']]],
  ['a.csv', Buffer.from('name\n\xb3\n', 'latin1'), { encoding: 'windows-1250' }, [['ł']]],
  ['a.csv', '', {}, []],
  [
    'a.csv',
    'id,name\n1,"Big" Al\n2,"b\nc"\n3,d\n',
    {},
    [
      ['1', '"Big" Al'],
      ['2', 'b\nc'],
      ['3', 'd'],
    ],
  ],
  ['a.csv', 'id,name,x\n1,"Big, big" Al,"y"\n', {}, [['1', '"Big, big" Al', 'y']]],
  [
    'a.csv',
    'id, name, x\n1, "Big" Al, y\n2, "b" , z\n',
    {},
    [
      ['1', '"Big" Al', 'y'],
      ['2', 'b', 'z'],
    ],
  ],
  [
    'a.csv',
    '1,"x"\n2,"aka "a"; aka "b". Yes, so"\n3,y\n',
    {},
    [
      ['1', 'x'],
      ['2', 'aka "a"; aka "b". Yes, so'],
      ['3', 'y'],
    ],
  ],
  [
    'a.csv',
    '7|Doe, Jo|x\n8|Roe, Al|y\n',
    {},
    [
      ['7', 'Doe, Jo', 'x'],
      ['8', 'Roe, Al', 'y'],
    ],
  ],
  [
    'a.csv',
    '7,a; b\n8,c; d\n',
    {},
    [
      ['7', 'a; b'],
      ['8', 'c; d'],
    ],
  ],
  ['a.csv', 'List;;As of:;01.03.2025\nKunde;Ort;Name;PLZ\nx;y;z;1\n', {}, [['x', 'y', 'z', '1']]],
  [
    'a.csv',
    'a,,c\nx,y,z\n1,2,3\n',
    {},
    [
      ['x', 'y', 'z'],
      ['1', '2', '3'],
    ],
  ],
  ['a.jsonl', '{"a":1,"a":1,"b":2,"b":3}', {}, [['1', '2 ::: 3']]],
  ['a.json', '{\n "a": "é\\ud83d\\ude00"\n}\n{\n "a": true\n}', {}, [['é😀'], ['true']]],
  [
    'a.json',
    '[[1, null],\n[2, [ "x" ]]]',
    {},
    [
      ['1', ''],
      ['2', '["x"]'],
    ],
  ],
  ['a.json', '[]', {}, []],
  ['a.csv', 'id,name\n1,"a \\"b\\", c"\n', {}, [['1', 'a "b", c']]],
  ['a.csv', 'id,path\n1,"C:\\"\n', {}, [['1', 'C:\\']]],
  ['a.tsv', 'id\tname\n1\t"Big" Al\n', {}, [['1', '"Big" Al']]],
  ['a.csv', 'type,value\nemail,a@example.com\n', { columns: ['email'] }, [['email', 'a@example.com']]],
  ['a.jsonl', '"a"\n7\n', {}, [['a'], ['7']]],
  ['a.json', '[\n {"a": 1},\n {"a": 2}\n]', {}, [['1'], ['2']]],
  ['a.json', '["x", "y"]', {}, [['x'], ['y']]],
  [
    'a.jsonl',
    '["x", 1]\n["y", 2]',
    {},
    [
      ['x', '1'],
      ['y', '2'],
    ],
  ],
])('%s holding %j, with %j', async (name, data, options, cells) => {
  expect((await read(data, { name, ...options })).cells).toEqual(cells);
});

test('an unfamiliar first row is a header, and the reader says so', async () => {
  expect((await read('alice,x\nbob,y\n', { columns: ['1'] })).notes).toHaveLength(1);
  expect(await read('alice\nbob\n')).toMatchObject({
    cells: [['bob']],
    notes: [expect.stringContaining('Row 1')],
  });
});

test('JSON Lines keeps digits as written, and finds names in any row and order', async () => {
  const lines = '{"id":12345678901234567890,"a":1.50}\r\n\n{"b":{"c":[1]},"id":"007","a":null}';
  expect(await read(gzipSync(lines), { name: 'stdin' })).toMatchObject({
    columns: ['id', 'a', 'b'],
    cells: [
      ['12345678901234567890', '1.50', ''],
      ['007', '', '{"c":[1]}'],
    ],
  });
});

const ENCODINGS = {
  'UTF-8': (text) => Buffer.from(text),
  'UTF-8 with a mark': (text) => Buffer.from(`\ufeff${text}`),
  'UTF-16LE with a mark': (text) => utf16(`\ufeff${text}`),
  'UTF-16BE with a mark': (text) => utf16(`\ufeff${text}`).swap16(),
  'UTF-16LE': utf16,
  'UTF-16BE': (text) => utf16(text).swap16(),
  'Windows-1252': windows1252,
};

test.each(Object.keys(ENCODINGS))(
  'a single word decides that a stream is %s, however late',
  async (encoding) => {
    for (const word of ['plain', 'Müller', 'José', 'Ødegård', 'ñu', 'Groß', 'O’Neil', '5 €']) {
      expect((await read(ENCODINGS[encoding](`name\n${word}\n`))).cells).toEqual([[word]]);
    }
    const late = `name\n${`${'a'.repeat(999)}\n`.repeat(300)}José\n`;
    expect((await read(ENCODINGS[encoding](late))).cells.at(-1)).toEqual(['José']);
  },
);

test('a first accent far into the file still decides the encoding', async () => {
  const { cells, notes } = await read(windows1252(`name\n${'a\n'.repeat(50_000)}Müller €\n`));
  expect(cells.at(-1)).toEqual(['Müller €']);
  expect(notes).toEqual([expect.stringContaining('Windows-1252')]);
});

test.each([
  ['a.csv', 'id,name\n1,a\n2,Smith, J\n3,b\n', /row 3: the row has 3 cells/],
  ['a.csv', `id, name\n${'1, "a"\n'.repeat(300)}2,b\n`, /row 302: the separator lacks the space/],
  ['a.csv', 'id,name\n1,"a\n2,b\n', /row 2: a quoted cell/],
  ['a.csv', 'id,name\n1,"a\n2,"c"\n', /row 2: a quoted cell/],
  ['a.csv', `id,name\n1,"${'x\n'.repeat(2_200_000)}`, /row 2: the row does not end/],
  ['a.csv', Buffer.concat([Buffer.from('name\né\n'), windows1252('ü\n')]), /row 3: the text is neither/],
  ['a.csv', utf16('\ufeffname\na\n\ud800\n'), /row 3: the text is not valid utf-16/],
  ['a.csv.gz', gzipSync(CSV).subarray(0, 30), /gzip data is damaged or cut short/],
  ['a.jsonl', '{"a":1}\n{"a":', /row 2: the line is not valid JSON/],
  ['a.jsonl', '{"a":1}\n\n{"a":2\n{"a":3}\n', /row 3: the line is not valid JSON/],
  ['a.json', '[{"a":1},{"a":2}', /row 3: the array is not valid JSON/],
  ['a.json', '[1,2] [3]', /more JSON follows the array/],
  ['a.csv.gz', gzipSync(CSV).with(-5, 0), /gzip data is damaged/],
  ['a.csv.gz', Buffer.concat([gzipSync(CSV), gzipSync(CSV).subarray(0, 30)]), /gzip data is damaged/],
  ['a.vcf', 'BEGIN:VCARD\nFN:a\nEND:VCARD\nBEGIN:VCARD\nFN:b\n', /row 2: the card has no END/],
  ['a.xls', Buffer.from('d0cf11e0a1b11ae1', 'hex'), /old \(\.xls\)/],
  ['a.txt', Uint8Array.from({ length: 600 }, (_, at) => at * 7), /not text/],
  ['a.csv', '```csv\nid\n```\n', /row 1: .* code fence/],
])('fault %# in %s is named', async (name, data, message) => {
  await expect(read(data, { name })).rejects.toMatchObject({
    code: 'INVALID_INPUT',
    message: expect.stringMatching(message),
  });
});

test('an endless source is read only on demand, and released by close or abort', async () => {
  let open = 0;
  function* endless() {
    open++;
    try {
      while (true) yield Buffer.from('item\n'.repeat(1000));
    } finally {
      open--;
    }
  }
  await (await openTable(endless())).close();
  expect(open).toBe(0);
  await expect(read(endless(), { signal: AbortSignal.timeout(5) })).rejects.toMatchObject({
    name: 'PsiError',
  });
  await eventually(() => expect(open).toBe(0));
});

test('loose quotes are read alike wherever the chunks end, with one note', async () => {
  const rows = Array.from({ length: 4000 }, (_, at) => [`${at}`, ['"Big" Al', 'a\nb', 'c'][at % 3], 'z']);
  const text = `id,name,x\n${rows.map((row) => `${row.join(',').replace('a\nb', '"a\nb"')}\n`).join('')}`;
  const { cells, notes } = await read(text.match(/.{1,1009}/gs).map((piece) => Buffer.from(piece)));
  expect(cells).toEqual(rows);
  expect(notes).toEqual([expect.stringMatching(/^Row 2 .* loose quotes/)]);
});

test('a separator that is a toss-up is reported', async () => {
  expect((await read('7|a,b\n8|c,d\n', { header: false })).notes).toEqual([
    expect.stringContaining('If it should be "|"'),
  ]);
});

test('a gzip file or a workbook can be left at any point', async () => {
  const rows = Array.from({ length: 20_000 }, (_, at) => [`a${at * 7919}`]);
  for (const file of [
    gzipSync(`id\n${rows.join('\n')}`),
    await workbook({ Data: [['id'], ...rows.slice(0, 4000)] }),
  ]) {
    for (let turns = 0; turns < 12; turns++) {
      const table = await openTable(file);
      await table.rows().next();
      for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
      await table.close();
      expect(await table.rows().next()).toMatchObject({ done: true });
    }
  }
});

test('reading lets the event loop turn without a timer, which a hidden tab would hold back', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  let now = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => 100 * now++);
  onTestFinished(() => void vi.useRealTimers().restoreAllMocks());
  let turned = false;
  setImmediate(() => {
    turned = true;
  });
  expect((await read(CSV)).cells).toEqual(CELLS);
  expect(turned).toBe(true);
});
