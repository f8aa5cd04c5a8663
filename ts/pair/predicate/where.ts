// The option `where`: an OR of clauses, each an AND of conditions.
import { OPERATORS, type Operator } from '../../blocks/compare/digits.ts';
import { type Check, checkOptions, PsiError } from '../../runtime/index.ts';
import { type Bound, type Decimal, parseBound } from './bound.ts';

/** What one column must satisfy, such as `{ gte: 18, lt: 65 }`. */
export type Bounds = { gt?: Bound; gte?: Bound; lt?: Bound; lte?: Bound; eq?: Bound };

/** Every column of an object must hold. In a list, any one object must. */
export type Where = Record<string, Bounds> | Record<string, Bounds>[];

/** Time, traffic and memory grow with each one. */
export const MAX_CONDITIONS = 64;

/** What is public about a condition. */
export interface PublicCondition {
  readonly column: string;
  readonly operator: Operator;
}

export interface Condition extends PublicCondition {
  readonly bound: Decimal;
}

const BOUND: Check = {
  expected: "a finite number, a bigint, or a decimal string such as '23.30'",
  test: (value) => parseBound(value) !== undefined,
};

const invalid = (message: string): PsiError => new PsiError('INVALID_INPUT', message);

function readConditions(label: string, column: string, given: Bounds): Condition[] {
  const bounds = checkOptions(
    given,
    Object.fromEntries(OPERATORS.map((operator) => [operator, BOUND])),
    label,
  );
  const operators = OPERATORS.filter((operator) => bounds[operator] !== undefined);
  if (operators.length === 0)
    throw invalid(`${label} has no bound. Give at least one of ${OPERATORS.join(', ')}.`);
  return operators.map((operator) => ({ column, operator, bound: parseBound(bounds[operator])! }));
}

function readClause(label: string, clause: Record<string, Bounds>): Condition[] {
  if (Object.prototype.toString.call(clause) !== '[object Object]' || Object.keys(clause).length === 0) {
    throw invalid(
      `${label} must be an object that names at least one column, such as { spend: { gt: 100 } }.`,
    );
  }
  return Object.keys(clause)
    .sort()
    .flatMap((column) => readConditions(`${label}[${JSON.stringify(column)}]`, column, clause[column]));
}

export function readWhere(where: Where): Condition[][] {
  const clauses = Array.isArray(where)
    ? Array.from(where, (clause, at) => readClause(`where[${at}]`, clause))
    : [readClause('where', where)];
  const count = clauses.flat().length;
  if (count === 0)
    throw invalid('where is an empty list. Give at least one clause, such as { spend: { gt: 100 } }.');
  if (count > MAX_CONDITIONS) {
    throw new PsiError(
      'LIMIT',
      `"where" has ${count} bounds, and a run takes at most ${MAX_CONDITIONS}. Use fewer.`,
    );
  }
  return clauses;
}
