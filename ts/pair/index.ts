// The entry 'veilset/pair'.

export { cardinality } from './cardinality/index.ts';
export {
  type Intersection,
  intersection,
  type LabelOptions,
  type RecordOptions,
} from './intersection/index.ts';
export { type Bound, type Bounds, type PredicateOptions, predicate, type Where } from './predicate/index.ts';
export { type PrivateIdResult, privateId } from './private-id/index.ts';
export type { NoiseTerms, PairOptions, PairTerms, ValueOptions } from './session/index.ts';
export { type SharesOptions, type SharesResult, shares } from './shares/index.ts';
export { type SumResult, sum } from './sum/index.ts';
export { type TotalsOptions, type TotalsReceiveOptions, type TotalsResult, totals } from './totals/index.ts';
export { union } from './union/index.ts';
