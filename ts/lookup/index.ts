export { connectWith } from './client/connect.ts';
export { KEEP_MS, memoryCache } from './client/memory-cache.ts';
export { Sender } from './service/sender.ts';
export type * from './types.ts';
