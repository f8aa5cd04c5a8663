// Serves one client's channel: any number of exchanges, side by side, until it leaves.
import {
  type Channel,
  ignore,
  keepLocal,
  onAbort,
  PsiError,
  type PsiErrorCode,
  unref,
  within,
} from '../../runtime/index.ts';
import { Link, type Stream } from '../../wire/index.ts';
import { failureEvent, type Host, REFUSALS } from '../service/host.ts';
import { answerExchange } from './channel-exchange.ts';

/** What a client may send ahead on each stream. */
const WINDOW_BYTES = 1 << 20;
const FAREWELL_MS = 1000;
/** After these a client gets no further exchange. */
const FATAL: readonly PsiErrorCode[] = ['PROTOCOL', 'MISMATCH', 'TIMEOUT'];

export interface ChannelOptions {
  /** Ends everything at once. */
  signal?: AbortSignal;
  /** Ends the connection once its running exchanges have finished. */
  drain?: AbortSignal;
  /** The client may connect late, so only `idleSeconds` bounds the wait for it. */
  waitForPeer?: boolean;
}

class Session {
  readonly #link: Link;
  readonly #host: Host;
  readonly #running = new Set<Promise<void>>();
  #idleTimer: ReturnType<typeof setTimeout> | undefined;
  #draining = false;
  #ending: Promise<void> | undefined;
  /** Whether the latest exchange ended with the link still up. */
  #settled = false;

  constructor(link: Link, host: Host) {
    this.#link = link;
    this.#host = host;
  }

  async serve(): Promise<void> {
    try {
      this.#rest();
      for (let stream = await this.#link.accept(); stream; stream = await this.#link.accept())
        this.#start(stream);
      await this.#end();
    } catch (error) {
      await Promise.all(this.#running);
      // A client that goes between exchanges, as a closed tab or a refused one does, has simply left.
      const left =
        error instanceof PsiError && (error.code === 'CONNECTION' || REFUSALS.includes(error.code));
      if (!(this.#settled && left)) throw error;
    } finally {
      await Promise.all(this.#running);
      clearTimeout(this.#idleTimer);
    }
  }

  drain(): void {
    this.#draining = true;
    this.#rest();
  }

  #start(stream: Stream): void {
    // Left unanswered, the stream fails when the link ends, and its client dials again.
    if (this.#draining) return;
    clearTimeout(this.#idleTimer);
    const running = answerExchange(stream, this.#host)
      .then(
        () => {
          this.#settled = true;
        },
        (error: unknown) => this.#failed(stream, error),
      )
      .finally(() => {
        this.#running.delete(running);
        this.#rest();
      });
    this.#running.add(running);
  }

  #failed(stream: Stream, error: unknown): void {
    const code = error instanceof PsiError ? error.code : undefined;
    this.#settled = this.#link.alive;
    void stream.fail(error);
    if (!code || FATAL.includes(code)) void this.#link.main.fail(error);
    // A failed link is reported once, by the rejection.
    if (!this.#link.main.failure.aborted) this.#host.onEvent(failureEvent(error));
  }

  #rest(): void {
    clearTimeout(this.#idleTimer);
    if (this.#running.size > 0) return;
    if (this.#draining) void this.#end();
    else this.#idleTimer = unref(setTimeout(() => void this.#end(), this.#host.idleMs));
  }

  #end(): Promise<void> {
    const { main } = this.#link;
    this.#ending ??= within(main.end(), FAREWELL_MS, () =>
      main.fail(new PsiError('CONNECTION', 'The client did not say goodbye.'), false),
    ).catch(ignore);
    return this.#ending;
  }
}

/** Resolves when the client leaves, idles out or is drained. Always closes the channel. */
export async function answerChannel(channel: Channel, host: Host, options: ChannelOptions): Promise<void> {
  const { waitForPeer } = options;
  const link = new Link(channel, {
    accepts: true,
    window: WINDOW_BYTES,
    patienceMs: host.idleMs,
    waitForPeer,
  });
  const session = new Session(link, host);
  const listening = [
    onAbort(options.signal, (error) => void link.main.fail(keepLocal(error))),
    onAbort(options.drain, () => session.drain()),
  ];
  try {
    await session.serve();
  } finally {
    for (const stop of listening) stop();
    // A failed link closes the channel itself, once its report has left.
    if (!link.main.failure.aborted) channel.close();
  }
}
