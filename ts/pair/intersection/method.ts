import type { Rows } from '../../blocks/bins/index.ts';
import type { Cost } from '../../blocks/cost.ts';
import type { Run } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import type { Method, Outcome, Session, Sizes } from '../session/index.ts';

/** A byte for each of a side's distinct keys: 1 where the peer holds it too. */
export type Membership = Uint8Array;

/** One way to intersect bare keys. Its roles run only when neither set is empty. */
export interface IntersectionMethod extends Method {
  /** Has a result only in a mutual run. */
  send(session: Session): Role<Membership | undefined>;
  receive(session: Session): Role<Outcome<Membership>>;
}

/** One use of an OPRF. Equal on both sides, but for `run`. */
export interface OprfSetting extends Sizes {
  readonly run: Run;
  /** 32 public bytes that neither side could bias, fresh for this use. */
  readonly seed: Uint8Array;
  /** Bytes of each output, at most 64. */
  readonly outputBytes: number;
}

/**
 * An oblivious pseudorandom function that holds against a peer that deviates. The sender draws a fresh key.
 * Each role gives an output for each of its digests, in their order.
 */
export interface Oprf {
  cost(sizes: Sizes): Cost;
  send(setting: OprfSetting, digests: Uint8Array): Role<Rows>;
  receive(setting: OprfSetting, digests: Uint8Array): Role<Rows>;
}
