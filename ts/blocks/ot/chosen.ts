// OT of the sender's own messages over any source of correlated OTs, in one round trip.
import { otOpen, otSeal } from '#kernels/ot';
import { Pipeline, type Run } from '../../runtime/index.ts';
import { expect, message, type Role, send } from '../../wire/index.ts';
import { assertLength, bitRange } from '../bits.ts';
import type { CotReceiver, CotSender } from './correlated.ts';
import { padArguments, padBatch } from './pads.ts';

const Sealed = message.raw('ot.sealed');

export async function* sendChosenOt(
  run: Run,
  cot: CotSender,
  { count, bytes, zero, one }: { count: number; bytes: number; zero: Uint8Array; one: Uint8Array },
): Role<void> {
  assertLength('zero', zero, count * bytes);
  assertLength('one', one, count * bytes);
  const batch = yield* cot.extend(count, 'chosen');
  run.secret(batch.blocks);
  const batches = run.batches(count, padBatch(bytes), (start, end) => {
    const [first, second] = [zero, one].map((all) => all.subarray(start * bytes, end * bytes));
    const messages = { count: end - start, bytes, zero: first, one: second };
    return otSeal(run, { ...padArguments(cot.hashKey, batch, start, end), delta: cot.delta, ...messages });
  });
  for await (const { sealed } of batches) yield* send(Sealed, sealed);
  run.wipe(batch.blocks);
}

export async function* receiveChosenOt(
  run: Run,
  cot: CotReceiver,
  { count, bytes, choices }: { count: number; bytes: number; choices: Uint8Array },
): Role<Uint8Array> {
  const batch = yield* cot.extend(count, choices);
  run.secret(batch.blocks);
  batch.choices.fill(0);
  const messages = new Uint8Array(count * bytes);
  const pipeline = new Pipeline(run);
  for (let start = 0; start < count; start += padBatch(bytes)) {
    const end = Math.min(count, start + padBatch(bytes));
    const sealed = yield* expect(Sealed, { exactly: 2 * (end - start) * bytes });
    await pipeline.push(
      otOpen(run, {
        ...padArguments(cot.hashKey, batch, start, end),
        choices: bitRange(choices, start, end),
        count: end - start,
        bytes,
        sealed,
        messages: messages.subarray(start * bytes, end * bytes),
      }),
    );
  }
  await pipeline.drain();
  run.wipe(batch.blocks);
  return messages;
}
