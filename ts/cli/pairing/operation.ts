// Which operation the flags ask for, and the library's options for this side of it.
import { isKinds, listKinds, listNormalizers, loadRules, packKeys } from '../../blocks/keys/index.ts';
import type { PairOptions, ValueOptions } from '../../pair/index.ts';
import {
  type Channel,
  ignore,
  type Key,
  type Kinds,
  type Normalize,
  PsiError,
  type Source,
  withRun,
} from '../../runtime/index.ts';
import type { Selection } from '../../table/index.ts';
import { channelPair } from '../../wire/index.ts';
import { usage } from '../errors.ts';
import type { OwnFile } from '../own-file.ts';
import type { PairResult } from './results.ts';

export const OPERATIONS = {
  intersection: 'intersection',
  cardinality: 'cardinality',
  sum: 'sum',
  totals: 'totals',
  union: 'union',
  shares: 'shares',
  'private-id': 'privateId',
  predicate: 'predicate',
} as const;

export type OperationName = keyof typeof OPERATIONS;
type CallOptions = Omit<PairOptions, 'normalize'> & { normalize: Normalize | Kinds };
export type PairCall = (channel: Channel, keys: Source<Key>, options: CallOptions) => Promise<PairResult>;

export interface OperationFlags extends Pick<ValueOptions, 'repeats'> {
  as: 'sender' | 'receiver';
  value?: string[];
  decimals?: number;
  decimalMark?: '.' | ',';
  valueBits?: '32' | '64';
  items?: boolean;
  match?: string[];
}

export async function loadCall(name: OperationName, { as }: OperationFlags): Promise<PairCall> {
  const operation = (await import('../../pair/index.ts'))[OPERATIONS[name]];
  return (as === 'sender' ? operation.send : operation.receive) as PairCall;
}

export function checkFlags(name: OperationName, flags: OperationFlags, hasWhere: boolean): void {
  const hasValues = flags.value !== undefined;
  const sendsValues = (name === 'sum' || name === 'shares') && flags.as === 'sender';
  if (flags.items && name !== 'shares') throw usage('--items is for shares only.');
  if (flags.match && name !== 'intersection' && name !== 'totals')
    throw usage(
      '--match is for intersection and totals. To count or add up by any of several keys, run totals.',
    );
  if (flags.valueBits && name !== 'predicate') throw usage('--value-bits is for predicate only.');
  if (name === 'predicate') {
    if (hasValues === hasWhere) throw usage('In a predicate, one side gives --value, and the other --where.');
  } else if (hasWhere) {
    throw usage('--where is for predicate only.');
  } else if (hasValues && !sendsValues && !(name === 'totals' && flags.as === 'sender')) {
    throw usage('--value is for the sender of sum, totals or shares, and for one side of predicate.');
  } else if (sendsValues && !hasValues && !flags.items) {
    throw usage(`The sender of ${name} needs --value COLUMN.`);
  }
  if (!hasValues && (flags.decimals ?? flags.decimalMark ?? flags.repeats ?? flags.valueBits) !== undefined) {
    throw usage('--decimals, --decimal-mark, --repeats and --value-bits are for the side with --value.');
  }
}

function narrow(name: string, column: BigInt64Array): Int32Array {
  const index = column.findIndex((value) => value !== BigInt.asIntN(32, value));
  if (index < 0) return Int32Array.from(column, Number);
  throw new PsiError(
    'INVALID_INPUT',
    `The value in column "${name}" does not fit in 32 bits. Drop --value-bits.`,
    { index },
  );
}

/** A column's width is public, so it follows from a flag, and never from the values. */
export function valueOptions(
  name: OperationName,
  flags: OperationFlags,
  { values, decimals }: Selection,
): Partial<ValueOptions> {
  if (!flags.value && !(name === 'shares' && flags.as === 'sender')) return {};
  const columns = Object.entries(values).map(([column, wide]) => [
    column,
    flags.valueBits === '32' ? narrow(column, wide) : wide,
  ]);
  return { values: Object.fromEntries(columns), decimals, repeats: flags.repeats };
}

/** Finds this side's own mistakes now, so that nobody waits for a peer only to hear of them. */
export async function checkOwnInput(call: PairCall, file: OwnFile, options: CallOptions): Promise<void> {
  const normalizers = isKinds(options.normalize)
    ? listKinds(options.normalize).flatMap(([, parts]) => parts)
    : listNormalizers(options.normalize);
  for (const normalize of normalizers) await loadRules({ ...options, normalize });
  await call(channelPair()[0], file.selection.keys, { ...options, signal: AbortSignal.abort() }).catch(
    (error: unknown) => {
      if (!(error instanceof PsiError && error.code === 'ABORTED')) throw error;
    },
  );
  if (options.dateOrder || !normalizers.includes('date')) return;
  await withRun(options, async (run) => {
    for await (const _ of packKeys(run, file.selection.keys, { ...options, onSkip: undefined }));
  });
}

/**
 * Takes `totals` as far as its terms, against an empty set in this process. A file that does not fit its announced
 * size or its noise then spends none of a budget.
 */
export async function rehearseTotals(
  call: PairCall,
  file: OwnFile,
  options: CallOptions,
  { as }: OperationFlags,
): Promise<void> {
  const peer = await loadCall('totals', { as: as === 'sender' ? 'receiver' : 'sender' });
  const settled = new Error('The terms are settled.');
  const [near, far] = channelPair();
  const { normalize, country } = options;
  peer(far, [], { normalize, country }).catch(ignore);
  const onTerms = (): Promise<void> => Promise.reject(settled);
  await call(near, file.selection.keys, { ...options, onSkip: undefined, onTerms }).catch(
    (error: unknown) => {
      if (error !== settled) throw error;
    },
  );
}
