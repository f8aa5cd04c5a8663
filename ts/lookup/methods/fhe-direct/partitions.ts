// The sender's preprocessing: Chen, Laine and Rindal (2017), Figure 4, steps 1 and 4.
import kernels from '#kernels/fhe';
import { freshSeed, polynomialBytes, termCount } from '../../../blocks/fhe/index.ts';
import { requireMemory } from '../../../blocks/memory.ts';
import { into, PsiError, type Region, type Run, scratch, sharedBytes } from '../../../runtime/index.ts';
import type { Records } from '../../set/records.ts';
import { locate, PLACE_BYTES } from './places.ts';
import { binsOf, depthOf, type Plan } from './plan.ts';

const BATCH_ITEMS = 1 << 15;
/** The padded bins lie in Wasm's memory while they are filled. */
const MAX_CELL_BYTES = 2 ** 30;

const cellBytes = (plan: Plan): number => 4 * plan.bundles * depthOf(plan) * plan.fhe.degree;

export function checkMemory(plan: Plan, size: number): void {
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
  plan: Plan,
  seed: Uint8Array,
  records: Records,
  space: Region,
): Promise<void> {
  const bins = binsOf(plan);
  const located = run.batches(records.count, BATCH_ITEMS, (start, end) =>
    locate(run, seed, bins, records.slice(start, end)),
  );
  let done = 0;
  for await (const places of located) {
    const count = places.length / PLACE_BYTES;
    const { status } = await run.call(kernels, 'fhe_direct_place', [
      places,
      count,
      plan.fhe.degree,
      bins,
      depthOf(plan),
      freshSeed(run),
      space.at(cellBytes(plan)),
      space,
    ]);
    if (status !== 0) {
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
  plan: Plan,
  seed: Uint8Array,
  records: Records,
): Promise<Uint8Array[]> {
  const { degree, plainModulus } = plan.fhe;
  const roots = termCount(plan.fhe) - 1;
  // The cells, and then each bin's load.
  const space = run.allocate(cellBytes(plan) + 4 * binsOf(plan));
  try {
    await fillBins(run, plan, seed, records, space);
    const partitions: Uint8Array[] = [];
    await run.each(plan.bundles * plan.partitions, 1, async (index) => {
      partitions[index] = sharedBytes(polynomialBytes(plan.fhe));
      await run.call(kernels, 'fhe_direct_expand', [
        degree,
        plainModulus,
        space.at(4 * index * roots * degree),
        roots,
        into(partitions[index]),
        scratch(8 * (2 * roots + 12)),
      ]);
    });
    return partitions;
  } finally {
    space.free();
  }
}
