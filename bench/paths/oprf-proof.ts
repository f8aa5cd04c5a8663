import { oprfPath } from '../cases/oprf-paths.ts';
import type { HotPath } from './hot-path.ts';

// Three weighted sums, in which a point takes an addition of 7 products for each 8 bits of its weight.
export const path: HotPath = oprfPath('OPRF: prove and verify', 'ristretto255', 'proof', {
  products: 3 * 7 * 32,
  squarings: 0,
});
