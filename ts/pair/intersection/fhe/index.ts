// Intersection by homomorphic encryption (Chen, Laine and Rindal 2017), for one set that is far smaller
// than the other. The roles, their kernels and SEAL load only when it runs.
import { PsiError } from '../../../runtime/index.ts';
import type { Role } from '../../../wire/index.ts';
import type { Session } from '../../session/index.ts';
import type { IntersectionMethod } from '../method.ts';
import { estimate, MAX_SMALL_ITEMS, sidesOf } from './cost.ts';
import type { Learned } from './roles.ts';

async function* play(session: Session, receives: boolean): Role<Learned> {
  const sides = sidesOf(session);
  if (sides.small > MAX_SMALL_ITEMS) {
    throw new PsiError(
      'LIMIT',
      `The method 'fhe' takes at most ${MAX_SMALL_ITEMS} distinct keys in the smaller set, which has ${sides.small}. Use another method.`,
    );
  }
  const { smallSide, largeSide } = await import('./roles.ts');
  return yield* (receives === sides.smallReceives ? smallSide : largeSide)(session, sides);
}

export const fhe: IntersectionMethod = {
  maxItems: 2 ** 24,

  cost(plan) {
    const sides = sidesOf(plan);
    return sides.small > MAX_SMALL_ITEMS ? { bytes: Infinity, seconds: 0 } : estimate(sides);
  },

  async *send(session) {
    return await (yield* play(session, false))?.();
  },

  async *receive(session) {
    return (yield* play(session, true))!;
  },
};
