import type { Command } from 'commander';
import type { Reporter } from './reporter.ts';
import type { Surroundings } from './surroundings.ts';

export interface Context extends Surroundings {
  readonly reporter: Reporter;
  /** The flags that the user typed, of those under one heading of the help. */
  typedIn(group: string): string[];
  /** For a service: waits for the signal, after which the command may take its time, and succeed. */
  untilStopped(): Promise<void>;
  /** Registers something to release when the command ends, however it does. */
  defer(release: () => unknown): void;
}

export interface CommandSpec<Flags> {
  define(command: Command): Command;
  run(operands: string[], flags: Flags, context: Context): Promise<void>;
}
