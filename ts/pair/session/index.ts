export { mismatch } from './greeting.ts';
export { areRepeats, DIGEST_BYTES, deriveSeed, digestRows } from './key-set.ts';
export { type KindSizes, kindSizes, parseKindSizes } from './kinds.ts';
export { itemOf } from './labels.ts';
export { toMatches } from './matches.ts';
export { eitherIsEmpty } from './method.ts';
export { defineOperation, known } from './operation.ts';
export type * from './types.ts';
export {
  announceColumns,
  type Column,
  type ColumnFormat,
  checkValues,
  decimalsOf,
  parseColumnFormats,
  readColumns,
  readWideColumns,
  VALUE_OPTIONS,
  type WideColumn,
} from './values.ts';
