export { placesIn, receiveHints, sendHints } from './hints.ts';
export { type Programming, programOprf, queryOprf } from './programmable-oprf.ts';
export {
  DIGEST_BYTES,
  encodeShard,
  type Sharded,
  type Store,
  type StoreLayout,
  type StoreShape,
  splitIntoShards,
  storeShape,
  WAYS,
} from './store.ts';
