import { describe, expect, test } from 'vitest';
import { parseWhere } from '../../ts/cli/pairing/where.ts';
import { folder, pairUp, start } from './harness.ts';

const FILES = {
  'sales.csv': 'id;spend;visits\na;1.250,50;1\n;9;9\nb;-0,75;2\nc;100;\n=x;7;4\n',
  'audience.csv': 'city,id\nOslo,c\nRome,\nBern,z\nGraz,a\nLyon,b\n',
};

function run(operation, senderFlags = [], receiverFlags = []) {
  const at = folder(FILES);
  return pairUp(
    operation,
    [at('sales.csv'), '-c', 'id', ...senderFlags],
    [at('audience.csv'), '-c', 'id', ...receiverFlags],
  );
}

const cells = (csv) =>
  csv
    .trimEnd()
    .split('\n')
    .map((line) => line.split(','));

test('intersection prints rows to the receiver, and to the sender only if mutual', async () => {
  const { sender, receiver } = await run('intersection', ['--method', 'kkrt']);
  expect(receiver).toMatchObject({
    status: 0,
    stdout: 'city,id\nOslo,c\nGraz,a\nLyon,b\n',
    stderr: expect.stringContaining('(kkrt,'),
  });
  expect(sender).toMatchObject({ status: 0, stdout: '', stderr: expect.stringMatching(/^ws:\S+#\w+\n/) });

  const mutual = await run('intersection', ['--mutual'], ['--mutual', '--json']);
  expect(mutual.sender.stdout).toBe('id,spend,visits\na,"1.250,50",1\nb,"-0,75",2\nc,100,\n');
  expect(JSON.parse(mutual.receiver.stdout).matches.map(({ index }) => index)).toEqual([0, 3, 4]);
});

test('cardinality prints a number', async () => {
  expect((await run('cardinality')).receiver.stdout).toBe('3\n');
});

test('sum is exact, in CSV and in JSON', async () => {
  const values = ['--value', 'spend', '--value', 'visits', '--decimals', '2', '--mutual'];
  const { sender, receiver } = await run('sum', [...values, '--json'], ['--mutual']);
  expect(receiver.stdout).toBe('count,spend,visits\n3,1349.75,3.00\n');
  expect(JSON.parse(sender.stdout)).toMatchObject({
    count: 3,
    sums: { spend: '134975' },
    decimals: { spend: 2 },
    stats: { skipped: 1 },
  });
  expect(sender.stderr).toContain('1 blank value counts as 0');
});

test("union prints the peer's keys as inert text", async () => {
  expect((await run('union')).receiver.stdout).toBe("id\n'=x\n");
});

test('shares add up to the values, and to the keys', async () => {
  const { sender, receiver } = await run(
    'shares',
    ['--value', 'spend', '--decimals', '2', '--items'],
    ['--items'],
  );
  const [[header, ...ours], [, ...theirs]] = [cells(receiver.stdout), cells(sender.stdout)];
  expect(header).toEqual(['spend', 'item']);
  const firstByte = (hex) => Number.parseInt(hex.slice(0, 2), 16);
  const joined = ours.map(([value, item], row) => [
    String.fromCharCode(firstByte(item) ^ firstByte(theirs[row][1])),
    BigInt.asIntN(64, BigInt(value) + BigInt(theirs[row][0])),
  ]);
  expect(Object.fromEntries(joined)).toEqual({ a: 125050n, b: -75n, c: 10000n });
});

test('private-id aligns both files line by line', async () => {
  const { sender, receiver } = await run('private-id', [], []);
  const [[header, ...ours], [, ...theirs]] = [cells(receiver.stdout), cells(sender.stdout)];
  expect(header).toEqual(['private_id', 'city', 'id']);
  expect(ours.map(([id]) => id)).toEqual(theirs.map(([id]) => id).sort());
  expect(ours.map((row, line) => `${row[2]}|${theirs[line][1]}`).sort()).toEqual([
    'a|a',
    'b|b',
    'c|c',
    'z|',
    '|=x',
  ]);

  const { ids } = JSON.parse((await run('private-id', [], ['--json'])).receiver.stdout);
  expect(ids.map((id) => id !== null)).toEqual([true, false, true, true, true]);
});

test('a predicate takes bounds in the real unit, on either side', async () => {
  const values = ['--value', 'spend', '--decimals', '2', '--value-bits', '32'];
  const where = ['--where', 'spend>=100 or spend<-0.5', '--where', 'spend<1250.50'];
  expect((await run('predicate', values, where)).receiver.stdout).toBe('city,id\nOslo,c\nLyon,b\n');

  const at = folder(FILES);
  const swapped = await pairUp(
    'predicate',
    [at('audience.csv'), '-c', 'id', '--where', 'visits<2'],
    [at('sales.csv'), '-c', 'id', '--value', 'visits'],
  );
  expect(swapped.receiver.stdout).toBe('id,spend,visits\na,"1.250,50",1\n');
});

test('conditions multiply out into clauses', () => {
  expect(parseWhere(['a>1 OR profit and loss = 2 and a<=3', ' b == -0.5'])).toEqual([
    { a: { gt: '1' }, b: { eq: '-0.5' } },
    { 'profit and loss': { eq: '2' }, a: { lte: '3' }, b: { eq: '-0.5' } },
  ]);
  expect(parseWhere(['a>9.5', 'a>10', 'a>2', 'a<-0.25', 'a<-0.3', 'b=1 and b=2'])).toEqual([
    { a: { gt: '10', lt: '-0.3' }, b: { eq: '1', gte: '2', lte: '2' } },
  ]);
  for (const text of ['a', 'a!=1', 'a>x', '>1', 'a>1,5'])
    expect(() => parseWhere([text])).toThrow(/ondition/);
});

test('a disagreement fails both sides, and names the flag', async () => {
  const { sender, receiver } = await run('cardinality', ['--normalize', 'name']);
  for (const side of [sender, receiver]) {
    expect(side).toMatchObject({
      status: 1,
      stdout: '',
      stderr: expect.stringMatching(/--normalize.*MISMATCH/),
    });
  }
});

test('a repeated key is named by its row', async () => {
  const at = folder({ ...FILES, 'twice.csv': 'id,n\n\na,1\na,2\n' });
  const { sender, receiver } = await pairUp(
    'shares',
    [at('twice.csv'), '--value', 'n'],
    [at('audience.csv'), '-c', 'id'],
  );
  expect(sender).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/twice.csv, row 4: the key repeats.*--repeats/),
  });
  expect(receiver.status).not.toBe(0);
});

test('waiting for the peer can be interrupted', async () => {
  const waiting = start(['pair', 'union', '-', '--as', 'sender', '--listen', '0', '--quiet'], {
    stdin: 'a\n',
  });
  const url = await waiting.url;
  expect(await waiting.stop()).toEqual({ status: 130, stdout: '', stderr: `${url}\n` });
});

describe('a large file', () => {
  const rows = Array.from({ length: 3000 }, (_, i) => `k${i},${'x'.repeat(500)}\n`).join('');
  const FAULTY = 'k,1,2\n';
  function listening(text, ...flags) {
    const at = folder({ 'large.csv': `id,note\n${text}`, 'few.csv': 'id\nk7\nz\n' });
    const words = (role, file) => ['pair', 'intersection', at(file), '-c', 'id', '--as', role];
    const more = flags.map((flag) => (flag.startsWith('-') ? flag : at(flag)));
    const sender = start([...words('sender', 'large.csv'), '--listen', '0', ...more]);
    const connect = async () => start([...words('receiver', 'few.csv'), '--connect', await sender.url]).done;
    return { sender, connect };
  }

  test('gives the same result as a small one', async () => {
    const { sender, connect } = listening(rows);
    expect(await connect()).toMatchObject({ status: 0, stdout: 'id\nk7\n' });
    expect((await sender.done).stderr.match(/ws:/g)).toHaveLength(1);
  });

  test('has its URL printed before its last rows are read, and a fault there withdraws the invitation', async () => {
    const { sender, connect } = listening(rows + rows + rows + FAULTY);
    expect(await sender.done).toMatchObject({ status: 2, stderr: expect.stringMatching(/^ws:.*row 9002/s) });
    expect((await connect()).status).toBe(1);
  });

  test('prints no URL for a fault near its start, or for any fault under a ledger', async () => {
    for (const { sender } of [listening(FAULTY + rows), listening(rows + FAULTY, '--ledger', 'runs.jsonl')])
      expect(await sender.done).toMatchObject({ status: 2, stderr: expect.stringMatching(/^error:/) });
  });
});
