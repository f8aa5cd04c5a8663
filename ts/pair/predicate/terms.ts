// What the two sides make public, and whether it fits together.
import { OPERATORS, type Test } from '../../blocks/compare/index.ts';
import { PsiError } from '../../runtime/index.ts';
import { protocolError } from '../../wire/index.ts';
import {
  type Announcement,
  announceColumns,
  type Column,
  type ColumnFormat,
  parseColumnFormats,
} from '../session/index.ts';
import { scaleBound } from './bound.ts';
import { type Condition, MAX_CONDITIONS, type PublicCondition } from './where.ts';

/** A side's private input: one of the two, or by mistake neither. */
export interface Input {
  readonly columns?: readonly Column[];
  readonly clauses?: readonly Condition[][];
}

export interface ColumnTest extends Test {
  readonly column: string;
  readonly decimals: number;
}

export interface Agreed {
  readonly valuesReceive: boolean;
  readonly clauses: readonly ColumnTest[][];
}

const NAMES_SHOWN = 10;

/** A column's name may be the peer's text. */
const quoted = (name: string): string => JSON.stringify(name.slice(0, 60).replace(/\p{C}/gu, '?'));

export function announce({ columns, clauses }: Input): Announcement {
  if (columns) return { values: announceColumns(columns) };
  if (!clauses) return {};
  return { where: clauses.map((clause) => clause.map(({ column, operator }) => ({ column, operator }))) };
}

function parseClauses(where: unknown): PublicCondition[][] {
  const isCondition = (condition?: PublicCondition): boolean =>
    typeof condition?.column === 'string' && OPERATORS.includes(condition.operator);
  const isListOf = <T>(list: unknown, test: (entry: T) => boolean): boolean =>
    Array.isArray(list) && list.length > 0 && list.every(test);
  const clauses = where as PublicCondition[][];
  if (isListOf(where, (clause) => isListOf(clause, isCondition)) && clauses.flat().length <= MAX_CONDITIONS)
    return clauses;
  throw protocolError('its "where" is malformed');
}

function testOf({ column, operator }: PublicCondition, columns: ColumnFormat[]): ColumnTest {
  const found = columns.find(({ name }) => name === column);
  if (found) return { column, operator, bits: found.bits, decimals: found.decimals };
  const names = columns.slice(0, NAMES_SHOWN).map(({ name }) => quoted(name));
  if (columns.length > NAMES_SHOWN) names.push('and more');
  throw new PsiError(
    'MISMATCH',
    `"where" names the column ${quoted(column)}, which "values" lacks. Its columns are: ${names.join(', ') || 'none'}.`,
  );
}

export function agree(fromSender: unknown, fromReceiver: unknown): Agreed {
  const sides = [fromSender, fromReceiver].map(
    (terms) => Object(terms) as { values?: unknown; where?: unknown },
  );
  const valuesReceive = sides[0].where !== undefined;
  const [{ values }, { where }] = valuesReceive ? sides.reverse() : sides;
  if (values === undefined || where === undefined) {
    const given = (option: 'values' | 'where'): string =>
      `"${option}" is on ${['neither side', 'one side', 'both sides'][sides.filter((side) => side[option] !== undefined).length]}`;
    throw new PsiError(
      'MISMATCH',
      `One side must give "values" and the other "where", but ${given('values')} and ${given('where')}.`,
    );
  }
  const columns = parseColumnFormats(values);
  return {
    valuesReceive,
    clauses: parseClauses(where).map((clause) => clause.map((condition) => testOf(condition, columns))),
  };
}

/** Each test with its bound as an integer of its column. The error reaches the peer, so it shows no bound. */
export function withBounds(
  { clauses }: Agreed,
  conditions: readonly Condition[][],
): (Test & { bound: bigint })[] {
  const bounds = conditions.flat().map(({ bound }) => bound);
  return clauses.flat().map((test, at) => {
    const bound = scaleBound(bounds[at], test.decimals);
    if (bound !== undefined) return { ...test, bound };
    throw new PsiError(
      'MISMATCH',
      `A bound on the column ${quoted(test.column)} has more decimals than the column, which has ${test.decimals}. Round the bound, or raise "decimals".`,
    );
  });
}
