// The sender's side of one HTTP request: which call it is, whether it is paid for, and its turn.
import { abortable, PsiError, withRun } from '../../runtime/index.ts';
import { drive, negotiateVersion, protocolError } from '../../wire/index.ts';
import {
  CALL_VERSIONS,
  Describe,
  Evaluate,
  type EvaluateCall,
  HEADER,
  PROOF_ITEMS,
  Retrieve,
  type RetrieveCall,
} from '../protocol.ts';
import { processAdmission } from '../service/admission.ts';
import { type Call, Calls } from '../service/calls.ts';
import type { Caller } from '../service/gate.ts';
import type { Host } from '../service/host.ts';
import type { SenderState } from '../service/state.ts';
import { isSplit, type PaidQuery } from '../service/ticket.ts';
import { type BodyConversation, MAX_BODY_BYTES } from './http-body.ts';

/** Servers read about this far ahead of their handlers. */
const READ_AHEAD_BYTES = 128 * 1024;
/** Bounds what the headers of a request's messages add to it. */
const framed = (bytes: number): number => Math.ceil(bytes * 1.001) + 256;

function tooLarge(): PsiError {
  return new PsiError('LIMIT', 'The request is larger than one call may be. Split it.');
}

/** One request, from a caller that has passed the gate. */
export class HttpCall {
  readonly #calls: Calls;

  constructor(
    private readonly host: Host,
    private readonly caller: Caller,
    private readonly state: SenderState,
    private readonly body: BodyConversation,
    private readonly signal: AbortSignal,
  ) {
    this.#calls = new Calls(state);
  }

  async answerGet(table: string, index: number): Promise<void> {
    const call = this.#calls.part(table, index);
    if (!call) throw new PsiError('MISMATCH', 'The sender has no such table, or no longer.');
    await this.#run(call, () => this.caller.payLater(call.cost));
  }

  /** False if the request suits no table here. The reply then describes those that there are. */
  async answerPost(): Promise<boolean> {
    const tag = await this.body.nextTag();
    if (tag === Retrieve.tag) {
      const header = await this.body.receive(Retrieve, HEADER);
      return this.#withTicket(header, (call, paid) => call.#retrieve(header, paid));
    }
    if (tag === Evaluate.tag) {
      const header = await this.body.receive(Evaluate, HEADER);
      await (header.ticket
        ? this.#withTicket(header, (call, paid) => call.#evaluate(header, paid))
        : this.#evaluate(header));
    } else await this.#describe();
    return true;
  }

  /** A query's later call goes to the set whose key issued its ticket, since its ids are worthless under another. */
  async #withTicket<T>(
    header: EvaluateCall | RetrieveCall,
    answer: (call: HttpCall, paid: PaidQuery) => Promise<T>,
  ): Promise<T> {
    const { host, caller, body } = this;
    negotiateVersion(CALL_VERSIONS, header.versions);
    const read = (state: SenderState): Promise<PaidQuery | undefined> =>
      state.tickets.read(header.ticket, { name: caller.name, method: header.method });
    const paid = await read(this.state);
    if (paid) return answer(this, paid);
    for await (const other of host.others?.() ?? []) {
      this.signal.throwIfAborted();
      const paidThere = await read(other);
      if (!paidThere || other.closed) continue;
      return other.tasks.run([this.signal], (signal) =>
        answer(new HttpCall(host, caller, other, body, signal), paidThere),
      );
    }
    // On this code, an honest client starts its query again.
    throw new PsiError(
      'MISMATCH',
      "The query's ticket has expired, or is for another key. All replicas must serve the set with one key.",
    );
  }

  async #describe(): Promise<void> {
    negotiateVersion(CALL_VERSIONS, (await this.body.receive(Describe, HEADER)).versions);
    await this.body.end();
    await drive(this.body, this.#calls.describe());
  }

  async #evaluate(header: EvaluateCall, paid?: PaidQuery): Promise<void> {
    const { host, caller, state } = this;
    const { method, items, evaluations, count } = header;
    const call = this.#calls.evaluate(header, host.queryItems);
    if (call.requestBytes > MAX_BODY_BYTES) throw tooLarge();
    if (paid) {
      if (count > paid.evaluations - PROOF_ITEMS) throw unpaid();
      return this.#run(call, async () => {
        await caller.payLater(Math.max(1, count));
        await this.#redeem(header.ticket!, count, paid);
      });
    }
    const started = performance.now();
    const ticket =
      this.#calls.isHeld(header) && count === evaluations
        ? undefined
        : await state.tickets.issue({ items, evaluations }, { name: caller.name, method });
    const pay = async (): Promise<void> => {
      await caller.pay(call.cost);
      if (ticket && isSplit(header)) await this.#redeem(ticket, count, header);
    };
    await this.#run(call, pay, ticket);
    host.onEvent({ type: 'query', method, items, ms: performance.now() - started });
  }

  async #redeem(ticket: Uint8Array, count: number, { evaluations }: PaidQuery): Promise<void> {
    if (await this.caller.redeem(ticket, count, evaluations)) return;
    // On this code, an honest client whose request was repeated on its way starts its query again.
    throw new PsiError('MISMATCH', "The query's ticket is used up.");
  }

  async #retrieve(header: RetrieveCall, paid: PaidQuery): Promise<boolean> {
    const { caller } = this;
    const { table } = this.#calls.offered(header);
    if (header.items > paid.items) throw unpaid();
    const call = this.#calls.retrieve(header, MAX_BODY_BYTES);
    if (!call) {
      await drive(this.body, this.#calls.describe(false));
      return false;
    }
    // The least that a method can ask for is allowed, however large it is.
    if (call.requestBytes > Math.max(MAX_BODY_BYTES, table.requestBytes(1))) throw tooLarge();
    await this.#run(call, () => caller.payLater(Math.max(1, call.cost)));
    return true;
  }

  /** Browsers send a whole request before they read, so the body is read first. One that is cut costs nothing. */
  #run(call: Call, pay: () => Promise<void>, ticket?: Uint8Array): Promise<void> {
    const { body, signal } = this;
    const { identity } = this.caller;
    const requestBytes = Math.min(call.requestBytes, body.declaredBytes);
    const applicant = {
      identity,
      memoryBytes: call.memoryBytes + 2 * requestBytes,
      waitingBytes: Math.min(requestBytes, READ_AHEAD_BYTES),
      conversation: body,
    };
    return processAdmission().run(applicant, signal, async () => {
      if (!(await body.readAll(framed(requestBytes))))
        throw protocolError('it sent more than it had announced');
      body.checkWhole();
      await abortable(pay(), signal);
      await withRun({ signal, owner: identity }, (run) => drive(body, call.answer(run, ticket), run));
      await body.end();
    });
  }
}

function unpaid(): PsiError {
  return protocolError('it asked for more than its query has paid for');
}
