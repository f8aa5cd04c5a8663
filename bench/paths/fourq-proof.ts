import { oprfPath } from '../cases/oprf-paths.ts';
import type { HotPath } from './hot-path.ts';

// Three weighted sums, in which a point takes an addition of 7 products for each 8 bits of its weight.
export const path: HotPath = oprfPath('FourQ: prove and verify', 'fourq', 'proof', {
  products: 3 * 7 * 16,
  squarings: 0,
});
