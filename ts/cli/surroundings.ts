import type { Readable, Writable } from 'node:stream';

export type Terminal = Writable & { isTTY?: boolean; columns?: number };

/** All that a command takes from its process. */
export interface Surroundings {
  stdin(): Readable & { isTTY?: boolean };
  readonly stdout: Terminal;
  readonly stderr: Terminal;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Aborted by Ctrl-C or SIGTERM. */
  readonly signal: AbortSignal;
}
