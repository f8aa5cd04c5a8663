import { threadPlatform } from '#threads';
import { type Check, checkOptions, is } from './options.ts';

export interface Settings {
  /** Default: all cores that the process may use. With 0, or where there is no Worker, the work runs in place. */
  threads?: number;
  /** A self-hosted copy of `veilset/worker`, for a policy that forbids `blob:` workers. */
  workerUrl?: string | URL;
  /**
   * In Node: the URL of an HTTP proxy for clients to connect through, `'env'` to follow `HTTPS_PROXY`, `HTTP_PROXY`
   * and `NO_PROXY`, or `''` for none. Default: none, or `'env'` under `NODE_USE_ENV_PROXY=1`. A browser uses its own.
   */
  proxy?: string;
  /**
   * Memory that this process's senders may spend, in all, on making `fhe` answers quicker. A million items can
   * use 175 MB. Default: 256 MiB. Give every replica the same value, since a set's parameters depend on it.
   */
  precomputeBytes?: number;
}

const MAX_THREADS = 256;
const PRECOMPUTE_BYTES = 256 << 20;
/** Wasm memory ends at 4 GiB, and runs need the rest. */
export const MAX_PRECOMPUTE_BYTES: number = 3 * 2 ** 30;

let settings: Readonly<Settings> = {};

const PROXY: Check = {
  expected: "'env', or an http:// or https:// URL such as http://proxy.example:3128",
  test: (value) => value === '' || value === 'env' || isHttpUrl(value),
};

let proxy: string | undefined;

export function isHttpUrl(value: unknown): boolean {
  try {
    return typeof value === 'string' && /^https?:$/.test(new URL(value).protocol);
  } catch {
    return false;
  }
}

/**
 * Sets how later runs use threads and memory, and how later connections are made. Those under way keep theirs.
 *
 * @example configure({ threads: 2, proxy: 'env' });
 * @throws {PsiError} `INVALID_INPUT` for an unknown option or a wrong value.
 */
export function configure(options: Settings): void {
  const url = { expected: 'a URL', test: (value: unknown): boolean => value instanceof URL };
  const checks = {
    threads: is.integer(0, MAX_THREADS),
    workerUrl: is.either(is.string, url),
    precomputeBytes: is.integer(0, MAX_PRECOMPUTE_BYTES),
    proxy: PROXY,
  };
  const next = { ...settings, proxy, ...checkOptions(options, checks) };
  proxy = next.proxy;
  const ofPool = ['threads', 'workerUrl', 'precomputeBytes'] as const;
  if (ofPool.some((name) => next[name] !== settings[name])) settings = next;
}

export const configuredProxy = (): string | undefined => proxy;

/** A new object after each change that concerns the threads or their memory. */
export const currentSettings = (): Readonly<Settings> => settings;

export const precomputeBytes = (): number => settings.precomputeBytes ?? PRECOMPUTE_BYTES;

/** How many workers may run: 0 means that the work runs in place. */
export function threadCount(): number {
  return Math.min(settings.threads ?? threadPlatform.cores(), threadPlatform.mostWorkers(), MAX_THREADS);
}
