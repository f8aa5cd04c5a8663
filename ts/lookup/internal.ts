// For the layers above: serving, saving and distributed preparation. None of this is public.
import type { Source } from '../runtime/index.ts';
import { type Sender, senderOver } from './sender.ts';
import { decodeState, encodeState } from './service/saved-set.ts';
import { isLocal, withoutRecords } from './service/snapshot.ts';
import { stateOf } from './service/state.ts';
import type { Settings } from './settings.ts';

export { senderFromBuckets, senderFromRecords, senderFromTables } from './assemble.ts';
export {
  AUTO,
  chooseMethod,
  firstVisit,
  isMethod,
  METHOD_NAMES,
  METHODS,
  methodsThat,
} from './methods/index.ts';
export type { AskShards, LookupTable, Shard, Sharding, ShardRequest } from './methods/method.ts';
export { checkKey } from './sender.ts';
export type { KnownEvent, ServerEvent } from './service/events.ts';
export {
  checkQuota,
  GATE_OPTIONS,
  type Gate,
  type GateOptions,
  gatekeeper,
} from './service/gate.ts';
export { type CheckedLimits, checkLimits, guarded, type Host, REFUSALS } from './service/host.ts';
export * from './service/quota.ts';
export type { Identity } from './service/snapshot.ts';
export { stateOf } from './service/state.ts';
export { type Edit, readEdit, replayChanges, type UpdateLists } from './service/update.ts';
export { applyChange } from './set/change.ts';
export { SAVED_SET_MAGIC } from './set/chunks.ts';
export { draftBatches } from './set/draft.ts';
export { type EntryBatch, packEntries, type Reading } from './set/entries.ts';
export { MAX_LABEL_BYTES } from './set/labels.ts';
export { draftStrideOf, mergeDrafts, sortDrafts } from './set/merge.ts';
export { type Change, Records, strideOf } from './set/records.ts';
export { combineDigests, digestRecords } from './set/version.ts';
export * from './settings.ts';
export { countsOnly, isSuite, SUITE_NAMES } from './suites/index.ts';
export { answerChannel } from './transport/channel-server.ts';
export { answerRequest } from './transport/http-server.ts';
export * from './transport/origins.ts';

/** Refuses anything but an open sender. */
export function assertSender(value: unknown): asserts value is Sender {
  stateOf(value).snapshot;
}

/** False for a sender that reads its set from a store or from shards. */
export function holdsRecords(sender: Sender): boolean {
  return isLocal(stateOf(sender).snapshot);
}

/** The set as it is when reading starts, as `Sender.load` takes it. */
export async function* encodeSender(sender: Sender): AsyncGenerator<Uint8Array> {
  yield* encodeState(stateOf(sender));
}

/** As `Sender.load`, but it cannot be updated or saved, and so may never hold the records. */
export async function loadForServing(chunks: Source<Uint8Array>): Promise<Sender> {
  return senderOver(await decodeState(chunks, { takesUpdates: false }));
}

/** Lets go of what only updates and saving need. */
export function keepForServing(sender: Sender): Sender {
  const state = stateOf(sender);
  state.publish(withoutRecords(state.snapshot));
  return sender;
}

/** Resolves once the sender has no exchange or update in progress. */
export function whenIdle(sender: Sender): Promise<void> {
  return stateOf(sender).tasks.idle();
}

export function describeSender(
  sender: Sender,
): Settings & Pick<Sender, 'size' | 'version' | 'publicKey' | 'cursor'> {
  const { size, version, publicKey, cursor } = sender;
  const { settings } = stateOf(sender);
  return { ...settings, size, version, publicKey, cursor };
}
