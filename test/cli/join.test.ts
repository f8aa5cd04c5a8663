import { expect, onTestFinished, test, vi } from 'vitest';
import { dial } from '../../ts/index.ts';
import { listen, relay } from '../../ts/node/index.ts';
import { intersection } from '../../ts/pair/index.ts';
import { deferred } from '../../ts/runtime/index.ts';
import { Run } from '../../ts/runtime/run.ts';
import { owned } from '../node/support.ts';
import { folder, pairUp, start, veilset } from './harness.ts';

const FILES = {
  'members.csv':
    'Email,Mobile,Tier,City\nada@example.com,+442079460001,gold,"London, UK"\n,+442079460002,=1+1,\nshared@example.com,,a,\nshared@example.com,,b,\n',
  'guests.csv':
    'Mail,Phone,City\nADA@example.com,+44 20 7946 0002,Oslo\nbob@example.com,+44 20 7946 0002,Rome\nshared@example.com,,Bern\n',
  'list.txt': 'ada@example.com\nzoe@example.com\n',
};

test('rows match on any kind of key, and gain that kind and a column for each label', async () => {
  const at = folder(FILES);
  const { sender, receiver } = await pairUp(
    'intersection',
    [
      at('members.csv'),
      ...'--match email=Email --match phone=Mobile --label Tier --label 4 --mutual'.split(' '),
    ],
    [at('guests.csv'), ...'--match email=Mail --match phone=Phone --security malicious --mutual'.split(' ')],
  );
  expect(receiver.stdout.split('\n')).toEqual([
    'Mail,Phone,City,matched_by,Tier,City_2',
    'ADA@example.com,+44 20 7946 0002,Oslo,email,gold,"London, UK"',
    "bob@example.com,+44 20 7946 0002,Rome,phone,'=1+1,",
    '',
  ]);
  expect(receiver.stderr).toMatch(/2 of 3 rows matched \(voprf, .*Security: malicious/);
  expect(sender.stdout.match(/\w+$/gm)).toEqual(['matched_by', 'email', 'phone']);
  expect(sender.stderr).toContain(
    'skipped 2 rows: a key that another record has too (rows 4, 5). If they are one person, give',
  );
});

test.each([
  ['intersection', 'email,phone,matched_by\nada@example.com,,email\nzoe@example.com,,email\n'],
  ['totals', 'count\n2\n'],
])('in %s, a person who is listed twice counts once', async (operation, output) => {
  const at = folder({
    'twice.csv':
      'email,phone\nada@example.com,+442079460001\nADA@example.com,+44 20 7946 0001\nzoe@example.com,\n',
    'once.csv': 'email,phone\nada@example.com,\nzoe@example.com,\n',
  });
  const flags = '--match email=email --match phone=phone'.split(' ');
  const { sender, receiver } = await pairUp(
    operation,
    [at('twice.csv'), ...flags],
    [at('once.csv'), ...flags],
  );
  expect(receiver.stdout).toBe(output);
  expect(sender.stderr).not.toContain('skipped');
});

test('a list gains the label of a bare key', async () => {
  const at = folder(FILES);
  const sending = [at('members.csv'), '-c', 'Email', '--label', 'Tier'];
  const { receiver } = await pairUp('intersection', sending, [at('list.txt')]);
  expect(receiver.stdout).toBe('ada@example.com,gold\n');
});

test.each([
  [{}, 'plain', 'label\nADA@example.com,+44 20 7946 0002,Oslo,plain\n'],
  [
    { labelColumns: ['@SUM(1)', '', '\x1b[2J'] },
    '["a","\\u001b"]',
    /^'@SUM\(1\),label,[^\n]+\n.*Oslo,"\[""a"".*",,\n$/,
  ],
])("another program's labels and their names stay inert: %j", async (options, label, expected) => {
  const words = ['-c', 'Mail:email', '--as', 'receiver', '--listen', '0'];
  const receiver = start(['pair', 'intersection', folder(FILES)('guests.csv'), ...words]);
  const channel = await owned(dial(await receiver.url));
  await intersection.send(channel, [{ item: 'ada@example.com', label }], { normalize: 'email', ...options });
  const { stdout } = await receiver.done;
  expect(stdout.replace('Mail,Phone,City,', '')).toMatch(expected);
  expect(stdout).not.toContain('\x1b');
});

test.each(['listens', 'connects'])('a receiver that %s hangs up before it looks for matches', async (way) => {
  const hungUp = deferred();
  const { invoke } = Run.prototype;
  const spy = vi.spyOn(Run.prototype, 'invoke').mockImplementation(async function (kernel, ...rest) {
    if (kernel.name === 'prty_merge_tags') await hungUp.promise;
    return invoke.call(this, kernel, ...rest);
  });
  onTestFinished(() => spy.mockRestore());

  const listener = way === 'connects' && (await owned(listen({ port: 0 })));
  const meeting = listener ? ['--connect', listener.url] : ['--listen', '0'];
  const receiver = start(['pair', 'intersection', folder(FILES)('list.txt'), '--as', 'receiver', ...meeting]);
  const channel = await owned(listener ? listener.accept() : dial(await receiver.url));
  await intersection.send(channel, [{ item: 'ada@example.com', label: 'gold' }], { normalize: 'text' });
  await expect(channel.receive()).rejects.toMatchObject({ code: 'CONNECTION' });
  hungUp.resolve();
  expect((await receiver.done).stdout).toBe('ada@example.com,gold\n');
  expect(spy.mock.calls.map(([{ name }]) => name)).toContain('prty_merge_tags');
});

test('the summary of a weaker run says so, and how to ask for more', async () => {
  const list = folder(FILES)('list.txt');
  const { sender, receiver } = await pairUp('intersection', [list, '--method', 'dh'], [list]);
  for (const { stderr } of [sender, receiver])
    expect(stderr).toMatch(/Security: semi-honest.*add --security malicious/);
  expect((await veilset(['help', 'pair'])).stdout).toContain('if it runs altered code');
});

test('an intersection at a relay refuses a weaker method, unless it is told otherwise', async () => {
  const list = folder(FILES)('list.txt');
  const { url } = await owned(relay({ port: 0 }));
  const statuses = [];
  for (const flags of [[], ['--security', 'semi-honest']]) {
    const sender = start(['pair', 'intersection', list, '--as', 'sender', '--relay', url, ...flags]);
    await veilset([
      'pair',
      'intersection',
      list,
      '--as',
      'receiver',
      '-m',
      'dh',
      '--connect',
      await sender.url,
    ]);
    statuses.push((await sender.done).status);
  }
  expect(statuses).toEqual([1, 0]);
});

test('repeated --column flags that look like alternatives get a warning', async () => {
  const at = folder(FILES);
  const guests = [at('guests.csv'), '-c', 'Mail', '-c', 'Phone'];
  expect((await pairUp('intersection', guests, guests)).receiver.stderr).toContain('To match on any of them');
});
