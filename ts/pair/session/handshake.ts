// The second half of the handshake, once the keys are read: sizes and announcements, and then the receiver's choice of method.

import { PsiError } from '../../runtime/index.ts';
import { expect, field, message, protocolError, type Role, send } from '../../wire/index.ts';
import type { Greeted, Party } from './greeting.ts';
import { ableMethods, cheapestMethod, methodsThatFit } from './method.ts';
import type { Agreement, Announcement } from './types.ts';

const DEFAULT_MAX_PEER_ITEMS = 2 ** 24;

/** Both sides send before they read, so an announcement must fit a stream's first credit. */
const ANNOUNCEMENT_BYTES = 256 << 10;
const CHOICE_BYTES = 256;

/** `terms` is this side's announcement, as JSON. */
export const Ready = message('pair.ready', { size: field.u32, terms: field.string });
export const Choice = message('pair.choice', { method: field.string });

function parseAnnouncement(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw protocolError('its terms are not JSON');
  }
}

/** Every limit is checked here, before any memory is taken for the peer's keys. */
export async function* settle<Agreed>(
  { spec, receives, options }: Party<Agreed>,
  { candidates, bandwidth, peerIsFirstRelease }: Greeted<Agreed>,
  size: number,
  announcement: Announcement,
): Role<Agreement<Agreed> & { method: string }> {
  const own = { size, terms: JSON.stringify(announcement) };
  if (Ready.encode(own).length > ANNOUNCEMENT_BYTES) {
    throw new PsiError(
      'LIMIT',
      `The columns' names and other public terms exceed ${ANNOUNCEMENT_BYTES} bytes. Use fewer.`,
    );
  }
  yield* send(Ready, own);
  const peer = yield* expect(Ready, { atMost: ANNOUNCEMENT_BYTES });

  const { maxPeerItems = DEFAULT_MAX_PEER_ITEMS, mutual = false } = options;
  if (peer.size > maxPeerItems) {
    const [theirs, ours] = receives ? ['sender', 'receiver'] : ['receiver', 'sender'];
    throw new PsiError(
      'LIMIT',
      `The ${theirs} has ${peer.size} distinct keys, and the ${ours} accepts at most ${maxPeerItems}. Raise the ${ours}'s "maxPeerItems", or split the set.`,
    );
  }
  const fitting = methodsThatFit(candidates, Math.max(size, peer.size));
  const [sender, receiver] = receives ? [peer, own] : [own, peer];
  const sizes = {
    senderSize: sender.size,
    receiverSize: receiver.size,
    bandwidth,
    peerIsFirstRelease,
    mutual,
  };
  const agreed = spec.agree?.(
    parseAnnouncement(sender.terms),
    parseAnnouncement(receiver.terms),
    sizes,
  ) as Agreed;
  const agreement = { ...sizes, agreed };
  const able = ableMethods(spec, fitting, agreement);

  // One side decides, since two releases may estimate costs differently.
  if (receives) {
    const method = cheapestMethod(candidates, able, agreement);
    yield* send(Choice, { method });
    return { ...agreement, method };
  }
  const { method } = yield* expect(Choice, { atMost: CHOICE_BYTES });
  if (!able.includes(method)) throw protocolError('it chose a method that was not on offer');
  return { ...agreement, method };
}
