import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { binsClear, binsGather } from '#kernels/bins';
import { threadPlatform } from '#threads';
import { configure, forgetPrecomputed, PsiError, withRun } from '../../ts/runtime/index.ts';
import { Pool } from '../../ts/runtime/pool.ts';
import { expectNoWasmLeak } from '../support/guards.ts';

const BYTES = 1 << 16;
const ONES = 0xffff_ffff;

const ones = (run) => (entries) => binsClear(run, { entries, count: BYTES / 4 });
const keep = (source) => withRun({}, (run) => run.precompute(source, BYTES, ones(run)));

/** The last word that was kept for `source`, as many calls at once read it. */
const read = (source) =>
  withRun({}, async (run) => {
    const rows = run.precomputed(source);
    if (!rows) return undefined;
    const last = {
      rows,
      rowCount: BYTES / 4,
      width: 4,
      indexes: Uint32Array.of(BYTES / 4 - 1),
      count: 1,
      shift: 0,
    };
    const results = await Promise.all(Array.from({ length: 8 }, () => binsGather(run, last)));
    return Math.min(...results.map(({ out }) => new Uint32Array(out.buffer)[0]));
  });

afterEach(async () => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
  vi.restoreAllMocks();
  await expectNoWasmLeak();
});

describe.each([
  { threads: 0, isolated: true },
  { threads: 2, isolated: true },
  { threads: 2, isolated: false },
])('with $threads threads, sharing memory: $isolated', ({ threads, isolated }) => {
  const [a, b, c] = [{}, {}, {}];
  beforeEach(() => {
    vi.stubGlobal('crossOriginIsolated', isolated);
    // Each change starts a new pool.
    configure({ precomputeBytes: 0 });
    configure({ threads, precomputeBytes: 2.5 * BYTES });
  });

  it('keeps what came first within the budget, and reuses what is forgotten', async () => {
    await Promise.all([a, b, c].map(keep));
    expect([await read(a), await read(b), await read(c)]).toEqual([ONES, ONES, undefined]);
    await forgetPrecomputed([a, c]);
    await keep(c);
    expect([await read(a), await read(b), await read(c)]).toEqual([undefined, ONES, ONES]);
  });

  it('hides data that is not complete, and gives up that of a run that fails', async () => {
    const failing = withRun({}, (run) =>
      run.precompute(a, BYTES, async (region) => {
        await ones(run)(region);
        await keep(a);
        expect(await read(a)).toBeUndefined();
        throw new Error('Stopped');
      }),
    );
    await expect(failing).rejects.toThrow('Stopped');
    await expectNoWasmLeak();
    await Promise.all([keep(a), keep(b)]);
    expect([await read(a), await read(b)]).toEqual([ONES, ONES]);
  });
});

describe('under pressure', () => {
  beforeEach(() => {
    configure({ precomputeBytes: 0 });
    configure({ threads: 0, precomputeBytes: 1.5 * BYTES });
  });

  it('lets data that nobody has read for a minute give way', async () => {
    const [old, young] = [{}, {}];
    const now = vi.spyOn(performance, 'now').mockReturnValue(0);
    await keep(old);
    now.mockReturnValue(61_000);
    await keep(young);
    expect([await read(old), await read(young)]).toEqual([undefined, ONES]);
  });

  it('does without where the machine or the Wasm memory is nearly full', async () => {
    const source = {};
    await withRun({}, (run) =>
      run.precompute(source, BYTES, () => Promise.reject(new PsiError('LIMIT', 'Full'))),
    );
    vi.spyOn(threadPlatform, 'freeMemory').mockReturnValue(100e6);
    await keep(source);
    expect(await read(source)).toBeUndefined();
  });

  it('lets go of it all after ten idle minutes', async () => {
    const source = {};
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    await keep(source);
    vi.advanceTimersByTime(590_000);
    expect(await read(source)).toBe(ONES);
    vi.advanceTimersByTime(600_000);
    expect([await read(source), Pool.bytesHeld()]).toEqual([undefined, 0]);
  });
});
