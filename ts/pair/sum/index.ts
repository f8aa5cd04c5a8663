// The sums of the sender's values over the intersection (Garimella et al. 2021, Figure 11), modulo 2^128.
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
import { PsiError, type Run, viewOf } from '../../runtime/index.ts';
import { expect, message, type Role, send } from '../../wire/index.ts';
import {
  CHARACTERISTIC_METHODS,
  learnCount,
  receiveCharacteristic,
  reportCount,
  sendCharacteristic,
} from '../characteristic/index.ts';
import {
  type ColumnTerms,
  checkValues,
  columnTerms,
  decimalsOf,
  defineOperation,
  type KeySet,
  known,
  type Operation,
  type Outcome,
  type PairOptions,
  parseColumnTerms,
  readWideColumns,
  type Session,
  VALUE_OPTIONS,
  type ValueOptions,
  type WideColumn,
} from '../session/index.ts';

const PadTotals = message.raw('sum.pad-totals');
const Sums = message.raw('sum.sums');

const SUM_BYTES = 16;

export interface SumResult {
  count: number;
  /** In each column's smallest unit. */
  sums: Record<string, bigint>;
  decimals: Record<string, number>;
}

type SumSession = Session<ColumnTerms[]>;

function transfersOf({ senderSize, agreed: columns }: SumSession): Transfers {
  return { phase: 'summing', count: senderSize, bytes: SUM_BYTES * columns.length };
}

/** The values of some keys as rows of signed 128-bit integers. */
function wideRows(columns: readonly WideColumn[], numbers: Uint32Array): Int32Array {
  const rows = new Int32Array(4 * columns.length * numbers.length);
  columns.forEach(({ values, carries }, column) => {
    const words = new Int32Array(values.buffer);
    numbers.forEach((number, row) => {
      const at = 4 * (row * columns.length + column);
      rows[at] = words[2 * number];
      rows[at + 1] = words[2 * number + 1];
      rows[at + 2] = (rows[at + 1] >> 31) + (carries?.[number] ?? 0);
      rows[at + 3] = rows[at + 2] >> 31;
    });
  });
  return rows;
}

function readSums(bytes: Uint8Array): bigint[] {
  const view = viewOf(bytes);
  return Array.from({ length: bytes.length / SUM_BYTES }, (_, column) => {
    const at = SUM_BYTES * column;
    return (view.getBigInt64(at + 8, true) << 64n) + view.getBigUint64(at, true);
  });
}

function writeSums(sums: readonly bigint[]): Uint8Array {
  return new Uint8Array(BigInt64Array.from(sums.flatMap((sum) => [sum, sum >> 64n])).buffer);
}

function resultOf(columns: readonly ColumnTerms[], count: number, sums: readonly bigint[]): SumResult {
  const named = Object.fromEntries(columns.map(({ name }, column) => [name, sums[column]]));
  return { count, sums: named, decimals: decimalsOf(columns) };
}

async function* sender(session: SumSession, columns: WideColumn[]): Role<Outcome<Partial<SumResult>>> {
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

  if (!session.mutual) return known({});
  const count = yield* learnCount(session);
  return known(resultOf(columns, count, readSums(yield* expect(Sums, { exactly: transfers.bytes }))));
}

async function* receiver(session: SumSession): Role<Outcome<SumResult>> {
  const { run, senderSize, agreed: columns } = session;
  const transfers = transfersOf(session);
  const characteristic = yield* receiveCharacteristic(session, session.keys.digests);

  const totals = run.allocate(transfers.bytes);
  const ots = yield* openOtReceiver(run, senderSize, session);
  yield* receiveCorrections(run, ots, transfers, characteristic, ({ count }, choices, pads, corrections) =>
    sumCollect(run, { choices, pads, corrections, count, columns: columns.length, totals }),
  );
  const pads = readSums(yield* expect(PadTotals, { exactly: transfers.bytes }));
  const sums = readSums(await totals.read()).map((total, column) => BigInt.asIntN(128, total - pads[column]));

  const count = countBits(characteristic);
  if (session.mutual) {
    yield* reportCount(count);
    yield* send(Sums, writeSums(sums));
  }
  return known(resultOf(columns, count, sums));
}

function prepare(keys: KeySet, options: ValueOptions, run: Run): WideColumn[] {
  return readWideColumns(run, keys, options, 'sum');
}

function agree(senderTerms: unknown): ColumnTerms[] {
  const columns = parseColumnTerms(senderTerms);
  if (columns.length > 0) return columns;
  throw new PsiError(
    'INVALID_INPUT',
    `The sender's "values" has no column to add up. Give it one, or use cardinality.`,
  );
}

/** The receiver learns how many keys the sides share, and the totals of the sender's values over them. */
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
  ColumnTerms[]
>(
  { name: 'sum', methods: CHARACTERISTIC_METHODS, allowsMutual: true, agree },
  { options: VALUE_OPTIONS, check: checkValues, prepare, terms: columnTerms, role: sender },
  { role: receiver },
);
