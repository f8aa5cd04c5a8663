import { threadPlatform } from '#threads';
import { checkOptions, is } from './options.ts';

export interface Settings {
  /** Default: all cores that the process may use. With 0, or where there is no Worker, the work runs in place. */
  threads?: number;
  /** A self-hosted copy of `veilset/worker`, for a policy that forbids `blob:` workers. */
  workerUrl?: string | URL;
}

const MAX_THREADS = 256;

let settings: Readonly<Settings> = {};

/** Sets how later runs use threads. Runs under way keep theirs. */
export function configure(options: Settings): void {
  const url = { expected: 'a URL', test: (value: unknown): boolean => value instanceof URL };
  const checks = { threads: is.integer(0, MAX_THREADS), workerUrl: is.either(is.string, url) };
  const next = { ...settings, ...checkOptions(options, checks) };
  if (next.threads !== settings.threads || next.workerUrl !== settings.workerUrl) settings = next;
}

/** A new object after each change. */
export const currentSettings = (): Readonly<Settings> => settings;

/** How many workers may run: 0 means that the work runs in place. */
export function threadCount(): number {
  return Math.min(settings.threads ?? threadPlatform.cores(), threadPlatform.mostWorkers(), MAX_THREADS);
}
