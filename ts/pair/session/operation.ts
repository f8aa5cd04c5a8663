import { checkSource, isKinds } from '../../blocks/keys/index.ts';
import {
  abortable,
  type Channel,
  type Checks,
  checkChannel,
  checkOptions,
  copyOfList,
  ignore,
  is,
  type Key,
  keepLocal,
  onAbort,
  RUN_OPTIONS,
  type Run,
  type Source,
  type Stats,
  withRun,
} from '../../runtime/index.ts';
import { drive, Link, type Stream, singleUseChannels } from '../../wire/index.ts';
import { greet, type Party } from './greeting.ts';
import { settle } from './handshake.ts';
import { MAX_KEYS, readKeySet } from './key-set.ts';
import { AUTO, methodNames, requireMalicious } from './method.ts';
import type { Operation, OperationSpec, Outcome, PairCall, PairOptions, Session, Side } from './types.ts';
import { withOwnValues } from './values.ts';

/** How long a live peer may take to read its keys. */
const READING_PATIENCE_MS = 3_600_000;
/** A step may keep the other side waiting for this many times the estimate of the whole run. */
const SLOWDOWN = 20;

function optionChecks<Agreed>(spec: OperationSpec<Agreed>): Checks {
  const { name, allowsMutual, allowsKinds } = spec;
  const refused = { ...is.oneOf(false), expected: `left out, since ${name} has no mutual form` };
  const noKinds = {
    test: (value: unknown): boolean => !isKinds(value),
    expected: `a normalizer or a list of them, since ${name} takes no records with kinds of key`,
  };
  return {
    ...RUN_OPTIONS,
    method: is.oneOf(AUTO, ...methodNames(spec)),
    security: is.oneOf('malicious', 'semi-honest'),
    normalize: allowsKinds ? is.anything : noKinds,
    bandwidth: is.positive,
    mutual: allowsMutual ? is.boolean : refused,
    maxPeerItems: is.integer(0),
    onTerms: is.function,
  };
}

async function showTerms<Agreed>({ spec, options }: Party<Agreed>, session: Session<Agreed>): Promise<void> {
  const { method, security, senderSize, receiverSize, mutual, agreed } = session;
  try {
    await options.onTerms?.({
      method,
      security,
      senderSize,
      receiverSize,
      mutual,
      ...spec.describe?.(agreed),
    });
  } catch (error) {
    throw keepLocal(error);
  }
}

async function openSession<Options extends PairOptions, Input, Agreed>(
  run: Run,
  stream: Stream,
  party: Party<Agreed> & { options: Options },
  side: Side<Options, Input, unknown, Agreed>,
  source: Source<Key>,
): Promise<[Session<Agreed>, Input]> {
  const { options } = party;
  const greeting = drive(stream, greet(run, party), run);
  const read = async (): Promise<[Session['keys'], Input]> => {
    const keys = await readKeySet(run, source, options, side.keep?.(options) ?? {}, greeting);
    return [keys, (await side.prepare?.(keys, options, run)) as Input];
  };
  const [greeted, [keys, input]] = await abortable(Promise.all([greeting, read()]), stream.failure);

  const size = side.size?.(input) ?? keys.index.lists.reduce((total, { count }) => total + count, 0);
  const usualPatience = stream.patienceMs;
  stream.patienceMs = READING_PATIENCE_MS;
  const agreement = await drive(stream, settle(party, greeted, size, side.announce?.(input) ?? null), run);
  const method = greeted.candidates[agreement.method];
  const { seconds } = method.cost(agreement);
  stream.patienceMs = usualPatience + SLOWDOWN * 1000 * seconds;
  const session = { ...agreement, run, security: method.security ?? 'semi-honest', seed: greeted.seed, keys };
  await showTerms(party, session);
  return [session, input];
}

function defineCall<Options extends PairOptions, Input, Result, Agreed>(
  spec: OperationSpec<Agreed>,
  receives: boolean,
  side: Side<Options, Input, Result, Agreed>,
): PairCall<Options, Result> {
  return async (channel: Channel, keys: Source<Key>, given?: Options): Promise<Result & { stats: Stats }> => {
    const began = performance.now();
    checkChannel(channel);
    const link = new Link(channel, { waitForPeer: true });
    let ended = false;
    let stopListening = ignore;
    try {
      const options = { ...checkOptions(given, { ...optionChecks(spec), ...side.options }) } as Options;
      stopListening = onAbort(options.signal, keepLocal);
      if (options.security === 'malicious') requireMalicious(spec, options.method);
      checkSource(keys, 'keys');
      side.check?.(options, Array.isArray(keys) ? keys.length : undefined);
      return await withRun(options, async (run) => {
        const party = { spec, receives, options: withOwnValues(run, options) };
        const [session, input] = await openSession(run, link.main, party, side, copyOfList(keys, MAX_KEYS));
        const outcome = await drive(link.main, side.role(session, input), run);
        await link.main.end();
        ended = true;
        // Building the result takes longer the more has matched, which a later close would show to the peer.
        if (singleUseChannels.has(channel)) channel.close();
        const result = await outcome();
        const { method, security } = session;
        const { bytesSent, bytesReceived } = link;
        const ms = performance.now() - began;
        return {
          ...result,
          stats: { method, security, bytesSent, bytesReceived, ms, skipped: session.keys.skipped },
        };
      });
    } catch (error) {
      // An error after the exchange may depend on the result, so the peer must not see the channel close.
      if (!ended) await link.main.fail(error);
      throw error;
    } finally {
      stopListening();
    }
  };
}

/** The outcome of a role that has its result already. */
export const known =
  <T>(result: T): Outcome<T> =>
  async () =>
    result;

/** Turns an operation's two roles into the calls that users make. */
export function defineOperation<
  SenderOptions extends PairOptions,
  SenderInput,
  SenderResult,
  ReceiverOptions extends PairOptions,
  ReceiverInput,
  ReceiverResult,
  Agreed = undefined,
>(
  spec: OperationSpec<Agreed>,
  sender: Side<SenderOptions, SenderInput, SenderResult, Agreed>,
  receiver: Side<ReceiverOptions, ReceiverInput, ReceiverResult, Agreed>,
): Operation<SenderOptions, SenderResult, ReceiverOptions, ReceiverResult> {
  return { send: defineCall(spec, false, sender), receive: defineCall(spec, true, receiver) };
}
