import { packKeys } from '../../ts/blocks/keys/index.ts';
import * as oprf from '../../ts/blocks/oprf/index.ts';
import { curveFieldRepeat } from '../../ts/generated/kernels/probes.ts';
import { equalBytes, type Run } from '../../ts/runtime/index.ts';
import { addresses, check, fastest } from '../harness/measure.ts';
import type { HotPath, Prepared } from './hot-path.ts';

const ITEMS = 1024;

/** Field operations for one item, counted from wasm/curve, without those of the shared inversion. */
const HASH = { products: 67, squarings: 512 };
const DECODE = { products: 25, squarings: 257 };
const MULTIPLY = { products: 1331, squarings: 996 };

const inQuery = (kind: keyof typeof HASH): number => HASH[kind] + 2 * DECODE[kind] + 3 * MULTIPLY[kind];

async function floorMs(run: Run): Promise<number> {
  const queries = 32;
  const counts = { products: queries * inQuery('products'), squarings: queries * inQuery('squarings') };
  const { ms } = await fastest(5, () => curveFieldRepeat(run, counts));
  return ms / (4 * queries);
}

export const path: HotPath = {
  title: 'OPRF: blind, evaluate and finalize',
  unit: 'an item',
  floor: `${inQuery('products').toLocaleString('en-US')} field products and ${inQuery('squarings').toLocaleString('en-US')} squarings.`,
  async prepare(run): Promise<Prepared> {
    const { value: items } = await packKeys(run, addresses(ITEMS)).next();
    const key = oprf.generateKey();
    const expected = await oprf.evaluate(run, 'verifiable', key, items);
    async function work(): Promise<void> {
      const { blinded, blinds } = await oprf.blind(run, 'verifiable', items);
      const evaluated = await oprf.blindEvaluate(run, key, blinded);
      check(equalBytes(await oprf.finalize(run, items, blinds, evaluated), expected), 'the OPRF');
    }
    return { units: ITEMS, work, floorMs: () => floorMs(run) };
  },
};
