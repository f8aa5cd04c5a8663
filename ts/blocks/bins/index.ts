export { loadBound } from './bounds.ts';
export {
  binCapacity,
  binChoices,
  binCount,
  choiceOf,
  cuckooHash,
  entryOf,
  itemOf,
  simpleHash,
} from './hashing.ts';
export { dedupe, TagMatcher } from './matching.ts';
export { gatherEntries, gatherRows, randomPermutation } from './permute.ts';
export { NONE, type Rows } from './rows.ts';
export { sortTags } from './sort.ts';
