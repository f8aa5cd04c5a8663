// A lookup as a function from Request to Response, on web standards alone.
import {
  concatBytes,
  type Deferred,
  deferred,
  onAbort,
  PsiError,
  type PsiErrorCode,
} from '../../runtime/index.ts';
import { protocolError } from '../../wire/index.ts';
import { failureEvent, type Host } from '../service/host.ts';
import { BodyConversation, CONTENT_TYPE, failureMessage, MAX_BODY_BYTES } from './http-body.ts';
import { HttpCall } from './http-calls.ts';

/** A reply is held back up to this size, so that most failures get their own status. */
const HELD_BYTES = 256 * 1024;
/** A part never changes. The bound is on how long a cache goes on offering a version that was replaced. */
const PART_LIFE = 'max-age=86400, immutable';

const STATUSES: Partial<Record<PsiErrorCode, number>> = {
  PROTOCOL: 400,
  UNAUTHORIZED: 401,
  TIMEOUT: 408,
  MISMATCH: 409,
  LIMIT: 413,
  QUOTA: 429,
  CONNECTION: 503,
};

export interface HttpHost extends Host {
  /** Whether callers are authorized, so that no shared cache may keep a reply. */
  readonly isPrivate: boolean;
}

function respond(body: BodyInit, status: number, headers: Record<string, string> = {}): Response {
  const usual = {
    'content-type': CONTENT_TYPE,
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
  };
  return new Response(body, { status, headers: { ...usual, ...headers } });
}

export function plainResponse(status: number, text: string, headers: Record<string, string> = {}): Response {
  return respond(`${text}\n`, status, { 'content-type': 'text/plain', ...headers });
}

function failureResponse(error: unknown): Response {
  const { code, retryAfter } = error instanceof PsiError ? error : ({} as Partial<PsiError>);
  const status = code === 'LIMIT' && retryAfter ? 503 : (code && STATUSES[code]) || 500;
  return respond(failureMessage(error) as BodyInit, status, {
    ...(retryAfter && { 'retry-after': String(Math.ceil(retryAfter)) }),
    ...(status === 401 && { 'www-authenticate': 'Bearer' }),
  });
}

/** Collects a reply, and once it passes `heldBytes` streams it as fast as the client reads. */
class ReplyWriter {
  readonly response: Deferred<Response> = deferred();
  readonly #heldBytes: number;
  readonly #onCancel: () => void;
  #held: Uint8Array[] = [];
  #bytes = 0;
  #stream: ReadableStreamDefaultController<Uint8Array> | undefined;
  #cancelled = false;
  #wanted = deferred();

  constructor(heldBytes: number, onCancel: () => void) {
    this.#heldBytes = heldBytes;
    this.#onCancel = onCancel;
  }

  write(bytes: Uint8Array): Promise<void> | undefined {
    this.#bytes += bytes.length;
    this.#held.push(bytes);
    if (this.#bytes <= this.#heldBytes || this.#cancelled) return undefined;
    if (!this.#stream) this.#startStream();
    this.#wanted = deferred();
    for (const piece of this.#held.splice(0)) this.#stream!.enqueue(piece);
    return this.#stream!.desiredSize! > 0 ? undefined : this.#wanted.promise;
  }

  end(status: number, headers?: Record<string, string>): void {
    if (!this.#stream) this.response.resolve(respond(concatBytes(this.#held) as BodyInit, status, headers));
    else if (!this.#cancelled) this.#stream.close();
  }

  fail(error: unknown): void {
    this.#held = [];
    if (!this.#stream) this.response.resolve(failureResponse(error));
    else if (this.#cancelled) return;
    // What a client does not read must not stay in memory.
    else if (this.#stream.desiredSize! <= 0) this.#stream.error(error);
    else {
      this.#stream.enqueue(failureMessage(error));
      this.#stream.close();
    }
  }

  #startStream(): void {
    const stream = new ReadableStream<Uint8Array>(
      {
        start: (controller) => {
          this.#stream = controller;
        },
        pull: () => this.#wanted.resolve(),
        cancel: () => {
          this.#cancelled = true;
          this.#onCancel();
        },
      },
      { highWaterMark: HELD_BYTES, size: (piece) => piece.length },
    );
    this.response.resolve(respond(stream, 200));
  }
}

function partOf({ url }: Request): { table: string; index: number } | undefined {
  const query = new URL(url).searchParams;
  const [table, part] = [query.get('table'), query.get('part')];
  return table && part && /^(0|[1-9]\d{0,9})$/.test(part) ? { table, index: Number(part) } : undefined;
}

const left = (): PsiError => new PsiError('CONNECTION', 'The client left before its reply.');

export function answerRequest(request: Request, host: HttpHost): Promise<Response> | Response {
  const { method, headers } = request;
  const part = method === 'GET' ? partOf(request) : undefined;
  if (!part && method !== 'POST') {
    const text = 'This is a veilset server. Reach it with a veilset client.';
    return method === 'GET' ? plainResponse(400, text) : plainResponse(405, text, { allow: 'GET, POST' });
  }
  if (!part && headers.get('content-type') !== CONTENT_TYPE)
    return plainResponse(415, `Send ${CONTENT_TYPE}.`);
  if (request.bodyUsed)
    return plainResponse(500, "Something has read the request's body before veilset's handler.");

  // A part is held whole, so that no cache keeps one that broke off.
  const reply = new ReplyWriter(part ? Number.POSITIVE_INFINITY : HELD_BYTES, () => void body.fail(left()));
  const body = new BodyConversation({
    incoming: part ? null : request.body,
    declaredBytes: Math.abs(Number(headers.get('content-length'))) || undefined,
    write: (bytes) => reply.write(bytes),
    patienceMs: host.idleMs,
    cutOff: () => protocolError('its request is cut off'),
  });

  async function answer(): Promise<void> {
    const caller = await host.gate(/^bearer +(.+)$/i.exec(headers.get('authorization') ?? '')?.[1]);
    const state = await host.current();
    await state.tasks.run([body.failure], async (signal) => {
      const stopListening = onAbort(signal, (error) => void body.fail(error));
      const call = new HttpCall(host, caller, state, body, signal);
      if (part) {
        await call.answerGet(part.table, part.index);
        reply.end(200, { 'cache-control': `${host.isPrivate ? 'private' : 'public'}, ${PART_LIFE}` });
      } else if (await call.answerPost()) reply.end(200);
      else await body.discard(MAX_BODY_BYTES).then(() => reply.end(409));
      stopListening();
    });
  }

  const stopListening = onAbort(request.signal, () => void body.fail(left()));
  void answer()
    .catch(async (error: unknown) => {
      await body.fail(error);
      host.onEvent(failureEvent(error));
      // A client that is still sending would see a broken connection in place of this reply.
      await body.discard(MAX_BODY_BYTES);
      reply.fail(error);
    })
    .finally(stopListening);
  return reply.response.promise;
}
