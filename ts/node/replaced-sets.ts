// The sets that a server has replaced, for as long as queries still need them.
import { availableBytes } from '../blocks/memory.ts';
import type { Sender } from '../lookup/index.ts';
import { ignore } from '../runtime/index.ts';

const LINGER_MS = 300_000;
/** Bounds what stalled clients can make a server hold, however much memory is free. */
const MAX_SETS = 8;

export class ReplacedSets {
  /** Oldest first, each with the timer that ends its stay. */
  readonly #sets = new Map<Sender, NodeJS.Timeout>();
  readonly #onCutOff: () => void;

  constructor(onCutOff: () => void) {
    this.#onCutOff = onCutOff;
  }

  /** Closes the sender once it is `idle`, or after five minutes. Without `idle`, it stays for all that time. */
  add(sender: Sender, idle?: Promise<void>): void {
    const expire = (): void => void (idle ? this.#cutOff(sender) : this.#close(sender)).catch(ignore);
    this.#sets.set(sender, setTimeout(expire, LINGER_MS).unref());
    idle?.then(() => this.#close(sender)).catch(ignore);
    // The next version must be able to load, and may need as much memory as the process has now.
    const most = availableBytes() < process.memoryUsage.rss() ? 1 : MAX_SETS;
    for (const oldest of [...this.#sets.keys()].slice(0, -most)) this.#cutOff(oldest).catch(ignore);
  }

  senders(): Iterable<Sender> {
    return this.#sets.keys();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#sets.keys()].map((sender) => this.#close(sender)));
  }

  #cutOff(sender: Sender): Promise<void> {
    this.#onCutOff();
    return this.#close(sender);
  }

  #close(sender: Sender): Promise<void> {
    clearTimeout(this.#sets.get(sender));
    this.#sets.delete(sender);
    return sender.close();
  }
}
