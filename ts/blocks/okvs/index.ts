export { type Programming, programOprf, queryOprf } from './programmable-oprf.ts';
export {
  DIGEST_BYTES,
  encodeShard,
  type Sharded,
  type StoreLayout,
  type StoreShape,
  splitIntoShards,
  storeShape,
  WAYS,
} from './store.ts';
