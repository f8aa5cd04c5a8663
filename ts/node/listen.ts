import { networkInterfaces } from 'node:os';
import { type WebSocket, WebSocketServer } from 'ws';
import { checkOptions, is, randomBytes, toHex } from '../runtime/index.ts';
import { Callers, type Listener } from '../wire/callers.ts';
import { SECRET_BYTES } from '../wire/secure-channel.ts';
import { HOST, isWildcard, startHttpServer, stopHttpServer, webSocketUrl } from './http-server.ts';
import { identifyPeer } from './peer-address.ts';
import { acceptSecured, SOCKET_OPTIONS } from './socket-channel.ts';

export type { Listener };

/** The options of `listen`. */
export interface ListenOptions {
  /** The default, 0, takes a free one. */
  port?: number;
  /** The default is 127.0.0.1. */
  host?: string;
}

export const MAX_HANDSHAKES = 64;

/** Waits for the other party of a pairing, on an authenticated, encrypted channel. */
export async function listen(options?: ListenOptions): Promise<Listener> {
  const { port = 0, host } = checkOptions(options, { port: is.integer(0, 65_535), host: HOST });
  const secret = randomBytes(SECRET_BYTES);
  const server = await startHttpServer({ port, host });
  const sockets = new WebSocketServer({ ...SOCKET_OPTIONS, noServer: true, clientTracking: false });
  const callers = new Callers();
  /** Each pending handshake's network, oldest first. */
  const pending = new Map<WebSocket, string>();

  async function admit(socket: WebSocket, network: string): Promise<void> {
    pending.set(socket, network);
    if (pending.size > MAX_HANDSHAKES) dropOldestOfFullest(pending);
    try {
      callers.add(await acceptSecured(socket, secret));
    } catch {
      // A caller without the secret is dropped, and the listener goes on.
    } finally {
      pending.delete(socket);
    }
  }

  server.on('upgrade', (request, transport, head) => {
    const { network } = identifyPeer(request, []);
    sockets.handleUpgrade(request, transport, head, (socket) => void admit(socket, network));
  });

  const url = new URL(webSocketUrl(server, host, '/'));
  if (host && isWildcard(host)) url.hostname = outwardAddress() ?? url.hostname;
  return {
    url: `${url.href}#${toHex(secret)}`,
    accept: () => callers.next(),
    async close() {
      stopHttpServer(server);
      for (const socket of pending.keys()) socket.terminate();
      await callers.close();
      secret.fill(0);
    },
  };
}

/** A flood from one network then costs only that network its handshakes. */
function dropOldestOfFullest(pending: Map<WebSocket, string>): void {
  const counts = new Map<string, number>();
  for (const network of pending.values()) counts.set(network, (counts.get(network) ?? 0) + 1);
  const most = Math.max(...counts.values());
  const [oldest] = [...pending].find(([, network]) => counts.get(network) === most)!;
  pending.delete(oldest);
  oldest.terminate();
}

function outwardAddress(): string | undefined {
  const addresses = Object.values(networkInterfaces()).flat();
  return addresses.find((entry) => entry?.family === 'IPv4' && !entry.internal)?.address;
}
