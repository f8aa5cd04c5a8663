import { isShared, type PsiError } from '../runtime/index.ts';
import { Mailbox, protocolError } from '../wire/index.ts';
import { channelClosed, checkMessage, MAX_MESSAGE_BYTES, type SocketChannel } from '../wire/socket.ts';

/** A browser has no event for a drained socket, so above this `send` polls. */
const MAX_BUFFERED_BYTES = 8 << 20;
const POLL_MS = 4;
/** Nor can it pause a socket. A peer that keeps to its credit stays far below this. */
const MAX_UNREAD_BYTES = 128 << 20;
const charge = (message: Uint8Array): number => message.length + 256;

export function socketChannel(socket: WebSocket): SocketChannel {
  const inbox = new Mailbox<Uint8Array>();
  let unread = 0;
  const close = (error: PsiError): void => {
    inbox.close(error);
    socket.close(1000);
  };

  socket.binaryType = 'arraybuffer';
  socket.addEventListener('message', ({ data }) => {
    if (typeof data === 'string' || data.byteLength > MAX_MESSAGE_BYTES) {
      return close(
        protocolError('it sent text, or too long a message. Check that the other side is veilset'),
      );
    }
    const message = new Uint8Array(data);
    unread += charge(message);
    if (unread > MAX_UNREAD_BYTES) return close(protocolError('it sent more than was asked for'));
    inbox.put(message);
  });
  socket.addEventListener('close', () => inbox.close(channelClosed()));

  const isOpen = (): boolean => socket.readyState === WebSocket.OPEN;
  return {
    hidesProgress: true,
    async send(message) {
      checkMessage(message);
      if (!isOpen()) throw channelClosed();
      socket.send(isShared(message) ? new Uint8Array(message) : (message as Uint8Array<ArrayBuffer>));
      while (isOpen() && socket.bufferedAmount > MAX_BUFFERED_BYTES) {
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      }
    },
    async receive() {
      const message = await inbox.take();
      unread -= charge(message);
      return message;
    },
    close: () => close(channelClosed()),
  };
}
