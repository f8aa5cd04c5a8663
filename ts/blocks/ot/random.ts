// Random OT over any source of correlated OTs: the messages and the choices are all drawn.
import { Pipeline, type Run } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import { bytesForBits } from '../bits.ts';
import type { CotReceiver, CotSender } from './correlated.ts';
import { hashBlocks, NO_OFFSET } from './pads.ts';

/** OTs extended at once, while the ones before them are hashed. */
const CHUNK = 1 << 18;

interface Shape {
  count: number;
  /** The length of each message. */
  bytes: number;
}

export async function* sendRandomOt(
  run: Run,
  cot: CotSender,
  { count, bytes }: Shape,
): Role<{ zero: Uint8Array; one: Uint8Array }> {
  const zero = new Uint8Array(count * bytes);
  const one = new Uint8Array(count * bytes);
  const pipeline = new Pipeline(run);
  for (let start = 0; start < count; start += CHUNK) {
    const batch = yield* cot.extend(Math.min(CHUNK, count - start), 'random');
    run.secret(batch.blocks);
    const hashed = Promise.all([
      hashBlocks(run, cot.hashKey, batch, { offset: NO_OFFSET, bytes, pads: zero.subarray(start * bytes) }),
      hashBlocks(run, cot.hashKey, batch, { offset: cot.delta, bytes, pads: one.subarray(start * bytes) }),
    ]);
    await pipeline.push(hashed.finally(() => run.wipe(batch.blocks)));
  }
  await pipeline.drain();
  return { zero, one };
}

export async function* receiveRandomOt(
  run: Run,
  cot: CotReceiver,
  { count, bytes }: Shape,
): Role<{ choices: Uint8Array; messages: Uint8Array }> {
  const choices = new Uint8Array(bytesForBits(count));
  const messages = new Uint8Array(count * bytes);
  const pipeline = new Pipeline(run);
  for (let start = 0; start < count; start += CHUNK) {
    const batch = yield* cot.extend(Math.min(CHUNK, count - start));
    run.secret(batch.blocks);
    choices.set(batch.choices, start / 8);
    batch.choices.fill(0);
    const pads = messages.subarray(start * bytes);
    const hashed = hashBlocks(run, cot.hashKey, batch, { offset: NO_OFFSET, bytes, pads });
    await pipeline.push(hashed.finally(() => run.wipe(batch.blocks)));
  }
  await pipeline.drain();
  return { choices, messages };
}
