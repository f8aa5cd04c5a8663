import { isScalar } from '../../blocks/group/index.ts';
import { checkSource, lengthOf } from '../../blocks/keys/index.ts';
import { generateKey } from '../../blocks/oprf/index.ts';
import {
  type Channel,
  checkChannel,
  checkOptions,
  is,
  type Key,
  PsiError,
  type Source,
  withRun,
} from '../../runtime/index.ts';
import { readRecords } from '../set/draft.ts';
import { ENTRY_OPTIONS, settingsFrom } from '../settings.ts';
import type { AnswerOptions, Entry, EntryOptions, SenderOptions } from '../types.ts';
import { answerChannel, checkLimits } from './answer.ts';
import { checkFits, chooseMethod } from './methods.ts';
import { snapshotOf } from './snapshot.ts';
import { attachState, SenderState, stateOf } from './state.ts';
import { prepareUpdate } from './update.ts';

/** A set that is prepared once, and that any number of clients can then query. */
export class Sender {
  private constructor() {
    throw new PsiError('INVALID_INPUT', 'Make a sender with `await Sender.create(entries)`.');
  }

  /** Reads the entries once, and keeps no plain item or label, except with `fhe-direct`. */
  static async create(entries: Source<Entry>, options: SenderOptions = {}): Promise<Sender> {
    const wanted = options?.method === 'auto' ? undefined : options?.method;
    const asked = settingsFrom(options, wanted ?? 'dh', options?.labelBytes ?? 0);
    const { method, normalize } = asked;
    checkKey(options.key);
    return withRun(options, async (run) => {
      const key = run.secret(options.key ? new Uint8Array(options.key) : generateKey());
      await checkFits(lengthOf(entries) ?? 0, asked);
      const limit = method === 'fhe-direct' ? 0 : options.labelBytes;
      const { records, labelBytes } = await readRecords(run, entries, {
        ...options,
        key,
        method,
        normalize,
        labelBytes: limit,
      });
      const given = settingsFrom(options, method, labelBytes);
      const identity = {
        key,
        settings: { ...given, method: wanted ?? (await chooseMethod(records.count, given)) },
      };
      return senderOver(await SenderState.of(run, identity, await snapshotOf(run, identity, records)));
    });
  }

  /** The number of distinct keys. */
  get size(): number {
    return stateOf(this).size;
  }

  get method(): string {
    return stateOf(this).settings.method;
  }

  /** Opaque, and equal only for equal keys and contents. */
  get version(): string {
    return stateOf(this).version;
  }

  /** In hex, for clients that want proofs. `fhe-direct` has none. */
  get publicKey(): string | undefined {
    return stateOf(this).publicKey;
  }

  /**
   * Removes, then adds, all at once or not at all. An added key replaces its label. `removed` counts
   * the keys that were present, and `added` those that were then absent.
   */
  async update(
    change: { add?: Source<Entry>; remove?: Source<Key> },
    options?: EntryOptions,
  ): Promise<{ added: number; removed: number; skipped: number }> {
    const { add = [], remove = [] } = checkOptions(
      change ?? null,
      { add: is.anything, remove: is.anything },
      'change',
    );
    const { signal: given, onProgress, ...reading } = checkOptions(options, ENTRY_OPTIONS);
    checkSource(add, 'add');
    checkSource(remove, 'remove');
    const state = stateOf(this);
    return state.tasks.run([given], (signal) =>
      state.updates.run(signal, async () => {
        const { next, ...counts } = await withRun({ signal, onProgress }, (run) =>
          prepareUpdate(run, state, { add, remove }, reading),
        );
        state.publish(next);
        return counts;
      }),
    );
  }

  /** Serves one client until it leaves, and closes the channel. */
  async answer(channel: Channel, options?: AnswerOptions): Promise<void> {
    checkChannel(channel);
    const { admit, limits, signal } = checkOptions(options, {
      admit: is.function,
      limits: is.object,
      signal: is.signal,
    });
    checkLimits(limits);
    const gate = async ({ items, ...caller }: { token?: string; items?: number }): Promise<void> => {
      if (items === undefined || !admit || (await admit({ ...caller, items })) === true) return;
      throw new PsiError(
        'UNAUTHORIZED',
        'The sender did not admit this query. Check the token, or ask its operator.',
      );
    };
    try {
      await stateOf(this).clients.run([], (drain) =>
        answerChannel(channel, { current: () => this, gate, limits, signal, drain, waitForPeer: true }),
      );
    } catch (error) {
      // Only a closed sender fails before the channel is in use.
      if (stateOf(this).closed) channel.close();
      throw error;
    }
  }

  /** Ends all queries and updates, wipes the key, and lets go of the set. */
  async close(): Promise<void> {
    await stateOf(this).close();
  }
}

export function checkKey(key: Uint8Array | undefined): void {
  if (!key || isScalar(key)) return;
  throw new PsiError('INVALID_INPUT', "The option 'key' must be the 32 bytes that generateKey() gives.");
}

export function senderOver(state: SenderState): Sender {
  const sender: Sender = Object.create(Sender.prototype);
  attachState(sender, state);
  return sender;
}
