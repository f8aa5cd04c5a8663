// The first release wrote this file, from runs on empty sets. Never write it again: add others beside it.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import * as entry from '../../ts/pair/index.ts';
import { FirstHello } from '../../ts/pair/session/greeting.ts';
import { fromHex, handled } from '../../ts/runtime/index.ts';
import { encodeFrame } from '../../ts/wire/frames.ts';
import { channelPair } from '../../ts/wire/index.ts';
import { eventually } from '../support/eventually.ts';
import { messagesOf, recording } from '../support/roles.ts';

const operations = { ...entry };
const recorded = JSON.parse(
  readFileSync(new URL('../fixtures/pair/handshakes-1.json', import.meta.url), 'utf8'),
);

/** Runs one side against the other's recorded frames. */
async function replay(name: string, role: string) {
  const [near, far] = channelPair().map(recording);
  const result = handled(operations[name][role](near, [], recorded[name][role].options));
  for (const frame of recorded[name][role === 'send' ? 'receive' : 'send'].frames)
    await far.send(fromHex(frame));
  return { result, sent: near.frames, far };
}

describe.each(['send', 'receive'])('version 1 of the handshake, for the side that calls %s', (role) => {
  test.each(Object.keys(recorded))(
    'is what %s says, but for its nonce and any later additions',
    async (name) => {
      const { result, sent, far } = await replay(name, role);
      const [oldHello, ...oldRest] = messagesOf(recorded[name][role].frames.map(fromHex));
      await eventually(() => expect(messagesOf(sent).length).toBeGreaterThan(oldRest.length));
      far.close();
      await Promise.allSettled([result]);

      const [hello, ...rest] = messagesOf(sent);
      const old = FirstHello.decode(oldHello.bytes);
      expect(hello.tag).toBe(oldHello.tag);
      expect(FirstHello.decode(hello.bytes)).toMatchObject({
        ...old,
        versions: { least: 1 },
        knownMethods: expect.arrayContaining(old.knownMethods),
        nonce: expect.any(Uint8Array),
      });
      expect(rest.slice(0, oldRest.length)).toEqual(oldRest);
    },
  );

  test('leads to the end of a run', async () => {
    const { result, far } = await replay('intersection', role);
    await far.send(encodeFrame({ kind: 'end', stream: 0 }));
    expect(await result).toMatchObject({ matches: [], stats: { method: 'kkrt' } });
  });
});
