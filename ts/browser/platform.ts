import { type FilterCache, memoryCache } from '../lookup/index.ts';
import { type Channel, deferred, PsiError } from '../runtime/index.ts';
import { type DialOptions, dialWith, type OpenSocket } from '../wire/dial.ts';
import { indexedDbCache } from './indexeddb-cache.ts';
import { socketChannel } from './socket-channel.ts';

let cache: FilterCache | undefined;

/** Opens a channel to a WebSocket address. An invitation gives an authenticated, encrypted one. */
export function dial(url: string, options?: DialOptions): Promise<Channel> {
  return dialWith(openSocket, url, options);
}

export const fetchLookup = (url: string, init: RequestInit): Promise<Response> => fetch(url, init);

export function defaultCache(): FilterCache {
  cache ??= indexedDbCache(memoryCache());
  return cache;
}

export const openSocket: OpenSocket = (url) => {
  const socket = createSocket(url);
  const opened = deferred();
  socket.addEventListener('open', () => opened.resolve());
  // A browser hides why a connection failed.
  const advice = `Check that the server is running, that its option 'origins' allows this page, and the page's connect-src policy.`;
  const fail = (): void =>
    opened.reject(new PsiError('CONNECTION', `Cannot connect to ${url.host}. ${advice}`));
  socket.addEventListener('error', fail);
  socket.addEventListener('close', fail);
  return { channel: socketChannel(socket), opened: opened.promise };
};

function createSocket(url: URL): WebSocket {
  try {
    return new WebSocket(url);
  } catch (cause) {
    const advice = 'A page served over https needs a wss:// address.';
    throw new PsiError('CONNECTION', `This page may not connect to ${url.host}. ${advice}`, { cause });
  }
}
