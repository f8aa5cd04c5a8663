import { switchingRoute } from '#kernels/switching';
import type { Run } from '../../runtime/index.ts';
import { randomPermutation } from '../bins/index.ts';
import { forEachIndex } from '../loop.ts';

/** Steps of routing in one kernel call, which should take under 50 ms. A step costs two cache misses at worst. */
const ROUTING_STEPS = 1 << 19;

/** The size of the network of `wasm/switching/network.hpp` that picks `outputs` of `inputs` wires. */
export function switchCount(inputs: number, outputs: number): number {
  if (outputs === 0) return 0;
  let count = 0;
  for (let stride = 1; stride < inputs; stride *= 2) {
    const below = (end: number): number =>
      Math.floor(end / (2 * stride)) * stride + Math.min(end % (2 * stride), stride);
    const outwardEnd = Math.min(Math.max(inputs - 2 * stride, 0), Math.ceil(outputs / stride) * stride);
    count += below(inputs - stride) + below(outwardEnd);
  }
  return count;
}

/** A bit for each switch, such that output i, for i below `outputs`, is input `permutation[i]`. */
export async function route(run: Run, permutation: Uint32Array, outputs: number): Promise<Uint8Array> {
  const inputs = permutation.length;
  const settingBytes = Math.ceil(switchCount(inputs, outputs) / 8);
  if (settingBytes === 0) return new Uint8Array(0);
  const cursor = run.allocate(switchingRoute.bytes('saved'));
  const work = run.allocate(switchingRoute.bytes('work', { inputs }));
  const settings = run.allocate(settingBytes);
  await work.write(0, permutation);
  const step = { saved: cursor, work, inputs, outputs, settings, steps: ROUTING_STEPS };
  for (let levels = 1; levels > 0; ) levels = (await switchingRoute(run, step)).value;
  const bits = run.secret(await settings.read());
  for (const region of [cursor, work, settings]) region.free();
  return bits;
}

/**
 * A permutation of the inputs that begins with the `wanted` ones, in uniformly random order.
 * Random switch settings would not be uniform.
 */
export async function drawSelection(
  run: Run,
  inputs: number,
  wanted: number,
  isWanted: (input: number) => boolean,
): Promise<Uint32Array> {
  const shuffled = await randomPermutation(run, inputs);
  const selection = run.secret(new Uint32Array(inputs));
  let [front, back] = [0, wanted];
  await forEachIndex(run, inputs, (at) => {
    selection[isWanted(shuffled[at]) ? front++ : back++] = shuffled[at];
  });
  return selection;
}
