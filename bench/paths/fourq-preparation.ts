import { oprfPath } from '../cases/oprf-paths.ts';
import type { HotPath } from './hot-path.ts';

// A norm counts as two squarings in GF(p).
export const path: HotPath = oprfPath('FourQ: preparation', 'fourq', 'preparation', {
  products: 363,
  squarings: 172,
  realProducts: 714,
  realSquarings: 535,
});
