import { appendFileSync, readFileSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { openInput } from '../../ts/cli/input.ts';
import { toFourBytes } from '../../ts/cli/key-columns.ts';
import { createProgram } from '../../ts/cli/program.ts';
import { renderStep } from '../../ts/cli/progress.ts';
import { eventually } from '../support/eventually.ts';
import { folder, start, veilset } from './harness.ts';

const FILES = {
  'a.csv': 'id,born,spend\na,03/04/1980,1.50\n',
  'escape.csv': 'x\x1b[2J\u009b,y\n1,2\n',
  'long.txt': `a\n\n${'x'.repeat(70_000)}\n`,
};

test.each([
  ['', /Usage:/],
  ['qurey', /Did you mean query/],
  ['prepare a.csv', /--out/],
  ['prepare a.csv --out b.set --colum id', /Did you mean --column/],
  ['prepare a.csv --out b.set', /choose the key with --column. Its columns are "id", "born", "spend"/],
  ['prepare escape.csv --out b.set', /"x\\u001b\[2J\\u009b"/],
  ['prepare a.csv --out b.set -c label', /no column "label"/],
  ['prepare a.csv --out b.set -c id:emial', /"emial" is not a normalizer/],
  ['prepare a.csv --out b.set -c id:phone --country UK', /--country must be/],
  ['prepare a.csv --out b.set -c id --key abc', /64 hex digits/],
  ['prepare a.csv --out b.set -c id --sheet 2', /not a workbook, so leave out --sheet/],
  ['prepare a.csv --out b.set -c id --method fhe --prefix-bits 4', /--prefix-bits is for the method 'dh'/],
  ['prepare a.csv --out a.csv -c id', /would replace/],
  ['prepare a.csv --out missing/b.set -c id', /Cannot write/],
  ['prepare missing.csv --out b.set', /Cannot read .*missing.csv/],
  ['prepare long.txt --out b.set', /long.txt, row 3: the key is longer than 65,535 bytes/],
  ['serve a.csv --port 70000', /0 to 65535/],
  ['serve a.csv --quota 100', /ITEMS\/SECONDS/],
  ['serve a.csv --tls-key a.csv', /--tls-cert/],
  ['serve a.csv --quota-fail-open', /needs --redis/],
  ['serve a.csv --shard 0 --tokens-file a.csv', /--shard.*cannot be used with.*--tokens-file/],
  ['serve a.csv --shard-url ws://a', /need a set that/],
  ['serve a.csv --shard 0', /need a set that/],
  ['serve a.csv --origins example.com -c id', /--origins holds "example.com"/],
  ['serve a.csv --tls-key a.csv --tls-cert a.csv -c id', /no matching pair in PEM. Check both/],
  ['query a.csv ws://a', /URL comes first/],
  ['prepare a.csv --out b.set --shards 2', /--shards needs --redis/],
  ['prepare a.csv --out b.set --secret 0123456789abcdef', /--secret needs --redis/],
  ['query nonsense a.csv -c id', /ws:\/\//],
  ['update b.set', /--add, --remove or both/],
  ['update b.set --add - --remove -', /Only one/],
  ['worker', /--redis/],
  ['pair average a.csv --as sender', /Allowed choices/],
  ['pair union a.csv --as sender', /--listen PORT/],
  ['pair sum a.csv --as sender --listen 0', /needs --value/],
  ['pair sum a.csv --as receiver --listen 0 --value spend', /--value is for the sender/],
  ['pair sum a.csv --as sender --listen 0 -c id --value spend', /row 2: .*--decimals/],
  ['pair predicate a.csv --as sender --listen 0', /one side gives --value/],
  ['pair union a.csv --as sender --listen 0 -c id --method kkrt', /--method must be/],
  ['pair private-id a.csv --as sender --listen 0 -c id --mutual', /--mutual must be/],
  ['pair intersection a.csv --as receiver --listen 0 -c id --label born', /--label is for the sender/],
  ['pair intersection a.csv --as sender --listen 0 -c id --label-bytes 4', /--label-bytes is for/],
  [
    'pair intersection a.csv --as sender --listen 0 -c id --label born --label-bytes 4',
    /row 2: .*--label-bytes/,
  ],
  ['pair union a.csv --as sender --listen 0 -c born:date', /row 2: .*--date-order/],
])('"veilset %s" is wrong usage', async (line, message) => {
  const at = folder(FILES);
  const words = line
    .split(' ')
    .filter(Boolean)
    .map((word) => (/\.(csv|set|txt)$/.test(word) ? at(word) : word));
  const { status, stdout, stderr } = await veilset(words);
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/\n\s+at /);
  expect([status, stdout]).toEqual([2, '']);
});

test('every command has help with examples, and every flag is in the manual', async () => {
  const manual = readFileSync(new URL('../../docs/cli.md', import.meta.url), 'utf8');
  for (const command of createProgram(process).commands) {
    const help = await veilset([command.name(), '--help']);
    expect(help).toMatchObject({ status: 0, stderr: '', stdout: expect.stringContaining('Examples:') });
    expect(
      command.options.map(({ long }) => long).filter((flag) => !new RegExp(`${flag}(?![\\w-])`).test(manual)),
    ).toEqual([]);
  }
  expect((await veilset(['--version'])).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
});

test('a terminal shows progress, which an interrupt erases, even while input stalls', async () => {
  const stdin = new PassThrough();
  stdin.write('a\n');
  const command = start(['pair', 'union', '-', '--as', 'sender', '--listen', '0'], { stdin, isTTY: true });
  await eventually(() => expect(command.printed.stderr).toContain('reading the file'));
  const { status, stderr } = await command.stop();
  expect([status, stderr.endsWith('\r\x1b[K')]).toEqual([130, true]);
});

test('a bar shows its share, rate and time left, within any width', () => {
  const step = { phase: 'preparing', done: 250_000, total: 1_000_000 };
  expect(renderStep(step, 250_000, 10_000, 79)).toMatch(/^preparing \[#{7}-{23}\] +25% +25k\/s +30 s left$/);
  for (const width of [10, 40, 60]) expect(renderStep(step, 1, 1e6, width).length).toBeLessThanOrEqual(width);
});

test('a file that changes between its two readings is refused', async () => {
  const at = folder(FILES);
  const releases = [];
  const input = await openInput(at('a.csv'), { defer: (release) => releases.push(release) });
  appendFileSync(at('a.csv'), 'b,,\n');
  await expect(input.chunks().next()).rejects.toThrow(/changed while it was in use/);
  await Promise.all(releases.map((release) => release()));
});

test('addresses and numbers become four bytes', () => {
  const cells = ['192.0.2.1', ' 4294967295', '258', 'abcd', '0007'];
  const hex = cells.map((cell) => Buffer.from(toFourBytes(cell)).toString('hex'));
  expect(hex).toEqual(['c0000201', 'ffffffff', '00000102', '61626364', '30303037']);
});
