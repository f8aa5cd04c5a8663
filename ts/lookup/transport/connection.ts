import { type Channel, deferred, ignore, PsiError, within } from '../../runtime/index.ts';
import { Link, type Stream } from '../../wire/index.ts';
import type { Traffic } from '../client/carrier.ts';
import { Mutex } from '../mutex.ts';

const FAREWELL_MS = 1000;

/** A client's link, which is dialled again when it is found closed. */
export class Connection {
  readonly #dial: ((signal: AbortSignal) => Promise<Channel>) | undefined;
  readonly #dialling = new Mutex();
  /** Only the first in line waits on the link, so that a free stream does not wake them all. */
  readonly #opening = new Mutex();
  /** Of earlier links, less what has been reported. */
  readonly #unreported: Traffic = { bytesSent: 0, bytesReceived: 0 };
  #link: Link | undefined;
  #closed = Promise.resolve();
  #end = ignore;
  #exchanges = 0;

  constructor(to: Channel | ((signal: AbortSignal) => Promise<Channel>)) {
    if (typeof to === 'function') this.#dial = to;
    else this.#adopt(to);
  }

  /**
   * Runs one exchange on a stream of its own. If a link from earlier turns out to be closed before
   * the sender has said anything, the exchange starts once more on a new one.
   */
  async exchange<T>(signal: AbortSignal, talk: (stream: Stream) => Promise<T>): Promise<[T, Traffic]> {
    const earlier = this.#link;
    this.#exchanges++;
    try {
      for (;;) {
        const link = await this.#live(signal);
        let stream: Stream | undefined;
        try {
          stream = await this.#opening.run(signal, () => link.open(signal));
          const result = await talk(stream);
          return [result, stream];
        } catch (error) {
          void stream?.fail(error);
          const code = error instanceof PsiError ? error.code : undefined;
          const lost = !link.alive && (code === 'CONNECTION' || code === 'TIMEOUT') && !stream?.bytesReceived;
          if (!(lost && link === earlier && this.#dial) || signal.aborted) throw error;
        }
      }
    } finally {
      this.#exchanges--;
    }
  }

  /** An exchange's traffic. If no other is running, that is all the bytes not yet reported. */
  report(own: Traffic): Traffic {
    const traffic = { bytesSent: own.bytesSent, bytesReceived: own.bytesReceived };
    for (const name of ['bytesSent', 'bytesReceived'] as const) {
      if (this.#exchanges === 0) traffic[name] = this.#unreported[name] + (this.#link?.[name] ?? 0);
      this.#unreported[name] -= traffic[name];
    }
    return traffic;
  }

  /** Tells the sender why the client leaves. */
  async fail(error: unknown): Promise<void> {
    await this.#link?.main.fail(error);
  }

  async close(): Promise<void> {
    this.#end();
    await within(
      this.#closed,
      FAREWELL_MS,
      () => void this.fail(new PsiError('CONNECTION', 'The client is closed.')),
    );
  }

  #live(signal: AbortSignal): Promise<Link> {
    return this.#dialling.run(signal, async () => {
      if (this.#link && (this.#link.alive || !this.#dial)) return this.#link;
      const channel = await this.#dial!(signal);
      if (!signal.aborted) return this.#adopt(channel);
      channel.close();
      throw signal.reason;
    });
  }

  #adopt(channel: Channel): Link {
    this.#unreported.bytesSent += this.#link?.bytesSent ?? 0;
    this.#unreported.bytesReceived += this.#link?.bytesReceived ?? 0;
    const link = new Link(channel);
    const leaving = deferred();
    this.#link = link;
    this.#end = leaving.resolve;
    // The sender opens no streams, so `accept` waits for its END. A link that fails closes by itself.
    this.#closed = Promise.race([link.accept(), leaving.promise])
      .then(() => link.main.end())
      .then(() => channel.close())
      .catch(ignore);
    return link;
  }
}
