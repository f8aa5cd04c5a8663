// Applications' callbacks and test tools, as the library meets them.
import { afterEach, expect, it, vi } from 'vitest';
import { configure, Sender } from '../../ts/index.ts';
import { names, owned } from '../node/support.ts';

afterEach(() => {
  vi.useRealTimers();
  configure({ threads: undefined });
});

it.each([0, 1])('works under fake timers, with %i threads', async (threads) => {
  configure({ threads });
  vi.useFakeTimers();
  expect((await owned(Sender.create(names(300)))).size).toBe(300);
});

it('fails a run whose onProgress rejects, as if it had thrown', async () => {
  const failure = new Error('the display is gone');
  await expect(Sender.create(names(300), { onProgress: () => Promise.reject(failure) })).rejects.toBe(
    failure,
  );
});
