import type { Role } from '../../wire/index.ts';
import type { Method, Outcome, Session } from '../session/index.ts';

/** What a permuted characteristic needs of a session. */
export type Setting = Pick<
  Session<unknown>,
  'run' | 'seed' | 'method' | 'senderSize' | 'receiverSize' | 'bandwidth' | 'peerIsFirstRelease'
>;

/**
 * One way to compute the permuted characteristic (Garimella et al. 2021, Figure 5), from each side's
 * distinct digests. Its roles run only when neither set is empty.
 */
export interface CharacteristicMethod extends Method<unknown> {
  /** Returns a uniformly random order of the sender's digests. */
  send(setting: Setting, digests: Uint8Array): Role<Uint32Array>;
  /** Gives a bit for each place in that order, set where the receiver holds that digest too. */
  receive(setting: Setting, digests: Uint8Array): Role<Outcome<Uint8Array>>;
}
