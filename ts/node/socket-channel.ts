import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import { bytesOf } from '../runtime/index.ts';
import { Mailbox, protocolError } from '../wire/index.ts';
import { secureAsListener } from '../wire/secure-channel.ts';
import { channelClosed, checkMessage, MAX_MESSAGE_BYTES, type SocketChannel } from '../wire/socket.ts';

export const SOCKET_OPTIONS = {
  maxPayload: MAX_MESSAGE_BYTES,
  // Each piece of an unfinished message costs a few hundred bytes that `maxPayload` does not count.
  // The longest message comes in under 500 of TCP's smallest segments.
  maxBufferedChunks: 2048,
  maxFragments: 2048,
  perMessageDeflate: false,
  closeTimeout: 5000,
};

const HANDSHAKE_MS = 10_000;
/** Reading pauses while this many messages wait for `receive`. */
const MAX_UNREAD = 16;

/** Make it before the socket opens, or in the same tick, so that it misses no message. */
export function socketChannel(socket: WebSocket): SocketChannel {
  const inbox = new Mailbox<Uint8Array>();
  // ws has no public name for the connection under a socket that a server has accepted.
  const transport = (): Socket | null => (socket as unknown as { _socket: Socket | null })._socket;

  socket.on('message', (data: Buffer, isBinary) => {
    if (!isBinary) {
      inbox.close(protocolError('it sent text. Check that the other side is veilset'));
      return socket.terminate();
    }
    inbox.put(unshared(data));
    if (inbox.size >= MAX_UNREAD && !inbox.closed) socket.pause();
  });
  socket.on('error', (error: NodeJS.ErrnoException) => {
    const isMalformed = error.code?.startsWith('WS_ERR_');
    inbox.close(
      isMalformed ? protocolError('a WebSocket message is malformed or too long') : channelClosed(error),
    );
  });
  socket.on('close', () => inbox.close(channelClosed()));

  return {
    async send(message) {
      checkMessage(message);
      await new Promise<void>((resolve, reject) => {
        socket.send(message, (error) => (error ? reject(channelClosed(error)) : resolve()));
      });
    },
    receive() {
      if (socket.isPaused && inbox.size <= MAX_UNREAD / 2) socket.resume();
      return inbox.take();
    },
    close() {
      inbox.close(channelClosed());
      // The peer's close frame lies behind whatever is unread.
      socket.resume();
      socket.close(1000);
    },
    unref: () => transport()?.unref(),
    bytesArrived: () => transport()?.bytesRead ?? 0,
  };
}

/** ws hands out views of whole reads. A short one would hold on to far more memory than its credit paid for. */
function unshared(data: Buffer): Uint8Array {
  return 2 * data.length < data.buffer.byteLength ? new Uint8Array(data) : bytesOf(data);
}

/** The listener's end of an encrypted channel. A caller that fails or dawdles in its handshake is dropped. */
export async function acceptSecured(socket: WebSocket, secret: Uint8Array): Promise<SocketChannel> {
  const timer = setTimeout(() => socket.terminate(), HANDSHAKE_MS);
  try {
    return await secureAsListener(socketChannel(socket), secret);
  } catch (error) {
    socket.terminate();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
