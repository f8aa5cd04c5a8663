// Silent OT: Ferret (Yang, Weng, Lan, Zhang and Wang 2020), semi-honest, at about one bit an OT. The kernels
// hash each correlated OT as they make it, so its block never leaves the cache.
import { silentExpandReceiver, silentExpandSender } from '#kernels/silent';
import { Pipeline, type Run, sharedBytes } from '../../runtime/index.ts';
import { expect, message, type Role, send } from '../../wire/index.ts';
import { bitRange, bytesForBits } from '../bits.ts';
import { BLOCK_BYTES, NO_OFFSET, padsOf, softSpokenReceiver, softSpokenSender } from '../ot/index.ts';
import { Iterations, type Span } from './ferret-iterations.ts';
import { BASE_FIELD_BITS, GROUP_OTS, type Instance } from './ferret-parameters.ts';
import type { Drawn, OtReceiver, OtSender, Pads } from './source.ts';

const Trees = message.raw('silent.trees');

/** OTs in one message and one kernel call. */
const BATCH = 4 * GROUP_OTS;
const BLOCK_BITS = 8 * BLOCK_BYTES;
/** One hash gives this much. A longer pad is stretched from a short one. */
const MAX_PAD_BITS = 512;
/** In place of a pad's bits, asks the kernels for the correlated blocks themselves. */
const UNHASHED = 0;
const MAX_SPARE = 4;

/** Reuses the arrays of pads. New ones for each round would keep the garbage collector busy. */
function recycler(run: Run): {
  allocate(count: number, bits: number): Uint8Array;
  recycle: OtSender['recycle'];
} {
  const spare: Uint8Array[] = [];
  return {
    allocate(count, bits): Uint8Array {
      const length = bytesForBits(count * bits);
      const at = spare.findIndex((array) => array.length === length);
      return run.secret(at < 0 ? sharedBytes(length) : spare.splice(at, 1)[0]);
    },
    recycle(...arrays): void {
      spare.push(...arrays);
      run.wipe(...spare.splice(0, spare.length - MAX_SPARE));
    },
  };
}

/** The numbers that both kernels take, and where their results go, for a batch of a span. */
function batchOf(
  { secretBits, serial, start, end }: Span,
  offset: number,
  bits: number,
): {
  batch: { secretBits: number; serial: number; count: number; bits: number };
  part(all: Uint8Array, width?: number): Uint8Array;
} {
  const first = start + offset;
  const count = Math.min(BATCH, end - first);
  return {
    batch: { secretBits, serial: serial + offset / GROUP_OTS, count, bits },
    part: (all, width = bits || BLOCK_BITS) => bitRange(all, first * width, (first + count) * width),
  };
}

/** Wipes the seeds. */
async function stretch(
  run: Run,
  key: Uint8Array,
  first: number,
  seeds: Uint8Array,
  bits: number,
): Promise<Uint8Array> {
  const pads = run.secret(await padsOf(run, key, { first, blocks: seeds }, NO_OFFSET, bits / 8));
  run.wipe(seeds);
  return pads;
}

export async function* silentSender(run: Run, instance: Instance): Role<OtSender> {
  const extension = yield* softSpokenSender(run, BASE_FIELD_BITS);
  const { delta, hashKey } = extension;
  const { blocks } = yield* extension.extend(instance.baseOts, 'random');

  async function* expand(span: Span, bits: number, zero: Uint8Array, one?: Uint8Array): Role {
    const batches = run.batches(span.end - span.start, BATCH, (offset) => {
      const { batch, part } = batchOf(span, offset, bits);
      const [base] = span.base;
      return silentExpandSender(run, {
        key: hashKey,
        delta,
        base,
        ...batch,
        zero: part(zero),
        one: one && part(one),
      });
    });
    for await (const { message: trees } of batches) yield* send(Trees, trees);
  }

  const iterations = new Iterations(run, instance, [blocks], (span, [next]) => expand(span, UNHASHED, next));

  const { allocate, recycle } = recycler(run);

  async function* draw(count: number, bits: number): Role<Pads> {
    if (bits > MAX_PAD_BITS) {
      const first = iterations.expanded;
      const { zero, one } = yield* draw(count, BLOCK_BITS);
      return {
        zero: await stretch(run, hashKey, first, zero, bits),
        one: await stretch(run, hashKey, first, one, bits),
      };
    }
    const [zero, one] = [allocate(count, bits), allocate(count, bits)];
    yield* iterations.draw(count, (span) => expand(span, bits, zero, one));
    return { zero, one };
  }

  return { isSilent: true, draw, recycle };
}

export async function* silentReceiver(run: Run, instance: Instance): Role<OtReceiver> {
  const extension = yield* softSpokenReceiver(run, BASE_FIELD_BITS);
  const { hashKey } = extension;
  const base = yield* extension.extend(instance.baseOts);

  async function* expand(span: Span, bits: number, choices: Uint8Array, pads: Uint8Array): Role {
    const pipeline = new Pipeline(run);
    for (let offset = 0; offset < span.end - span.start; offset += BATCH) {
      const { batch, part } = batchOf(span, offset, bits);
      const [baseChoices, base] = span.base;
      const trees = yield* expect(Trees, { exactly: silentExpandReceiver.bytes('message', batch) });
      const results = { choices: part(choices, 1), pads: part(pads) };
      await pipeline.push(
        silentExpandReceiver(run, { key: hashKey, baseChoices, base, ...batch, message: trees, ...results }),
      );
    }
    await pipeline.drain();
  }

  const iterations = new Iterations(run, instance, [base.choices, base.blocks], (span, [choices, blocks]) =>
    expand(span, UNHASHED, choices, blocks),
  );

  const { allocate, recycle } = recycler(run);

  async function* draw(count: number, bits: number): Role<Drawn> {
    if (bits > MAX_PAD_BITS) {
      const first = iterations.expanded;
      const { choices, pads } = yield* draw(count, BLOCK_BITS);
      return { choices, pads: await stretch(run, hashKey, first, pads, bits) };
    }
    const [choices, pads] = [allocate(count, 1), allocate(count, bits)];
    yield* iterations.draw(count, (span) => expand(span, bits, choices, pads));
    return { choices, pads };
  }

  return { isSilent: true, draw, recycle };
}
