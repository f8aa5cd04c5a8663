import { checkSource, type PackOptions } from '../../blocks/keys/index.ts';
import {
  checkOptions,
  copyOfList,
  is,
  type Kinds,
  keepLocal,
  type Normalize,
  onAbort,
  PsiError,
  RUN_OPTIONS,
  type Run,
  type Source,
  type Stats,
  withRun,
} from '../../runtime/index.ts';
import { protocolError } from '../../wire/index.ts';
import { METHODS } from '../methods/index.ts';
import type { ClientContext, ClientMethod } from '../methods/method.ts';
import { MAX_COUNT_ITEMS, MAX_QUERY_ITEMS } from '../protocol.ts';
import { countsOnly } from '../suites/index.ts';
import { Tasks } from '../tasks.ts';
import type { Client, IntersectOptions, MethodName } from '../types.ts';
import type { Carrier, Traffic } from './carrier.ts';
import { MethodChooser } from './choice.ts';
import { acceptDescription, type Described, type Policy } from './described.ts';
import { type Answered, type AnyMatch, matchesOf } from './matches.ts';
import { LookupQuery, type QueryContext, setChanged } from './query.ts';
import { paddedCount, QueryKeys } from './query-keys.ts';
import type { RememberedOutputs } from './remembered.ts';
import { warmUp } from './warm-up.ts';

const INTERSECT_OPTIONS = { ...RUN_OPTIONS, padTo: is.integer(0, MAX_QUERY_ITEMS) };

type ReadKeys = (options: PackOptions<unknown>) => Promise<QueryKeys>;

type QueryOptions = IntersectOptions & { isCount: boolean };

function checkQuestion(described: Described, isCount: boolean): void {
  if (countsOnly(described) === isCount) return;
  throw new PsiError(
    'MISMATCH',
    isCount
      ? "The set reveals its matches. Call client.intersect, or have the sender use reveal: 'count'."
      : 'The set reveals only a count. Call countMatches(client, items).',
  );
}

function closed(): PsiError {
  return new PsiError('CONNECTION', 'The client is closed. Connect again.');
}

/** A `Client`, or with kinds of key a `RecordClient`. */
export class LookupClient {
  readonly #context: QueryContext;
  readonly #caches: ClientContext;
  readonly #chooser: MethodChooser;
  readonly #tasks = new Tasks();
  #methods: Map<MethodName, Promise<ClientMethod>> | undefined = new Map();
  /** What the latest call has heard. */
  #described!: Described;
  #remembered: RememberedOutputs | undefined;
  #calls = 0;
  /** The time that connecting took, until the first query reports it. */
  #unreportedMs = 0;

  private constructor(carrier: Carrier, policy: Policy, caches: ClientContext) {
    this.#context = { carrier, policy, beginCall: () => this.#beginCall() };
    this.#caches = caches;
    this.#chooser = new MethodChooser(policy.maxDownloadBytes);
  }

  static async open(
    carrier: Carrier,
    policy: Policy,
    caches: ClientContext,
    signal?: AbortSignal,
  ): Promise<LookupClient> {
    const client = new LookupClient(carrier, policy, caches);
    const started = performance.now();
    warmUp();
    try {
      await client.#task(signal, (stop) => client.#describe(stop));
      if (policy.remember) {
        const { RememberedOutputs } = await import('./remembered.ts');
        const place = caches.cacheFor(client.#described.offers[0]);
        client.#remembered = new RememberedOutputs(place, policy.publicKeys !== undefined);
      }
    } catch (error) {
      await carrier.close(error);
      throw error;
    }
    client.#unreportedMs = performance.now() - started;
    return client;
  }

  get info(): Omit<Client['info'], 'normalize'> & { normalize: Normalize | Kinds } {
    const { offers, size, version, normalize, labelBytes } = this.#described;
    return {
      method: offers[0].name,
      size,
      version,
      normalize: structuredClone(normalize),
      labeled: labelBytes > 0,
      ...(countsOnly(this.#described) && { reveal: 'count' }),
    };
  }

  async intersect(
    items: Source<unknown>,
    options?: IntersectOptions,
  ): Promise<{ matches: AnyMatch[]; stats: Stats }> {
    return this.#query(items, options, false, async (run, answered) => ({
      matches: await matchesOf(run, answered),
    }));
  }

  /** The replies were shuffled, so the positions of the hits mean nothing. */
  static async count(
    client: unknown,
    items: Source<unknown>,
    options?: IntersectOptions,
  ): Promise<{ count: number; stats: Stats }> {
    if (!(client instanceof LookupClient))
      throw new PsiError('INVALID_INPUT', 'Expected a client, as `await connect(…)` gives.');
    return client.#query(items, options, true, async (_, { match }) => ({
      count: (await match()).positions.length,
    }));
  }

  async close(): Promise<void> {
    this.#tasks.close(closed());
    this.#methods = undefined;
    for (const { method } of this.#described.offers) method.close?.();
    this.#remembered?.wipe();
    await this.#context.carrier.close();
  }

  /** `read` runs after the last call, so that nothing on the wire depends on what it finds. */
  #query<Result>(
    items: Source<unknown>,
    given: IntersectOptions | undefined,
    isCount: boolean,
    read: (run: Run, answered: Answered) => Promise<Result>,
  ): Promise<Result & { stats: Stats }> {
    const options = { ...checkOptions(given, INTERSECT_OPTIONS), isCount };
    checkSource(items, 'items');
    const copy = copyOfList(items, MAX_QUERY_ITEMS);
    return this.#task(options.signal, (signal) =>
      withRun({ signal, onProgress: options.onProgress }, async (run) => {
        const started = performance.now();
        const [answered, traffic] = await this.#lookUp(run, copy, options).finally(() =>
          this.#remembered?.save(run),
        );
        const result = await read(run, answered);
        const ms = performance.now() - started + this.#unreportedMs;
        this.#unreportedMs = 0;
        return {
          ...result,
          stats: { method: answered.method, ...traffic, ms, skipped: answered.keys.index.skipped },
        };
      }),
    );
  }

  /** If the set is swapped for one with another key, method or normalizers, the query starts again, once. */
  async #lookUp(run: Run, items: Source<unknown>, options: QueryOptions): Promise<[Answered, Traffic]> {
    const { carrier } = this.#context;
    const ask = async (query: LookupQuery): Promise<[Answered, Traffic]> => {
      const [answered, traffic] = await carrier.query(run.signal, (exchange) => query.ask(exchange));
      if (answered) return [answered, traffic];
      throw setChanged();
    };
    // A set that answers the other question may have been replaced since.
    if (countsOnly(this.#described) !== options.isCount) await this.#describe(run.signal);
    const [query, keys] = await this.#prepare(run, (rules) => QueryKeys.read(run, items, rules), options);
    try {
      return await ask(query);
    } catch (error) {
      if (!(error instanceof PsiError && error.code === 'MISMATCH')) throw error;
      // Asking again would show the sender each item's prefix under a second key.
      if (query.sentPrefix) {
        throw new PsiError('CONNECTION', 'The set was replaced during the query. Ask again.', {
          cause: error,
        });
      }
    }
    await this.#describe(run.signal);
    const [again] = await this.#prepare(run, (rules) => keys.reread(run, rules), options);
    return ask(again);
  }

  async #prepare(run: Run, read: ReadKeys, options: QueryOptions): Promise<[LookupQuery, QueryKeys]> {
    const { country, dateOrder, onSkip, padTo, isCount } = options;
    const described = this.#described;
    const { normalize, rulesVersion, offers, publicKey } = described;
    checkQuestion(described, isCount);
    const [keys, holding] = await Promise.all([
      read({ normalize, rulesVersion, country, dateOrder, onSkip }),
      this.#chooser.held(run, offers),
    ]);
    const items = paddedCount(keys.count, padTo);
    if (isCount && items > MAX_COUNT_ITEMS) {
      throw new PsiError(
        'LIMIT',
        `A count takes at most ${MAX_COUNT_ITEMS} items. For more, use veilset/pair.`,
      );
    }
    const choice = holding ?? this.#chooser.quickest(offers, items);
    const recalled = publicKey ? await this.#remembered?.recall(run, described, keys) : undefined;
    return [new LookupQuery(run, this.#context, { described, keys, padTo, recalled, ...choice }), keys];
  }

  async #describe(signal: AbortSignal): Promise<void> {
    const { accept } = this.#beginCall();
    const { description } = await this.#context.carrier.describe(signal);
    if (!description) throw protocolError('it did not describe its set');
    await accept(description);
  }

  /** Replies may overtake each other, so a description counts only if no later call has brought one. */
  #beginCall(): ReturnType<QueryContext['beginCall']> {
    const sequence = this.#calls++;
    return {
      sequence,
      accept: async (description) => {
        const { policy } = this.#context;
        const described = await acceptDescription(description, sequence, policy, (name) =>
          this.#method(name),
        );
        if (!(this.#described?.sequence > sequence)) this.#described = described;
        return described;
      },
    };
  }

  async #method(name: MethodName): Promise<ClientMethod> {
    const methods = this.#methods;
    if (!methods) throw closed();
    const loading = methods.get(name) ?? METHODS[name].client(this.#caches);
    methods.set(name, loading);
    // A script that failed to load is tried again.
    return loading.catch((error: unknown) => {
      methods.delete(name);
      throw error;
    });
  }

  /** The caller's reason for an abort is no business of the sender's. */
  #task<T>(signal: AbortSignal | undefined, task: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const stopListening = onAbort(signal, keepLocal);
    return this.#tasks.run([signal], task).finally(stopListening);
  }
}
