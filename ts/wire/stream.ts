// One ordered exchange of messages on a link, with credit in both directions.
import { abortable, type Deferred, deferred, handled, PsiError, within } from '../runtime/index.ts';
import { type DataFrame, type Frame, MAX_PAYLOAD_BYTES, protocolError } from './frames.ts';
import { Mailbox } from './mailbox.ts';
import type { Message } from './schema.ts';

/** What each side may send on a new stream before it has any grant. */
export const INITIAL_CREDIT = 512 * 1024;

/** The charge for a frame includes its bookkeeping, so that empty ones cannot pile up. */
const cost = (frame: DataFrame): number => frame.payload.length + 256;

/** The size of a message, as public values bound it. */
export type Bound = { exactly: number } | { atMost: number };

/** Messages to and from one peer, in order. Roles run on any: a link's stream, or an HTTP request and its reply. */
export interface Conversation {
  readonly bytesSent: number;
  readonly bytesReceived: number;
  /** Whether this side is now waiting for the peer to send or to read. */
  readonly awaitsPeer: boolean;
  /** Aborted, with the error as its reason, if the conversation fails. */
  readonly failure: AbortSignal;
  send<T>(message: Message<T>, value: T): Promise<void>;
  /** The type and the size are checked before anything is allocated. */
  receive<T>(message: Message<T>, bound: Bound): Promise<T>;
  /** The tag of the next message, which stays unread. Undefined if the peer has no more to send. */
  nextTag(): Promise<number | undefined>;
  /** Ends it for good, and tells the peer. */
  fail(error: unknown): Promise<void>;
}

/** Throws unless a message that starts with this tag and length is the expected one. */
export function checkHeader(
  { name, tag }: Message<unknown>,
  bound: Bound,
  header: { tag: number; length: number },
): void {
  if (header.tag !== tag) throw protocolError(`it sent something other than '${name}'`);
  const { length } = header;
  if ('exactly' in bound ? length === bound.exactly : length <= bound.atMost) return;
  const allowed = 'exactly' in bound ? bound.exactly : `at most ${bound.atMost}`;
  throw protocolError(`its message '${name}' has ${length} bytes, not ${allowed}`);
}

/** What a stream needs from its link. */
export interface Carrier {
  readonly window: number;
  readonly patienceMs: number;
  /** When a part of a message last left, on any stream. */
  lastDataSent: number;
  /** Resolves with the frame's size on the channel. */
  write(frame: Frame): Promise<number>;
  /** The stream is over: by both ENDs, or by an error that the peer is to be told of or has told us of. */
  retire(stream: Stream, failure?: { error: unknown; tell: boolean }): Promise<void>;
}

export class Stream implements Conversation {
  bytesSent = 0;
  bytesReceived = 0;
  /** The most that the frame now waited for may hold, or 0. */
  awaitedBytes = 0;
  /** How long one wait for a frame, for credit or for the channel may last. */
  patienceMs: number;
  readonly #carrier: Carrier;
  readonly #inbox = new Mailbox<DataFrame | 'end'>();
  readonly #failure = new AbortController();
  #credit = INITIAL_CREDIT;
  #creditArrived: Deferred<void> = deferred();
  /** What the peer may still send, and what we have consumed but not yet granted again. */
  #granted = INITIAL_CREDIT;
  #owed: number;
  #waits = 0;
  /** What the frames in the inbox cost together, and the most that they may. */
  #unread = 0;
  #unreadLimit = Number.POSITIVE_INFINITY;
  #endSent = false;
  #endReceived = false;
  /** After a failure: resolves once the peer has been told. */
  #retired: Promise<void> | undefined;

  constructor(
    readonly id: number,
    carrier: Carrier,
  ) {
    this.#carrier = carrier;
    this.patienceMs = carrier.patienceMs;
    this.#owed = carrier.window - INITIAL_CREDIT;
  }

  get awaitsPeer(): boolean {
    return this.#waits > 0;
  }

  get failure(): AbortSignal {
    return this.#failure.signal;
  }

  async send<T>(message: Message<T>, value: T): Promise<void> {
    const bytes = message.encode(value);
    const { length } = bytes;
    if (length >= 2 ** 32) throw new RangeError(`'${message.name}' is too long for one message`);
    const stream = this.id;
    let at = 0;
    do {
      const payload = bytes.subarray(at, at + MAX_PAYLOAD_BYTES);
      const frame: DataFrame =
        at === 0
          ? { kind: 'message', stream, tag: message.tag, length, payload }
          : { kind: 'more', stream, payload };
      await this.#sendFrame(frame);
      at += payload.length;
    } while (at < length);
  }

  async nextTag(): Promise<number | undefined> {
    const frame = await this.#awaitFrame('its next message');
    this.#inbox.putBack(frame);
    if (frame === 'end') return undefined;
    if (frame.kind === 'message') return frame.tag;
    throw protocolError('it continued a message that it had not begun');
  }

  async receive<T>(message: Message<T>, bound: Bound): Promise<T> {
    const { name } = message;
    let frame = await this.#nextFrame(name, 'exactly' in bound ? bound.exactly : bound.atMost);
    if (frame.kind !== 'message') throw protocolError(`it sent something other than '${name}'`);
    checkHeader(message, bound, frame);
    const { length } = frame;
    const bytes = new Uint8Array(length);
    for (let at = 0; ; ) {
      const misplaced = at > 0 && frame.kind !== 'more';
      if (misplaced || frame.payload.length !== Math.min(MAX_PAYLOAD_BYTES, length - at)) {
        throw protocolError(`its message '${name}' is not as long as it said`);
      }
      bytes.set(frame.payload, at);
      at += frame.payload.length;
      if (at === length) return message.decode(bytes);
      frame = await this.#nextFrame(name, length - at);
    }
  }

  /** For a stream that must wait its turn: the peer may send this much ahead, in place of its whole credit. */
  limitUnread(bytes: number): void {
    this.#unreadLimit = bytes;
    if (this.#unread > bytes) throw protocolError('it sent more than it had announced');
  }

  /** Sends END, and waits for the peer's. Nothing else may follow in either direction. */
  async end(): Promise<void> {
    this.failure.throwIfAborted();
    try {
      this.#endSent = true;
      const written = this.#write({ kind: 'end', stream: this.id });
      if (this.#endReceived) void this.#carrier.retire(this);
      await this.#patiently(written, 'take what was sent');
      if ((await this.#patiently(this.#inbox.take(), 'finish')) !== 'end') {
        throw protocolError('it sent more than was expected');
      }
    } catch (error) {
      await this.fail(error);
      throw error;
    }
  }

  /** Ends the stream for good and tells the peer. The main stream takes its link and the channel with it. */
  fail(error: unknown, tell = true): Promise<void> {
    if (this.#retired) return this.#retired;
    this.#inbox.discard(error);
    this.#creditArrived.reject(error);
    this.#retired = this.#carrier.retire(this, { error, tell });
    this.#failure.abort(error);
    return this.#retired;
  }

  /** For the link: takes one of this stream's frames, and throws if the peer may not send it. */
  deliver(frame: Frame, size: number): void {
    this.bytesReceived += size;
    if (frame.kind === 'error') {
      void this.fail(frame.error, false);
      return;
    }
    if (this.#endReceived) throw protocolError('it sent a frame after its END');
    if (frame.kind === 'message' || frame.kind === 'more') {
      this.#granted -= cost(frame);
      if (this.#granted < 0) throw protocolError('it sent more than its credit');
      this.#unread += cost(frame);
      this.limitUnread(this.#unreadLimit);
      this.#inbox.put(frame);
    } else if (frame.kind === 'credit') {
      this.#credit += frame.bytes;
      this.#creditArrived.resolve();
    } else if (frame.kind === 'end') {
      this.#endReceived = true;
      this.#inbox.put('end');
      this.#creditArrived.resolve();
      if (this.#endSent) void this.#carrier.retire(this);
    }
  }

  /** A failure ends the wait for the channel too, so that the role lets go of what it holds. */
  async #sendFrame(frame: DataFrame): Promise<void> {
    await this.#spend(cost(frame));
    await this.#patiently(abortable(this.#write(frame), this.failure), 'take what was sent');
    this.#carrier.lastDataSent = performance.now();
  }

  async #spend(amount: number): Promise<void> {
    const enough = async (): Promise<void> => {
      while (this.#credit < amount) {
        if (this.#endReceived) throw protocolError('it ended before it had read everything');
        this.failure.throwIfAborted();
        this.#creditArrived = deferred();
        await this.#creditArrived.promise;
      }
    };
    // One deadline for the whole frame, so that a trickle of credit buys no time.
    if (this.#credit < amount) await this.#patiently(enough(), 'read what was sent');
    this.failure.throwIfAborted();
    this.#credit -= amount;
  }

  async #nextFrame(expected: string, bytesLeft: number): Promise<DataFrame> {
    this.awaitedBytes = Math.min(bytesLeft, MAX_PAYLOAD_BYTES);
    this.#grant();
    const frame = await this.#awaitFrame(`'${expected}'`);
    this.awaitedBytes = 0;
    if (frame === 'end') throw protocolError(`it ended before it had sent '${expected}'`);
    this.#owed += cost(frame);
    this.#unread -= cost(frame);
    this.#grant();
    return frame;
  }

  /** A peer that is reading another stream is not silent: its queries may wait for one shared download. */
  async #awaitFrame(expected: string): Promise<DataFrame | 'end'> {
    const next = this.#inbox.take();
    let left = this.patienceMs;
    while (left > 0) {
      const frame = await this.#wait(next, left, () => undefined);
      if (frame) return frame;
      left = this.#carrier.lastDataSent + this.patienceMs - performance.now();
    }
    throw this.#impatient(`send ${expected}`);
  }

  /** Three quarters of any window exceed a frame, so holding back less than a quarter never blocks the peer. */
  #grant(): void {
    if (this.#owed < this.#carrier.window / 4 || this.failure.aborted) return;
    void handled(this.#write({ kind: 'credit', stream: this.id, bytes: this.#owed }));
    this.#granted += this.#owed;
    this.#owed = 0;
  }

  async #write(frame: Frame): Promise<void> {
    const size = await this.#carrier.write(frame);
    this.bytesSent += size;
  }

  #patiently<T>(work: Promise<T>, action: string): Promise<T> {
    return this.#wait(work, this.patienceMs, () => {
      throw this.#impatient(action);
    });
  }

  async #wait<T>(work: Promise<T>, ms: number, late: () => T): Promise<T> {
    this.#waits++;
    try {
      return await within(work, ms, late);
    } finally {
      this.#waits--;
    }
  }

  #impatient(action: string): PsiError {
    return new PsiError(
      'TIMEOUT',
      `The peer did not ${action} within ${Math.round(this.patienceMs / 1000)} s.`,
    );
  }
}
