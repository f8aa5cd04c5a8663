// What the hot paths of the OPRF suites share: their work, and floors in field operations.
import { pointsFor } from '../../ts/blocks/group/index.ts';
import { packKeys } from '../../ts/blocks/keys/index.ts';
import { generateKey, OUTPUT_BYTES } from '../../ts/blocks/oprf/index.ts';
import { curveFieldRepeat, fourqFieldRepeat } from '../../ts/generated/kernels/probes.ts';
import { SUITES } from '../../ts/lookup/suites/index.ts';
import type { SuiteName } from '../../ts/lookup/types.ts';
import { equalBytes, type Run } from '../../ts/runtime/index.ts';
import { addresses, check, fastest } from '../harness/measure.ts';
import type { HotPath, Prepared } from '../paths/hot-path.ts';

const ITEMS = 1024;
/** A round takes some tenths of a second. */
const REPEATS = 4;
const LANES = 4;

/** For one item, without what a batch shares. On FourQ, the first two are in GF(p^2), and the others in GF(p). */
interface Operations {
  products: number;
  squarings: number;
  realProducts?: number;
  realSquarings?: number;
}

async function floorMs(run: Run, suite: SuiteName, operations: Operations): Promise<number> {
  const { products, squarings, realProducts = 0, realSquarings = 0 } = operations;
  const groups = 64;
  const counts = { products: groups * products, squarings: groups * squarings };
  const real = { realProducts: groups * realProducts, realSquarings: groups * realSquarings };
  const { ms } = await fastest(5, async () => {
    await (suite === 'fourq' ? fourqFieldRepeat(run, { ...counts, ...real }) : curveFieldRepeat(run, counts));
  });
  return ms / (LANES * groups);
}

function describe({ products, squarings, realProducts, realSquarings }: Operations): string {
  const pair = (first: number, second: number): string =>
    `${first.toLocaleString('en-US')} products and ${second.toLocaleString('en-US')} squarings`;
  if (realProducts === undefined) return `${pair(products, squarings)} in the field.`;
  return `${pair(products, squarings)} in GF(p²), and ${pair(realProducts, realSquarings ?? 0)} in GF(p).`;
}

type Step = 'preparation' | 'query' | 'proof';

async function stepsOf(run: Run, name: SuiteName): Promise<Record<Step, () => Promise<boolean>>> {
  const suite = await SUITES[name].load();
  const { value: items } = await packKeys(run, addresses(ITEMS)).next();
  const key = generateKey();
  const publicKey = await suite.publicKey(run, key);
  const expected = await suite.evaluate(run, key, items, OUTPUT_BYTES);
  async function query(
    sent?: Uint8Array,
    answered?: Uint8Array,
  ): Promise<[blinded: Uint8Array, evaluated: Uint8Array, isRight: boolean]> {
    const { blinded, finalize } = await suite.blind(
      run,
      items,
      { total: ITEMS, trustsPublicKey: true },
      sent,
    );
    const evaluated = await suite.blindEvaluate(run, key, blinded);
    return [blinded, evaluated, equalBytes(await finalize(publicKey, evaluated, answered), expected)];
  }
  const points = [pointsFor(ITEMS), pointsFor(ITEMS)] as const;
  const [blinded, evaluated] = await query(...points);
  return {
    preparation: async () => equalBytes(await suite.evaluate(run, key, items, OUTPUT_BYTES), expected),
    query: async () => (await query())[2],
    proof: async () =>
      suite.verify(
        run,
        publicKey,
        blinded,
        evaluated,
        await suite.prove(run, key, blinded, evaluated, points[0]),
        points,
      ),
  };
}

export function oprfPath(title: string, suite: SuiteName, step: Step, operations: Operations): HotPath {
  return {
    title,
    unit: 'an item',
    floor: describe(operations),
    async prepare(run): Promise<Prepared> {
      const once = (await stepsOf(run, suite))[step];
      async function work(): Promise<void> {
        for (let repeat = 0; repeat < REPEATS; repeat++) check(await once(), title);
      }
      return { units: REPEATS * ITEMS, work, floorMs: () => floorMs(run, suite, operations) };
    },
  };
}
