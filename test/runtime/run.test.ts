import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import code, { binsChoices, binsClear, binsGather, binsPrefixSums } from '#kernels/bins';
import { Heap } from '../../ts/runtime/heap.ts';
import { configure, type Run, sharedBytes, withRun } from '../../ts/runtime/index.ts';
import { kernel } from '../../ts/runtime/wrapper.ts';
import { eventually } from '../support/eventually.ts';
import { expectNoWasmLeak } from '../support/guards.ts';
import { seededDraws } from '../support/random.ts';

// The kernel replaces each word by the sum of those before it, and returns the total.
const sums = (run: Run, counts, length: number) => binsPrefixSums(run, { counts, length, total: 0 });
/** The same kernel, as if its buffer had been declared in another way. */
const declaredAs = (kind, details = {}) => {
  const declared = kernel(code, 'bins_prefix_sums', 'value', [
    ['counts', kind, details],
    ['length', 'u32'],
    ['total', 'u32'],
  ]);
  return (run: Run, counts, length: number) => declared(run, { counts, length, total: 0 });
};
const sumsOfCopy = declaredAs('copy');
const sumsOfScratch = (run: Run, length: number) =>
  declaredAs('scratch', { bytes: () => 4 * length })(run, undefined, length);
const wordsOf = (bytes: Uint8Array) => [...new Uint32Array(bytes.buffer)];

afterEach(() => {
  vi.unstubAllGlobals();
  vi.restoreAllMocks();
});

describe.each([
  { threads: 0, isolated: true },
  { threads: 1, isolated: true },
  { threads: 3, isolated: true },
  { threads: 2, isolated: false },
])('with $threads threads, sharing memory: $isolated', ({ threads, isolated }) => {
  const run = <T>(body: (run: Run) => Promise<T>, options = {}) => {
    vi.stubGlobal('crossOriginIsolated', isolated);
    configure({ threads });
    return withRun(options, body);
  };

  it('passes inputs, gathered inputs and outputs', () =>
    run(async (r) => {
      const input = Uint32Array.of(1, 2, 3);
      const shared = sharedBytes(4).fill(9, 0, 1);
      expect((await sumsOfCopy(r, [input, shared, input.subarray(2)], 5)).value).toBe(18);
      expect([(await sums(r, input, 3)).value, ...input]).toEqual([6, 0, 1, 3]);
    }));

  it('writes into plain and shared arrays', () =>
    run(async (r) => {
      for (const target of [new Uint8Array(8), sharedBytes(8)]) {
        await binsClear(r, { entries: target.subarray(4), count: 1 });
        expect([...target]).toEqual([0, 0, 0, 0, 255, 255, 255, 255]);
      }
    }));

  it('keeps a writable region between steps, and gives a shared one to every thread', () =>
    run(async (r) => {
      const state = r.allocate(16);
      await state.write(0, Uint32Array.of(1, 1, 1, 1));
      await sums(r, state, 4);
      await sums(r, state.at(4), 3);
      expect(wordsOf(await state.read())).toEqual([0, 0, 1, 3]);
      const table = r.share(Uint32Array.of(7, 8, 9));
      const picks = Array.from({ length: 12 }, (_, i) =>
        binsGather(r, {
          rows: table,
          rowCount: 3,
          width: 4,
          indexes: Uint32Array.of(i % 3),
          count: 1,
          shift: 0,
        }),
      );
      for (const [i, pick] of picks.entries()) expect(wordsOf((await pick).out)).toEqual([7 + (i % 3)]);
    }));

  it('leaves nothing of a call or a region for the next to see', async () => {
    const ones = new Uint32Array(50_000).fill(1);
    await run((r) =>
      Promise.all([sums(r, ones, 0), sums(r, r.share(ones), 0), r.allocate(200_000).write(0, ones)]),
    );
    await run(async (r) => {
      for (let i = 0; i < 6; i++) expect((await sumsOfScratch(r, 1 << 18)).value).toBe(0);
    });
  });

  it('yields batches in order', () =>
    run(async (r) => {
      const totals: number[] = [];
      const work = async (start: number, end: number) => (await sums(r, Uint32Array.of(start, end), 2)).value;
      for await (const total of r.batches(25, 10, work)) totals.push(total);
      expect(totals).toEqual([10, 30, 45]);
    }));

  it('aborts between batches, wipes secrets and frees its memory', async () => {
    const controller = new AbortController();
    const secret = Uint8Array.of(1, 2, 3);
    let finished = 0;
    const aborted = run(
      (r) => {
        r.secret(secret);
        const state = r.allocate(1 << 20);
        return r.each(1e9, 1, () => sums(r, state, 1000).then(() => ++finished === 5 && controller.abort()));
      },
      { signal: controller.signal },
    );
    await expect(aborted).rejects.toMatchObject({ name: 'PsiError', code: 'ABORTED' });
    await expectNoWasmLeak();
    expect([...secret]).toEqual([0, 0, 0]);
    expect(finished).toBeLessThan(20);
  });

  it('wipes an array on request, and then lets go of it', async () => {
    const [spent, kept] = [Uint32Array.of(1, 2), Uint8Array.of(3)];
    await withRun({}, async (run) => {
      run.secret(kept);
      run.wipe(run.secret(spent));
      expect([...spent, ...kept]).toEqual([0, 0, 3]);
      spent[0] = 4;
    });
    expect([...spent, ...kept]).toEqual([4, 0, 0]);
  });

  it('wipes a secret that a running batch fills after the end', async () => {
    const secret = new Uint32Array(2);
    const stop = new Error('Stop.');
    const failed = run(async (r) => {
      await sums(r, Uint32Array.of(1), 1);
      const call = binsClear(r, { entries: r.secret(secret), count: 2 });
      call.catch(() => {});
      // Long enough for the batch to start, and too short for it to finish.
      for (let i = 0; i < 9; i++) await undefined;
      throw stop;
    });
    await expect(failed).rejects.toBe(stop);
    await expectNoWasmLeak();
    await eventually(() => expect([...secret]).toEqual([0, 0]));
  });

  it('refuses a short buffer, and a number that Wasm would wrap or round', () =>
    run(async (r) => {
      for (const short of [new Uint32Array(2), r.allocate(8)])
        await expect(sums(r, short, 3)).rejects.toThrow('bins_prefix_sums needs 12 bytes in counts, not 8');
      for (const length of [-1, 0.5, 2 ** 32, undefined])
        await expect(sumsOfCopy(r, new Uint32Array(1), length)).rejects.toThrow(RangeError);
    }));

  it('catches a write past a buffer, and a broken precondition, in the checked build', () =>
    run(async (r) => {
      for (const counts of [new Uint32Array(2), r.allocate(8)])
        await expect(declaredAs('inout')(r, counts, 3)).rejects.toThrow(
          'bins_prefix_sums wrote past the end of counts',
        );
      const tooFewBins = { digests: new Uint8Array(16), stride: 16, count: 1, binCount: 2 };
      await expect(binsChoices(r, tooFewBins)).rejects.toThrow(
        /Assertion failed in simple.cpp: .*bin_count >= 3/,
      );
    }));

  it('survives a trap and an impossible allocation', async () => {
    await expect(run((r) => declaredAs('u32')(r, 0xffff_fff0, 2))).rejects.toThrow(/kernel failed/);
    await expect(run((r) => sums(r, r.allocate(2 ** 32), 1))).rejects.toMatchObject({ code: 'LIMIT' });
    await expect(run((r) => sumsOfScratch(r, 2 ** 30))).rejects.toMatchObject({ code: 'LIMIT' });
    await expectNoWasmLeak();
    expect((await run((r) => sums(r, Uint32Array.of(4), 1))).value).toBe(4);
  });
});

describe.each([true, false])('when a module cannot be instantiated, sharing memory: %s', (isolated) => {
  const secret = new Uint32Array(64).fill(7);
  beforeEach(() => {
    vi.stubGlobal('crossOriginIsolated', isolated);
    // A change of settings starts a new pool, which has no instance yet.
    configure({ threads: 1 });
    configure({ threads: 0 });
  });

  it('gives every call the reason', async () => {
    vi.spyOn(WebAssembly, 'instantiate').mockRejectedValue(new WebAssembly.CompileError('Refused'));
    for (let call = 0; call < 2; call++) {
      await expect(withRun({}, (r) => sums(r, secret, 64))).rejects.toMatchObject({
        code: 'UNSUPPORTED',
        message: expect.stringContaining('wasm-unsafe-eval'),
      });
    }
  });

  it('recovers from a passing lack of memory, with the input wiped', async () => {
    vi.spyOn(WebAssembly, 'instantiate').mockRejectedValueOnce(new RangeError('No memory'));
    await expect(withRun({}, (r) => sums(r, secret, 64))).rejects.toMatchObject({ code: 'LIMIT' });
    expect((await withRun({}, (r) => sumsOfScratch(r, 64))).value).toBe(0);
  });
});

it('never overlaps blocks, and joins them again', () => {
  const heap = new Heap();
  const draw = seededDraws(1);
  const first = heap.allocate(1);
  const live = [first];
  for (let step = 0; step < 1000; step++) {
    if (draw(2) && live.length > 0) heap.release(live.splice(draw(live.length), 1)[0]);
    else live.push(heap.allocate(draw(100_000)));
    const sorted = live.toSorted((a, b) => a.address - b.address);
    expect(
      sorted.every((block, i) => i === 0 || sorted[i - 1].address + sorted[i - 1].length <= block.address),
    ).toBe(true);
  }
  for (const block of live) heap.release(block);
  expect([heap.bytesInUse, heap.allocate(2 ** 31).address]).toEqual([0, first.address]);
});

it.each([{ threads: -1 }, { threads: 1.5 }, { thread: 2 }, { workerUrl: 3 }, null])(
  'refuses configure(%j)',
  (options) => {
    expect(() => configure(options)).toThrow(expect.objectContaining({ code: 'INVALID_INPUT' }));
  },
);

it('says so where WebAssembly or SIMD is missing', async () => {
  configure({ threads: 5 });
  vi.stubGlobal('WebAssembly', { validate: () => false });
  await expect(withRun({}, async () => 1)).rejects.toMatchObject({
    code: 'UNSUPPORTED',
    message: expect.stringContaining('SIMD'),
  });
  vi.stubGlobal('WebAssembly', undefined);
  await expect(withRun({}, async () => 1)).rejects.toMatchObject({ code: 'UNSUPPORTED' });
});

// With more threads, the order in which calls finish is the operating system's choice.
it.each([0, 1])('a small run passes a large one on %i threads', async (threads) => {
  configure({ threads });
  let finished = 0;
  const large = withRun({}, (r) =>
    Promise.all(Array.from({ length: 400 }, () => sumsOfScratch(r, 16).then(() => finished++))),
  );
  const seen = await withRun({}, (r) => sumsOfScratch(r, 16).then(() => finished));
  await large;
  expect(seen).toBeLessThan(200);
});
