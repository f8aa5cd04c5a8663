// A link: streams, heartbeats and error reports over one channel. It lasts as long as its main stream.
import {
  abortable,
  type Channel,
  type Deferred,
  deferred,
  handled,
  ignore,
  isLocal,
  PsiError,
  type PsiErrorCode,
  within,
} from '../runtime/index.ts';
import { decodeFrame, encodeFrame, type Frame, MAX_FRAME_BYTES, protocolError } from './frames.ts';
import { Heartbeat } from './heartbeat.ts';
import { ReusableBuffer } from './reusable-buffer.ts';
import { releasingChannels, type SocketChannel } from './socket.ts';
import { type Carrier, INITIAL_CREDIT, Stream } from './stream.ts';

/** Streams open at once, beside the main one. */
export const MAX_STREAMS = 8;

/** Frames waiting to leave. Open streams account for a few each, so more are replies that the peer never read. */
const MAX_BACKLOG = 1024;

/** How long an error report may take to leave, or the peer's to arrive after a failed send. */
const FAREWELL_MS = 1000;

/** The channels that carry one pairing and nothing after it, so that it may close them once its exchange ends. */
export const singleUseChannels = /* @__PURE__ */ new WeakSet<Channel>();

interface LinkOptions {
  /** Whether the peer may open streams. Only one side of a link may. */
  accepts?: boolean;
  /** Bytes that the peer may send ahead on each stream. Default: 8 MiB; at least 512 KiB. */
  window?: number;
  /** How long a live peer may keep a stream waiting. Default: 10 minutes. */
  patienceMs?: number;
  /** The peer may start late, so silence counts only from its first frame. */
  waitForPeer?: boolean;
}

/** These describe the exchange. Any other error may describe this side's own data, so its text stays here. */
const REPORTED: readonly PsiErrorCode[] = [
  'MISMATCH',
  'PROTOCOL',
  'LIMIT',
  'TIMEOUT',
  'UNAUTHORIZED',
  'QUOTA',
  'UNSUPPORTED',
];

/** What the peer is told of an error. */
export function reportOf(error: unknown): PsiError {
  if (error instanceof PsiError && REPORTED.includes(error.code) && !isLocal(error)) return error;
  const code = error instanceof PsiError ? error.code : undefined;
  if (code === 'INVALID_INPUT')
    return new PsiError(code, 'Its input or options are invalid; its own error says why.');
  return new PsiError('CONNECTION', code === 'ABORTED' ? 'It cancelled the run.' : 'It failed, and stopped.');
}

function lost(cause: unknown): PsiError {
  if (cause instanceof PsiError) return cause;
  return new PsiError('CONNECTION', 'The connection was lost before the run had finished.', { cause });
}

export class Link {
  bytesSent = 0;
  bytesReceived = 0;
  readonly main: Stream;
  readonly #channel: Channel;
  readonly #sendBuffer: ReusableBuffer | undefined;
  readonly #accepts: boolean;
  readonly #carrier: Carrier;
  readonly #heartbeat: Heartbeat;
  readonly #streams = new Map<number, Stream>();
  readonly #unaccepted = new Set<Stream>();
  readonly #reading: Promise<void>;
  #changed: Deferred<void> = deferred();
  #writing: Promise<unknown> = Promise.resolve();
  #backlog = 0;
  #lastId = 0;
  #endSent = false;
  #endReceived = false;

  constructor(channel: SocketChannel, options: LinkOptions = {}) {
    this.#channel = channel;
    this.#sendBuffer = releasingChannels.has(channel) ? new ReusableBuffer(MAX_FRAME_BYTES) : undefined;
    this.#accepts = options.accepts ?? false;
    this.#carrier = {
      window: Math.max(INITIAL_CREDIT, options.window ?? 8 << 20),
      patienceMs: options.patienceMs ?? 600_000,
      lastDataSent: Number.NEGATIVE_INFINITY,
      write: (frame) => this.#write(frame),
      retire: (stream, failure) => this.#retire(stream, failure),
    };
    this.main = new Stream(0, this.#carrier);
    this.#heartbeat = new Heartbeat(!options.waitForPeer, {
      ping: () => void (this.#endSent || this.#write({ kind: 'ping', stream: 0 })),
      dead: (seconds) =>
        void this.main.fail(new PsiError('TIMEOUT', `The peer has been silent for ${seconds} s.`)),
      bytesArrived: () => channel.bytesArrived?.() ?? 0,
      unseenBytes: () => (channel.hidesProgress ? this.#longestAwaitedFrame() : 0),
    });
    this.#reading = this.#read().catch((error: unknown) => void this.main.fail(error));
  }

  /** False once the link has failed, or either side has ended it. */
  get alive(): boolean {
    return !this.main.failure.aborted && !this.#endSent && !this.#endReceived;
  }

  /** A new stream, as soon as fewer than MAX_STREAMS are open. */
  async open(signal?: AbortSignal): Promise<Stream> {
    while (this.alive && this.#streams.size >= MAX_STREAMS) await abortable(this.#changed.promise, signal);
    this.main.failure.throwIfAborted();
    if (!this.alive) throw new PsiError('CONNECTION', 'The connection is closed.');
    const stream = this.#add();
    void this.#write({ kind: 'open', stream: stream.id });
    return stream;
  }

  /** The peer's next stream, or undefined once either side has ended the link. Rejects if the link fails. */
  async accept(): Promise<Stream | undefined> {
    while (this.alive && this.#unaccepted.size === 0) await this.#changed.promise;
    this.main.failure.throwIfAborted();
    const [stream] = this.#unaccepted;
    this.#unaccepted.delete(stream);
    return stream;
  }

  #add(): Stream {
    const stream = new Stream(++this.#lastId, this.#carrier);
    this.#streams.set(stream.id, stream);
    return stream;
  }

  #longestAwaitedFrame(): number {
    return Math.max(...[this.main, ...this.#streams.values()].map((stream) => stream.awaitedBytes));
  }

  #announceChange(): void {
    this.#changed.resolve();
    this.#changed = deferred();
  }

  /** Stops at the peer's END, so that whatever follows on the channel is left for its next user. */
  async #read(): Promise<void> {
    while (!this.#endReceived && !this.main.failure.aborted) {
      let bytes: Uint8Array;
      try {
        bytes = await this.#channel.receive();
      } catch (cause) {
        throw lost(cause);
      }
      const frame = decodeFrame(bytes);
      this.bytesReceived += bytes.length;
      this.#heartbeat.heard();
      this.#route(frame, bytes.length);
    }
  }

  #route(frame: Frame, size: number): void {
    if (frame.kind === 'ping') {
      this.#heartbeat.pingIfQuiet();
    } else if (frame.kind === 'open') {
      if (!this.#accepts || frame.stream !== this.#lastId + 1 || this.#streams.size >= MAX_STREAMS) {
        throw protocolError('it opened a stream that it may not');
      }
      if (this.#backlog > MAX_BACKLOG) throw protocolError('it opens streams, and reads no replies');
      const stream = this.#add();
      if (this.#endSent) this.#streams.delete(stream.id);
      else this.#unaccepted.add(stream);
      this.#announceChange();
    } else if (frame.stream === 0) {
      this.main.deliver(frame, size);
      if (frame.kind !== 'end') return;
      this.#endReceived = true;
      this.#heartbeat.stopListening();
      this.#failStreams(new PsiError('CONNECTION', 'The peer closed the connection.'));
    } else {
      if (frame.stream > this.#lastId) throw protocolError('it used a stream that is not open');
      // Frames of a failed stream may still be on their way.
      this.#streams.get(frame.stream)?.deliver(frame, size);
    }
  }

  /** Frames leave one at a time and in order, whatever the channel would do with concurrent sends. */
  #write(frame: Frame): Promise<number> {
    if (frame.kind === 'end' && frame.stream === 0) {
      this.#endSent = true;
      this.#failStreams(new PsiError('CONNECTION', 'The connection is closed.'));
    }
    const bytes = encodeFrame(frame, this.#sendBuffer?.take);
    const { length } = bytes;
    this.#heartbeat.sent();
    this.#backlog++;
    const written = this.#writing.then(async () => {
      try {
        await this.#channel.send(bytes);
      } catch (cause) {
        // A peer that hangs up has usually said why, and the reader is about to find that.
        await within(this.#reading, FAREWELL_MS, ignore);
        void this.main.fail(lost(cause), false);
        throw this.main.failure.reason;
      }
      this.#sendBuffer?.giveBack(bytes);
      this.#backlog--;
      this.bytesSent += length;
      return length;
    });
    this.#writing = written;
    return handled(written);
  }

  #failStreams(error: unknown): void {
    for (const stream of this.#streams.values()) void stream.fail(error, false);
    this.#announceChange();
  }

  async #retire(stream: Stream, failure?: { error: unknown; tell: boolean }): Promise<void> {
    const open = stream === this.main || this.#streams.delete(stream.id);
    const report =
      failure?.tell && open && !this.#endSent
        ? this.#write({ kind: 'error', stream: stream.id, error: reportOf(failure.error) })
        : undefined;
    this.#unaccepted.delete(stream);
    this.#announceChange();
    if (stream !== this.main) return;
    this.#heartbeat.stop();
    if (!failure) return;
    this.#failStreams(failure.error);
    if (report) await within(report.then(ignore, ignore), FAREWELL_MS, ignore);
    try {
      this.#channel.close();
    } catch {
      // The run's own error is the one to report.
    }
  }
}
