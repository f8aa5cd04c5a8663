// One served set, with the gate, the quota and the limits that its WebSockets and its HTTP requests share.
import { setMaxListeners } from 'node:events';
import type { IncomingMessage, RequestListener } from 'node:http';
import { type WebSocket, WebSocketServer } from 'ws';
import type { Sender } from '../lookup/index.ts';
import {
  answerChannel,
  answerRequest,
  assertSender,
  checkLimits,
  crossOrigin,
  type Gate,
  gatekeeper,
  guarded,
  type Host,
  isLoopbackHost,
  type KnownEvent,
  stateOf,
  whenIdle,
} from '../lookup/internal.ts';
import { ignore, onAbort, PsiError, within } from '../runtime/index.ts';
import { Connections } from './connections.ts';
import { GRACE_MS, isWildcard, refuseUpgrade, type UpgradeHandler } from './http-server.ts';
import { originCheck } from './origins.ts';
import { identifyPeer, type Peer, parseProxies } from './peer-address.ts';
import type { ServeOptions } from './serve-options.ts';
import { SOCKET_OPTIONS, socketChannel } from './socket-channel.ts';

const DEFAULT_CONNECTIONS = 1024;
/** Each message may earn a reply, so a client that sends this many while it reads none is dropped. */
const MAX_MESSAGES_WHILE_BLOCKED = 4096;
/** A client's token may expire now and then, but one that guesses must dial again. */
const MAX_REFUSED_TOKENS = 3;

/** A proxy on this machine can look like a local caller, so any sign of a deployment ends the sparing of those. */
function isForDevelopment({
  authorize,
  trustProxy,
  origins,
  tls,
  server,
  http,
  host,
}: ServeOptions): boolean {
  const isPublic =
    host !== undefined && (isWildcard(host) || !isLoopbackHost(host.includes(':') ? `[${host}]` : host));
  return !(authorize || trustProxy || origins || tls || server || http || isPublic);
}

export class Endpoint {
  #sender: Sender;
  readonly #options: ServeOptions;
  readonly #report: (event: KnownEvent) => void;
  readonly #host: Omit<Host, 'gate'>;
  readonly #allowsPage: ReturnType<typeof originCheck>;
  readonly #proxies: ReturnType<typeof parseProxies>;
  readonly #gateFor: (request: IncomingMessage, peer: Peer) => Gate;
  readonly #connections: Connections;
  readonly #sockets = new WebSocketServer({ ...SOCKET_OPTIONS, noServer: true });
  /** Connections and requests. */
  readonly #running = new Set<Promise<unknown>>();
  readonly #drain = new AbortController();

  constructor(sender: Sender, options: ServeOptions, others?: Host['others']) {
    const { connections = DEFAULT_CONNECTIONS, ...limits } = options.limits ?? {};
    this.#sender = sender;
    this.#options = options;
    this.#report = guarded<KnownEvent>(options.onEvent ?? warn);
    this.#host = {
      ...checkLimits(limits),
      current: () => stateOf(this.#sender),
      others,
      onEvent: this.#report,
    };
    this.#allowsPage = originCheck(options.origins);
    this.#proxies = parseProxies(options.trustProxy ?? []);
    const [gateFor, spares] = [gatekeeper(options, this.#report), isForDevelopment(options)];
    this.#gateFor = (request, { network, isLocal }) =>
      gateFor(request, { network, isSpared: spares && isLocal });
    this.#connections = new Connections(connections);
    setMaxListeners(0, this.#drain.signal);
  }

  readonly upgrade: UpgradeHandler = (request, transport, head) => {
    const refuse = (status: number, code: 'UNAUTHORIZED' | 'LIMIT'): void => {
      refuseUpgrade(transport, status);
      this.#report({ type: 'refused', code });
    };
    const peer = identifyPeer(request, this.#proxies);
    if (!this.#mayConnect(request)) return refuse(403, 'UNAUTHORIZED');
    if (!this.#connections.hasRoomFor(peer.network)) return refuse(429, 'LIMIT');
    // ws calls back in this tick, so the room is still there. For a malformed request it never does.
    this.#sockets.handleUpgrade(request, transport, head, (socket) =>
      this.#track(this.#answer(socket, request, peer)),
    );
  };

  async requestListener(): Promise<RequestListener> {
    const { getRequestListener } = await import('@hono/node-server');
    const guard = crossOrigin(this.#options.origins, this.#report);
    const isPrivate = this.#options.authorize !== undefined;
    const listener = getRequestListener(
      (request, env) => {
        const incoming = env.incoming as IncomingMessage;
        const gate = this.#gateFor(incoming, identifyPeer(incoming, this.#proxies));
        return guard(request, () => answerRequest(request, { ...this.#host, gate, isPrivate }));
      },
      { overrideGlobalObjects: false },
    );
    return (request, response) => {
      if (this.#drain.signal.aborted) response.shouldKeepAlive = false;
      this.#track(new Promise((resolve) => response.once('close', resolve)));
      void listener(request, response);
    };
  }

  async swap(next: Sender): Promise<void> {
    assertSender(next);
    const old = this.#sender;
    if (next === old) return;
    this.#sender = next;
    this.#report({ type: 'swap', version: next.version, size: next.size });
    await whenIdle(old);
  }

  async close(): Promise<void> {
    this.#drain.abort();
    await within<unknown>(Promise.all(this.#running), GRACE_MS, ignore);
    const sockets = [...this.#sockets.clients];
    for (const socket of sockets) socket.terminate();
    if (sockets.length > 0) await within<unknown>(Promise.all(this.#running), 1000, ignore);
  }

  #track(work: Promise<unknown>): void {
    const tracked = work.finally(() => this.#running.delete(tracked));
    this.#running.add(tracked);
  }

  #mayConnect(request: IncomingMessage): boolean {
    try {
      return this.#allowsPage(request);
    } catch (error) {
      this.#report({ type: 'error', during: 'origins', error });
      return false;
    }
  }

  async #answer(socket: WebSocket, request: IncomingMessage, peer: Peer): Promise<void> {
    const gone = new Promise((resolve) => socket.once('close', resolve));
    const connection = { network: peer.network, evict: () => socket.terminate() };
    this.#connections.add(connection, this.#options.authorize !== undefined);
    dropIfNotReading(socket);
    this.#report({ type: 'connect' });

    const drain = new AbortController();
    const stopListening = onAbort(this.#drain.signal, () => drain.abort());
    const check = this.#gateFor(request, peer);
    let refused = 0;
    const gate: Gate = async (token) => {
      try {
        const caller = await check(token);
        this.#connections.markAuthorized(connection);
        return caller;
      } catch (error) {
        if (++refused >= MAX_REFUSED_TOKENS) drain.abort();
        throw error;
      }
    };
    await answerChannel(socketChannel(socket), { ...this.#host, gate }, { drain: drain.signal }).catch(
      (error: unknown) => {
        this.#report({ type: 'failed', code: error instanceof PsiError ? error.code : 'CONNECTION' });
      },
    );
    stopListening();
    await gone;
    this.#connections.remove(connection);
    this.#report({ type: 'disconnect' });
  }
}

/** A server without a listener of its own still makes its warnings known. */
function warn(event: KnownEvent): void {
  if (event.type === 'warning') process.emitWarning(event.message, 'VeilsetWarning');
}

function dropIfNotReading(socket: WebSocket): void {
  let messages = 0;
  socket.on('message', () => {
    messages = socket.bufferedAmount > 0 ? messages + 1 : 0;
    if (messages > MAX_MESSAGES_WHILE_BLOCKED) socket.terminate();
  });
}
