import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { channelPair, connect } from '../../ts/index.ts';
import { Part } from '../../ts/lookup/methods/dh/shape.ts';
import { decodeFrame } from '../../ts/wire/frames.ts';
import { crowdedSender, found } from './support.ts';

test('a query may wait for a shared download that outlasts idleSeconds', async () => {
  const sender = await crowdedSender(200_000, ['a', 'b']);
  const [near, far] = channelPair();
  let parts = 0;
  const slow = {
    receive: () => far.receive(),
    close: () => far.close(),
    async send(bytes) {
      if (decodeFrame(bytes).tag === Part.tag) await sleep(1500, parts++);
      return far.send(bytes);
    },
  };
  const answered = sender.answer(slow, { limits: { idleSeconds: 5 } });
  const client = await connect(near);
  expect(await Promise.all([found(client, ['a']), found(client, ['b'])])).toEqual([['a'], ['b']]);
  expect(parts).toBe(4);
  await client.close();
  await answered;
});
