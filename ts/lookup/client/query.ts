// The calls of one query, in order: evaluate, and then retrieve unless the client holds the current table.
import { type Ids, PsiError, type Run } from '../../runtime/index.ts';
import { expect, protocolError, type Role, send } from '../../wire/index.ts';
import { METHODS } from '../methods/index.ts';
import type { Call, HeldTable, Matcher } from '../methods/method.ts';
import {
  CALL_VERSIONS,
  type Description,
  Evaluate,
  type EvaluateCall,
  HEADER,
  Reply,
  Retrieve,
} from '../protocol.ts';
import { SUITES } from '../suites/index.ts';
import type { Carrier, Exchange } from './carrier.ts';
import type { Choice } from './choice.ts';
import type { Described, MethodOffer, Policy } from './described.ts';
import type { Answered } from './matches.ts';
import { OprfClient } from './oprf.ts';
import { paddedCount, type QueryKeys } from './query-keys.ts';
import type { Recalled } from './remembered.ts';

/** How often a query retrieves again because the sender's table has changed its shape. */
const MAX_RETRIES = 4;

/** What a query needs of its client. */
export interface QueryContext {
  readonly policy: Policy;
  readonly carrier: Carrier;
  /** Call it as a request leaves. It returns how to check a description that comes with the reply. */
  beginCall(): { sequence: number; accept(description: Description): Promise<Described> };
}

/** A query as it is about to be asked. */
export interface PreparedQuery extends Choice {
  readonly described: Described;
  readonly keys: QueryKeys;
  readonly padTo: number | undefined;
  /** With `remember`. */
  readonly recalled: Recalled | undefined;
}

/** No table suited a request, and the reply has described one that would. */
class TableChanged extends Error {}

export function setChanged(): PsiError {
  return new PsiError(
    'MISMATCH',
    "The set's key, method or normalizers changed during the query. Ask again.",
  );
}

export class LookupQuery {
  /** Whether the sender may have seen leading bits of the items' ids. */
  sentPrefix = false;
  readonly #run: Run;
  readonly #context: QueryContext;
  readonly #keys: QueryKeys;
  /** The query's public size, and how many elements it has evaluated. */
  readonly #items: number;
  readonly #evaluations: number;
  readonly #recalled: Recalled | undefined;
  readonly #held: (HeldTable & { family: string }) | undefined;
  /** Present for a method without an OPRF. */
  readonly #ownIds: Uint8Array | undefined;
  /** As of this query's latest reply. */
  #described: Described;
  #offer: MethodOffer;
  #ticket: Uint8Array | undefined;

  constructor(
    run: Run,
    context: QueryContext,
    { described, keys, padTo, recalled, offer, held }: PreparedQuery,
  ) {
    this.#run = run;
    this.#context = context;
    this.#keys = keys;
    this.#items = paddedCount(keys.count, padTo);
    this.#recalled = recalled;
    this.#described = described;
    this.#offer = offer;
    this.#held = held && { ...held, family: offer.family };
    const ids = METHODS[offer.name].ownIds?.(keys.batch(run, 0, keys.count), 'items');
    this.#ownIds = ids && run.secret(ids);
    const unknown =
      recalled && !context.carrier.evaluatesAll ? paddedCount(recalled.missing.length, padTo) : this.#items;
    this.#evaluations = ids ? 0 : unknown;
    if (this.#items > 0) offer.method.warmUp?.(run, offer);
  }

  /** Undefined if what was remembered is for a key that the sender no longer has. */
  async ask(exchange: Exchange): Promise<Answered | undefined> {
    const fresh = await this.#evaluate(exchange);
    const all = this.#recalled
      ? await this.#recalled.complete(this.#described, fresh.outputs, this.#items)
      : fresh;
    if (!all) return undefined;
    const { outputs, ids } = all;
    const [held, { version, family }] = [this.#held, this.#offer];
    const isHeld = held?.version === version && held.family === family;
    const match = isHeld ? () => held.match(ids) : await this.#retrieveAll(exchange, this.#ownIds ?? ids);
    const { name, sealedBytes } = this.#offer;
    const { labelBytes } = this.#described;
    return { keys: this.#keys, method: name, labelBytes, sealedBytes, outputs, match };
  }

  /** Blinded items do not depend on the sender's key, so they leave without waiting to hear whether it has changed. */
  async #evaluate(exchange: Exchange): Promise<OprfClient> {
    const { policy, carrier } = this.#context;
    const proof = policy.publicKeys !== undefined;
    const evaluations = this.#evaluations;
    const keys = this.#recalled ? this.#keys.only(this.#recalled.missing) : this.#keys;
    const suite = await SUITES[this.#described.suite].load();
    const blinding = { total: evaluations, trustsPublicKey: proof || !carrier.passesCaches };
    const oprf = new OprfClient(this.#run, suite, keys, blinding, proof);
    const most = carrier.callBytes === Number.POSITIVE_INFINITY ? evaluations : oprf.span;
    let first = 0;
    this.#ticket = undefined;
    do {
      const [start, end] = [first, Math.min(first + most, evaluations)];
      const header = { ...this.#setup(), held: this.#held?.version, items: this.#items, evaluations, proof };
      await this.#call(exchange, {
        isFirst: start === 0,
        header: send(Evaluate, { ...header, count: end - start }),
        request: oprf.sendBlinded(start, end),
        answer: ({ publicKey }) => oprf.receiveOutputs(start, end, publicKey!),
      });
      first = end;
    } while (first < evaluations);
    await oprf.finished();
    return oprf;
  }

  /** The ids stay valid while the key does, so a table that has changed costs no second evaluation. */
  async #retrieveAll(exchange: Exchange, ids: Ids): Promise<Matcher> {
    const { policy, carrier } = this.#context;
    const { download } = exchange;
    for (let retries = 0; retries <= MAX_RETRIES; retries++) {
      const offer = this.#offer;
      try {
        return await offer.method.query(this.#run, {
          offer,
          items: this.#items,
          ids,
          maxDownloadBytes: policy.maxDownloadBytes,
          callBytes: carrier.callBytes,
          retrieve: (call) => this.#retrieve(exchange, offer, call),
          download: download && ((index, answer) => download(offer.table, index, answer)),
        });
      } catch (error) {
        if (!(error instanceof TableChanged)) throw error;
      }
    }
    throw new PsiError('CONNECTION', "The set's table changed under every attempt at the query. Try again.");
  }

  #retrieve<T>(exchange: Exchange, { parameters, prefixBits }: MethodOffer, call: Call<T>): Promise<T> {
    const { items, last, request, answer } = call;
    const { labelBytes } = this.#described;
    this.sentPrefix ||= prefixBits > 0;
    const header = send(Retrieve, { ...this.#setup(), parameters, labelBytes, items, last });
    return this.#call(exchange, { isFirst: false, header, request, answer });
  }

  #setup(): Pick<EvaluateCall, 'versions' | 'method' | 'suite' | 'rules' | 'table' | 'ticket'> {
    const [{ suite, rules }, { name, table }] = [this.#described, this.#offer];
    return { versions: CALL_VERSIONS, method: name, suite, rules, table, ticket: this.#ticket };
  }

  /** The first reply fixes the query's key and width of labels. Later ones may only move to another version. */
  #call<T>(
    exchange: Exchange,
    {
      isFirst,
      header,
      request,
      answer,
    }: Pick<Call<T>, 'request' | 'answer'> & { isFirst: boolean; header: Role },
  ): Promise<T> {
    const { sequence, accept } = this.#context.beginCall();
    async function* sending(): Role {
      yield* header;
      yield* request;
    }
    async function* receiving(query: LookupQuery): Role<T> {
      const { answered, description, ticket } = yield* expect(Reply, HEADER);
      if (description) query.#moveTo(await accept(description), isFirst);
      else query.#offer = { ...query.#offer, sequence };
      if (isFirst) query.#ticket = ticket;
      if (answered) return yield* answer(query.#offer);
      throw description && !isFirst
        ? new TableChanged()
        : protocolError('it refused a call, and gave no reason');
    }
    return exchange.call(sending(), receiving(this));
  }

  #moveTo(described: Described, isFirst: boolean): void {
    const offer = described.offers.find(({ name }) => name === this.#offer.name);
    if (!offer || described.suite !== this.#described.suite || described.rules !== this.#described.rules)
      throw protocolError('it answered for another method or other normalizers');
    if (!isFirst && offer.family !== this.#offer.family) throw setChanged();
    this.#described = described;
    this.#offer = offer;
  }
}
