// The sender's side of one exchange on a channel: a description, or all the calls of one query on one version.
import { abortable, PsiError, type Run, withRun } from '../../runtime/index.ts';
import {
  type Conversation,
  drive,
  expect,
  INITIAL_CREDIT,
  negotiateVersion,
  protocolError,
  type Role,
  type Stream,
} from '../../wire/index.ts';
import { CALL_VERSIONS, Evaluate, type EvaluateCall, HEADER, Opening, Retrieve } from '../protocol.ts';
import { processAdmission } from '../service/admission.ts';
import { type Call, Calls } from '../service/calls.ts';
import type { Host } from '../service/host.ts';
import { FirstReleaseClient } from '../v1/sender.ts';

/** Retrievals that name no item, such as the rounds in which a filter catches up, come free with a query. */
const FREE_RETRIEVALS = 8;
/** Frames add less than this share to the elements that they carry. */
const FRAMING = 1.02;

async function* answerRetrievals(
  run: Run,
  conversation: Conversation,
  calls: Calls,
  query: EvaluateCall,
): Role {
  let [paidLeft, freeLeft] = [calls.offered(query).table.cost(query.items), FREE_RETRIEVALS];
  for (let last = calls.isHeld(query); !last && (await conversation.nextTag()) !== undefined; ) {
    const header = yield* expect(Retrieve, HEADER);
    const isOfQuery = header.method === query.method && header.items <= query.items;
    const call = isOfQuery ? calls.retrieve(header, Number.POSITIVE_INFINITY) : undefined;
    if (!call) throw protocolError('it asked for a table that it was not offered');
    if (header.items > 0) paidLeft -= call.cost;
    else freeLeft--;
    if (paidLeft < 0 || freeLeft < 0) throw protocolError('it retrieved more than its query has paid for');
    yield* call.answer(run);
    last = header.last;
  }
}

/** Undefined if the set was swapped under the client, which is told so, and is not at fault. */
async function checked(stream: Stream, check: () => Call): Promise<Call | undefined> {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof PsiError && error.code === 'MISMATCH')) throw error;
    await stream.fail(error);
    return undefined;
  }
}

/** Nothing is computed before the gate has let it pass. */
export async function answerExchange(stream: Stream, host: Host): Promise<void> {
  const opening = await stream.receive(Opening, HEADER);
  const version = negotiateVersion({ ...CALL_VERSIONS, least: 1 }, opening.versions);
  const asksDescription = version === 1 ? !opening.query : opening.versions.least === 1;
  const caller = await abortable(host.gate(opening.token), stream.failure);
  const state = await host.current();
  await state.tasks.run([stream.failure], async (signal) => {
    const calls = new Calls(state);
    const conversation = version === 1 ? new FirstReleaseClient(stream, opening, calls.description) : stream;
    if (asksDescription) {
      await drive(conversation, calls.describe());
      return abortable(stream.end(), signal);
    }

    const query = await abortable(conversation.receive(Evaluate, HEADER), signal);
    const call = await checked(stream, () => calls.evaluate(query, host.queryItems));
    if (!call) return;
    const { method, table } = calls.offered(query);
    const waitingBytes = Math.min(Math.ceil(FRAMING * call.requestBytes), INITIAL_CREDIT);
    const memoryBytes = call.memoryBytes + (calls.isHeld(query) ? 0 : table.memoryBytes(query.items));
    // Until it has a reply, a client has nothing to send but its elements.
    if (waitingBytes < INITIAL_CREDIT) stream.limitUnread(waitingBytes + 1024);
    const { identity } = caller;
    const applicant = { identity, memoryBytes, waitingBytes, conversation };
    const started = performance.now();
    await processAdmission().run(applicant, signal, async () => {
      await abortable(caller.pay(call.cost), signal);
      stream.limitUnread(Number.POSITIVE_INFINITY);
      await withRun({ signal, owner: identity }, async (run) => {
        await drive(conversation, call.answer(run), run);
        await drive(conversation, answerRetrievals(run, conversation, calls, query), run);
      });
    });
    await abortable(stream.end(), signal);
    host.onEvent({ type: 'query', method, items: query.items, ms: performance.now() - started });
  });
}
