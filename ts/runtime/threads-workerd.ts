import type { ThreadPlatform } from './threads.ts';
import { threadPlatform as browser } from './threads-browser.ts';

export const threadPlatform: ThreadPlatform = {
  ...browser,
  // All requests share one queue of tasks. A timer or a message belongs to the request that made it, and
  // would never fire once that request is cancelled, which would stop the queue for good.
  nextTurn: () => Promise.resolve(),
};
