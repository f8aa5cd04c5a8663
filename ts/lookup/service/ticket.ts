// Over HTTP, a ticket shows any replica that a query's first call has paid. Replicas share the set's key, so
// they can check each other's tickets, and a new key voids them all.
import { concatBytes, randomBytes, utf8 } from '../../runtime/index.ts';
import { field, message, type ValueOf } from '../../wire/index.ts';
import { PROOF_ITEMS } from '../protocol.ts';

export const TICKET_SECONDS = 15 * 60;
const PAID_BYTES = 16;
const NONCE_BYTES = 16;
const MAC_BYTES = 32;

const Paid = message('lookup.ticket', { items: field.u32, evaluations: field.u32, expires: field.u64 });

export type PaidQuery = Omit<ValueOf<typeof Paid>, 'expires'>;

/** Such a query may evaluate in several calls, which are counted against its own ticket. */
export const isSplit = ({ evaluations }: PaidQuery): boolean => evaluations > PROOF_ITEMS;

/** Whom and what a ticket is for. It is not part of the ticket: the later call must name the same. */
export interface TicketScope {
  readonly name: string;
  readonly method: string;
}

const now = (): number => Math.floor(Date.now() / 1000);

function signed(body: Uint8Array, { name, method }: TicketScope): Uint8Array<ArrayBuffer> {
  return new Uint8Array(concatBytes([body, utf8(`${method} ${name}`)]));
}

export class Tickets {
  readonly #key: ReturnType<typeof crypto.subtle.importKey>;

  constructor(setKey: Uint8Array) {
    const material = new Uint8Array(concatBytes([utf8('veilset/2 ticket'), setKey]));
    const hmac = { name: 'HMAC', hash: 'SHA-256' };
    this.#key = crypto.subtle
      .importKey('raw', material, hmac, false, ['sign', 'verify'])
      .finally(() => material.fill(0));
  }

  async issue(query: PaidQuery, scope: TicketScope): Promise<Uint8Array> {
    const nonce = randomBytes(isSplit(query) ? NONCE_BYTES : 0);
    const body = concatBytes([Paid.encode({ ...query, expires: now() + TICKET_SECONDS }), nonce]);
    const mac = await crypto.subtle.sign('HMAC', await this.#key, signed(body, scope));
    return concatBytes([body, new Uint8Array(mac)]);
  }

  /** Undefined unless this key issued the ticket, for this scope, and it has not expired. */
  async read(ticket: Uint8Array | undefined, scope: TicketScope): Promise<PaidQuery | undefined> {
    if (!ticket) return undefined;
    const [body, mac] = [ticket.subarray(0, -MAC_BYTES), ticket.slice(-MAC_BYTES)];
    const isOurs = await crypto.subtle.verify('HMAC', await this.#key, mac, signed(body, scope));
    const paid = isOurs ? Paid.decode(body.subarray(0, PAID_BYTES)) : undefined;
    return paid && paid.expires > now() ? paid : undefined;
  }
}
