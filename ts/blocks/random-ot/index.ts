export { drawChosen, expectFlips, offerChoice, sendFlips } from './chosen.ts';
export { type Round, receiveCorrections, sendCorrections, type Transfers } from './corrections.ts';
export { extendedReceiver, extendedSender } from './extended.ts';
export {
  announceKind,
  EXTENSIONS,
  KINDS,
  kindsFor,
  learnKind,
  type OtKind,
  type OtLink,
  openOtReceiver,
  openOtSender,
  SILENT,
  transferCost,
  WEAK_SILENT,
} from './kinds.ts';
export { reverseReceiver, reverseSender } from './reversed.ts';
export type { Drawn, OtReceiver, OtSender, Pads } from './source.ts';
