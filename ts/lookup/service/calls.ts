// The sender's side of the three calls, whatever carries them. Each is checked and priced before any work.
import { ELEMENT_BYTES } from '../../blocks/group/index.ts';
import { equalBytes, PsiError, type Run } from '../../runtime/index.ts';
import { negotiateVersion, protocolError, type Role, send } from '../../wire/index.ts';
import {
  CALL_VERSIONS,
  type Description,
  type EvaluateCall,
  MAX_COUNT_ITEMS,
  PROOF_ITEMS,
  Reply,
  type RetrieveCall,
} from '../protocol.ts';
import { rulesOf } from '../settings.ts';
import { countsOnly, DEFAULT_SUITE } from '../suites/index.ts';
import { evaluateBlinded } from './oprf.ts';
import type { OfferedTable, Snapshot } from './snapshot.ts';
import type { SenderState } from './state.ts';

/** An element is held as it came, in Wasm memory, and evaluated. */
const ELEMENT_COPIES = 4;

/** A call that has passed its checks. */
export interface Call {
  /** What it counts against a quota. For an `evaluate`, that is the price of its whole query. */
  readonly cost: number;
  /** The most that its messages hold, after the first. */
  readonly requestBytes: number;
  readonly memoryBytes: number;
  answer(run: Run, ticket?: Uint8Array): Role;
}

/** Answers calls from one version of a set. */
export class Calls {
  readonly #state: SenderState;
  readonly #snapshot: Snapshot;

  constructor(state: SenderState) {
    this.#state = state;
    this.#snapshot = state.snapshot;
  }

  get description(): Description {
    const { settings, publicKey } = this.#state;
    const { size, version, tables } = this.#snapshot;
    const { suite = DEFAULT_SUITE, labelBytes } = settings;
    const methods = tables.map(({ method, table, id }) => ({
      name: method,
      parameters: table.parameters,
      table: id,
    }));
    return { suite, publicKey, rules: rulesOf(settings), size, version, labelBytes, methods };
  }

  /** With `answered: false`, it tells a client whose request suits no table what to ask for instead. */
  describe(answered = true): Role {
    return send(Reply, { answered, description: this.description, ticket: undefined });
  }

  evaluate(call: EvaluateCall, queryItems: number): Call {
    const { items, evaluations, count, proof } = call;
    if (items > queryItems) {
      throw new PsiError(
        'LIMIT',
        `A query may hold ${queryItems} items, and this one has ${items}. Split it.`,
      );
    }
    const offered = this.offered(call);
    if (count > evaluations || evaluations > (this.#state.publicKey ? items : 0))
      throw protocolError('it asked for more evaluations than its query has items');
    if (countsOnly(this.#state.settings) && (proof || count !== items || items > MAX_COUNT_ITEMS))
      throw protocolError('it asked for a count in pieces, or with a proof');
    const [state, reply] = [this.#state, this.#replyTo(call, offered)];
    return {
      cost: Math.max(evaluations, offered.table.cost(items)),
      requestBytes: count * ELEMENT_BYTES,
      memoryBytes: ELEMENT_COPIES * Math.min(count, PROOF_ITEMS) * ELEMENT_BYTES,
      async *answer(run, ticket): Role {
        yield* reply(ticket);
        yield* evaluateBlinded(run, state, count, proof);
      },
    };
  }

  /** Whether the client holds this version whole, and so retrieves nothing. */
  isHeld({ held }: EvaluateCall): boolean {
    return held === this.#snapshot.version;
  }

  /** Undefined if the request was made for parameters that this version cannot answer. */
  retrieve(call: RetrieveCall, replyBytes: number): Call | undefined {
    const { items, parameters, labelBytes } = call;
    const offered = this.offered(call);
    const { table } = offered;
    if (labelBytes !== this.#state.settings.labelBytes) throw changed();
    if (!equalBytes(parameters, table.parameters) && !table.accepts(parameters)) return undefined;
    const [reply, { history }] = [this.#replyTo(call, offered), this.#snapshot];
    return {
      cost: table.cost(items),
      requestBytes: table.requestBytes(items),
      memoryBytes: table.memoryBytes(items),
      async *answer(run): Role {
        yield* reply();
        yield* table.answer(run, items, { parameters, history, replyBytes });
      },
    };
  }

  /** One part of a table that clients hold whole, or undefined if this version has no such part. */
  part(id: string, index: number): Call | undefined {
    const table = this.#snapshot.tables.find((offered) => offered.id === id)?.table;
    const parts = table?.parts;
    if (!parts || index >= parts.count) return undefined;
    return {
      cost: table.cost(0) / parts.count,
      requestBytes: 0,
      memoryBytes: table.memoryBytes(0) / Math.min(parts.count, 4),
      answer: (run) => parts.send(run, index),
    };
  }

  /** The table that a call is for. Throws `MISMATCH` if the client prepared its items for another set. */
  offered({ versions, method, suite, rules }: EvaluateCall | RetrieveCall): OfferedTable {
    negotiateVersion(CALL_VERSIONS, versions);
    const { settings } = this.#state;
    const offered = this.#snapshot.tables.find((each) => each.method === method);
    if (offered && suite === (settings.suite ?? DEFAULT_SUITE) && rules === rulesOf(settings)) return offered;
    throw changed();
  }

  #replyTo(call: { table: string }, { id }: OfferedTable): (ticket?: Uint8Array) => Role {
    const description = call.table === id ? undefined : this.description;
    return (ticket) => send(Reply, { answered: true, description, ticket });
  }
}

function changed(): PsiError {
  return new PsiError('MISMATCH', "The set's method or normalizers have changed. Ask again.");
}
