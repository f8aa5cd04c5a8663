// Messages in the body of an HTTP request or reply: each is its tag (u32), its length (u32), and its bytes.
import { abortable, concatBytes, ignore, PsiError, viewOf, within } from '../../runtime/index.ts';
import {
  type Bound,
  type Conversation,
  checkHeader,
  decodeFrame,
  encodeFrame,
  type Message,
  message,
  protocolError,
  reportOf,
} from '../../wire/index.ts';

export const CONTENT_TYPE = 'application/vnd.veilset';
export const MESSAGE_HEADER_BYTES = 8;
/** The cap of serverless hosts on a request or a reply. */
export const MAX_BODY_BYTES = 4_000_000;
/** What a client plans its calls for, which leaves room for a table that has grown since it was described. */
export const CALL_BYTES = 3_500_000;

/** Ends a reply, whatever its status. It holds a channel's error frame. */
const Failure = message.raw('lookup.failure');
const FAILURE = { atMost: 2048 };

function framed<T>(type: Message<T>, value: T): Uint8Array {
  const bytes = concatBytes([new Uint8Array(MESSAGE_HEADER_BYTES), type.encode(value)]);
  viewOf(bytes).setUint32(0, type.tag, true);
  viewOf(bytes).setUint32(4, bytes.length - MESSAGE_HEADER_BYTES, true);
  return bytes;
}

/** What the peer is told of an error. */
export function failureMessage(error: unknown): Uint8Array {
  return framed(Failure, encodeFrame({ kind: 'error', stream: 0, error: reportOf(error) }));
}

export interface Bodies {
  readonly incoming?: ReadableStream<Uint8Array> | null;
  /** The length of `incoming`, where a header gives it. */
  readonly declaredBytes?: number;
  /** Resolves when the peer is ready for more. */
  write?(bytes: Uint8Array): void | Promise<void>;
  /** How long the peer may take for each piece. */
  readonly patienceMs: number;
  /** The error for an incoming body that ends too soon, or breaks off. */
  cutOff(cause?: unknown): PsiError;
}

export class BodyConversation implements Conversation {
  bytesSent = 0;
  bytesReceived = 0;
  readonly #bodies: Bodies;
  readonly #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  readonly #failure = new AbortController();
  /** What has arrived and is still unread. It is one array, so that a trickle of tiny pieces takes no more room. */
  #buffer: Uint8Array = new Uint8Array();
  #start = 0;
  #end = 0;
  #waits = 0;

  constructor(bodies: Bodies) {
    this.#bodies = bodies;
    this.#reader = bodies.incoming?.getReader();
  }

  get awaitsPeer(): boolean {
    return this.#waits > 0;
  }

  get declaredBytes(): number {
    return this.#bodies.declaredBytes ?? Number.POSITIVE_INFINITY;
  }

  get failure(): AbortSignal {
    return this.#failure.signal;
  }

  async send<T>(type: Message<T>, value: T): Promise<void> {
    this.failure.throwIfAborted();
    const bytes = framed(type, value);
    const writing = this.#bodies.write?.(bytes);
    if (writing) await this.#wait(writing, 'read what was sent');
    this.bytesSent += bytes.length;
  }

  async nextTag(): Promise<number | undefined> {
    if (!(await this.#fill(1))) return undefined;
    return (await this.#header()).tag;
  }

  async receive<T>(type: Message<T>, bound: Bound): Promise<T> {
    const header = await this.#header();
    if (header.tag === Failure.tag && type.tag !== Failure.tag) {
      const frame = decodeFrame(await this.receive(Failure, FAILURE));
      throw frame.kind === 'error' ? frame.error : protocolError('its error report is malformed');
    }
    checkHeader(type, bound, header);
    const length = MESSAGE_HEADER_BYTES + header.length;
    if (!(await this.#fill(length))) throw this.#bodies.cutOff();
    this.#start += length;
    return type.decode(this.#buffer.slice(this.#start - header.length, this.#start));
  }

  /** Takes in the rest of the incoming body. False if that is more than `bytes`, of which no more is read. */
  async readAll(bytes: number): Promise<boolean> {
    return !(await this.#fill(bytes + 1));
  }

  /** Throws unless every incoming message has been read. */
  async end(): Promise<void> {
    if (await this.#fill(1)) throw protocolError('it sent more than was expected');
  }

  /** The lengths of the unread messages must add up to what has arrived. Call it after `readAll`. */
  checkWhole(): void {
    let at = this.#start;
    while (at + MESSAGE_HEADER_BYTES <= this.#end) {
      at += MESSAGE_HEADER_BYTES + viewOf(this.#buffer).getUint32(at + 4, true);
    }
    if (at !== this.#end) throw this.#bodies.cutOff();
  }

  /** It leaves the incoming body alone, since cancelling a request's may close the connection before the reply. */
  async fail(error: unknown): Promise<void> {
    this.#failure.abort(error);
    this.#buffer = new Uint8Array();
    this.#start = this.#end = 0;
  }

  /** Reads what is left of the incoming body and drops it, up to `bytes`, so that its connection can serve again. */
  async discard(bytes: number): Promise<void> {
    const reader = this.#reader;
    if (!reader) return;
    const skip = async (): Promise<void> => {
      for (let left = bytes; left >= 0; )
        left -= (await reader.read()).value?.length ?? Number.POSITIVE_INFINITY;
    };
    await within(skip(), 1000, ignore).catch(ignore);
  }

  async #header(): Promise<{ tag: number; length: number }> {
    if (!(await this.#fill(MESSAGE_HEADER_BYTES))) throw this.#bodies.cutOff();
    const view = viewOf(this.#buffer);
    return { tag: view.getUint32(this.#start, true), length: view.getUint32(this.#start + 4, true) };
  }

  /** False if the body ends before `bytes` are unread. */
  async #fill(bytes: number): Promise<boolean> {
    this.failure.throwIfAborted();
    while (this.#end - this.#start < bytes) {
      if (!this.#reader) return false;
      const reading = this.#reader
        .read()
        .catch((cause: unknown) => Promise.reject(this.#bodies.cutOff(cause)));
      const { done, value } = await this.#wait(reading, 'send its next bytes');
      if (done) return false;
      this.#append(value);
    }
    return true;
  }

  #append(piece: Uint8Array): void {
    this.bytesReceived += piece.length;
    if (this.#end + piece.length > this.#buffer.length) {
      const unread = this.#buffer.subarray(this.#start, this.#end);
      this.#buffer = new Uint8Array(2 * unread.length + piece.length);
      this.#buffer.set(unread);
      [this.#start, this.#end] = [0, unread.length];
    }
    this.#buffer.set(piece, this.#end);
    this.#end += piece.length;
  }

  async #wait<T>(work: Promise<T>, action: string): Promise<T> {
    const { patienceMs } = this.#bodies;
    this.#waits++;
    try {
      return await within(abortable(work, this.failure), patienceMs, () => {
        throw new PsiError(
          'TIMEOUT',
          `The peer did not ${action} within ${Math.round(patienceMs / 1000)} s.`,
        );
      });
    } finally {
      this.#waits--;
    }
  }
}
