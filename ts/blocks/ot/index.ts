export { BASE_OTS, receiveBaseOts, sendBaseOts } from './base.ts';
export { receiveChosenOt, sendChosenOt } from './chosen.ts';
export type { RowKeys } from './code-extension.ts';
export {
  batchedOprfReceiver,
  batchedOprfSender,
  oneOfNReceiver,
  oneOfNSender,
  pseudorandomCode,
} from './codes.ts';
export {
  BLOCK_BYTES,
  type CotBatch,
  type CotReceiver,
  type CotSender,
} from './correlated.ts';
export { hashBlocks, NO_OFFSET, padsOf } from './pads.ts';
export { receiveRandomOt, sendRandomOt } from './random.ts';
export {
  type FieldBits,
  OT_SETUP,
  softSpokenCost,
  softSpokenReceiver,
  softSpokenSender,
  softSpokenWidth,
} from './soft-spoken.ts';
export { TILE_ROWS } from './tiles.ts';
