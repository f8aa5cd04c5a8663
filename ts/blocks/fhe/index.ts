export { encodePolynomial, encodePowers, type SlotRows } from './batching.ts';
export { interpolationSeconds, interpolationWork, queryCost } from './cost.ts';
export { evaluate, packResult, precompute, unpackFresh } from './evaluator.ts';
export {
  chooseFloodedParameters,
  encryptQuery,
  FloodedQuery,
  floodedQueryBytes,
  freshSeed,
} from './flooding.ts';
export { chooseParameters, failureBits } from './noise.ts';
export {
  checkParameters,
  type FheParameters,
  freshBytes,
  parametersField,
  plainBytes,
  polynomialBytes,
  powerCount,
  primeAbove,
  type RingParameters,
  radicesFor,
  resultBytes,
  termCount,
} from './parameters.ts';
export { createRing, type Ring, tablesIn } from './ring.ts';
export { SecretKey } from './secret-key.ts';
export {
  digestIds,
  fillSlots,
  MAX_TAG_PARTS,
  TAG_DIGEST_BYTES,
  type TagShape,
  tagCollision,
  tagLayout,
} from './tags.ts';
