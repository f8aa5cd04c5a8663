import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openLedger } from '../../ts/cli/pairing/ledger.ts';
import { folder, pairUp, start, veilset } from '../cli/harness.ts';

const FILES = {
  'sales.csv':
    'Email,Email2,Phone,Spend\nada@example.com,,+4930123456,10.50\nalan@example.com,t@example.com,+4930123457,99\ngrace@example.com,,,700\n',
  'seen.csv':
    'Email,Phone\nAda@Example.com,+4930123456\nt@example.com,+4930123457\ngrace@example.com,\nx@example.com,\n',
};
const BY_EMAIL = ['--column', 'Email:email'];
const KINDS = ['--match', 'email=Email', '--match', 'phone=Phone'];
const SPEND = ['--value', 'Spend', '--decimals', '2'];
const noise = (epsilon: string) => ['--epsilon', epsilon, '--announced-size', '10'];
const entries = (path: string) =>
  readFileSync(path, 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
const termsIn = ({ stderr }) => stderr.split('\n').find((line) => line.startsWith('Terms of release'));
const sending = (at, ...flags) => [
  'pair',
  'totals',
  at('sales.csv'),
  '--as',
  'sender',
  '--listen',
  '0',
  ...flags,
];

describe('veilset pair totals', () => {
  test('counts each person once, by any key', async () => {
    const at = folder(FILES);
    const theirs = [at('sales.csv'), ...KINDS, '--match', 'email=Email2', ...SPEND];
    const { sender, receiver } = await pairUp('totals', theirs, [at('seen.csv'), ...KINDS]);
    expect([receiver.stdout, sender.stdout]).toEqual(['count,Spend\n3,809.50\n', '']);
    expect(termsIn(sender)).toContain(
      'the count and the sum of "Spend". No noise is added. There is no minimum',
    );
  });

  test('shows both sides the terms, and each deviation beside its figure', async () => {
    const at = folder(FILES);
    const theirs = [at('sales.csv'), ...BY_EMAIL, ...SPEND, ...noise('1'), '--clamp', 'spend=-0.5..499.5'];
    const { sender, receiver } = await pairUp('totals', theirs, [at('seen.csv'), ...BY_EMAIL]);
    expect(receiver.stdout).toMatch(/^count,count_sd,Spend,Spend_sd\n-?\d+,2\.8,-?\d+\.\d\d,1410\n$/);
    expect(termsIn(receiver)).toBe(termsIn(sender));
    expect(termsIn(receiver)).toMatch(
      /\(±2\.8\).*\(±1410, .* -0\.50\.\.499\.50\).*epsilon 1;.*announces 10 keys/,
    );
  });

  test.each([
    ['2', 'Spend\n710.50\n', 'without their count'],
    ['3', '', 'Nothing is released'],
  ])('with a hidden count and a minimum of %s, prints %j', async (least, stdout, summary) => {
    const at = folder(FILES);
    const theirs = [at('sales.csv'), ...BY_EMAIL, ...SPEND, '--hide-count', '--min-count', least];
    const { receiver } = await pairUp('totals', theirs, [at('seen.csv'), ...BY_EMAIL]);
    expect(receiver).toMatchObject({ status: 0, stdout, stderr: expect.stringContaining(summary) });
  });

  test.each([
    [['--epsilon', '1'], 'Set --announced-size'],
    [['--epsilon', '0'], 'Give a number above 0'],
    [[...noise('1'), ...SPEND], 'Set --clamp'],
    [[...noise('1'), ...SPEND, '--clamp', 'Spend=0-500'], 'COLUMN=LOW..HIGH'],
    [[...noise('1'), ...SPEND, '--clamp', 'Spend=0..5', '--clamp', 'spend=0..6'], 'two clamps'],
    [[...SPEND, '--clamp', 'Spend=0..500'], 'needs --epsilon'],
    [[...noise('1'), '--budget', '1'], 'needs --ledger'],
    [['--budget', '1', '--ledger', 'unused'], 'fits no budget'],
    [['--hide-count', '--as', 'receiver'], 'for the sender of totals'],
  ])('refuses %j before it listens', async (flags, advice) => {
    const { status, stderr } = await veilset(sending(folder(FILES), ...BY_EMAIL, ...flags));
    expect([status, stderr]).toEqual([2, expect.stringContaining(advice)]);
  });

  test('with noise, one row cannot change how the values of the others are read', async () => {
    const rows = 'Email,Spend\nada@example.com,2.000\ngrace@example.com,3.000\n';
    const at = folder({ ...FILES, 'sales.csv': rows, 'more.csv': `${rows}alan@example.com,"5,00"\n` });
    // So large an ε leaves no noise.
    const flags = [...BY_EMAIL, '--value', 'Spend', ...noise('1e12'), '--clamp', 'Spend=0..9000'];
    const { status, stderr } = await veilset(sending(at, ...flags));
    expect([status, stderr]).toEqual([2, expect.stringContaining('Set --decimal-mark')]);
    for (const file of [[at('sales.csv'), '--decimal-mark', ','], [at('more.csv')]]) {
      const { receiver } = await pairUp('totals', [...file, ...flags], [at('seen.csv'), ...BY_EMAIL]);
      expect(receiver.stdout).toContain('\n2,0,5000,0\n');
    }
  });
});

describe('the ledger', () => {
  const spending = (at, epsilon: string, budget: string) =>
    sending(at, ...BY_EMAIL, ...noise(epsilon), '--ledger', at('ledger'), '--budget', budget);

  test('has one line for each run of any operation, with no key and no result', async () => {
    const at = folder(FILES);
    const [theirs, mine] = ['sales', 'seen'].map((name) => [
      at(`${name}.csv`),
      ...BY_EMAIL,
      '--ledger',
      at(name),
    ]);
    await pairUp('intersection', [...theirs, '--method', 'dh'], mine);
    chmodSync(at('sales'), 0o640);
    await pairUp('totals', [...theirs, ...noise('0.5'), '--min-count', '900'], mine);
    await pairUp('union', [...theirs, '--mutual'], mine);

    const common = { id: expect.any(String), time: expect.stringMatching(/^\d{4}-.*Z$/) };
    const settled = { ...common, security: 'semi-honest', receiverSize: 4, outcome: 'done' };
    const noiseTerms = { epsilon: 0.5, clamp: {}, deviation: {}, countDeviation: expect.closeTo(2.8, 1) };
    const terms = { mutual: false, decimals: {}, hideCount: false, minCount: 900, noise: noiseTerms };
    for (const [name, role, spent] of [
      ['sales', 'sender', { epsilon: 0.5 }],
      ['seen', 'receiver', {}],
    ]) {
      expect(entries(at(name))).toEqual([
        {
          ...settled,
          role,
          operation: 'intersection',
          method: 'dh',
          senderSize: 3,
          terms: { mutual: false },
        },
        { ...settled, role, operation: 'totals', method: 'opprf', senderSize: 10, terms, ...spent },
        { ...common, role, operation: 'union', outcome: 'MISMATCH' },
      ]);
    }
    expect(statSync(at('sales')).mode & 0o777).toBe(0o640);
  });

  test('holds the debit before the run starts, gives no refund, and adds up exactly', async () => {
    const at = folder(FILES);
    for (let round = 0; round < 3; round++) {
      const waiting = start(spending(at, '0.1', '0.3'));
      expect(await waiting.url).toMatch(/^ws:/);
      expect(entries(at('ledger'))[round]).toMatchObject({ epsilon: 0.1, outcome: 'started' });
      await waiting.stop();
    }
    const { status, stderr } = await veilset(spending(at, '0.000001', '0.3'));
    expect([status, stderr]).toEqual([1, expect.stringMatching(/spent an epsilon of 0\.3, .*QUOTA/)]);
    expect(entries(at('ledger')).map(({ outcome, epsilon }) => [outcome, epsilon])).toEqual([
      ...new Array(3).fill(['ABORTED', 0.1]),
      ['refused', undefined],
    ]);
  });

  test.each([
    [[...BY_EMAIL, '--epsilon', '1', '--announced-size', '2'], 'Raise --announced-size'],
    [
      [...KINDS, '--match', 'email=Email2', ...noise('1')],
      'row 3: With noise, a record may have one key of each kind',
    ],
  ])('spends nothing on a file that does not fit %j', async (flags, advice) => {
    const at = folder(FILES);
    expect((await veilset(sending(at, ...flags, '--ledger', at('ledger')))).stderr).toContain(advice);
    expect(readFileSync(at('ledger'), 'utf8')).toBe('');
  });

  test('cannot be overspent by processes that start together, and keeps the debits of killed ones', async () => {
    const at = folder(FILES);
    const main = fileURLToPath(new URL('../../ts/cli/main.ts', import.meta.url));
    const firstLines = [0, 1, 2].map(async () => {
      const child = spawn(process.execPath, ['--import', 'tsx', main, ...spending(at, '1', '2')]);
      onTestFinished(() => void child.kill('SIGKILL'));
      const closed = once(child, 'close');
      const [chunk] = await once(child.stderr, 'data');
      child.kill('SIGKILL');
      await closed;
      return String(chunk).split(':')[0];
    });
    expect((await Promise.all(firstLines)).sort()).toEqual(['error', 'ws', 'ws']);
    expect(entries(at('ledger')).map(({ outcome }) => outcome)).toEqual(['started', 'started', 'refused']);
    expect((await veilset(spending(at, '1', '2'))).stderr).toContain('spent an epsilon of 2,');
  });

  test('loses no line, and lets no more through, when many runs ask in the same instant', async () => {
    const at = folder();
    const settings = [
      { ledger: at('ledger'), budget: 5 },
      { operation: 'totals', role: 'sender', epsilon: 1 },
      {},
    ];
    const recorders = await Promise.all(Array.from({ length: 8 }, () => openLedger(...settings)));
    const outcomes = await Promise.allSettled(recorders.map((record) => record(async () => {})));
    expect(outcomes.filter(({ status }) => status === 'fulfilled')).toHaveLength(5);
    const recorded = entries(at('ledger')).map(({ outcome }) => outcome);
    expect(recorded).toEqual([...new Array(5).fill('done'), ...new Array(3).fill('refused')]);
  });

  test('still counts the debits in a ledger of the first format', async () => {
    const ledger = readFileSync(new URL('../fixtures/ledger/ledger-1.jsonl', import.meta.url), 'utf8');
    const at = folder({ ...FILES, ledger });
    expect((await veilset(spending(at, '1', '1'))).stderr).toContain('spent an epsilon of 0.5,');
    expect(readFileSync(at('ledger'), 'utf8').startsWith(ledger)).toBe(true);
  });

  test('is read as an editor may have saved it', async () => {
    const line = '{"operation":"totals","epsilon":0.5}';
    const at = folder({ ...FILES, ledger: `\ufeff${line}\r\n\r\n${line}` });
    expect((await veilset(spending(at, '0.5', '1.2'))).stderr).toContain('spent an epsilon of 1,');
    expect(entries(at('ledger'))).toHaveLength(3);
  });

  test.each(['{"operation":"totals","epsi', '{"operation":"totals","epsilon":-5}', 'null', 'Email,Spend'])(
    'with the line %s stops the run, and stays as it is',
    async (line) => {
      const at = folder(FILES);
      writeFileSync(at('ledger'), line);
      expect((await veilset(spending(at, '1', '9'))).stderr).toContain(
        'line 1: this is no entry of a ledger',
      );
      expect(readFileSync(at('ledger'), 'utf8')).toBe(line);
    },
  );

  test('is not kept in a pipe or a device', async () => {
    const at = folder(FILES);
    execFileSync('mkfifo', [at('ledger')]);
    expect((await veilset(spending(at, '1', '9'))).stderr).toContain('is no regular file');
    expect(statSync(at('ledger')).isFIFO()).toBe(true);
  });

  test('is not replaced by the result', async () => {
    const at = folder(FILES);
    const { stderr } = await veilset([...spending(at, '1', '9'), '--out', at('ledger')]);
    expect(stderr).toContain('--out would replace');
  });
});
