// What the WebSocket channels of Node and of browsers share.
import { type Channel, isBytes, PsiError } from '../runtime/index.ts';
import { MAX_FRAME_BYTES } from './frames.ts';

/** A frame, with room for its encryption. */
export const MAX_MESSAGE_BYTES = MAX_FRAME_BYTES + 64;

export interface SocketChannel extends Channel {
  /** From now on, this connection does not keep Node alive. */
  unref?(): void;
  /** A count that grows whenever bytes arrive, also in the middle of a message. */
  bytesArrived?(): number;
  /** The channel shows nothing of a message until all of it is there, however slow the network. */
  readonly hidesProgress?: boolean;
}

/** The channels that keep no message once `send` has resolved. A user's wrapper of one might. */
export const releasingChannels = /* @__PURE__ */ new WeakSet<Channel>();

export function checkMessage(message: Uint8Array, overhead = 0): void {
  if (!isBytes(message)) throw new PsiError('INVALID_INPUT', 'A message must be a Uint8Array.');
  const most = MAX_MESSAGE_BYTES - overhead;
  if (message.length > most) {
    throw new PsiError('LIMIT', `A message on this channel holds at most ${most} bytes. Send it in parts.`);
  }
}

export function channelClosed(cause?: unknown): PsiError {
  return new PsiError('CONNECTION', 'The connection is closed.', { cause });
}
