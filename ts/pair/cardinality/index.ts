// The size of the intersection (Garimella et al. 2021, Proposition 1).
import { countBits } from '../../blocks/bits.ts';
import type { Role } from '../../wire/index.ts';
import {
  CHARACTERISTIC_METHODS,
  deferCharacteristic,
  learnCount,
  reportCount,
  sendCharacteristic,
} from '../characteristic/index.ts';
import { OPPRF, opprf, receiveExactTotals, sendExactTotals } from '../opprf/index.ts';
import {
  defineOperation,
  known,
  type Operation,
  type Outcome,
  type PairOptions,
  type Session,
} from '../session/index.ts';

async function* sender(session: Session): Role<Outcome<{ count?: number }>> {
  if (session.method === OPPRF) yield* sendExactTotals(session, []);
  else yield* sendCharacteristic(session, session.keys.digests);
  return known(session.mutual ? { count: yield* learnCount(session) } : {});
}

async function* receiveCount(session: Session): Role<Outcome<number>> {
  if (session.method === OPPRF) return known((yield* receiveExactTotals(session, [])).count);
  const characteristic = yield* deferCharacteristic(session, session.keys.digests);
  return async () => countBits(await characteristic());
}

async function* receiver(session: Session): Role<Outcome<{ count: number }>> {
  const counted = yield* receiveCount(session);
  if (!session.mutual) return async () => ({ count: await counted() });
  const count = await counted();
  yield* reportCount(count);
  return known({ count });
}

/**
 * The receiver learns how many keys the sides share, but not which. With `mutual`, so does the sender.
 *
 * @example
 * // One side:
 * await cardinality.send(channel, customers);
 * // The other:
 * const { count } = await cardinality.receive(channel, visitors);
 * @throws {PsiError} `INVALID_INPUT` for a bad key, value or option. `MISMATCH` if the sides disagree, or one demands
 * `security: 'malicious'`. `LIMIT` for too large a set. `PROTOCOL`, `CONNECTION`, `TIMEOUT` or `ABORTED`.
 */
export const cardinality: Operation<PairOptions, { count?: number }, PairOptions, { count: number }> =
  /* @__PURE__ */ defineOperation(
    { name: 'cardinality', methods: { ...CHARACTERISTIC_METHODS, opprf }, allowsMutual: true },
    { role: sender },
    { role: receiver },
  );
