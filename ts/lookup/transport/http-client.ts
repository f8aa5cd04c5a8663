// The three calls over HTTP. Each is one POST, and each part of a whole filter one GET.
import {
  abortable,
  concatBytes,
  ignore,
  onAbort,
  PsiError,
  type PsiErrorCode,
  within,
} from '../../runtime/index.ts';
import { drive, expect, type Role, send } from '../../wire/index.ts';
import type { Carrier, Exchange, TokenSource, Traffic } from '../client/carrier.ts';
import { CALL_VERSIONS, Describe, HEADER, Reply, type ReplyHeader } from '../protocol.ts';
import { BodyConversation, CALL_BYTES, CONTENT_TYPE } from './http-body.ts';

/** A call may wait a minute for its turn, and a serverless host may first have to load its set. */
const PATIENCE_MS = 120_000;
/** `fetch` does not tell how far an upload has got, so it has as long as 16 kbit/s would take. */
const UPLOAD_MS_PER_BYTE = 0.5;
const CONFLICT = 409;
/** Another replica may have the table that this one lacks, or be alive. */
const WORTH_REPEATING = [CONFLICT, 502];

/** What it means when something in front of the sender answers in its place. */
const STATUSES: Readonly<Record<number, [PsiErrorCode, string]>> = {
  401: ['UNAUTHORIZED', 'Connect with a valid token'],
  403: ['UNAUTHORIZED', "Ask its operator, and check its option 'origins'"],
  413: ['LIMIT', 'A proxy or framework in front of it must allow requests of 4 MB'],
  426: ['CONNECTION', "It takes WebSockets only: use its ws:// address, or give it the option 'http'"],
  429: ['LIMIT', 'Try again later'],
};

function foreignReply({ host }: URL, { status, headers }: Response): PsiError {
  const usual = status >= 500 ? 'Try again later' : "Check that the path leads to veilset's handler";
  const [code, advice] = STATUSES[status] ?? ['CONNECTION', usual];
  const retryAfter = (code === 'LIMIT' && Number(headers.get('retry-after'))) || undefined;
  return new PsiError(code, `${host} answered HTTP ${status} in place of a lookup. ${advice}.`, {
    retryAfter,
  });
}

const isOurs = ({ headers }: Response): boolean =>
  headers.get('content-type')?.split(';')[0] === CONTENT_TYPE;

const drop = (response: Response): void => void response.body?.cancel().catch(ignore);

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

export class HttpCarrier implements Carrier {
  readonly callBytes = CALL_BYTES;
  readonly passesCaches = true;
  readonly evaluatesAll = false;
  readonly #url: URL;
  readonly #token: TokenSource;
  readonly #fetch: Fetch;
  /** Of describing, until a query reports it. */
  #unreported: Traffic = { bytesSent: 0, bytesReceived: 0 };

  constructor(url: URL, token: TokenSource, fetcher: Fetch) {
    if (url.username || url.password) {
      throw new PsiError(
        'INVALID_INPUT',
        "An address cannot hold a user or a password. Give the option 'token'.",
      );
    }
    this.#url = url;
    this.#token = token;
    this.#fetch = fetcher;
  }

  describe(signal: AbortSignal): Promise<ReplyHeader> {
    return this.#exchange(signal, this.#unreported, ({ call }) =>
      call(send(Describe, { versions: CALL_VERSIONS }), expect(Reply, HEADER)),
    );
  }

  async query<T>(signal: AbortSignal, calls: (exchange: Exchange) => Promise<T>): Promise<[T, Traffic]> {
    const traffic = { bytesSent: 0, bytesReceived: 0 };
    const result = await this.#exchange(signal, traffic, calls);
    traffic.bytesSent += this.#unreported.bytesSent;
    traffic.bytesReceived += this.#unreported.bytesReceived;
    this.#unreported = { bytesSent: 0, bytesReceived: 0 };
    return [result, traffic];
  }

  async close(): Promise<void> {}

  async #exchange<T>(
    signal: AbortSignal,
    traffic: Traffic,
    calls: (exchange: Exchange) => Promise<T>,
  ): Promise<T> {
    const token = await abortable(this.#token(), signal);
    if (token !== undefined && !/^[\x21-\x7e]([\x20-\x7e]*[\x21-\x7e])?$/.test(token)) {
      throw new PsiError(
        'INVALID_INPUT',
        'Over HTTP, a token must be printable ASCII, with no space at either end.',
      );
    }
    const headers: Record<string, string> = token === undefined ? {} : { authorization: `Bearer ${token}` };
    const over = new AbortController();
    const stopListening = onAbort(signal, (error) => over.abort(error));
    const init = { headers, signal: over.signal };
    try {
      const exchange: Exchange = {
        call: async (request, answer) =>
          this.#read(await this.#post(request, init, traffic), answer, traffic),
        download: async (table, index, answer) => {
          const response = await this.#get(table, index, init);
          return response && this.#read(response, answer, traffic);
        },
      };
      return await abortable(calls(exchange), signal);
    } catch (error) {
      over.abort();
      throw error;
    } finally {
      stopListening();
    }
  }

  async #post(request: Role, init: RequestInit, traffic: Traffic): Promise<Response> {
    const pieces: Uint8Array[] = [];
    const write = (bytes: Uint8Array): void => void pieces.push(bytes);
    await drive(new BodyConversation({ write, patienceMs: PATIENCE_MS, cutOff: this.#cutOff }), request);
    const body = concatBytes(pieces) as Uint8Array<ArrayBuffer>;
    const headers = { ...init.headers, 'content-type': CONTENT_TYPE };
    return this.#repeatOnce(() => {
      traffic.bytesSent += body.length;
      return this.#send(this.#url, { ...init, method: 'POST', headers, body }, body.length);
    });
  }

  /** Undefined if the table is gone. A host that passes no GET to the handler is treated alike. */
  async #get(table: string, index: number, init: RequestInit): Promise<Response | undefined> {
    const url = new URL(this.#url);
    url.searchParams.set('table', table);
    url.searchParams.set('part', String(index));
    const response = await this.#repeatOnce(() => this.#send(url, init, 0));
    if (isOurs(response) && response.status !== CONFLICT) return response;
    drop(response);
    return undefined;
  }

  async #repeatOnce(attempt: () => Promise<Response>): Promise<Response> {
    try {
      const response = await attempt();
      if (!WORTH_REPEATING.includes(response.status)) return response;
      drop(response);
    } catch (error) {
      if (!(error instanceof PsiError && error.code === 'CONNECTION')) throw error;
    }
    return attempt();
  }

  #send(url: URL, init: RequestInit, bytes: number): Promise<Response> {
    const { host } = url;
    // A page's own `fetch` must not be called as a method.
    const fetcher = this.#fetch;
    const sending = (async () => fetcher(url.href, init))().catch((cause: unknown) => {
      init.signal?.throwIfAborted();
      const advice = "Check the address, that the server is running, and in a page its option 'origins'";
      throw cause instanceof PsiError
        ? cause
        : new PsiError('CONNECTION', `Cannot reach ${host}. ${advice}.`, { cause });
    });
    return within(abortable(sending, init.signal!), PATIENCE_MS + bytes * UPLOAD_MS_PER_BYTE, () => {
      throw new PsiError('TIMEOUT', `${host} did not answer in time. Try again later.`);
    });
  }

  async #read<T>(response: Response, answer: Role<T>, traffic: Traffic): Promise<T> {
    if (!isOurs(response)) throw foreignReply(this.#url, response);
    const body = new BodyConversation({
      incoming: response.body,
      patienceMs: PATIENCE_MS,
      cutOff: this.#cutOff,
    });
    try {
      const result = await drive(body, answer);
      await body.end();
      return result;
    } finally {
      traffic.bytesReceived += body.bytesReceived;
    }
  }

  readonly #cutOff = (cause?: unknown): PsiError =>
    new PsiError('CONNECTION', `The reply from ${this.#url.host} broke off. Try again.`, { cause });
}
