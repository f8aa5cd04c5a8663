import { checkSource, type PackOptions } from '../../blocks/keys/index.ts';
import {
  abortable,
  checkOptions,
  is,
  type Key,
  keepLocal,
  type Match,
  onAbort,
  PsiError,
  RUN_OPTIONS,
  type Run,
  type Source,
  type Stats,
  utf8,
  withRun,
} from '../../runtime/index.ts';
import {
  both,
  drive,
  expect,
  protocolError,
  type Role,
  type Stream,
  send,
  type ValueOf,
} from '../../wire/index.ts';
import {
  Announcement,
  MAX_GREETING_BYTES,
  MAX_QUERY_ITEMS,
  MAX_TOKEN_BYTES,
  PROTOCOL_VERSIONS,
  Request,
  setupOf,
} from '../messages.ts';
import type { DhClient } from '../methods/dh/client.ts';
import { directIds } from '../methods/fhe-direct/ids.ts';
import type { ClientMethod, Held, MethodName } from '../methods/method.ts';
import { Tasks } from '../tasks.ts';
import type { Client, ConnectOptions, IntersectOptions } from '../types.ts';
import { type Announced, acceptAnnouncement, type Policy } from './announced.ts';
import type { Connection, Traffic } from './connection.ts';
import { type Answered, matchesOf } from './matches.ts';
import { OprfClient, type Outputs } from './oprf.ts';
import { QueryKeys } from './query-keys.ts';
import { warmUp } from './warm-up.ts';

const INTERSECT_OPTIONS = { ...RUN_OPTIONS, padTo: is.integer(0, MAX_QUERY_ITEMS) };
const GREETING = { atMost: MAX_GREETING_BYTES };

export interface Terms extends Policy {
  readonly token: ConnectOptions['token'];
  readonly maxDownloadBytes: number;
}

/** A query as it is about to be sent. */
interface Prepared {
  readonly keys: QueryKeys;
  readonly items: number;
  readonly setup: string;
  /** Present where there is no OPRF. */
  readonly ids: Uint8Array | undefined;
  readonly held: Held | undefined;
  /** Whether the sender has begun to answer. */
  announced: boolean;
}

export class LookupClient implements Client {
  readonly #connection: Connection;
  readonly #terms: Terms;
  readonly #tasks = new Tasks();
  #dh: DhClient | undefined;
  #offer!: Announced;
  #requests = 0;
  /** The handshake's time, until the first query reports it. */
  #unreportedMs = 0;

  private constructor(connection: Connection, terms: Terms, dh: DhClient) {
    this.#connection = connection;
    this.#terms = terms;
    this.#dh = dh;
  }

  static async open(
    connection: Connection,
    terms: Terms,
    dh: DhClient,
    signal?: AbortSignal,
  ): Promise<Client> {
    const client = new LookupClient(connection, terms, dh);
    const started = performance.now();
    warmUp();
    try {
      await client.#call(signal, (stop) => client.#shakeHands(stop));
    } catch (error) {
      await connection.fail(error);
      throw error;
    }
    client.#unreportedMs = performance.now() - started;
    return client;
  }

  get info(): Client['info'] {
    const { method, size, version, normalize, labelBytes } = this.#offer;
    return { method, size, version, normalize: structuredClone(normalize), labeled: labelBytes > 0 };
  }

  async intersect(items: Source<Key>, given?: IntersectOptions): Promise<{ matches: Match[]; stats: Stats }> {
    const options = checkOptions(given, INTERSECT_OPTIONS);
    checkSource(items, 'items');
    return this.#call(options.signal, (signal) =>
      withRun({ signal, onProgress: options.onProgress }, (run) => this.#intersect(run, items, options)),
    );
  }

  async close(): Promise<void> {
    this.#tasks.close(closed());
    this.#dh = undefined;
    await this.#connection.close();
  }

  /** The caller's reason for an abort is no business of the sender's. */
  #call<T>(signal: AbortSignal | undefined, task: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const stopListening = onAbort(signal, keepLocal);
    return this.#tasks.run([signal], task).finally(stopListening);
  }

  async #intersect(run: Run, items: Source<Key>, options: IntersectOptions): ReturnType<Client['intersect']> {
    const started = performance.now();
    const query = await this.#prepare(run, (rules) => QueryKeys.read(run, items, rules), options);
    const [answered, traffic] = await this.#ask(run, query).catch(async (error: unknown) => {
      // A swapped set may have another method or other normalizers. Once it has answered, though, asking
      // again would show it each item's prefix bits under a second key.
      if (query.announced || !(error instanceof PsiError && error.code === 'MISMATCH')) throw error;
      await this.#shakeHands(run.signal);
      if (setupOf(this.#offer) === query.setup) throw error;
      return this.#ask(run, await this.#prepare(run, (rules) => query.keys.reread(run, rules), options));
    });

    const matches = await matchesOf(run, answered);
    const ms = performance.now() - started + this.#unreportedMs;
    this.#unreportedMs = 0;
    return {
      matches,
      stats: { method: answered.offer.method, ...traffic, ms, skipped: answered.keys.skipped },
    };
  }

  async #ask(run: Run, query: Prepared): Promise<[Answered, Traffic]> {
    const token = await this.#token();
    const [answered, traffic] = await this.#connection.exchange(run.signal, (stream) =>
      converse(stream, this.#query(run, query, token), run.signal),
    );
    return [answered, this.#connection.report(traffic)];
  }

  async #shakeHands(signal: AbortSignal): Promise<void> {
    const request = {
      versions: PROTOCOL_VERSIONS,
      token: await abortable(this.#token(), signal),
      query: undefined,
    };
    const greet = async function* (client: LookupClient): Role {
      const sequence = client.#requests++;
      yield* send(Request, request);
      await client.#accept(yield* expect(Announcement, GREETING), sequence);
    };
    await this.#connection.exchange(signal, (stream) => converse(stream, greet(this), signal));
  }

  async #prepare(
    run: Run,
    read: (rules: PackOptions<Key>) => Promise<QueryKeys>,
    { country, dateOrder, onSkip, padTo }: IntersectOptions,
  ): Promise<Prepared> {
    const offer = this.#offer;
    const method = await this.#method(offer.method);
    const [keys, held] = await Promise.all([
      read({ normalize: offer.normalize, country, dateOrder, onSkip }),
      method.held?.(run, offer),
    ]);
    const ids =
      offer.method === 'fhe-direct'
        ? run.secret(directIds(keys.batch(run, 0, keys.count), 'items'))
        : undefined;
    const items = keys.paddedCount(padTo);
    if (items > 0) method.warmUp?.(run, offer);
    return { keys, items, setup: setupOf(offer), ids, held, announced: false };
  }

  /** Blinded items do not depend on the sender's key, so they leave without waiting for its announcement. */
  async *#query(run: Run, prepared: Prepared, token: string | undefined): Role<Answered> {
    const { keys, items, setup, ids: direct, held } = prepared;
    const sequence = this.#requests++;
    const proof = this.#terms.publicKeys !== undefined;
    const query: ValueOf<typeof Request>['query'] = { setup, items, proof, held: held?.version };
    yield* send(Request, { versions: PROTOCOL_VERSIONS, token, query });
    const oprf = new OprfClient(run, keys, direct ? 0 : items);
    const receive = async function* (client: LookupClient): Role<Outputs & { offer: Announced }> {
      const announcement = yield* expect(Announcement, GREETING);
      prepared.announced = true;
      const offer = await client.#accept(announcement, sequence);
      if (setupOf(offer) !== setup)
        throw protocolError('it answered for another method or other normalizers');
      return { offer, ...(yield* oprf.receiveOutputs(proof ? offer.publicKey : undefined)) };
    };
    const [, { offer, outputs, ids }] = yield* both(oprf.sendBlinded(), receive(this));
    if (held?.version === offer.version) return { keys, offer, outputs, match: () => held.match(ids) };
    const method = await this.#method(offer.method);
    const { maxDownloadBytes } = this.#terms;
    return {
      keys,
      offer,
      outputs,
      match: yield* method.query(run, { offer, items, ids: direct ?? ids, maxDownloadBytes }),
    };
  }

  async #accept(announcement: ValueOf<typeof Announcement>, sequence: number): Promise<Announced> {
    const offer = acceptAnnouncement(announcement, this.#terms, sequence);
    (await this.#method(offer.method)).check(offer);
    if (!(this.#offer?.sequence > offer.sequence)) this.#offer = offer;
    return offer;
  }

  async #method(name: MethodName): Promise<ClientMethod<Announced>> {
    if (!this.#dh) throw closed();
    if (name === 'dh') return this.#dh;
    if (name === 'fhe') return (await import('../methods/fhe/client.ts')).fheClient;
    return (await import('../methods/fhe-direct/client.ts')).fheDirectClient;
  }

  async #token(): Promise<string | undefined> {
    const { token } = this.#terms;
    if (token === undefined) return undefined;
    let value: unknown;
    try {
      value = typeof token === 'function' ? await token() : token;
    } catch (error) {
      throw keepLocal(error);
    }
    if (typeof value === 'string' && utf8(value).length <= MAX_TOKEN_BYTES) return value;
    throw new PsiError(
      'INVALID_INPUT',
      `The option 'token' must give a string of at most ${MAX_TOKEN_BYTES} bytes.`,
    );
  }
}

function closed(): PsiError {
  return new PsiError('CONNECTION', 'The client is closed. Connect again.');
}

function converse<T>(stream: Stream, role: Role<T>, signal: AbortSignal): Promise<T> {
  const whole = async (): Promise<T> => {
    const result = await drive(stream, role);
    await stream.end();
    return result;
  };
  return abortable(whole(), signal);
}
