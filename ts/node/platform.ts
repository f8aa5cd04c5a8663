import WebSocket from 'ws';
import { type FilterCache, memoryCache } from '../lookup/index.ts';
import { type Channel, deferred, ignore, PsiError } from '../runtime/index.ts';
import { type DialOptions, dialWith, type OpenSocket } from '../wire/dial.ts';
import { SOCKET_OPTIONS, socketChannel } from './socket-channel.ts';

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
  // Masking keeps chosen bytes away from proxies. Nobody chooses ciphertext, so its mask stays
  // zero, which saves a pass over every byte on each side.
  const socket = new WebSocket(url, { ...SOCKET_OPTIONS, generateMask: isEncrypted ? ignore : undefined });
  const opened = deferred();
  socket.once('open', opened.resolve);
  socket.once('unexpected-response', (_, response) => opened.reject(refusal(url, response.statusCode)));
  socket.once('error', (cause: NodeJS.ErrnoException) => {
    const advice = `Check the address, and that the server is running`;
    const message = `Cannot connect to ${url.host} (${cause.code ?? 'no WebSocket there'}). ${advice}.`;
    opened.reject(new PsiError('CONNECTION', message, { cause }));
  });
  return { channel: socketChannel(socket), opened: opened.promise };
};

function refusal({ host }: URL, status: number | undefined): PsiError {
  if (status === 401 || status === 403) {
    return new PsiError('UNAUTHORIZED', `${host} refused the connection (HTTP ${status}). Ask its operator.`);
  }
  if (status === 429) {
    return new PsiError('LIMIT', `${host} has too many connections. Try again later.`);
  }
  const advice =
    status && status >= 500 ? 'Try again later' : 'Check the path, and that any proxy passes WebSockets';
  return new PsiError('CONNECTION', `${host} answered HTTP ${status} in place of a WebSocket. ${advice}.`);
}
