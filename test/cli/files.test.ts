// Real files, from the command line to the result.
import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { Sender } from '../../ts/index.ts';
import { serve } from '../../ts/node/index.ts';
import { sheetOf, textCell } from '../table/files.ts';
import { folder, pairUp, serving, veilset } from './harness.ts';

const HASH = 'AD782DCC4B050E7B80239A2CC4A6C67B59841900';

test('marks for a missing value add nothing to a sum, unless --missing says otherwise', async () => {
  const path = folder({ 'a.csv': 'id,spend\nA1,10\nNULL,500\nNA,8\n', 'b.csv': 'id\nB7\nNULL\nNA\n' });
  const sum = (...flags) =>
    pairUp('sum', [path('a.csv'), '-c', 'id', '--value', 'spend', ...flags], [path('b.csv'), ...flags]);
  const { receiver } = await sum();
  expect(receiver.stdout).toBe('count,spend\n0,0\n');
  expect(receiver.stderr).toMatch(/skipped 2 rows: a mark for a missing value \(rows 3, 4\).*--missing/);
  expect((await sum('--missing', 'NULL')).receiver.stdout).toBe('count,spend\n1,8\n');
});

test('a row that matches by two keys is written once', async () => {
  const path = folder({
    'a.txt': 'a@example.com\nb@example.com\n',
    'b.csv': 'id,email\n1,a@example.com ::: b@example.com\n2,c@example.com\n',
  });
  const { receiver } = await pairUp(
    'intersection',
    [path('a.txt'), '--normalize', 'email'],
    [path('b.csv'), '-c', 'email:email'],
  );
  expect(receiver.stdout).toBe('id,email\n1,a@example.com ::: b@example.com\n');
  expect(receiver.stderr).toContain('1 of 2 rows matched');
});

test("a list's matches are a list, which removes them all", async () => {
  const lines = 'http://a.example/a,b\n"quoted\n';
  const path = folder({ 'a.txt': `${lines}other\n`, 'b.txt': lines });
  await veilset(['prepare', path('a.txt'), '--out', path('a.set')]);
  const url = await serving([path('a.set')]);
  await veilset(['query', url, path('b.txt'), '--out', path('hits.txt')]);
  expect(readFileSync(path('hits.txt'), 'utf8')).toBe(lines);
  await veilset(['query', url, path('b.txt'), '--out', path('hits.csv')]);
  expect(readFileSync(path('hits.csv'), 'utf8')).toBe('"http://a.example/a,b"\n"""quoted"\n');
  expect((await veilset(['update', path('a.set'), '--remove', path('hits.txt')])).stderr).toContain(
    'removed 2',
  );
});

test('a word list of mixed encodings is refused with the flag that reads it, byte for byte', async () => {
  const words = Buffer.concat([Buffer.from('contraseña\n'), Buffer.from('mañana\n', 'latin1')]);
  const path = folder({ 'a.txt': words });
  const flags = [path('a.txt'), '--normalize', 'none'];
  expect((await veilset(['prepare', ...flags, '--out', path('a.set')])).stderr).toContain('--encoding bytes');
  const url = await serving([...flags, '--encoding', 'bytes']);
  await veilset(['query', url, ...flags, '--encoding', 'bytes', '--out', path('hits.txt')]);
  expect(readFileSync(path('hits.txt'))).toEqual(words);
});

test("a breach list's counts become labels", async () => {
  const path = folder({ 'a.txt': `${HASH}:31\r\n` });
  const url = await serving([path('a.txt'), '--normalize', 'hex', '--label', '2']);
  const { stdout } = await veilset(['query', url, '-'], { stdin: `${HASH.toLowerCase()}\n` });
  expect(stdout).toBe(`${HASH.toLowerCase()},31\n`);
});

test('hidden rows are used with a warning, or left out', async () => {
  const path = folder({
    'a.xlsx': await sheetOf(`<row>${textCell('id')}</row><row hidden="1">${textCell('no')}</row>`),
  });
  const url = await serving(['-'], { stdin: 'no\n' });
  const { stdout, stderr } = await veilset(['query', url, path('a.xlsx')]);
  expect([stdout, stderr]).toEqual([
    'id\nno\n',
    expect.stringMatching(/Row 2 is hidden.*--visible-rows.*matched/s),
  ]);
  expect((await veilset(['query', url, path('a.xlsx'), '--visible-rows'])).stdout).toBe('id\n');
});

test.each([
  [
    'none',
    'NULL\n   \n#hash\n1.23E+15\n',
    'NULL\n   \n#hash\n1.23E+15\nother\n',
    'NULL\n   \n#hash\n1.23E+15\n',
  ],
  [
    'domain',
    'A.example.\nlocalhost\n',
    '# Hosts\n127.0.0.1 localhost\n0.0.0.0 b.example a.example\n',
    'a.example\n',
  ],
  ['hex', `${HASH}\n`, `${HASH}:3\n`, `${HASH}\n`],
])("a query reads its list by the set's normalizer, %s", async (normalize, held, asked, matched) => {
  const url = await serving(['-', '--normalize', normalize], { stdin: held });
  expect((await veilset(['query', url, '-'], { stdin: asked })).stdout).toBe(matched);
});

test('a query outlasts the idle time of the server while its input is slow', async () => {
  const sender = await Sender.create(['ada']);
  const server = await serve(sender, { port: 0, limits: { idleSeconds: 0.3 } });
  onTestFinished(() => server.close().then(() => sender.close()));
  async function* slowly() {
    await delay(1100);
    yield Buffer.from('ada\n');
  }
  expect((await veilset(['query', server.url, '-'], { stdin: Readable.from(slowly()) })).stdout).toBe(
    'ada\n',
  );
});
