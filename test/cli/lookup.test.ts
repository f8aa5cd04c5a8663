import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { generateKey } from '../../ts/oprf.ts';
import { eventually } from '../support/eventually.ts';
import { STYLE, workbook } from '../table/files.ts';
import { folder, serving, start, veilset } from './harness.ts';

const MEMBERS = 'email,tier\nada@example.com,gold\nalan@example.com,silver\n';
const CONTACTS =
  'id;E-Mail;note\n007;ADA@example.com ;"a,b"\n008;;x\n\n009;nobody;x\n010;alan@example.com;+1\n011;zoe@example.com;\n';

test('a query prints its own matching rows, with labels, under the normalizer of the set', async () => {
  const at = folder({ 'members.csv': MEMBERS, 'contacts.csv': CONTACTS });
  const url = await serving([at('members.csv'), '--normalize', 'email', '--label', 'tier']);
  const rows = 'id,E-Mail,note,label\n007,ADA@example.com ,"a,b",gold\n010,alan@example.com,+1,silver\n';

  const { status, stdout, stderr } = await veilset(['query', url, at('contacts.csv'), '--column', 'email']);
  expect([status, stdout]).toEqual([0, rows]);
  expect(stderr).toContain('skipped 1 row: blank (row 3)');
  expect(stderr).toContain('skipped 1 row: not an e-mail address (row 5)');
  expect(stderr).toContain('2 of 5 rows matched (dh,');
  expect(stderr).not.toContain('\r');

  const piped = await veilset(['query', url, '-', '-c', 'email', '-o', at('out.csv')], {
    stdin: gzipSync(CONTACTS),
  });
  expect([piped.stdout, readFileSync(at('out.csv'), 'utf8')]).toEqual(['', rows]);

  const json = await veilset(['query', url, at('contacts.csv'), '--column', '2', '--json']);
  expect(JSON.parse(json.stdout)).toMatchObject({
    matches: [
      { index: 0, item: 'ADA@example.com ', label: 'gold' },
      { index: 3, item: 'alan@example.com', label: 'silver' },
    ],
    stats: { method: 'dh', skipped: 2 },
  });
});

test("two hospitals' exports match by name and date of birth", async () => {
  const at = folder({
    'north.csv': Buffer.from(
      'Patients\r\n\r\nSURNAME;Born\r\nMÜLLER;03/04/1980\r\nLi;01/02/1990\r\n',
      'latin1',
    ),
    'south.xlsx': await workbook({
      Ward: [
        ['Surname', 'Born'],
        ['Müller', [29314, STYLE.date]],
        ['Müller', [29284, STYLE.date]],
      ],
    }),
  });
  const key = ['--column', 'Surname:name', '--column', 'Born:date'];
  const ambiguous = await veilset(['serve', at('north.csv'), ...key, '--port', '0']);
  expect(ambiguous).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/north.csv, row 4: .*--date-order/),
  });

  const url = await serving([at('north.csv'), ...key, '--date-order', 'dmy']);
  expect((await veilset(['query', url, at('south.xlsx'), ...key])).stdout).toBe(
    'Surname,Born\nMüller,1980-04-03\n',
  );
  const short = await veilset(['query', url, at('south.xlsx'), '--column', 'Surname']);
  expect(short).toMatchObject({ status: 2, stderr: expect.stringContaining('2 parts (name, date)') });
});

test('no match is a success, and comes with its likely cause', async () => {
  const url = await serving(['-'], { stdin: 'ada@example.com\n' });
  const result = await veilset(['query', url, '-'], { stdin: 'Ada@Example.com\n' });
  expect(result).toMatchObject({
    status: 0,
    stdout: '',
    stderr: expect.stringContaining('looks like e-mail addresses'),
  });
});

test('a list of breached passwords gets a hint only under the wrong normalizer', async () => {
  const at = folder({
    'breached.txt':
      '5BAA61E4C9B93F3F0682250B6CF8331B7EE68FD8:900\n7C4A8D09CA3762AF61E59520943DC26494F8941B:1700\n',
  });
  const prepare = (out, ...flags) => veilset(['prepare', at('breached.txt'), '--out', at(out), ...flags]);
  expect(await prepare('right.set', '--normalize', 'hex', '--label', '2', '--method', 'pir')).toMatchObject({
    status: 0,
    stderr: expect.not.stringMatching(/hint|normalizer/),
  });
  expect((await prepare('wrong.set', '--normalize', 'text')).stderr).toMatch(/hint: .*"hex"/);
});

test('a blank key matches nothing, even as exact bytes', async () => {
  const at = folder({ 'a.csv': 'id,note\n,x\n a,y\n' });
  const url = await serving([at('a.csv'), '--column', 'id:none']);
  expect((await veilset(['query', url, at('a.csv'), '--column', 'id'])).stdout).toBe('id,note\n a,y\n');
});

test('a label cannot inject an escape, a column or a formula', async () => {
  const labels = ['\x1b]0;x\x07\x9b2J', 'x,y', '=cmd()'];
  const stdin = labels.map((label, id) => JSON.stringify({ id, label })).join('\n');
  const url = await serving(['-', '--label', 'label'], { stdin });
  const csv = await veilset(['query', url, '-'], { stdin: '0\n1\n2\n' });
  expect(csv.stdout).toBe(`0,"\\u001b]0;x\\u0007\\u009b2J"\n1,"x,y"\n2,'=cmd()\n`);
  const json = await veilset(['query', url, '-', '--json'], { stdin: '0\n1\n2\n' });
  expect(json.stdout).toMatch(/^[ -~]+\n$/);
  expect(JSON.parse(json.stdout).matches.map(({ label }) => label)).toEqual(labels);
});

test('a set is prepared, inspected, served and updated under its clients', async () => {
  const at = folder({
    'members.csv': MEMBERS,
    'joined.csv': 'tier,email\nbronze,ZOE@example.com\ngold,oops\n',
    'left.txt': 'x\nalan@example.com\n',
    key: Buffer.from(await generateKey()).toString('hex'),
  });
  const flags = ['--column', 'email:email', '--label', 'tier'];
  const prepared = await veilset([
    'prepare',
    at('members.csv'),
    ...flags,
    '--key-file',
    at('key'),
    '--out',
    at('members'),
    '--json',
  ]);
  const { publicKey, version } = JSON.parse(prepared.stdout);
  expect(statSync(at('members')).mode & 0o777).toBe(0o600);
  const env = { VEILSET_KEY: readFileSync(at('key'), 'utf8') };
  const again = await veilset(['prepare', at('members.csv'), ...flags, '--out', at('again'), '--json'], {
    env,
  });
  expect(JSON.parse(again.stdout).publicKey).toBe(publicKey);

  const { stdout } = await veilset(['inspect', at('members')]);
  expect(stdout).toMatch(new RegExp(`size +2\nnormalize +email\n.*${version}.*${publicKey}`, 's'));
  expect(stdout).not.toContain(env.VEILSET_KEY);

  const url = await serving([at('members')]);
  const ask = async () => {
    const stdin = 'alan@example.com\nzoe@example.com\n';
    return (await veilset(['query', url, '-', '--public-key', publicKey, '--cache', at('cache')], { stdin }))
      .stdout;
  };
  expect(await ask()).toBe('alan@example.com,silver\n');
  expect(readdirSync(at('cache'))).not.toEqual([]);

  const updated = await veilset([
    'update',
    at('members'),
    '--add',
    at('joined.csv'),
    '--remove',
    at('left.txt'),
    ...flags,
    '--json',
  ]);
  expect(JSON.parse(updated.stdout)).toEqual({ added: 1, removed: 1, skipped: 2 });
  expect(updated.stderr).toMatch(/left.txt: skipped 1 row.*row 1.*joined.csv: skipped 1 row.*row 3/s);
  await eventually(async () => expect(await ask()).toBe('zoe@example.com,bronze\n'), { interval: 200 });
});

test('a faulty file leaves a set as it was', async () => {
  const at = folder({
    'members.csv': MEMBERS,
    'twice.csv': 'email,tier\n\na,gold\na,lead\n',
    'names.txt': 'ada\n',
  });
  await veilset(['prepare', at('members.csv'), '--label', 'tier', '--out', at('m.set')]);
  const before = readFileSync(at('m.set'));
  const conflict = await veilset(['update', at('m.set'), '--add', at('twice.csv'), '--label', 'tier']);
  expect(conflict).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/twice.csv, row 4: .*--on-conflict/),
  });
  const skipped = await veilset(['prepare', at('names.txt'), '--normalize', 'email', '--out', at('m.set')]);
  expect(skipped).toMatchObject({ status: 2, stderr: expect.stringContaining('Every row was skipped') });
  expect(readFileSync(at('m.set'))).toEqual(before);

  expect((await veilset(['serve', at('m.set'), '--method', 'fhe'])).stderr).toContain(
    '--method has no effect',
  );
  writeFileSync(at('m.set'), before.subarray(0, 3));
  for (const command of ['inspect', 'serve']) {
    expect(await veilset([command, at('m.set')])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('CORRUPT'),
    });
  }
});

test('a service prints its URL first, then only JSON, and stops with success', async () => {
  const at = folder({ tokens: 'first\nsecond\n', token: 'second\n' });
  const server = start(
    [
      'serve',
      '-',
      '--normalize',
      'hex',
      '--port',
      '0',
      '--tokens-file',
      at('tokens'),
      '--quota',
      '1000/3600',
    ],
    {
      stdin: 'abcdef\nxyz\n',
    },
  );
  const url = await server.url;
  expect(url).toMatch(/^ws:\/\/127\.0\.0\.1:\d+\/?$/);
  expect((await fetch(new URL('/healthz', url.replace('ws', 'http')))).status).toBe(200);

  const ask = (words, env = {}) =>
    veilset(['query', url, '-', '--pad-to', '600', ...words], { stdin: 'ABCDEF\n', env });
  expect(await ask([])).toMatchObject({ status: 1, stderr: expect.stringContaining('UNAUTHORIZED') });
  expect((await ask([], { VEILSET_TOKEN: 'first' })).stdout).toBe('ABCDEF\n');
  expect(await ask(['--token', 'first'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('QUOTA'),
  });
  expect((await ask(['--token-file', at('token')])).stdout).toBe('ABCDEF\n');

  const { status, stdout, stderr } = await server.stop();
  expect([status, stdout]).toEqual([0, '']);
  const log = stderr
    .trimEnd()
    .split('\n')
    .slice(1)
    .map((line) => JSON.parse(line));
  expect(log[0]).toMatchObject({ type: 'warning', message: expect.stringContaining('not hexadecimal') });
  expect(log.at(-1).type).toBe('stopped');
  expect(stderr).not.toMatch(/abcdef|second/i);
  expect(await ask(['--out', at('none.csv')])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('CONNECTION'),
  });
  expect(existsSync(at('none.csv'))).toBe(false);
});

test('fhe answers with labels', async () => {
  const url = await serving(['-', '--method', 'fhe', '--label', 'tier', '--query-size', '1'], {
    stdin: MEMBERS,
  });
  const result = await veilset(['query', url, '-'], { stdin: 'ada@example.com\nzoe@example.com\n' });
  expect(result).toMatchObject({
    stdout: 'ada@example.com,gold\n',
    stderr: expect.stringContaining('(fhe,'),
  });
});

test('fhe-direct looks up IPv4 addresses and numbers', async () => {
  const url = await serving(['-', '--method', 'fhe-direct'], { stdin: '192.0.2.1\n258\n' });
  const { status, stdout, stderr } = await veilset(['query', url, '-'], {
    stdin: '192.0.2.2\n192.0.2.1\n0.0.1.2\n',
  });
  expect([status, stdout]).toEqual([0, '192.0.2.1\n0.0.1.2\n']);
  expect(stderr).toContain('2 of 3 rows matched (fhe-direct,');
});

test('a set prepared with --suite fourq answers a query that pins its key', async () => {
  const at = folder({ 'members.csv': MEMBERS });
  const flags = ['--label', 'tier', '--suite', 'fourq', '--out', at('members'), '--json'];
  const { publicKey } = JSON.parse((await veilset(['prepare', at('members.csv'), ...flags])).stdout);
  expect(publicKey).toMatch(/^fourq:/);
  expect((await veilset(['inspect', at('members')])).stdout).toMatch(/suite +fourq/);
  const stdin = 'alan@example.com\nzoe@example.com\n';
  const { stdout } = await veilset(
    ['query', await serving([at('members')]), '-', '--public-key', publicKey],
    { stdin },
  );
  expect(stdout).toBe('alan@example.com,silver\n');
});
