// What stands behind a Sender. It is kept apart, so that none of it becomes a public member.
import { PsiError, type Run } from '../../runtime/index.ts';
import { Mutex } from '../mutex.ts';
import { publicKeyOf, type Settings } from '../settings.ts';
import { Tasks } from '../tasks.ts';
import { type Identity, isLocal, type LocalSnapshot, type Snapshot } from './snapshot.ts';
import { Tickets } from './ticket.ts';

export class SenderState implements Identity {
  readonly key: Uint8Array;
  readonly settings: Settings;
  readonly publicKey: string | undefined;
  /** Exchanges and updates. */
  readonly tasks = new Tasks();
  /** Calls of `answer`. */
  readonly clients = new Tasks();
  readonly updates = new Mutex();
  readonly #release: (() => unknown) | undefined;
  #snapshot: Snapshot | undefined;
  #closing: Promise<void> | undefined;
  #tickets: Tickets | undefined;
  size = 0;
  version = '';
  cursor: string | undefined;

  private constructor({ key, settings }: Identity, publicKey: string | undefined, release?: () => unknown) {
    this.key = new Uint8Array(key);
    this.settings = settings;
    this.publicKey = publicKey;
    this.#release = release;
  }

  /** Copies the key. `release` is called on `close`. */
  static async of(
    run: Run,
    identity: Identity,
    snapshot: Snapshot,
    release?: () => unknown,
  ): Promise<SenderState> {
    const publicKey = await publicKeyOf(run, identity.key, identity.settings);
    const state = new SenderState(identity, publicKey, release);
    state.publish(snapshot);
    return state;
  }

  get closed(): boolean {
    return this.#snapshot === undefined;
  }

  get snapshot(): Snapshot {
    if (this.#snapshot) return this.#snapshot;
    throw closed();
  }

  get tickets(): Tickets {
    this.#tickets ??= new Tickets(this.key);
    return this.#tickets;
  }

  get local(): LocalSnapshot {
    const { snapshot } = this;
    if (isLocal(snapshot)) return snapshot;
    throw new PsiError(
      'UNSUPPORTED',
      'This set is served from a store, so it cannot be updated or saved here. Publish a new version.',
    );
  }

  publish(snapshot: Snapshot): void {
    if (this.#closing) throw closed();
    this.#snapshot = snapshot;
    this.size = snapshot.size;
    this.version = snapshot.version;
    this.cursor = snapshot.cursor;
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    this.#snapshot = undefined;
    for (const tasks of [this.tasks, this.clients]) tasks.close(closed());
    await Promise.all([this.tasks.idle(), this.clients.idle()]);
    this.key.fill(0);
    this.#tickets = undefined;
    await this.#release?.();
  }
}

function closed(): PsiError {
  return new PsiError('CONNECTION', 'The sender is closed. Create or load another.');
}

const states = new WeakMap<object, SenderState>();

export function attachState(sender: object, state: SenderState): void {
  states.set(sender, state);
}

export function stateOf(sender: unknown): SenderState {
  const state = states.get(sender as object);
  if (state) return state;
  throw new PsiError(
    'INVALID_INPUT',
    'Expected a Sender, as `await Sender.create(…)` or `await loadSender(…)` gives.',
  );
}
