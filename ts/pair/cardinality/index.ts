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
import {
  defineOperation,
  known,
  type Operation,
  type Outcome,
  type PairOptions,
  type Session,
} from '../session/index.ts';

async function* sender(session: Session): Role<Outcome<{ count?: number }>> {
  yield* sendCharacteristic(session, session.keys.digests);
  return known(session.mutual ? { count: yield* learnCount(session) } : {});
}

async function* receiver(session: Session): Role<Outcome<{ count: number }>> {
  const characteristic = yield* deferCharacteristic(session, session.keys.digests);
  if (!session.mutual) return async () => ({ count: countBits(await characteristic()) });
  const count = countBits(await characteristic());
  yield* reportCount(count);
  return known({ count });
}

/** The receiver learns how many keys the sides share, but not which. With `mutual`, so does the sender. */
export const cardinality: Operation<PairOptions, { count?: number }, PairOptions, { count: number }> =
  /* @__PURE__ */ defineOperation(
    { name: 'cardinality', methods: CHARACTERISTIC_METHODS, allowsMutual: true },
    { role: sender },
    { role: receiver },
  );
