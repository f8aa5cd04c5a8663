import { intersection } from '../../ts/pair/intersection/index.ts';
import { agreeOnLayout } from '../../ts/pair/intersection/join/index.ts';
import type { PairOptions } from '../../ts/pair/session/index.ts';
import type { Key } from '../../ts/runtime/index.ts';
import { channelPair } from '../../ts/wire/index.ts';
import { recording } from '../support/roles.ts';

/** One run in memory. `frames[0]` is what the sender sent. */
export async function intersect(theirs: Key[], mine: Key[], options: PairOptions = {}) {
  const channels = channelPair().map(recording);
  const [sender, receiver] = await Promise.all([
    intersection.send(channels[0], theirs, options),
    intersection.receive(channels[1], mine, options),
  ]);
  return { sender, receiver, frames: channels.map(({ frames }) => frames) };
}

export function plainMatches(own: string[], other: string[]) {
  const others = new Set(other);
  return own.flatMap((item, index) => (others.has(item) ? [{ index, item }] : []));
}

/** What a method's cost depends on. */
export const plan = (senderSize: number, receiverSize: number, bandwidth = 100) => {
  const sizes = { senderSize, receiverSize, bandwidth, mutual: false, peerIsFirstRelease: false };
  return { ...sizes, agreed: agreeOnLayout(null, null, sizes) };
};
