import { type Channel, ignore, PsiError } from '../runtime/index.ts';
import { Mailbox } from './mailbox.ts';

/** What `listen` and `invite` give. */
export interface Listener {
  /** The invitation: a WebSocket address, with a secret after its #. Whoever holds it is the other party. */
  readonly url: string;
  /** The next caller that has proved that it holds the secret. */
  accept(): Promise<Channel>;
  /** Withdraws the invitation. Accepted channels stay open. */
  close(): Promise<void>;
}

const MAX_UNACCEPTED = 64;

/** The callers that have proved the secret, and wait for `accept`. */
export class Callers {
  readonly #waiting = new Mailbox<Channel>();

  add(channel: Channel): void {
    if (this.#waiting.closed || this.#waiting.size >= MAX_UNACCEPTED) channel.close();
    else this.#waiting.put(channel);
  }

  next(): Promise<Channel> {
    return this.#waiting.take();
  }

  /** Hangs up on those who wait. From now on, `next` fails with the first reason given. */
  async close(reason: unknown = new PsiError('CONNECTION', 'The listener is closed.')): Promise<void> {
    this.#waiting.close(reason);
    while (this.#waiting.size > 0) await this.#waiting.take().then((channel) => channel.close(), ignore);
  }
}
