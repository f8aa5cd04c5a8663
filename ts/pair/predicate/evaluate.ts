// Evaluates the predicate on every row, to XOR shares. Neither side learns any row's verdict, or any clause's.
import { gatherEntries, gatherRows } from '../../blocks/bins/index.ts';
import { compareBounds, compareValues, DIGIT_BITS, type Test } from '../../blocks/compare/index.ts';
import { allOf, anyOf, type Gates, gatesOfReceiver, gatesOfSender } from '../../blocks/gates/index.ts';
import {
  type OtReceiver,
  type OtSender,
  openOtReceiver,
  openOtSender,
} from '../../blocks/random-ot/index.ts';
import { bytesOf } from '../../runtime/index.ts';
import { expect, field, message, protocolError, type Role, send } from '../../wire/index.ts';
import type { Column, Session } from '../session/index.ts';
import { bestDigitBits, otCount, otKinds, rowCount } from './plan.ts';
import type { Agreed } from './terms.ts';

const Digits = message('predicate.digits', { bits: field.u8 });

export type BoundTests = readonly (Test & { bound: bigint })[];

/** Whose values each row holds: a key's by its number, or by the entry of a bin. An empty bin holds zeros. */
export type Arrangement = { readonly keys: Uint32Array } | { readonly entries: Uint32Array };

/** The OR must come before masking: stacked masks can only make an AND. */
async function* combine(
  { run, agreed }: Session<Agreed>,
  gates: Gates,
  verdicts: Uint8Array[],
): Role<Uint8Array> {
  const clauses = agreed.clauses.map((clause) => verdicts.splice(0, clause.length));
  return yield* anyOf(run, gates, yield* allOf(run, gates, clauses));
}

async function arrange(
  { run, agreed }: Session<Agreed>,
  columns: readonly Column[],
  order: Arrangement,
): Promise<Map<string, BigInt64Array>> {
  const used = new Set(agreed.clauses.flat().map(({ column }) => column));
  const arranged = new Map<string, BigInt64Array>();
  for (const { name, values } of columns.filter((column) => used.has(column.name))) {
    const source = { data: bytesOf(values), count: values.length, width: 8 };
    const rows = await ('keys' in order
      ? gatherRows(run, source, order.keys)
      : gatherEntries(run, source, order.entries));
    arranged.set(name, run.secret(new BigInt64Array(rows.buffer)));
  }
  return arranged;
}

export async function* evaluateValues(
  session: Session<Agreed>,
  columns: readonly Column[],
  arrangement: Arrangement,
): Role<{ shares: Uint8Array; ots: OtSender }> {
  const { run, agreed, method } = session;
  const { bits } = yield* expect(Digits, { exactly: 1 });
  if (!DIGIT_BITS.some((allowed) => allowed === bits))
    throw protocolError('it chose an unknown digit length');
  const layout = { rows: rowCount(session), digitBits: bits };
  const ots = yield* openOtSender(run, otKinds(method).comparing);
  const arranged = await arrange(session, columns, arrangement);
  const tests = agreed.clauses.flat().map((test) => ({ ...test, values: arranged.get(test.column)! }));
  const verdicts = yield* compareValues(run, ots, tests, layout);
  return { shares: yield* combine(session, gatesOfSender(run, ots), verdicts), ots };
}

export async function* evaluateBounds(
  session: Session<Agreed>,
  tests: BoundTests,
): Role<{ shares: Uint8Array; ots: OtReceiver }> {
  const { run, agreed, method } = session;
  const layout = { rows: rowCount(session), digitBits: bestDigitBits(method, session) };
  yield* send(Digits, { bits: layout.digitBits });
  const ots = yield* openOtReceiver(run, otCount(agreed, layout), session, otKinds(method).comparing);
  const verdicts = yield* compareBounds(run, ots, tests, layout);
  return { shares: yield* combine(session, gatesOfReceiver(run, ots), verdicts), ots };
}
