import { expect, test } from 'vitest';
import { channelPair } from '../../ts/wire/index.ts';
import { ID_BYTES, inviteWith, MAX_CALLS_PER_ROOM, NOTICE_VERSION } from '../../ts/wire/invite.ts';
import { mutate } from '../support/mutations.ts';
import { EFFORT, seededDraws } from '../support/random.ts';

const NOTICE = Uint8Array.of(NOTICE_VERSION, ...new Array(ID_BYTES).fill(7));

/** A relay that sends these notices, and is then silent on every socket. */
function relaySending(notices: Uint8Array[]) {
  const paths: string[] = [];
  const open = ({ pathname }: URL) => {
    const [channel, far] = channelPair();
    if (paths.push(pathname) === 1) for (const notice of notices) far.send(notice).catch(() => {});
    return { channel, opened: Promise.resolve() };
  };
  return { paths, invite: () => inviteWith(open, 'ws://relay.invalid/') };
}

test("a relay's damaged notice gives an error, or an invitation to that relay", async () => {
  const draw = seededDraws('notice');
  const codes = new Set();
  for (let round = 0; round < 300 * EFFORT; round++) {
    const invitation = await relaySending([mutate(NOTICE, draw)])
      .invite()
      .catch((error) => void codes.add(error.code));
    if (invitation) expect(invitation.url).toMatch(/^ws:\/\/relay\.invalid\/[0-9a-f]{32}#[0-9a-f]{32}$/);
    await invitation?.close();
  }
  expect(codes).toContain('PROTOCOL');
  expect(codes).not.toContain(undefined);
});

test('a relay that announces calls without end gets only a few sockets', async () => {
  const { paths, invite } = relaySending([...new Array(500).fill(NOTICE), new Uint8Array(2)]);
  await expect((await invite()).accept()).rejects.toMatchObject({ code: 'PROTOCOL' });
  expect(paths).toHaveLength(1 + MAX_CALLS_PER_ROOM);
});
