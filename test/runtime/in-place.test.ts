import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { binsPrefixSums } from '#kernels/bins';
import { threadPlatform } from '#threads';
import { configure, type Run, withRun } from '../../ts/runtime/index.ts';
import { expectNoWasmLeak } from '../support/guards.ts';

const spawn = vi.spyOn(threadPlatform, 'spawn');
const sum = async (run: Run, counts = Uint32Array.of(1, 2), mayRunInPlace = true) =>
  (await binsPrefixSums(run, { counts, length: 2, total: 0 }, { mayRunInPlace })).value;

let now = 0;
let threads = 1;
beforeEach(() => {
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  configure({ threads: ++threads });
  spawn.mockClear();
});
afterEach(expectNoWasmLeak);

it('runs short calls in place, until another call needs a worker', () =>
  withRun({}, async (run) => {
    expect(await Promise.all([sum(run), sum(run), sum(run)])).toEqual([3, 3, 3]);
    expect(spawn).not.toHaveBeenCalled();
    expect(await sum(run, undefined, false)).toBe(3);
    expect(spawn).toHaveBeenCalledOnce();
  }));

it('starts a worker once short calls have taken their share of time', () =>
  withRun({}, async (run) => {
    vi.spyOn(threadPlatform, 'nextTurn').mockImplementationOnce(async () => {
      now += threadPlatform.inPlaceMs;
    });
    await sum(run);
    expect(spawn).not.toHaveBeenCalled();
    await sum(run);
    expect(spawn).toHaveBeenCalledOnce();
  }));

it('leaves a call that names a region to a worker', () =>
  withRun({}, async (run) => {
    expect(await sum(run, run.allocate(8))).toBe(0);
    expect(spawn).toHaveBeenCalled();
  }));
