import { isScalar } from '../blocks/group/index.ts';
import { checkSource, lengthOf } from '../blocks/keys/index.ts';
import { generateKey } from '../blocks/oprf/index.ts';
import {
  type Channel,
  checkChannel,
  checkOptions,
  copyOfList,
  ignore,
  is,
  type Key,
  PsiError,
  type Run,
  type Source,
  withRun,
} from '../runtime/index.ts';
import { chooseMethod, METHODS } from './methods/index.ts';
import type { Gate } from './service/gate.ts';
import { checkLimits } from './service/host.ts';
import { decodeState } from './service/saved-set.ts';
import { snapshotOf } from './service/snapshot.ts';
import { attachState, SenderState, stateOf } from './service/state.ts';
import { prepareUpdate } from './service/update.ts';
import { MAX_ENTRIES, readRecords } from './set/draft.ts';
import {
  type AnySenderOptions,
  evaluatorOf,
  methodsOf,
  type Settings,
  settingsFrom,
  tuningOf,
  UPDATE_OPTIONS,
} from './settings.ts';
import { countsOnly } from './suites/index.ts';
import { answerChannel } from './transport/channel-server.ts';
import type {
  AnswerOptions,
  Entry,
  RecordEntry,
  RecordSenderOptions,
  SenderOptions,
  UpdateOptions,
} from './types.ts';

/** A set that is prepared once, and that any number of clients can then query. */
export class Sender {
  private constructor() {
    throw new PsiError('INVALID_INPUT', 'Make a sender with `await Sender.create(entries)`.');
  }

  /**
   * Reads the entries once, and keeps no plain item or label, except with `fhe-direct`.
   *
   * @example
   * const sender = await Sender.create(['ada@example.com'], { normalize: 'email' });
   * @throws {PsiError} `INVALID_INPUT` for a bad option or entry, whose `index` it names. `LIMIT` if the set cannot fit.
   */
  static create(entries: Source<Entry>, options?: SenderOptions): Promise<Sender>;
  /**
   * A set of records, which match by any of their keys.
   *
   * @example
   * const sender = await Sender.create(users, { normalize: { email: 'email', phone: 'phone' } });
   */
  static create(entries: Source<RecordEntry>, options: RecordSenderOptions): Promise<Sender>;
  /** The first form again, since `ReturnType` and `Parameters` read the last. */
  static create(entries: Source<Entry>, options?: SenderOptions): Promise<Sender>;
  static async create(entries: Source<unknown>, options: AnySenderOptions = {}): Promise<Sender> {
    const asked = settingsFrom(options);
    checkKey(options.key);
    const copy = copyOfList(entries, MAX_ENTRIES);
    return senderOver(await withRun(options, (run) => prepare(run, copy, options, asked)));
  }

  /**
   * Opens a saved set from its bytes, on any platform.
   *
   * @example
   * const sender = await Sender.load((await fetch(setUrl)).body);
   * @throws {PsiError} `CORRUPT` if it is damaged. `UNSUPPORTED` if a newer release saved it.
   */
  static async load(chunks: Source<Uint8Array>): Promise<Sender> {
    return senderOver(await decodeState(chunks));
  }

  /** The number of distinct keys. */
  get size(): number {
    return stateOf(this).size;
  }

  /** The first of the methods that it offers. */
  get method(): string {
    return stateOf(this).settings.method;
  }

  /** Opaque, and equal only for equal keys and contents. */
  get version(): string {
    return stateOf(this).version;
  }

  /** As `create` or the latest `update` gave it. It changes together with the set. */
  get cursor(): string | undefined {
    return stateOf(this).cursor;
  }

  /** In hex, for clients that want proofs. `fhe-direct` has none, and nor has a set that reveals only a count. */
  get publicKey(): string | undefined {
    const { settings, publicKey } = stateOf(this);
    return countsOnly(settings) ? undefined : publicKey;
  }

  /**
   * Removes, then adds, all at once or not at all. An added key replaces its label. `removed` counts
   * the keys that were present, and `added` those that were then absent.
   *
   * @throws {PsiError} `INVALID_INPUT` for a bad entry. `UNSUPPORTED` for a set that is served from a store.
   */
  async update(
    change: { add?: Source<Entry | RecordEntry>; remove?: Source<Key | RecordEntry> },
    options?: UpdateOptions,
  ): Promise<{ added: number; removed: number; skipped: number }> {
    const { add = [], remove = [] } = checkOptions(
      change ?? null,
      { add: is.anything, remove: is.anything },
      'change',
    );
    const { signal: given, onProgress, ...reading } = checkOptions(options, UPDATE_OPTIONS);
    checkSource(add, 'add');
    checkSource(remove, 'remove');
    const copies = { add: copyOfList(add, MAX_ENTRIES), remove: copyOfList(remove, MAX_ENTRIES) };
    const state = stateOf(this);
    return state.tasks.run([given], (signal) =>
      state.updates.run(signal, async () => {
        const { next, ...counts } = await withRun({ signal, onProgress }, (run) =>
          prepareUpdate(run, state, copies, reading),
        );
        state.publish(next);
        return counts;
      }),
    );
  }

  /**
   * Serves one client until it leaves, and closes the channel.
   *
   * @throws {PsiError} `PROTOCOL`, `MISMATCH`, `CONNECTION` or `TIMEOUT` if the client breaks the protocol or vanishes in mid-query.
   */
  async answer(channel: Channel, options?: AnswerOptions): Promise<void> {
    checkChannel(channel);
    const { admit, limits, signal } = checkOptions(options, {
      admit: is.function,
      limits: is.object,
      signal: is.signal,
    });
    const state = stateOf(this);
    const host = { ...checkLimits(limits), current: () => state, gate: gateOf(admit), onEvent: ignore };
    try {
      await state.clients.run([], (drain) =>
        answerChannel(channel, host, { signal, drain, waitForPeer: true }),
      );
    } catch (error) {
      // Only a closed sender fails before the channel is in use.
      if (state.closed) channel.close();
      throw error;
    }
  }

  /** Ends all queries and updates, wipes the key, and lets go of the set. */
  async close(): Promise<void> {
    await stateOf(this).close();
  }
}

async function prepare(
  run: Run,
  entries: Source<unknown>,
  options: AnySenderOptions,
  asked: Settings,
): Promise<SenderState> {
  const key = run.secret(options.key ? new Uint8Array(options.key) : generateKey());
  // A set that is known to be too large is refused before the long work on its items.
  for (const name of methodsOf(asked)) {
    (await METHODS[name].sender()).checkFits?.(lengthOf(entries) ?? 0, tuningOf(asked));
  }
  const { records, labelBytes } = await readRecords(run, entries, {
    ...options,
    ...asked,
    evaluate: await evaluatorOf(run, key, asked),
    labelBytes: methodsOf(asked).every((name) => METHODS[name].takesLabels) ? options.labelBytes : 0,
  });
  const given = settingsFrom({ ...options, labelBytes });
  const isAuto = (options.method ?? 'auto') === 'auto';
  const method = isAuto ? await chooseMethod(records.count, tuningOf(given)) : given.method;
  const identity = { key, settings: { ...given, method }, cursor: options.cursor };
  return SenderState.of(run, identity, await snapshotOf(run, identity, records));
}

/** The gate of one channel, whose queries share one turn. */
function gateOf(admit: AnswerOptions['admit']): Gate {
  const identity = Symbol();
  return async (token) => {
    const pay = async (items: number): Promise<void> => {
      if (!admit || (await admit(token === undefined ? { items } : { token, items })) === true) return;
      throw new PsiError(
        'UNAUTHORIZED',
        'The sender did not admit this query. Check the token, or ask its operator.',
      );
    };
    return { identity, name: '', pay, payLater: pay, redeem: async () => true };
  };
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
