import { unref } from '../runtime/index.ts';

export const HEARTBEAT_MS = 3000;
const SILENT_BEATS = 10;
/** The slowest network on which a frame that cannot be watched is still waited for: 16 kbit/s. */
const SLOWEST_BYTES_A_BEAT = 2 * HEARTBEAT_MS;

interface Watched {
  ping(): void;
  dead(silentSeconds: number): void;
  /** Grows while bytes arrive. On a slow network, one frame takes longer than a peer may be silent. */
  bytesArrived(): number;
  /** The size of a frame that may be on its way without `bytesArrived` showing it. */
  unseenBytes(): number;
}

/** Keeps a quiet link alive, and notices a dead peer. It counts beats, so a stall of our own blames nobody. */
export class Heartbeat {
  readonly #timer: ReturnType<typeof setInterval>;
  readonly #ping: () => void;
  #lastSent: number = performance.now();
  /** Undefined while silence means nothing. */
  #silentBeats: number | undefined;

  constructor(expectAtOnce: boolean, link: Watched) {
    this.#ping = link.ping;
    this.#silentBeats = expectAtOnce ? 0 : undefined;
    let arrived = link.bytesArrived();
    const beat = (): void => {
      const before = arrived;
      arrived = link.bytesArrived();
      if (this.#silentBeats !== undefined) this.#silentBeats = arrived === before ? this.#silentBeats + 1 : 1;
      const allowed = SILENT_BEATS + Math.floor(link.unseenBytes() / SLOWEST_BYTES_A_BEAT);
      if ((this.#silentBeats ?? 0) > allowed) link.dead((allowed * HEARTBEAT_MS) / 1000);
      else this.pingIfQuiet();
    };
    this.#timer = unref(setInterval(beat, HEARTBEAT_MS));
  }

  sent(): void {
    this.#lastSent = performance.now();
  }

  heard(): void {
    this.#silentBeats = 0;
  }

  /** Also called on the peer's ping, since a hidden tab's timers may run only once a minute. */
  pingIfQuiet(): void {
    if (performance.now() - this.#lastSent >= HEARTBEAT_MS / 2) this.#ping();
  }

  /** The peer has ended, and sends nothing more. */
  stopListening(): void {
    this.#silentBeats = undefined;
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}
