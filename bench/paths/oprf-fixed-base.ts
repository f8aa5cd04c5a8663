import { oprfPath } from '../cases/oprf-paths.ts';
import type { HotPath } from './hot-path.ts';

// Each sum is of blinding, evaluating and finalizing.
export const path: HotPath = oprfPath(
  'OPRF with a fixed base: blind, evaluate and finalize',
  'ristretto255',
  'query',
  { products: 465 + 1356 + 418, squarings: 767 + 1253 + 512 },
);
