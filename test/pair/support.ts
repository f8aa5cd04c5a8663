import { FirstHello } from '../../ts/pair/session/greeting.ts';
import { decodeFrame, encodeFrame } from '../../ts/wire/frames.ts';
import { channelPair } from '../../ts/wire/index.ts';
import { recording } from '../support/roles.ts';

export const METHODS = ['switching', 'dh'];

/** Runs both sides, each with the common options and its own. `frames[0]` is what the sender sent. */
export async function pair(operation, theirs, mine, common = {}, senderOptions = {}, receiverOptions = {}) {
  const [a, b] = channelPair().map(recording);
  const [sender, receiver] = await Promise.all([
    operation.send(a, theirs, { ...common, ...senderOptions }),
    operation.receive(b, mine, { ...common, ...receiverOptions }),
  ]);
  return { sender, receiver, frames: [a.frames, b.frames] };
}

/** The errors of two parties, both of which must fail. */
export async function failures(first, second) {
  const [a, b] = channelPair();
  const outcomes = await Promise.allSettled([first(a), second(b)]);
  return outcomes.map((outcome) => (outcome.status === 'rejected' ? outcome.reason : { code: 'no error' }));
}

export const codes = (errors) => errors.map(({ code }) => code);

export const openColumn = ({ sender, receiver }, name: string): bigint[] =>
  [...sender.shares[name]].map((share, row) => BigInt.asIntN(64, share + receiver.shares[name][row]));

export const openItems = ({ sender, receiver }): Buffer[] =>
  sender.itemShares.map((share, row) =>
    Buffer.from(share.map((byte, at) => byte ^ receiver.itemShares[row][at])),
  );

/**
 * A channel of a party that deviates. `change` gets each of its messages of one type, and their number so far.
 * It sees the first frame only, and gives the messages to send in its place.
 */
export function altering(
  channel,
  message,
  change: (bytes: Uint8Array, nth: number) => Uint8Array | Uint8Array[],
) {
  let seen = 0;
  return {
    ...channel,
    receive: () => channel.receive(),
    close: () => channel.close(),
    async send(bytes: Uint8Array) {
      const frame = decodeFrame(bytes);
      if (frame.kind !== 'message' || frame.tag !== message.tag) return channel.send(bytes);
      for (const payload of [change(frame.payload.slice(), seen++)].flat()) {
        const length = frame.length + payload.length - frame.payload.length;
        await channel.send(encodeFrame({ ...frame, payload, length }));
      }
    },
  };
}

/** A channel that changes some fields of one message. */
export const claiming = (channel, message, claim: object) =>
  altering(channel, message, (bytes) => message.encode({ ...message.decode(bytes), ...claim }));

/** A party that greets as the first release does. */
export const speakingVersion1 = (channel) =>
  claiming(channel, FirstHello, { versions: { least: 1, most: 1 } });
