// The sender's preprocessing: Chen, Laine and Rindal (2017), Figure 4, steps 1 and 4.
import { fheDirectExpand, fheDirectPlace } from '#kernels/fhe';
import { freshSeed, polynomialBytes, termCount } from '../../../blocks/fhe/index.ts';
import { requireMemory } from '../../../blocks/memory.ts';
import { PsiError, type Region, type Run, sharedBytes } from '../../../runtime/index.ts';
import type { Records } from '../../set/records.ts';
import { locate, PLACE_BYTES } from './places.ts';
import { binsOf, type DirectPlan, depthOf } from './plan.ts';

const BATCH_ITEMS = 1 << 15;
/** The padded bins lie in Wasm's memory while they are filled. */
const MAX_CELL_BYTES = 2 ** 30;

function shapeOf(plan: DirectPlan): { degree: number; binCount: number; depth: number } {
  return { degree: plan.fhe.degree, binCount: binsOf(plan), depth: depthOf(plan) };
}

const cellBytes = (plan: DirectPlan): number => fheDirectPlace.bytes('cells', shapeOf(plan));

export function checkMemory(plan: DirectPlan, size: number): void {
  const [work, advice] = [
    `Preparing ${size} items for 'fhe-direct'`,
    "Split the set, or use 'fhe' with shards.",
  ];
  if (cellBytes(plan) > MAX_CELL_BYTES) {
    const problem = `needs about ${Math.ceil(cellBytes(plan) / 1e6)} MB of memory for its bins, over the limit of 1 GB`;
    throw new PsiError('LIMIT', `${work} ${problem}. ${advice}`);
  }
  requireMemory(cellBytes(plan) + plan.bundles * plan.partitions * polynomialBytes(plan.fhe), work, advice);
}

/** Every bin, padded, in a uniformly random order. Where an item stands says nothing of the others. */
async function fillBins(
  run: Run,
  plan: DirectPlan,
  seed: Uint8Array,
  records: Records,
  { cells, loads }: { cells: Region; loads: Region },
): Promise<void> {
  const bins = binsOf(plan);
  const located = run.batches(records.count, BATCH_ITEMS, (start, end) =>
    locate(run, seed, bins, records.slice(start, end)),
  );
  let done = 0;
  for await (const places of located) {
    const count = places.length / PLACE_BYTES;
    const { ok } = await fheDirectPlace(run, {
      ...shapeOf(plan),
      places,
      count,
      seed: freshSeed(run),
      loads,
      cells,
    });
    if (!ok) {
      throw new PsiError(
        'LIMIT',
        'The items did not fit into their hash table, which happens by chance less than once in 2^40 times. Try again.',
      );
    }
    done += count;
    run.progress('hashing', done, records.count);
  }
}

/** By bundle and then by partition: a row of slots for each coefficient, lowest first. */
export async function buildPartitions(
  run: Run,
  plan: DirectPlan,
  seed: Uint8Array,
  records: Records,
): Promise<Uint8Array[]> {
  const { degree, plainModulus } = plan.fhe;
  const roots = termCount(plan.fhe) - 1;
  const cells = run.allocate(cellBytes(plan));
  const loads = run.allocate(fheDirectPlace.bytes('loads', shapeOf(plan)));
  try {
    await fillBins(run, plan, seed, records, { cells, loads });
    const partitions: Uint8Array[] = [];
    await run.each(plan.bundles * plan.partitions, 1, async (index) => {
      partitions[index] = sharedBytes(polynomialBytes(plan.fhe));
      await fheDirectExpand(run, {
        degree,
        t: plainModulus,
        roots: cells.at(4 * index * roots * degree),
        count: roots,
        coefficients: partitions[index],
      });
    });
    return partitions;
  } finally {
    cells.free();
    loads.free();
  }
}
