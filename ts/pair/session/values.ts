import { NONE } from '../../blocks/bins/index.ts';
import { describeType } from '../../blocks/keys/index.ts';
import type { WideValues } from '../../blocks/wide-integers.ts';
import { type Checks, copyOfList, is, PsiError, type Run } from '../../runtime/index.ts';
import { MAX_KEYS } from './key-set.ts';
import type { Announcement, KeySet, ValueOptions } from './types.ts';

export const VALUE_OPTIONS: Checks = {
  values: is.anything,
  decimals: is.object,
  repeats: is.oneOf('sum', 'max', 'min'),
};

const MAX_COLUMNS = 4096;
const MAX_DECIMALS = 38;
const WORD = 2 ** 32;

type Repeats = NonNullable<ValueOptions['repeats']>;

/** What is public about a column. */
export interface ColumnFormat {
  readonly name: string;
  readonly decimals: number;
  readonly bits: 32 | 64;
}

export interface Column extends ColumnFormat {
  /** One for each distinct key. */
  readonly values: BigInt64Array;
}

export type WideColumn = Column & WideValues;

function invalid(message: string, index?: number): PsiError {
  return new PsiError('INVALID_INPUT', message, { index });
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]';
}

function isDecimals(value: unknown): value is number {
  return Number.isInteger(value) && (value as number) >= 0 && (value as number) <= MAX_DECIMALS;
}

/** Unlike `instanceof`, this also knows arrays from another realm. */
function typedArrayName(value: unknown): string | undefined {
  return ArrayBuffer.isView(value) ? (value as Uint8Array)[Symbol.toStringTag] : undefined;
}

function columnLabel(name: string): string {
  return `values[${JSON.stringify(name)}]`;
}

function checkColumn(name: string, column: ArrayLike<unknown>, keyCount?: number): void {
  const type = typedArrayName(column);
  if (!Array.isArray(column) && type !== 'Int32Array' && type !== 'BigInt64Array') {
    throw invalid(`${columnLabel(name)} must be an array of integers, an Int32Array or a BigInt64Array.`);
  }
  if (keyCount !== undefined && column.length !== keyCount) {
    throw invalid(
      `${columnLabel(name)} has ${column.length} values for ${keyCount} keys. Give one for each key.`,
    );
  }
}

/** Checks all but the integers themselves. Lengths are checked once the keys are counted. */
export function checkValues({ values, decimals = {} }: Partial<ValueOptions>, keyCount?: number): void {
  if (!isRecord(values)) {
    throw invalid(
      `The option "values" must be an object of columns, such as { spend: [120, 80] }, but is ${describeType(values)}.`,
    );
  }
  const count = Object.keys(values).length;
  if (count > MAX_COLUMNS) {
    throw new PsiError('LIMIT', `"values" has ${count} columns, and a run takes at most ${MAX_COLUMNS}.`);
  }
  for (const [name, column] of Object.entries(values)) checkColumn(name, column, keyCount);
  for (const [name, places] of Object.entries(decimals)) {
    const label = `decimals[${JSON.stringify(name)}]`;
    if (!Object.hasOwn(values, name)) throw invalid(`${label} names no column of "values".`);
    if (!isDecimals(places)) throw invalid(`${label} must be an integer from 0 to ${MAX_DECIMALS}.`);
  }
}

/** The options with copies of their columns, which are read long after the call has returned. */
export function withOwnValues<Options extends object>(run: Run, options: Options): Options {
  if (!('values' in options) || !isRecord(options.values)) return options;
  const columns = Object.entries(options.values).map(([name, column]) => {
    const copy = copyOfList(column, MAX_KEYS);
    return [name, ArrayBuffer.isView(copy) ? run.secret(copy) : copy];
  });
  return { ...options, values: Object.fromEntries(columns) };
}

function describeBadValue(value: unknown): string {
  if (typeof value === 'bigint') return 'does not fit in a signed 64-bit integer';
  if (typeof value !== 'number') return `must be an integer, but is ${describeType(value)}`;
  if (Number.isInteger(value)) return 'is too large for a number to be exact. Pass a bigint';
  if (!Number.isFinite(value)) return 'is not a finite number';
  return 'has a fraction. Scale the column to integers, and set "decimals"';
}

function readIntegers(run: Run, name: string, column: ArrayLike<unknown>): BigInt64Array {
  if (typedArrayName(column) === 'BigInt64Array')
    return run.secret(new BigInt64Array(column as BigInt64Array));
  const { length } = column;
  const integers = run.secret(new BigInt64Array(length));
  const words = new Int32Array(integers.buffer);
  for (let index = 0; index < length; index++) {
    const value = column[index];
    if (typeof value === 'number' && Number.isSafeInteger(value)) {
      words[2 * index] = value;
      words[2 * index + 1] = Math.floor(value / WORD);
    } else if (typeof value === 'bigint' && BigInt.asIntN(64, value) === value) {
      integers[index] = value;
    } else {
      throw invalid(`${columnLabel(name)}[${index}] ${describeBadValue(value)}.`, index);
    }
  }
  return integers;
}

function refuseRepeats({ numbers, count, skipped }: KeySet): void {
  if (count + skipped === numbers.length) return;
  let seen = 0;
  const index = numbers.findIndex((number) => number !== NONE && number !== seen++);
  throw invalid(
    `keys[${index}] repeats an earlier key. Set "repeats" to 'sum', 'max' or 'min' to say how their values combine.`,
    index,
  );
}

function combine(run: Run, keys: KeySet, given: BigInt64Array, repeats?: Repeats): WideValues {
  if (keys.count === given.length) return { values: given };
  const values = run.secret(new BigInt64Array(keys.count));
  const carries = run.secret(new Int32Array(keys.count));
  for (let index = 0, seen = 0; index < given.length; index++) {
    const number = keys.numbers[index];
    if (number === NONE) continue;
    const value = given[index];
    const held = values[number];
    if (number === seen) {
      values[seen++] = value;
    } else if (repeats === 'sum') {
      const total = held + value;
      values[number] = total;
      if (values[number] !== total) carries[number] = carries[number] + (total > 0n ? 1 : -1);
    } else if (repeats === 'max' ? value > held : value < held) {
      values[number] = value;
    }
  }
  run.wipe(given);
  return { values, carries };
}

/** Checks the columns, and gives each distinct key one value. They come sorted by name. */
export function readWideColumns(
  run: Run,
  keys: KeySet,
  options: ValueOptions,
  defaultRepeats?: Repeats,
): WideColumn[] {
  checkValues(options, keys.numbers.length);
  const { values, decimals = {}, repeats = defaultRepeats } = options;
  if (!repeats) refuseRepeats(keys);
  return Object.keys(values)
    .sort()
    .map((name) => {
      const given = readIntegers(run, name, values[name]);
      return {
        name,
        decimals: Object.hasOwn(decimals, name) ? decimals[name] : 0,
        bits: typedArrayName(values[name]) === 'Int32Array' && repeats !== 'sum' ? 32 : 64,
        ...combine(run, keys, given, repeats),
      };
    });
}

/** As `readWideColumns`, for operations in which each key's total must fit in 64 bits. */
export function readColumns(run: Run, keys: KeySet, options: ValueOptions): Column[] {
  const columns = readWideColumns(run, keys, options);
  for (const { name, carries } of columns) {
    const number = carries?.findIndex((carry) => carry !== 0) ?? -1;
    if (number < 0) continue;
    const index = keys.numbers.indexOf(number);
    throw invalid(
      `The values of keys[${index}] and its repeats in column ${JSON.stringify(name)} add up to more than a signed 64-bit integer holds.`,
      index,
    );
  }
  return columns;
}

export function announceColumns(columns: readonly ColumnFormat[]): Announcement {
  return columns.map(({ name, decimals, bits }) => ({ name, decimals, bits }));
}

/** Reads what `announceColumns` wrote, which may have come from the peer. */
export function parseColumnFormats(terms: unknown): ColumnFormat[] {
  const isColumn = (column: unknown, index: number, all: ColumnFormat[]): boolean =>
    isRecord(column) &&
    typeof column.name === 'string' &&
    isDecimals(column.decimals) &&
    (column.bits === 32 || column.bits === 64) &&
    (index === 0 || all[index - 1].name < column.name);
  if (Array.isArray(terms) && terms.length <= MAX_COLUMNS && terms.every(isColumn)) return terms;
  throw new PsiError('PROTOCOL', 'The peer sent a malformed list of columns. Check that it runs veilset.');
}

export function decimalsOf(columns: readonly ColumnFormat[]): Record<string, number> {
  return Object.fromEntries(columns.map(({ name, decimals }) => [name, decimals]));
}
