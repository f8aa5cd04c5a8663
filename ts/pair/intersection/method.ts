import type { Role } from '../../wire/index.ts';
import type { Method, Outcome, Session } from '../session/index.ts';

/** A byte for each of a side's distinct keys: 1 where the peer holds it too. */
export type Membership = Uint8Array;

/** One way to intersect. Its roles run only when neither set is empty. */
export interface IntersectionMethod extends Method {
  /** Has a result only in a mutual run. */
  send(session: Session): Role<Membership | undefined>;
  receive(session: Session): Role<Outcome<Membership>>;
}
