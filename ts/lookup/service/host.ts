// What a server tells the carriers of its calls, and what it hears back.
import { checkOptions, ignore, is, MAX_DELAY_MS, PsiError, type PsiErrorCode } from '../../runtime/index.ts';
import { MAX_QUERY_ITEMS } from '../protocol.ts';
import type { Limits } from '../types.ts';
import type { KnownEvent } from './events.ts';
import type { Gate } from './gate.ts';
import type { SenderState } from './state.ts';

export interface Host extends CheckedLimits {
  /** Read for each query or request, so that a swap drops nobody. */
  current(): SenderState | Promise<SenderState>;
  /**
   * For a ticket that the current set's key did not issue, as when replicas move to a new key one by one: the sets
   * that this server has just replaced, and then any that it is about to serve.
   */
  others?(): AsyncIterable<SenderState>;
  readonly gate: Gate;
  onEvent(event: KnownEvent): void;
}

export interface CheckedLimits {
  readonly queryItems: number;
  readonly idleMs: number;
}

export const REFUSALS: readonly PsiErrorCode[] = ['UNAUTHORIZED', 'QUOTA', 'LIMIT'];

export function checkLimits(limits: Limits | undefined): CheckedLimits {
  const checks = {
    queryItems: is.either(is.integer(1), is.oneOf(Number.POSITIVE_INFINITY)),
    idleSeconds: is.positive,
  };
  const { queryItems = 2 ** 20, idleSeconds = 300 } = checkOptions(limits, checks, 'limits');
  return {
    queryItems: Math.min(queryItems, MAX_QUERY_ITEMS),
    idleMs: Math.min(idleSeconds * 1000, MAX_DELAY_MS),
  };
}

export function failureEvent(error: unknown): KnownEvent {
  const code = error instanceof PsiError ? error.code : 'CONNECTION';
  return { type: REFUSALS.includes(code) ? 'refused' : 'failed', code };
}

/** A fault in an application's listener must not reach a client, or end the process. */
export function guarded<Event>(listener: ((event: Event) => void) | undefined): (event: Event) => void {
  return (event) => void (async () => listener?.(event))().catch(ignore);
}
