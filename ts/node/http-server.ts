import * as http from 'node:http';
import * as https from 'node:https';
import type { Duplex } from 'node:stream';
import { Server as TlsServer } from 'node:tls';
import { type Check, PsiError } from '../runtime/index.ts';

export interface Tls {
  key: string | Buffer;
  cert: string | Buffer;
}
export type UpgradeHandler = (request: http.IncomingMessage, socket: Duplex, head: Buffer) => void;

const DEFAULT_HOST = '127.0.0.1';
/** Node takes an empty host for every interface. */
export const HOST: Check = {
  expected: 'a host name or an IP address',
  test: (value) => typeof value === 'string' && value !== '',
};
/** How long a closing server lets its running work finish. */
export const GRACE_MS = 30_000;
/** How long a caller may take to send its request. */
const REQUEST_TIMEOUT_MS = 10_000;
/** Load balancers reuse a connection for 60 s. A request that met our closing of it would fail with 502. */
const KEEP_ALIVE_MS = 75_000;
/** When a caller that found the server full should try again. */
const RETRY_SECONDS = 5;

interface Router {
  readonly routes: Map<string, UpgradeHandler>;
  remove(): void;
}

/** Newer releases of Node ask this whether a request is an upgrade. */
type Asking = http.Server & { shouldUpgradeCallback?: (request: http.IncomingMessage) => boolean };

const routers = new WeakMap<http.Server, Router>();

export async function startHttpServer(
  { port, host = DEFAULT_HOST, tls }: { port: number; host?: string; tls?: Tls },
  onRequest: http.RequestListener = askForUpgrade,
): Promise<http.Server> {
  const server = createServer(tls).on('request', onRequest);
  await new Promise<void>((resolve, reject) => {
    // The listener stays, so that a later failure to accept one connection ends nothing.
    server.on('error', (error) => reject(listenError(error, host, port)));
    server.listen(port, host, resolve);
  });
  return server;
}

/** Frees the port and drops plain requests. Upgraded sockets stay with their owners. */
export function stopHttpServer(server: http.Server): void {
  server.close();
  server.closeAllConnections();
}

export function askForUpgrade(_: http.IncomingMessage, response: http.ServerResponse): void {
  response.writeHead(426, { 'content-type': 'text/plain', connection: 'upgrade', upgrade: 'websocket' });
  response.end('This is a veilset server. Reach it with a veilset client, over a WebSocket.\n');
}

/**
 * Hands the upgrades of one path to `handler`, until the returned function is called.
 * A last segment `*` stands for any 32 hex digits.
 */
export function routeUpgrades(server: http.Server, path: string, handler: UpgradeHandler): () => void {
  const router = routers.get(server) ?? addRouter(server);
  const key = withoutTrailingSlash(path);
  if (router.routes.has(key)) {
    throw new PsiError(
      'INVALID_INPUT',
      `A set or a relay is already served at ${path}. Choose another path.`,
    );
  }
  router.routes.set(key, handler);
  return () => {
    router.routes.delete(key);
    if (router.routes.size === 0) router.remove();
  };
}

export function refuseUpgrade(socket: Duplex, status: number): void {
  socket.on('error', () => socket.destroy());
  const retry = status === 429 ? `Retry-After: ${RETRY_SECONDS}\r\n` : '';
  const head = `HTTP/1.1 ${status} ${http.STATUS_CODES[status]}\r\n${retry}Connection: close\r\nContent-Length: 0\r\n\r\n`;
  socket.end(head, () => socket.destroy());
}

export function pathOf(request: http.IncomingMessage): string {
  return withoutTrailingSlash(request.url?.split('?')[0] ?? '');
}

export function isAtPath(request: http.IncomingMessage, path: string): boolean {
  return pathOf(request) === withoutTrailingSlash(path);
}

/** `host` names the server as its user did. A wildcard is no address to dial. */
export function webSocketUrl(server: http.Server, host: string | undefined, path: string): string {
  const address = server.address();
  if (address === null || typeof address === 'string') {
    throw new PsiError('INVALID_INPUT', 'The server has no URL until it listens on a TCP port.');
  }
  const name = isWildcard(address.address) ? 'localhost' : (host ?? address.address);
  const scheme = server instanceof TlsServer ? 'wss' : 'ws';
  return `${scheme}://${name.includes(':') ? `[${name}]` : name}:${address.port}${path === '/' ? '' : path}`;
}

export function isWildcard(host: string): boolean {
  return host === '0.0.0.0' || host === '::';
}

function createServer(tls: Tls | undefined): http.Server {
  const timeouts = {
    headersTimeout: REQUEST_TIMEOUT_MS,
    requestTimeout: REQUEST_TIMEOUT_MS,
    connectionsCheckingInterval: REQUEST_TIMEOUT_MS,
    keepAliveTimeout: KEEP_ALIVE_MS,
  };
  if (!tls) return http.createServer(timeouts);
  try {
    return https.createServer({ ...timeouts, ...tls, handshakeTimeout: REQUEST_TIMEOUT_MS });
  } catch (cause) {
    const isPath = [tls.key, tls.cert].some((pem) => typeof pem === 'string' && !pem.includes('\n'));
    const advice = isPath
      ? 'Give the text of each, not a path.'
      : 'Check both, and that the key has no passphrase.';
    throw new PsiError(
      'INVALID_INPUT',
      `The key and the certificate are no matching pair in PEM. ${advice}`,
      { cause },
    );
  }
}

function addRouter(server: Asking): Router {
  const routes = new Map<string, UpgradeHandler>();
  const handlerOf = (request: http.IncomingMessage): UpgradeHandler | undefined => {
    if (request.headers.upgrade?.toLowerCase() !== 'websocket') return undefined;
    const path = pathOf(request);
    return routes.get(path) ?? routes.get(path.replace(/\/[0-9a-f]{32}$/, '/*'));
  };
  const isUnclaimed = (request: http.IncomingMessage): boolean =>
    !handlerOf(request) && server.listenerCount('upgrade') === 1;
  const route: UpgradeHandler = (request, socket, head) => {
    if (isUnclaimed(request)) passAsRequest(server, request, socket, head);
    else handlerOf(request)?.(request, socket, head);
  };
  server.on('upgrade', route);
  // Where Node can be told, it keeps such a request itself. Node 26 must, since it has read the body already.
  const usual = server.shouldUpgradeCallback;
  if (usual) server.shouldUpgradeCallback = (request) => !isUnclaimed(request) && usual.call(server, request);

  const remove = (): void => {
    server.off('upgrade', route);
    if (usual) server.shouldUpgradeCallback = usual;
    routers.delete(server);
  };
  routers.set(server, { routes, remove });
  return { routes, remove };
}

/**
 * Without our listener, Node would have given this upgrade to the application as a request. Its parser
 * has stopped before any body, so a server without such a listener reads the request once more.
 */
function passAsRequest(
  server: http.Server,
  request: http.IncomingMessage,
  socket: Duplex,
  head: Buffer,
): void {
  const { method, url, httpVersion, rawHeaders } = request;
  const headers = rawHeaders.map((text, i) => `${text}${i % 2 === 0 ? ': ' : '\r\n'}`).join('');
  const start = Buffer.from(`${method} ${url} HTTP/${httpVersion}\r\n${headers}\r\n`, 'latin1');
  socket.unshift(Buffer.concat([start, head]));
  const parser = http.createServer(
    { maxHeaderSize: 2 * start.length + http.maxHeaderSize },
    (again, response) => {
      response.shouldKeepAlive = false;
      server.emit('request', again, response);
    },
  );
  parser.setTimeout(server.requestTimeout).emit('connection', socket);
}

function withoutTrailingSlash(path: string): string {
  return path.endsWith('/') ? path.slice(0, -1) : path;
}

function listenError(error: NodeJS.ErrnoException, host: string, port: number): PsiError {
  const reason =
    error.code === 'EADDRINUSE'
      ? 'the port is in use. Choose another, or 0 for a free one'
      : `${error.code}. Check the host and the port`;
  return new PsiError('CONNECTION', `Cannot listen on ${host}:${port}: ${reason}.`, { cause: error });
}
