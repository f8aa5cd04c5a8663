// A meeting place for two parties that can both only dial out. It forwards what it cannot read.
import type { RequestListener } from 'node:http';
import { Counter, collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { WebSocketServer } from 'ws';
import { checkOptions, is, MAX_DELAY_MS } from '../runtime/index.ts';
import { INVITE_SEGMENT } from '../wire/invite.ts';
import {
  askForUpgrade,
  pathOf,
  refuseUpgrade,
  routeUpgrades,
  startHttpServer,
  stopHttpServer,
  type UpgradeHandler,
  webSocketUrl,
} from './http-server.ts';
import { originCheck } from './origins.ts';
import { answerFirst, pageFiles } from './pages.ts';
import { identifyPeer, parseProxies } from './peer-address.ts';
import { Rooms } from './relay-rooms.ts';
import { RelaySocket } from './relay-socket.ts';
import { checkServeOptions, type ServeOptions } from './serve-options.ts';
import { SOCKET_OPTIONS } from './socket-channel.ts';

const AS_IN_SERVE = ['port', 'host', 'server', 'path', 'tls', 'origins', 'trustProxy'] as const;

export interface RelayLimits {
  /** Invitations that may be open at once, and a quarter as many calls. The default is 2,048. */
  rooms?: number;
  /** What one room may carry, both ways together. The default is 4 GiB. */
  roomBytes?: number;
  /** How long an invitation stands, and a call may stay silent. The default is 3,600. */
  waitSeconds?: number;
}

/** The options of `relay`. */
export interface RelayOptions extends Pick<ServeOptions, (typeof AS_IN_SERVE)[number]> {
  /** Also serves, at `path`, the page on which two people compare files. */
  page?: boolean;
  limits?: RelayLimits;
}

/** A running relay. */
export interface Relay {
  /** For `invite`. */
  readonly url: string;
  /** Tells every party, and ends their calls. Leaves a shared server open. */
  close(): Promise<void>;
}

/** Well within the minute for which nginx and most load balancers keep a quiet connection. */
export const PING_MS = 20_000;

function checkRelayOptions(given: RelayOptions | undefined): RelayOptions {
  const shared = Object.fromEntries(AS_IN_SERVE.map((name) => [name, is.anything]));
  const { page, limits, ...rest } = checkOptions(given, { ...shared, page: is.boolean, limits: is.object });
  const waitSeconds = {
    expected: 'a number of seconds above 0, and at most 24 days',
    test: (value: unknown) => is.positive.test(value) && 1000 * (value as number) <= MAX_DELAY_MS,
  };
  checkServeOptions(rest);
  checkOptions(limits, { rooms: is.integer(1), roomBytes: is.integer(1), waitSeconds }, 'limits');
  return { page, limits, ...rest };
}

/** Rooms that report to a registry of metrics. No label comes from a party. */
function measuredRooms(limits: RelayLimits, registry: Registry): Rooms {
  const named = (name: string, help: string): { name: string; help: string; registers: Registry[] } => ({
    name: `veilset_relay_${name}`,
    help,
    registers: [registry],
  });
  const gauge = (name: string, help: string, read: () => number): Gauge => {
    const made: Gauge = new Gauge({ ...named(name, help), collect: () => made.set(read()) });
    return made;
  };
  const bytes = new Counter(named('bytes_total', 'Bytes forwarded.'));
  const refusals = new Counter({ ...named('refusals_total', 'Refusals and cuts.'), labelNames: ['reason'] });
  const rooms = new Rooms(limits, {
    carried: (length) => bytes.inc(length),
    refused: (reason) => refusals.inc({ reason }),
  });
  gauge('rooms', 'Open invitations.', () => rooms.openInvitations);
  gauge('calls', 'Pairs of parties that are joined, or about to be.', () => rooms.openCalls);
  return rooms;
}

/** The plain requests of a server that the relay owns. */
function operatorRoutes(registry: Registry, base: string): RequestListener {
  collectDefaultMetrics({ register: registry });
  return async (request, response) => {
    const reply = (status: number, type: string, body: string): void =>
      void response.writeHead(status, { 'content-type': type, 'cache-control': 'no-store' }).end(body);
    const path = pathOf(request);
    if (path === '/healthz') reply(200, 'application/json', '{"status":"ok"}\n');
    else if (path === '/metrics') reply(200, registry.contentType, await registry.metrics());
    else if (path === base) askForUpgrade(request, response);
    else reply(404, 'text/plain', 'Not found.\n');
  };
}

export async function relay(given?: RelayOptions): Promise<Relay> {
  const options = checkRelayOptions(given);
  const { port = 8080, host, tls, path = '/' } = options;
  const base = path.replace(/\/$/, '');
  const allowsPage = originCheck(options.origins);
  const proxies = parseProxies(options.trustProxy ?? []);
  const page = options.page ? pageFiles('index.html', base) : undefined;
  const registry = new Registry();
  const rooms = measuredRooms(options.limits ?? {}, registry);
  const webSockets = new WebSocketServer({
    ...SOCKET_OPTIONS,
    noServer: true,
    clientTracking: false,
    autoPong: false,
  });
  const sockets = new Set<RelaySocket>();

  const upgrade: UpgradeHandler = (request, transport, head) => {
    try {
      if (!allowsPage(request)) return refuseUpgrade(transport, 403);
    } catch {
      // The application's own `origins` function has failed.
      return refuseUpgrade(transport, 500);
    }
    // Any other refusal is a message, since a page cannot read the status of a failed upgrade.
    webSockets.handleUpgrade(request, transport, head, (webSocket) => {
      const socket = new RelaySocket(webSocket, identifyPeer(request, proxies).network);
      const segment = pathOf(request).slice(base.length + 1);
      sockets.add(socket);
      socket.onClose(() => sockets.delete(socket));
      if (segment === INVITE_SEGMENT) rooms.open(socket);
      else rooms.enter(segment, socket);
    });
  };

  const server =
    options.server ?? (await startHttpServer({ port, host, tls }, operatorRoutes(registry, base)));
  const undo = [INVITE_SEGMENT, '*'].map((segment) => routeUpgrades(server, `${base}/${segment}`, upgrade));
  if (page) undo.push(answerFirst(server, page));
  const pinging = setInterval(() => {
    for (const socket of sockets) socket.beat();
  }, PING_MS).unref();

  async function close(): Promise<void> {
    clearInterval(pinging);
    for (const remove of undo) remove();
    if (!options.server) stopHttpServer(server);
    const closed = [...sockets].map((socket) => new Promise<void>((resolve) => socket.onClose(resolve)));
    for (const socket of sockets) socket.close('stopped');
    await Promise.all(closed);
  }

  // A shared server may start to listen later.
  let url = options.server ? undefined : webSocketUrl(server, host, path);
  let closing: Promise<void> | undefined;
  return {
    get url() {
      url ??= webSocketUrl(server, host, path);
      return url;
    },
    close: () => (closing ??= close()),
  };
}
