export { checkAhead, copyInput } from './check-ahead.ts';
export { EncodedKeys } from './encoded-keys.ts';
export { decodeKey, MAX_ENCODING_BYTES, MAX_ITEM_BYTES } from './encoding.ts';
export { KeyIndex, NO_KEY, type PackedKeys } from './key-index.ts';
export { JoinedKeys, KeyList, MappedList } from './key-list.ts';
export {
  LABEL_HEADER_BYTES,
  LABEL_TYPES,
  type LabelBatch,
  LabelWriter,
  MAX_LABEL_BYTES,
  paddedLabelBytes,
  readLabelHeader,
} from './labels.ts';
export { normalizeKey } from './normalize-key.ts';
export { loadRules } from './normalizers.ts';
export { checkSource, type KeyBatch, type KeyTally, lengthOf, type PackOptions, packKeys } from './pack.ts';
export {
  dependsOnVersion,
  describeRules,
  isKinds,
  isNormalizer,
  LATEST_RULES,
  listKinds,
  listNormalizers,
  normalizerNames,
  parseRules,
  type RulesVersion,
  readRules,
} from './rules.ts';
export { HASH_AND_COUNT } from './text.ts';
export { describeType } from './writer.ts';
