import { oprfPath } from '../cases/oprf-paths.ts';
import type { HotPath } from './hot-path.ts';

// Each sum is of blinding, evaluating and finalizing. A norm counts as two squarings in GF(p).
export const path: HotPath = oprfPath('FourQ: blind, evaluate and finalize', 'fourq', 'query', {
  products: 412 + 356 + 401,
  squarings: 14 + 172 + 14,
  realProducts: 26 + 714 + 26,
  realSquarings: 383 + 535 + 383,
});
