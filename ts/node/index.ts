// The entry 'veilset/node'. What only a server needs loads on first use, so that a client starts quickly.
import type { Sender } from '../lookup/index.ts';
import type { Source } from '../runtime/index.ts';
import type { Listener, ListenOptions } from './listen.ts';
import type { Relay, RelayOptions } from './relay.ts';
import type { LookupServer } from './serve.ts';
import type { ServeOptions } from './serve-options.ts';

export type { ServerEvent } from '../lookup/service/events.ts';
export type { Quota, QuotaStore } from '../lookup/service/quota.ts';
export { fileCache } from './file-cache.ts';
export type { Listener, ListenOptions, LookupServer, Relay, RelayOptions, ServeOptions };

/**
 * Answers lookups over WebSockets, and with `http` over HTTP too.
 *
 * @example
 * const server = await serve(sender, { port: 8080, quota: { items: 5000, seconds: 3600 } });
 * @throws {PsiError} `INVALID_INPUT` for a bad option, or `CONNECTION` if it cannot listen.
 */
export async function serve(sender: Sender, options?: ServeOptions): Promise<LookupServer> {
  return (await import('./serve.ts')).serve(sender, options);
}

/**
 * Waits for the other party of a pairing, on an authenticated, encrypted channel.
 *
 * @example
 * const listener = await listen({ port: 9000 }); // Pass listener.url to the other party, who calls dial.
 * const channel = await listener.accept();
 * @throws {PsiError} `INVALID_INPUT` for a bad option, or `CONNECTION` if it cannot listen.
 */
export async function listen(options?: ListenOptions): Promise<Listener> {
  return (await import('./listen.ts')).listen(options);
}

/**
 * Runs a meeting place for parties that can only dial out: one calls `invite`, and the other `dial`.
 * @throws PsiError `INVALID_INPUT` for a wrong option, or `CONNECTION` if it cannot listen.
 */
export async function relay(options?: RelayOptions): Promise<Relay> {
  return (await import('./relay.ts')).relay(options);
}

/**
 * Writes the sender, key included, atomically and durably, for its owner alone to read.
 *
 * @throws {PsiError} `INVALID_INPUT` if the path cannot be written, or `LIMIT` if the disk is full. The old file then stays.
 */
export async function saveSender(sender: Sender, path: string): Promise<void> {
  return (await import('./set-file.ts')).saveSender(sender, path);
}

/**
 * Opens what `saveSender` wrote, from its path or from its bytes in chunks.
 *
 * @throws {PsiError} `INVALID_INPUT` if the file cannot be read, `CORRUPT` if it is damaged, or `UNSUPPORTED` if a newer release saved it.
 */
export async function loadSender(from: string | Source<Uint8Array>): Promise<Sender> {
  return (await import('./set-file.ts')).loadSender(from);
}
