import type { WebSocket } from 'ws';
import { ignore } from '../runtime/index.ts';
import { type Refusal, refusalMessage } from '../wire/refusals.ts';

/** A sender is not read while this much waits for its peer. So a stalled reader costs about two messages. */
const MAX_BUFFERED_BYTES = 256 << 10;
/** Each waiting message costs some hundred bytes, however short it is. */
const MAX_BUFFERED_MESSAGES = 256;
/** After this many pings in a row without a sign of life, the other end is gone. */
const MAX_SILENT_BEATS = 3;

/** One party's connection to the relay. */
export class RelaySocket {
  /** Its address, or for IPv6 its /64. */
  readonly network: string;
  readonly #socket: WebSocket;
  #silentBeats = 0;

  constructor(socket: WebSocket, network: string) {
    this.network = network;
    this.#socket = socket;
    const heard = (): void => {
      this.#silentBeats = 0;
    };
    socket.on('error', ignore).on('pong', heard).on('message', heard);
    // Answering every ping of a party that reads nothing would fill the memory.
    socket.on('ping', (data) => socket.bufferedAmount === 0 && socket.pong(data));
  }

  onClose(listener: () => void): void {
    this.#socket.once('close', listener);
  }

  send(message: Uint8Array): void {
    this.#socket.send(message);
  }

  /** Leaves what it sends unread, until `forwardTo`. */
  hold(): void {
    this.#socket.pause();
  }

  /** Passes on each message, and reads no faster than `other` does. `count` hears of each one's length. */
  forwardTo(other: RelaySocket, count: (bytes: number) => void): void {
    const [from, to] = [this.#socket, other.#socket];
    let waiting = 0;
    const written = (): void => {
      if (--waiting === 0) from.resume();
    };
    from.on('message', (data: Buffer, isBinary) => {
      if (!isBinary) return from.terminate();
      count(data.length);
      waiting++;
      to.send(data, written);
      if (to.bufferedAmount > MAX_BUFFERED_BYTES || waiting > MAX_BUFFERED_MESSAGES) from.pause();
    });
    from.resume();
  }

  /** The pings also keep a proxy from closing a quiet connection. */
  beat(): void {
    // While it is paused, its answers stay unread.
    if (!this.#socket.isPaused && ++this.#silentBeats > MAX_SILENT_BEATS) this.#socket.terminate();
    else this.#socket.ping();
  }

  /** Closes once all that is queued has gone out, or else after the socket's `closeTimeout`. */
  close(reason?: Refusal): void {
    if (reason) this.send(refusalMessage(reason));
    // The party's close frame lies behind whatever is unread.
    this.#socket.resume();
    this.#socket.close(1000);
  }
}
