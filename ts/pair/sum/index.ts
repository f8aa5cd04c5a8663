// The sums of the sender's values over the intersection (Garimella et al. 2021, Figure 11), modulo 2^128.
// The method 'opprf' has its own way, in ../opprf.
//
// The figure's r_i are the OTs' own pads, so each row needs one correction. They do not add up to zero,
// and the sender sends their total instead.

import { sumCollect, sumCorrect } from '#kernels/switching';
import { countBits } from '../../blocks/bits.ts';
import {
  openOtReceiver,
  openOtSender,
  receiveCorrections,
  sendCorrections,
  type Transfers,
} from '../../blocks/random-ot/index.ts';
import { readWide, WIDE_BYTES, wideRows, writeWide } from '../../blocks/wide-integers.ts';
import { PsiError, type Run } from '../../runtime/index.ts';
import { expect, message, type Role, send } from '../../wire/index.ts';
import {
  CHARACTERISTIC_METHODS,
  learnCount,
  receiveCharacteristic,
  reportCount,
  sendCharacteristic,
} from '../characteristic/index.ts';
import { type ExactTotals, OPPRF, opprf, receiveExactTotals, sendExactTotals } from '../opprf/index.ts';
import {
  announceColumns,
  type ColumnFormat,
  checkValues,
  decimalsOf,
  defineOperation,
  type KeySet,
  known,
  type Operation,
  type Outcome,
  type PairOptions,
  parseColumnFormats,
  readWideColumns,
  type Session,
  VALUE_OPTIONS,
  type ValueOptions,
  type WideColumn,
} from '../session/index.ts';

const PadTotals = message.raw('sum.pad-totals');
const Sums = message.raw('sum.sums');

/** The count of common keys, and the total of each column over them. */
export interface SumResult {
  count: number;
  /** In each column's smallest unit. */
  sums: Record<string, bigint>;
  decimals: Record<string, number>;
}

type SumSession = Session<ColumnFormat[]>;

function transfersOf({ senderSize, agreed: columns }: SumSession): Transfers {
  return { phase: 'summing', count: senderSize, bytes: WIDE_BYTES * columns.length };
}

function resultOf(columns: readonly ColumnFormat[], count: number, sums: readonly bigint[]): SumResult {
  const named = Object.fromEntries(columns.map(({ name }, column) => [name, sums[column]]));
  return { count, sums: named, decimals: decimalsOf(columns) };
}

async function* sendByCharacteristic(session: SumSession, columns: WideColumn[]): Role {
  const { run } = session;
  const transfers = transfersOf(session);
  const order = yield* sendCharacteristic(session, session.keys.digests);

  const totals = run.allocate(transfers.bytes);
  const ots = yield* openOtSender(run);
  yield* sendCorrections(run, ots, transfers, async ({ start, count }, flips, pads0, pads1) => {
    const values = run.secret(wideRows(columns, order.subarray(start, start + count)));
    const step = { values, flips, pads0, pads1, count, columns: columns.length, totals };
    const { corrections } = await sumCorrect(run, step);
    run.wipe(values);
    return corrections;
  });
  yield* send(PadTotals, await totals.read());
}

async function* receiveByCharacteristic(session: SumSession): Role<ExactTotals> {
  const { run, senderSize, agreed: columns } = session;
  const transfers = transfersOf(session);
  const characteristic = yield* receiveCharacteristic(session, session.keys.digests);

  const totals = run.allocate(transfers.bytes);
  const ots = yield* openOtReceiver(run, senderSize, session);
  yield* receiveCorrections(run, ots, transfers, characteristic, ({ count }, choices, pads, corrections) =>
    sumCollect(run, { choices, pads, corrections, count, columns: columns.length, totals }),
  );
  const pads = readWide(yield* expect(PadTotals, { exactly: transfers.bytes }));
  const sums = readWide(await totals.read()).map((total, column) => BigInt.asIntN(128, total - pads[column]));
  return { count: countBits(characteristic), sums };
}

async function* sender(session: SumSession, columns: WideColumn[]): Role<Outcome<Partial<SumResult>>> {
  yield* (session.method === OPPRF ? sendExactTotals : sendByCharacteristic)(session, columns);
  if (!session.mutual) return known({});
  const count = yield* learnCount(session);
  const sums = readWide(yield* expect(Sums, { exactly: WIDE_BYTES * columns.length }));
  return known(resultOf(columns, count, sums));
}

async function* receiver(session: SumSession): Role<Outcome<SumResult>> {
  const { method, mutual, agreed: columns } = session;
  const { count, sums } = yield* method === OPPRF
    ? receiveExactTotals(session, columns)
    : receiveByCharacteristic(session);
  if (mutual) {
    yield* reportCount(count);
    yield* send(Sums, writeWide(sums));
  }
  return known(resultOf(columns, count, sums));
}

function prepare(keys: KeySet, options: ValueOptions, run: Run): WideColumn[] {
  return readWideColumns(run, keys, options, 'sum');
}

function agree(fromSender: unknown): ColumnFormat[] {
  const columns = parseColumnFormats(fromSender);
  if (columns.length > 0) return columns;
  throw new PsiError(
    'INVALID_INPUT',
    `The sender's "values" has no column to add up. Give it one, or use cardinality.`,
  );
}

/**
 * The receiver learns how many keys the sides share, and the totals of the sender's values over them.
 *
 * @example
 * // One side:
 * await sum.send(channel, customers, { values: { spend } });
 * // The other:
 * const { count, sums } = await sum.receive(channel, visitors);
 * @throws {PsiError} `INVALID_INPUT` for a bad key, value or option. `MISMATCH` if the sides disagree, or one demands
 * `security: 'malicious'`. `LIMIT` for too large a set. `PROTOCOL`, `CONNECTION`, `TIMEOUT` or `ABORTED`.
 */
export const sum: Operation<
  PairOptions & ValueOptions,
  Partial<SumResult>,
  PairOptions,
  SumResult
> = /* @__PURE__ */ defineOperation<
  PairOptions & ValueOptions,
  WideColumn[],
  Partial<SumResult>,
  PairOptions,
  undefined,
  SumResult,
  ColumnFormat[]
>(
  {
    name: 'sum',
    methods: { ...CHARACTERISTIC_METHODS, opprf },
    allowsMutual: true,
    agree,
    describe: (columns) => ({ decimals: decimalsOf(columns) }),
  },
  { options: VALUE_OPTIONS, check: checkValues, prepare, announce: announceColumns, role: sender },
  { role: receiver },
);
