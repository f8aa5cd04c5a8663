// For the layers above: serving, saving and distributed preparation. None of this is public.
import type { Sender } from './service/sender.ts';
import { stateOf } from './service/state.ts';
import type { Settings } from './settings.ts';

export type { Table } from './methods/method.ts';
export { answerChannel, checkLimits } from './service/answer.ts';
export { senderFromBuckets, senderFromRecords, senderFromTable } from './service/assemble.ts';
export type { ExchangeEvent } from './service/exchange.ts';
export { chooseMethod } from './service/methods.ts';
export { decodeSender, encodeSender } from './service/saved-set.ts';
export { checkKey } from './service/sender.ts';
export { stateOf } from './service/state.ts';
export { SAVED_SET_MAGIC } from './set/chunks.ts';
export { draftBatches } from './set/draft.ts';
export { type EntryBatch, packEntries, type Reading } from './set/entries.ts';
export { MAX_LABEL_BYTES } from './set/labels.ts';
export { draftStrideOf, mergeDrafts, sortDrafts } from './set/merge.ts';
export { Records, strideOf } from './set/records.ts';
export { combineDigests, digestRecords, versionOf } from './set/version.ts';
export { type Settings, settingsFrom, tuningOf } from './settings.ts';

/** Refuses anything but an open sender. */
export function assertSender(value: unknown): asserts value is Sender {
  stateOf(value).snapshot;
}

/** Resolves once the sender has no exchange or update in progress. */
export function whenIdle(sender: Sender): Promise<void> {
  return stateOf(sender).tasks.idle();
}

export function describeSender(sender: Sender): Settings & Pick<Sender, 'size' | 'version' | 'publicKey'> {
  const { settings, size, version, publicKey } = stateOf(sender);
  return { ...settings, size, version, publicKey };
}
