// The entry 'veilset'. `#platform` resolves to Node's sockets and cache, or to the browser's.
import { defaultCache, dial as dialSocket, openSocket } from '#platform';
import { type Client, type ConnectOptions, connectWith } from './lookup/index.ts';
import type { Channel } from './runtime/index.ts';
import type { Listener } from './wire/callers.ts';

export { Sender } from './lookup/index.ts';
export type {
  AnswerOptions,
  Client,
  ConnectOptions,
  Entry,
  EntryOptions,
  FilterCache,
  IntersectOptions,
  Limits,
  SenderOptions,
} from './lookup/types.ts';
export { PsiError } from './runtime/errors.ts';
export { configure } from './runtime/settings.ts';
export type {
  Channel,
  Item,
  Key,
  Match,
  Normalize,
  Normalizer,
  Progress,
  RunOptions,
  Source,
  Stats,
} from './runtime/types.ts';
export { channelPair } from './wire/channel-pair.ts';

/** Connects to a sender, at a `ws://` or `wss://` address or over a channel of your own. */
export function connect(to: string | Channel, options?: ConnectOptions): Promise<Client> {
  return connectWith({ dial: dialSocket, defaultCache }, to, options);
}

/** Opens a WebSocket as a channel. An invitation from `listen` or `invite` gives an authenticated, encrypted one. */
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
