export { KEEP_MS, memoryCache } from './client/memory-cache.ts';
export { connectWith, countMatches } from './connect.ts';
export { Sender } from './sender.ts';
export type * from './types.ts';
