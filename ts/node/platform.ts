import type { IncomingMessage } from 'node:http';
import WebSocket from 'ws';
import { type FilterCache, memoryCache } from '../lookup/index.ts';
import { type Channel, deferred, ignore, PsiError } from '../runtime/index.ts';
import { type DialOptions, dialWith, type OpenSocket } from '../wire/dial.ts';
import { adviceOnReaching, PATIENT_CONNECTING, proxyFor, tunnelThrough, USER_AGENT } from './outgoing.ts';
import { SOCKET_OPTIONS, socketChannel } from './socket-channel.ts';

export { fetchLookup } from './fetch.ts';

let cache: FilterCache | undefined;

/** Opens a channel to a WebSocket address. An invitation gives an authenticated, encrypted one. */
export function dial(url: string, options?: DialOptions): Promise<Channel> {
  return dialWith(openSocket, url, options);
}

export function defaultCache(): FilterCache {
  cache ??= memoryCache();
  return cache;
}

export const openSocket: OpenSocket = (url, isEncrypted) => {
  const proxy = proxyFor(url);
  const closed = new AbortController();
  const socket = new WebSocket(url, {
    ...SOCKET_OPTIONS,
    ...PATIENT_CONNECTING,
    agent: proxy && tunnelThrough(proxy, closed.signal),
    headers: { 'User-Agent': USER_AGENT },
    // Masking keeps chosen bytes away from proxies. Nobody chooses ciphertext, so its mask stays
    // zero, which saves a pass over every byte on each side.
    generateMask: isEncrypted ? ignore : undefined,
  });
  const opened = deferred();
  const fail = (reason: string, cause?: unknown): void => {
    const message = `Cannot connect to ${url.host} (${reason}). ${adviceOnReaching(url)}`;
    opened.reject(new PsiError('CONNECTION', message, { cause }));
  };
  socket.once('open', opened.resolve);
  socket.once('close', () => closed.abort());
  socket.once('unexpected-response', (_, response) => {
    // The agent replays a proxy's refusal on a socket that leads nowhere.
    if (proxy && !response.socket.remoteAddress) fail(`the proxy answered HTTP ${response.statusCode}`);
    else opened.reject(refusal(url, response));
  });
  socket.once('error', (cause: NodeJS.ErrnoException) => fail(cause.code ?? 'no WebSocket there', cause));
  return { channel: socketChannel(socket), opened: opened.promise };
};

function refusal({ host }: URL, { statusCode: status, headers }: IncomingMessage): PsiError {
  if (status === 401 || status === 403) {
    return new PsiError('UNAUTHORIZED', `${host} refused the connection (HTTP ${status}). Ask its operator.`);
  }
  if (status === 429) {
    const retryAfter = Number(headers['retry-after']) || undefined;
    return new PsiError('LIMIT', `${host} has too many connections. Try again later.`, { retryAfter });
  }
  const advice =
    status && status >= 500 ? 'Try again later' : 'Check the path, and that any proxy passes WebSockets';
  return new PsiError('CONNECTION', `${host} answered HTTP ${status} in place of a WebSocket. ${advice}.`);
}
