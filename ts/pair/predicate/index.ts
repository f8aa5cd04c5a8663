// Predicate set intersection (Yang, Weng, Yi, Dong, Zhang and Zhou), in both roles.
import { is, type Match, PsiError, type Run } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import {
  checkValues,
  defineOperation,
  eitherIsEmpty,
  type KeySet,
  known,
  type Operation,
  type Outcome,
  type PairOptions,
  readColumns,
  type Session,
  toMatches,
  VALUE_OPTIONS,
  type ValueOptions,
} from '../session/index.ts';
import { METHODS } from './plan.ts';
import { type Agreed, agree, announce, type Input, withBounds } from './terms.ts';
import { receiveWithValues, sendWithWhere } from './values-receive.ts';
import { readWhere, type Where } from './where.ts';
import { receiveWithWhere, sendWithValues } from './where-receives.ts';

export type { Bound } from './bound.ts';
export type { Bounds, Where } from './where.ts';

/** One side gives `values`, and the other `where`. Either may be the receiver. */
export type PredicateOptions = PairOptions &
  ((ValueOptions & { where?: undefined }) | { where: Where; values?: undefined });

function check(options: PredicateOptions, keyCount: number | undefined): void {
  if (options.where === undefined) {
    // A side that gives neither is refused once the peer has said which it gives.
    if (options.values !== undefined) checkValues(options, keyCount);
    return;
  }
  const misplaced = Object.entries(options).find(
    ([name, value]) => name in VALUE_OPTIONS && value !== undefined,
  );
  if (misplaced) {
    throw new PsiError(
      'INVALID_INPUT',
      `The option "${misplaced[0]}" belongs to the side with the values, and this side gives "where".`,
    );
  }
  readWhere(options.where);
}

function prepare(keys: KeySet, options: PredicateOptions, run: Run): Input {
  if (options.where !== undefined) return { clauses: readWhere(options.where) };
  return options.values === undefined ? {} : { columns: readColumns(run, keys, options) };
}

async function* sender(session: Session<Agreed>, { columns, clauses = [] }: Input): Role<Outcome<object>> {
  const tests = columns ? [] : withBounds(session.agreed, clauses);
  if (!eitherIsEmpty(session))
    yield* columns ? sendWithValues(session, columns) : sendWithWhere(session, tests);
  return known({});
}

async function* receiver(
  session: Session<Agreed>,
  { columns, clauses = [] }: Input,
): Role<Outcome<{ matches: Match[] }>> {
  const tests = columns ? [] : withBounds(session.agreed, clauses);
  if (eitherIsEmpty(session)) return async () => ({ matches: [] });
  const found = yield* columns ? receiveWithValues(session, columns) : receiveWithWhere(session, tests);
  return async () => {
    const membership = await found();
    return { matches: await toMatches(session.run, session.keys, (key) => membership[key] === 1) };
  };
}

function definePredicate(): Operation<PredicateOptions, object, PredicateOptions, { matches: Match[] }> {
  const side = { options: { ...VALUE_OPTIONS, where: is.anything }, check, prepare, announce };
  return defineOperation(
    { name: 'predicate', methods: METHODS, agree },
    { ...side, role: sender },
    { ...side, keep: () => ({ items: true }), role: receiver },
  );
}

/**
 * The receiver learns which of its keys both sides hold with values that satisfy `where`. The sender learns nothing.
 *
 * @example
 * // One side:
 * await predicate.send(channel, customers, { values: { spend } });
 * // The other:
 * const { matches } = await predicate.receive(channel, visitors, { where: { spend: { gt: 100 } } });
 * @throws {PsiError} `INVALID_INPUT` for a bad key, value or option. `MISMATCH` if the sides disagree, or one demands
 * `security: 'malicious'`. `LIMIT` for too large a set. `PROTOCOL`, `CONNECTION`, `TIMEOUT` or `ABORTED`.
 */
export const predicate = /* @__PURE__ */ definePredicate();
