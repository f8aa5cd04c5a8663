// Which keys a real file gives: marks for missing values, shapes of lists, and several values in a cell.
import { expect, test } from 'vitest';
import { openTable, selectKeys } from '../../ts/table/index.ts';
import { read, select } from './files.ts';

async function pick(text, name, options = {}, tableOptions = {}) {
  const skips = [];
  const table = await openTable(text, {
    name,
    columns: options.columns,
    normalize: options.normalize,
    ...tableOptions,
  });
  const selection = await selectKeys(table, {
    ...options,
    onSkip: ({ row, reason }) => skips.push(`${row}: ${reason}`),
  });
  return { ...selection, keys: [...selection.keys], skips, notes: table.notes };
}

const MARKS = ['NULL', 'null', 'nan', 'NaN', 'NA', 'N/A', '\\N', '-0- ', '<NA>', 'None', 'NaT', ' - '];
const HASH = 'AD782DCC4B050E7B80239A2CC4A6C67B59841900';

test.each(['none', 'text', 'name'])(
  'in a table under %s, a mark for a missing value is no key',
  async (normalize) => {
    const text = `id,x\n${[...MARKS, 'Null', 'Nan'].map((mark) => `${mark},y\n`).join('')}`;
    const { keys, skips } = await pick(text, 'a.csv', { columns: ['id'], normalize });
    expect(keys).toEqual(['Null', 'Nan']);
    expect(skips).toEqual(MARKS.map((_, at) => `${at + 2}: a mark for a missing value`));
  },
);

test('nor is it a part of a key, a key of a record, or a value', async () => {
  const text = 'a,b,n\nx,NULL,1\ny,z,NaN\n';
  expect((await pick(text, 'a.csv', { columns: ['a', 'b'] })).keys).toEqual([['y', 'z']]);
  expect((await pick(text, 'a.csv', { match: { a: ['a'], b: ['b'] } })).keys[0]).toEqual({ a: ['x'], b: [] });
  expect((await pick(text, 'a.csv', { columns: ['a'], values: ['n'] })).skips).toEqual(['3: a blank value']);
});

test('`missing` replaces the marks', async () => {
  expect((await pick('id\nNA\n999\n', 'a.csv', { missing: ['999'] })).keys).toEqual(['NA']);
  expect((await pick('id\nNA\n999\n', 'a.csv', { missing: [] })).keys).toEqual(['NA', '999']);
});

test('a plain list under none keeps every line', async () => {
  const lines = [
    '```',
    '# note',
    ...MARKS,
    '   ',
    '#N/A',
    '1.23E+15',
    `${HASH}:3`,
    'a ::: b',
    '"quo',
    'Total',
  ];
  expect(await pick(`${lines.join('\n')}\n`, 'a.txt', { normalize: 'none' })).toMatchObject({
    keys: lines,
    skips: [],
  });
});

test('the header of a second file, joined to the first, is no key', async () => {
  const { keys, skips } = await pick('id,x\n1,a\nid,x\nid,b\n', 'a.csv', { columns: ['id'] });
  expect([keys, skips]).toEqual([['1', 'id'], ['3: the header again']]);
});

test.each([
  ['hex', `${HASH}:3\r\n${HASH.slice(5)}:1200\r\n`, [HASH, HASH.slice(5)]],
  ['digest', `# breached\n${HASH}:3\n`, [HASH]],
  ['hex', '00:1a:2b:3c:4d:50\n', ['00:1a:2b:3c:4d:50']],
  [
    'domain',
    '# Title\n127.0.0.1 localhost\n::1 ip6-localhost ip6-loopback\n0.0.0.0 0.0.0.0\n0.0.0.0 a.example # why\n0.0.0.0\tb.example  c.example#x\n',
    ['a.example', 'b.example', 'c.example'],
  ],
  ['domain', '0.0.0.0\ta.example\n0.0.0.0\tb.example\n', ['a.example', 'b.example']],
  [
    'domain',
    '! Title\n||a.example^\nb.example ; why\nc.example##.ad\n',
    ['a.example', 'b.example', 'c.example##.ad'],
  ],
  [
    'url',
    '# Title\nhttp://a.example/a,b#c\nhttp://b.example/ #why\n',
    ['http://a.example/a,b#c', 'http://b.example/'],
  ],
  [
    'email',
    '# Title\na@example.com # left\nTeam #1 <b@example.com>\n',
    ['a@example.com', 'Team #1 <b@example.com>'],
  ],
  ['text', '; Block list\n192.0.2.0/24 ; SBL1\n#tag\n', ['192.0.2.0/24', '#tag']],
  ['text', '#tag\nA # B\n', ['#tag', 'A # B']],
])('a list for %s: %j', async (normalize, text, keys) => {
  expect((await pick(text, 'list.txt', { normalize })).keys).toEqual(keys);
});

test('a breach list is noted, and its counts are column 2', async () => {
  const text = `${HASH}:3\n`;
  expect((await pick(text, 'a.txt', { normalize: 'hex' })).notes).toEqual([
    expect.stringContaining('HASH:COUNT'),
  ]);
  const { keys, labelsAt } = await pick(text, 'a.txt', { labels: ['2'] }, { columns: ['2'] });
  expect([keys, labelsAt(0)]).toEqual([[HASH], ['3']]);
});

test('raw lines keep their bytes, wherever the chunks end', async () => {
  const odd = [Uint8Array.of(0x6d, 0xf1, 0x61), Uint8Array.of(0xff, 0, 0xc3, 0xb1, 0x1a)];
  const bytes = Buffer.concat(
    ['contraseña💀\r\n', odd[0], '\n', odd[1], '\nlast'].map((part) => Buffer.from(part)),
  );
  for (const source of [bytes, [...bytes].map((byte) => Uint8Array.of(byte))]) {
    const { keys } = await pick(source, 'a.txt', { normalize: 'none' }, { encoding: 'bytes' });
    expect(keys).toEqual(['contraseña💀', ...odd, 'last']);
  }
});

test.each([
  ['text', 'a ::: b ::: NULL', ['a', 'b']],
  [
    'email',
    'a@example.com; b@example.com,c@example.com d@example.com',
    ['a@example.com', 'b@example.com', 'c@example.com', 'd@example.com'],
  ],
  [
    'email',
    'Doe, Al <a@example.com>, Roe, Bo <b@example.com>',
    ['Doe, Al <a@example.com>', 'Roe, Bo <b@example.com>'],
  ],
  ['email', 'a@example.com <a@example.com>', ['a@example.com <a@example.com>']],
  [
    'phone',
    '+44 7700 900123, 07700 900124 / +1 202 555 0123',
    ['+44 7700 900123', '07700 900124', '+1 202 555 0123'],
  ],
  ['phone', '089 / 1234567;12', ['089 / 1234567;12']],
])('under %s, the cell %j holds %j', async (normalize, cell, keys) => {
  const text = `id,key\n1,"${cell}"\n2,z\n`;
  const picked = await pick(text, 'a.csv', { columns: ['key'], normalize });
  expect(picked).toMatchObject({ keys: [...keys, 'z'], dataRows: 2 });
  expect(picked.keys.map((_, at) => picked.locate(at).number)).toEqual([...keys.map(() => 2), 3]);
  expect(
    (await pick(text, 'a.csv', { match: { key: ['key'] }, normalize: { key: normalize } })).keys[0],
  ).toEqual({ key: keys });
});

test('a list in JSON, or a repeated name, holds several keys', async () => {
  const text = '{"id":["a,b",12345678901234567890,null]}\n{"id":[]}\n{"id":"c","id":"d"}\n{"id":"[e]"}';
  expect((await pick(text, 'a.jsonl')).keys).toEqual(['a,b', '12345678901234567890', 'c', 'd', '[e]']);
});

test("a row's value is never counted for each of several keys", async () => {
  const { keys, skips } = await pick('id,n\na ::: b,5\nc,1\n', 'a.csv', { values: ['n'] });
  expect([keys, skips]).toEqual([['c'], ['2: several values in one cell']]);
});

test('a position given as a number ignores a column of that name', async () => {
  const options = { header: true };
  expect((await pick('2,1\na,b\n', 'a.csv', { columns: [2] }, options)).keys).toEqual(['b']);
  expect((await pick('2,1\na,b\n', 'a.csv', { columns: ['2'] }, options)).keys).toEqual(['a']);
});

const CARDS = [
  ...['BEGIN:VCARD', 'VERSION:2.1', 'N;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:M=C3=BCl=', 'ler;Jo;;;'],
  ...['TEL;CELL;PREF:+447700900123', 'PHOTO;ENCODING=BASE64;JPEG:AAAA', ' BBBB==', '', 'END:VCARD'],
  ...[
    'begin:vcard',
    'VERSION:4.0',
    'FN:Roe\\, Al',
    'item1.EMAIL;type=INTERNET:al@exam',
    ' ple.com',
    'email:al2@example.com',
  ],
  ...[
    'TEL;VALUE=uri;TYPE="voice,home";LABEL="a:b":tel:+1-202-555-0123',
    'BDAY:19800403',
    'ORG:Acme;Sales',
    'NOTE:x',
    ' EMAIL:no@example.com',
    'END:VCARD',
  ],
].join('\r\n');

test('vCards of any version are a table', async () => {
  expect(await read(CARDS, { name: 'stdin' })).toMatchObject({
    format: 'vcard',
    columns: ['name', 'email', 'phone', 'surname', 'given name', 'birthday', 'organization', 'url', 'uid'],
    cells: [
      ['', '', '+447700900123', 'Müller', 'Jo', '', '', '', ''],
      [
        'Roe, Al',
        'al@example.com ::: al2@example.com',
        'tel:+1-202-555-0123',
        '',
        '',
        '19800403',
        'Acme',
        '',
        '',
      ],
    ],
  });
  expect((await pick(CARDS, 'a.vcf', { normalize: 'email' })).keys).toEqual([
    'al@example.com',
    'al2@example.com',
  ]);
  expect((await pick(CARDS, 'a.vcf', { normalize: 'phone-latam' })).count).toBe(2);
});

test.each([
  ['email', 'kim@bücher.example', /"email-idn"/],
  ['email', 'kim@xn--bcher-kva.example', /"email-idn"/],
  ['phone', '+54 11 2345-6789', /"phone-latam"/],
  ['email', 'jürgen@example.com', /^$/],
])('under %s, %s is noted whether or not others match', async (normalize, key, note) => {
  expect((await pick(`${key}\n`, 'a.txt', { normalize })).notes.join()).toMatch(note);
});

test.each([
  [`${HASH}:3`, 'text', /"hex"/],
  [HASH, 'hex', /Base64.*"digest"/],
  [HASH, 'digest', /^none$/],
  ['tfyF5VdV+eDQMKEKtEKbaylEhV+aDWAHf+gyvsvEHXI=', 'text', /Base64.*"digest"/],
  ['# Title\n# More\n0.0.0.0 a.example', 'none', /hosts file.*"domain"/],
  ['A.example.', 'text', /"domain"/],
  ['https://a.example/#b', 'text', /"url"/],
  ['Al <al@example.com>', 'text', /"email"/],
])('the hint for the list %j under %s', async (text, normalize, hint) => {
  expect((await select(text, { normalize }, 'a.txt')).hint(normalize) ?? 'none').toMatch(hint);
});
