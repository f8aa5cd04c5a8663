// The three calls on a channel. A query is one exchange, on a stream of its own.
import { abortable } from '../../runtime/index.ts';
import { both, type Conversation, drive, type Role, type Stream } from '../../wire/index.ts';
import type { Carrier, Exchange, TokenSource, Traffic } from '../client/carrier.ts';
import { CALL_VERSIONS, HEADER, Opening, Reply, type ReplyHeader } from '../protocol.ts';
import { FirstReleaseSender } from '../v1/client.ts';
import { Announcement } from '../v1/messages.ts';
import type { Connection } from './connection.ts';

function exchangeOn(conversation: Conversation): Exchange {
  return {
    call: async <T>(request: Role, answer: Role<T>) => (await drive(conversation, both(request, answer)))[1],
  };
}

export class ChannelCarrier implements Carrier {
  readonly callBytes = Number.POSITIVE_INFINITY;
  readonly passesCaches = false;
  readonly #connection: Connection;
  readonly #token: TokenSource;
  /** As of the latest description. */
  #isFirstRelease = false;

  constructor(connection: Connection, token: TokenSource) {
    this.#connection = connection;
    this.#token = token;
  }

  get evaluatesAll(): boolean {
    return this.#isFirstRelease;
  }

  async describe(signal: AbortSignal): Promise<ReplyHeader> {
    const [reply] = await this.#exchange(signal, async (stream, token) => {
      await stream.send(Opening, { versions: { ...CALL_VERSIONS, least: 1 }, token, query: undefined });
      this.#isFirstRelease = (await stream.nextTag()) === Announcement.tag;
      return (this.#isFirstRelease ? new FirstReleaseSender(stream, token) : stream).receive(Reply, HEADER);
    });
    return reply;
  }

  async query<T>(signal: AbortSignal, calls: (exchange: Exchange) => Promise<T>): Promise<[T, Traffic]> {
    const isFirstRelease = this.#isFirstRelease;
    const [result, traffic] = await this.#exchange(signal, async (stream, token) => {
      if (!isFirstRelease) {
        await stream.send(Opening, { versions: CALL_VERSIONS, token, query: undefined });
        return calls(exchangeOn(stream));
      }
      const sender = new FirstReleaseSender(stream, token);
      const answered = await calls(exchangeOn(sender));
      await sender.finish();
      return answered;
    });
    return [result, this.#connection.report(traffic)];
  }

  close(error?: unknown): Promise<void> {
    return error === undefined ? this.#connection.close() : this.#connection.fail(error);
  }

  async #exchange<T>(
    signal: AbortSignal,
    talk: (stream: Stream, token: string | undefined) => Promise<T>,
  ): Promise<[T, Traffic]> {
    const token = await abortable(this.#token(), signal);
    return this.#connection.exchange(signal, (stream) => {
      const whole = talk(stream, token).then((result) => stream.end().then(() => result));
      return abortable(abortable(whole, stream.failure), signal);
    });
  }
}
