// Random OTs from OT extension.
import { compareHashBits } from '#kernels/compare';
import { Pipeline, type Run } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import { bitRange } from '../bits.ts';
import {
  type CotBatch,
  type CotReceiver,
  type CotSender,
  receiveRandomOt,
  sendRandomOt,
} from '../ot/index.ts';
import { padArguments } from '../ot/pads.ts';
import type { Drawn, OtReceiver, OtSender, Pads, Source } from './source.ts';

/** OTs extended at once, while the ones before them are hashed, and OTs in one kernel call. */
const CHUNK = 1 << 18;
const BATCH = 1 << 16;

const newPlane = (run: Run, count: number): Uint8Array => run.secret(new Uint8Array(count / 8));

/** Hashes `count` OTs to pads of one bit, straight into the planes that `results` names for each range. */
async function* hashToBits(
  run: Run,
  hashKey: Uint8Array,
  count: number,
  extend: (start: number, end: number) => Role<CotBatch>,
  results: (start: number, end: number) => { zero: Uint8Array; delta?: Uint8Array; one?: Uint8Array },
): Role {
  const pipeline = new Pipeline(run);
  for (let start = 0; start < count; start += CHUNK) {
    const end = Math.min(count, start + CHUNK);
    const batch = yield* extend(start, end);
    run.secret(batch.blocks);
    const hashed = run.each(end - start, BATCH, (from, to) =>
      compareHashBits(run, {
        ...padArguments(hashKey, batch, from, to),
        bytes: (to - from) / 8,
        ...results(start + from, start + to),
      }),
    );
    await pipeline.push(hashed.finally(() => run.wipe(batch.blocks)));
  }
  await pipeline.drain();
}

function sourceOf<Result>(
  run: Run,
  drawBits: (count: number) => Role<Result>,
  drawBytes: (count: number, bytes: number) => Role<Result>,
): Source<Result> {
  return {
    isSilent: false,
    draw: (count, bits) => (bits === 1 ? drawBits(count) : drawBytes(count, bits / 8)),
    recycle: (...spent) => run.wipe(...spent),
  };
}

export function extendedSender(run: Run, cot: CotSender): OtSender {
  async function* drawBytes(count: number, bytes: number): Role<Pads> {
    const { zero, one } = yield* sendRandomOt(run, cot, { count, bytes });
    return { zero: run.secret(zero), one: run.secret(one) };
  }

  async function* drawBits(count: number): Role<Pads> {
    const [zero, one] = [newPlane(run, count), newPlane(run, count)];
    yield* hashToBits(
      run,
      cot.hashKey,
      count,
      (start, end) => cot.extend(end - start, 'random'),
      (start, end) => ({
        zero: bitRange(zero, start, end),
        delta: cot.delta,
        one: bitRange(one, start, end),
      }),
    );
    return { zero, one };
  }

  return sourceOf(run, drawBits, drawBytes);
}

export function extendedReceiver(run: Run, cot: CotReceiver): OtReceiver {
  async function* drawBytes(count: number, bytes: number): Role<Drawn> {
    const { choices, messages } = yield* receiveRandomOt(run, cot, { count, bytes });
    return { choices: run.secret(choices), pads: run.secret(messages) };
  }

  async function* drawBits(count: number): Role<Drawn> {
    const [choices, pads] = [newPlane(run, count), newPlane(run, count)];
    async function* extend(start: number, end: number): Role<CotBatch> {
      const batch = yield* cot.extend(end - start);
      choices.set(batch.choices, start / 8);
      run.wipe(batch.choices);
      return batch;
    }
    yield* hashToBits(run, cot.hashKey, count, extend, (start, end) => ({
      zero: bitRange(pads, start, end),
    }));
    return { choices, pads };
  }

  return sourceOf(run, drawBits, drawBytes);
}
