// The sender's side of one exchange: a handshake or a query.
import { describeRules } from '../../blocks/keys/index.ts';
import { abortable, PsiError, type PsiErrorCode, type Run, withRun } from '../../runtime/index.ts';
import {
  drive,
  expect,
  negotiateVersion,
  type Role,
  type Stream,
  send,
  type ValueOf,
} from '../../wire/index.ts';
import { Announcement, MAX_GREETING_BYTES, PROTOCOL_VERSIONS, Request, setupOf } from '../messages.ts';
import { evaluateBlinded } from './oprf.ts';
import type { Snapshot } from './snapshot.ts';
import type { SenderState } from './state.ts';

type Query = NonNullable<ValueOf<typeof Request>['query']>;

export type ExchangeEvent =
  | { type: 'query'; method: string; items: number; ms: number }
  | { type: 'refused' | 'failed'; code: PsiErrorCode };

export interface Host {
  current(): SenderState;
  /** Refuses by throwing. `items` is absent for a handshake, and otherwise the query's cost. */
  gate(request: { token?: string; items?: number }): Promise<void>;
  onEvent(event: ExchangeEvent): void;
  readonly queryItems: number;
}

function announce({ settings, publicKey }: SenderState, { size, version, table }: Snapshot): Role {
  const { method, normalize, labelBytes } = settings;
  const rules = describeRules(normalize);
  const { parameters } = table;
  return send(Announcement, {
    versions: PROTOCOL_VERSIONS,
    method,
    rules,
    size,
    version,
    publicKey,
    labelBytes,
    parameters,
  });
}

async function* answerQuery(
  run: Run,
  state: SenderState,
  snapshot: Snapshot,
  { items, proof, held }: Query,
): Role {
  yield* announce(state, snapshot);
  if (state.publicKey) yield* evaluateBlinded(run, state.key, items, proof);
  if (held !== snapshot.version) yield* snapshot.table.answer(run, items, snapshot.history);
}

/** Nothing is computed before the gate has let it pass. */
export async function answerExchange(stream: Stream, host: Host): Promise<void> {
  const { versions, token, query } = await drive(stream, expect(Request, { atMost: MAX_GREETING_BYTES }));
  negotiateVersion(PROTOCOL_VERSIONS, versions);
  const caller = token === undefined ? {} : { token };
  const state = host.current();
  await state.tasks.run([stream.failure], async (signal) => {
    const { snapshot, settings } = state;
    if (!query) {
      await abortable(host.gate(caller), signal);
      await drive(stream, announce(state, snapshot));
      return abortable(stream.end(), signal);
    }
    const { items } = query;
    if (items > host.queryItems) {
      throw new PsiError(
        'LIMIT',
        `A query may hold ${host.queryItems} items, and this one has ${items}. Split it.`,
      );
    }
    if (query.setup !== setupOf(settings)) {
      // No fault of the client's, which shakes hands again: the set was swapped.
      return stream.fail(
        new PsiError('MISMATCH', "The set's method or normalizers have changed. Ask again."),
      );
    }
    await abortable(host.gate({ ...caller, items: snapshot.table.cost(items) }), signal);
    const started = performance.now();
    await withRun({ signal }, (run) => drive(stream, answerQuery(run, state, snapshot, query), run));
    await abortable(stream.end(), signal);
    host.onEvent({ type: 'query', method: settings.method, items, ms: performance.now() - started });
  });
}
