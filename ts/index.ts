// The entry 'veilset'. `#platform` resolves to Node's sockets and cache, or to the browser's.
import { defaultCache, dial as dialSocket, fetchLookup, openSocket } from '#platform';
import {
  type Client,
  type ConnectOptions,
  connectWith,
  type RecordClient,
  type RecordConnectOptions,
} from './lookup/index.ts';
import type { Channel } from './runtime/index.ts';
import type { Listener } from './wire/callers.ts';

export { normalizeKey } from './blocks/keys/index.ts';
export { countMatches, Sender } from './lookup/index.ts';
export type {
  AnswerOptions,
  Client,
  ConnectOptions,
  Entry,
  EntryOptions,
  FilterCache,
  IntersectOptions,
  Limits,
  RecordClient,
  SenderOptions,
} from './lookup/types.ts';
export { PsiError } from './runtime/errors.ts';
export { configure } from './runtime/settings.ts';
export type {
  Channel,
  Item,
  Key,
  Kinds,
  Match,
  Normalize,
  Normalizer,
  Progress,
  RecordMatch,
  RunOptions,
  Source,
  Stats,
} from './runtime/types.ts';
export { channelPair } from './wire/channel-pair.ts';

/**
 * Connects to a sender: at a `ws(s)://` or `http(s)://` address, at a path of the page's own server, or over a
 * channel of your own.
 *
 * @example
 * const client = await connect('/api/psi');
 * const { matches } = await client.intersect(['ada@example.com']);
 * @throws {PsiError} `CONNECTION` or `TIMEOUT` if the sender cannot be reached. `UNAUTHORIZED` if it refuses the token.
 * `MISMATCH` or `VERIFICATION` if its set is not one that the options allow.
 */
export function connect(to: string | Channel, options?: ConnectOptions): Promise<Client>;
/**
 * Connects to a set of records, whose kinds of key `normalize` must name.
 *
 * @example
 * const client = await connect('/api/psi', { normalize: { email: 'email', phone: 'phone' } });
 */
export function connect(to: string | Channel, options: RecordConnectOptions): Promise<RecordClient>;
/** The first form again, since `ReturnType` and `Parameters` read the last. */
export function connect(to: string | Channel, options?: ConnectOptions): Promise<Client>;
export function connect(
  to: string | Channel,
  options?: ConnectOptions | RecordConnectOptions,
): Promise<unknown> {
  return connectWith({ dial: dialSocket, fetch: fetchLookup, defaultCache }, to, options);
}

/**
 * Opens a WebSocket as a channel. An invitation from `listen` or `invite` gives an authenticated, encrypted one.
 *
 * @throws {PsiError} `CONNECTION` or `TIMEOUT` if it cannot connect. `UNAUTHORIZED` for an invitation that is wrong, used or expired.
 */
export function dial(url: string, options?: { signal?: AbortSignal }): Promise<Channel> {
  return dialSocket(url, options);
}

/**
 * Opens a room on a relay, and waits there for the other party, who gives the result's `url` to `dial`.
 * `signal` covers the connecting only.
 * @throws PsiError `CONNECTION` if the relay cannot be reached, or `LIMIT` if it is full. `accept` fails with
 * `TIMEOUT` once the invitation has expired, and with `CONNECTION` once the relay has stopped.
 */
export async function invite(relayUrl: string, options?: { signal?: AbortSignal }): Promise<Listener> {
  return (await import('./wire/invite.ts')).inviteWith(openSocket, relayUrl, options);
}
