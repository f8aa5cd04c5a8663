import { expect, test } from 'vitest';
import { folder, start, veilset } from './harness.ts';

test('two commands meet through a relay, whose log names no room, secret or address', async () => {
  const at = folder({ 'ours.txt': 'a\nb\nc\n', 'theirs.txt': 'c\nd\na\n' });
  const relay = start(['relay', '--port', '0', '--rooms', '5']);
  const pair = (file, role) => ['pair', 'intersection', at(file), '--as', role];
  const sender = start([...pair('ours.txt', 'sender'), '--relay', await relay.url]);
  const invitation = await sender.url;
  const receiver = await veilset([...pair('theirs.txt', 'receiver'), '--connect', invitation]);
  expect(receiver).toMatchObject({ status: 0, stdout: 'c\na\n' });
  expect((await sender.done).status).toBe(0);

  const again = await veilset([...pair('theirs.txt', 'receiver'), '--connect', invitation]);
  expect(again).toMatchObject({ status: 1, stderr: expect.stringContaining('Ask for a new one') });
  const { status, stderr } = await relay.stop();
  expect(status).toBe(0);
  expect(stderr.slice(stderr.indexOf('\n'))).not.toMatch(/[0-9a-f]{32}|127\.0\.0\.1/);
});

test('--relay takes the place of --listen and --connect', async () => {
  const { status, stderr } = await veilset('pair union a --as sender --relay ws://a --listen 0'.split(' '));
  expect([status, stderr]).toEqual([2, expect.stringContaining('cannot be used with')]);
});
