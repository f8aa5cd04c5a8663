// The method 'opprf', which is all of `totals`, and one way to run `cardinality` and `sum`.
import type { Role } from '../../wire/index.ts';
import type { Agreement, ColumnFormat, Method, Session, WideColumn } from '../session/index.ts';
import { costOf, exactLayout, MAX_KEYS } from './layout.ts';
import type { Figures } from './release.ts';

export { costOf, type Layout, MAX_KEYS, signedBytes, unclampedBytes } from './layout.ts';
export type { SenderInput } from './roles.ts';

export type ExactTotals = Required<Figures>;

export const OPPRF = 'opprf';

export const loadRoles = (): Promise<typeof import('./roles.ts')> => import('./roles.ts');

/** The cost leaves the sums out, as that of the other methods does. */
export const opprf: Method<unknown> = {
  maxItems: MAX_KEYS,
  cost: (plan: Agreement<unknown>) => costOf(exactLayout(plan, []), plan.bandwidth),
};

/** The exact count and sums over a session's bare keys. */
export async function* sendExactTotals(session: Session<unknown>, columns: readonly WideColumn[]): Role {
  const { digests, count: rows } = session.keys;
  yield* (await loadRoles()).sender(session, exactLayout(session, columns), {
    digests: [digests],
    rows,
    columns,
  });
}

export async function* receiveExactTotals(
  session: Session<unknown>,
  columns: readonly ColumnFormat[],
): Role<ExactTotals> {
  const figures = yield* (await loadRoles()).receiver(session, exactLayout(session, columns), [
    session.keys.digests,
  ]);
  return (await figures()) as ExactTotals;
}
