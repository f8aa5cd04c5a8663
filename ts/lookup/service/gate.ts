// Who a caller is, and what it may spend.
import { type Checks, checkOptions, is, PsiError, toHex } from '../../runtime/index.ts';
import type { KnownEvent } from './events.ts';
import { DEFAULT_QUOTA, memoryQuotaStore, type Quota, type QuotaStore } from './quota.ts';
import { TICKET_SECONDS } from './ticket.ts';

export interface GateOptions<Request> {
  /** Returns the caller's identity, or null to refuse it. Runs when it connects, and for each query or request. */
  authorize?: (caller: { token?: string; request: Request }) => string | null | Promise<string | null>;
  /** For each identity, else each address. The default is a million items an hour. */
  quota?: (Quota & { store?: QuotaStore }) | false;
}

export interface Caller {
  /** Queries of equal identities share one turn. */
  readonly identity: unknown;
  /** What `authorize` called it, or nothing. Unlike an address, it stays the same throughout a query. */
  readonly name: string;
  /** Both refuse by throwing. A query's first call pays for all of it, and its later ones spend a second allowance. */
  pay(items: number): Promise<void>;
  payLater(items: number): Promise<void>;
  /** Whether a ticket for `total` evaluations, whoever shows it, still had these. */
  redeem(ticket: Uint8Array, evaluations: number, total: number): Promise<boolean>;
}

/** Refuses by throwing. */
export type Gate = (token: string | undefined) => Promise<Caller>;

export interface Peer {
  /** Whose quota it spends where there is no `authorize`. */
  readonly network: string;
  /** It is counted, but the default quota does not refuse it. */
  readonly isSpared?: boolean;
}

const STORE_RETRY_SECONDS = 5;
/** The second allowance, in quotas. It covers retries, and bounds the work that replaying a ticket can cause. */
const LATER_QUOTAS = 4;
/** Stores count whole numbers, and a part of a filter costs a fraction of an item. */
const LATER_UNITS = 1024;

const SPARED_WARNING =
  "Callers on this machine have passed the default quota, which spares them. If a proxy forwards them, anyone can test items without limit: set 'trustProxy' or 'quota'.";

export const GATE_OPTIONS: Checks = {
  authorize: is.function,
  quota: is.either(is.oneOf(false), is.object),
};

export function checkQuota(quota: GateOptions<unknown>['quota']): void {
  if (!quota) return;
  const seconds = {
    expected: 'a finite number above 0',
    test: (value: unknown): boolean => Number.isFinite(value) && (value as number) > 0,
  };
  const store = is.withMethods('an object with a method take', 'take');
  checkOptions(quota, { items: is.integer(1), seconds, store }, 'quota');
  if (quota.items && quota.seconds) return;
  throw new PsiError('INVALID_INPUT', "The option 'quota' needs both 'items' and 'seconds'.");
}

/** Makes the gate of each connection or request. All of them share one quota. */
export function gatekeeper<Request>(
  { authorize, quota }: GateOptions<Request>,
  report: (event: KnownEvent) => void,
): (request: Request, peer: Peer) => Gate {
  const { store = memoryQuotaStore(), ...allowance } = quota || { ...DEFAULT_QUOTA, store: undefined };
  const laterItems = Math.min(allowance.items * LATER_QUOTAS * LATER_UNITS, Number.MAX_SAFE_INTEGER);
  let warned = false;

  async function nameOf(request: Request, token?: string): Promise<string> {
    if (!authorize) return '';
    try {
      const name = await authorize(token === undefined ? { request } : { token, request });
      if (typeof name === 'string' && name !== '') return name;
    } catch (error) {
      report({ type: 'error', during: 'authorize', error });
    }
    throw new PsiError('UNAUTHORIZED', 'The server refused this client. Connect with a valid token.');
  }

  /** The seconds to wait, or undefined once it is spent. */
  async function take(id: string, items: number, of: Quota): Promise<number | undefined> {
    if (quota === false || items === 0) return undefined;
    try {
      const { ok, retryAfter = of.seconds, error } = await store.take(id, items, of);
      if (error !== undefined) report({ type: 'error', during: 'quota', error });
      return ok === true ? undefined : retryAfter;
    } catch (error) {
      report({ type: 'error', during: 'quota', error });
      throw new PsiError(
        'QUOTA',
        `The server cannot check its quota just now. Try again in ${STORE_RETRY_SECONDS} seconds.`,
        { retryAfter: STORE_RETRY_SECONDS },
      );
    }
  }

  return (request, { network, isSpared }) =>
    async (token) => {
      const name = await nameOf(request, token);
      const identity = name || network;
      const settle = (items: number, retryAfter: number | undefined): void => {
        if (retryAfter === undefined) return;
        if (!isSpared || quota) throw overQuota(items, allowance, retryAfter);
        if (!warned) report({ type: 'warning', message: SPARED_WARNING });
        warned = true;
      };
      const later = { ...allowance, items: laterItems };
      return {
        identity,
        name,
        pay: async (items) => settle(items, await take(identity, items, allowance)),
        payLater: async (items) =>
          settle(0, await take(`${identity}\nlater`, Math.ceil(items * LATER_UNITS), later)),
        redeem: async (ticket, evaluations, total) =>
          (await take(`\nticket ${toHex(ticket)}`, evaluations, {
            items: total,
            seconds: TICKET_SECONDS,
          })) === undefined,
      };
    };
}

function overQuota(items: number, quota: Quota, retryAfter: number): PsiError {
  // A method's least cost may exceed the quota, so a smaller query need not pass either.
  const advice = items > quota.items ? 'Waiting will not help.' : `Try again in ${retryAfter} seconds.`;
  const cost = items > 0 ? `, and this query counts as ${items}` : '';
  const message = `The server allows ${quota.items} items in ${quota.seconds} seconds${cost}. ${advice}`;
  return new PsiError('QUOTA', message, { retryAfter });
}
