import type { Server } from 'node:http';
import { type WebSocket, WebSocketServer } from 'ws';
import type { Shard } from '../lookup/internal.ts';
import {
  GRACE_MS,
  HOST,
  pathOf,
  routeUpgrades,
  startHttpServer,
  stopHttpServer,
  webSocketUrl,
} from '../node/http-server.ts';
import { type LogSink, writeLog } from '../node/log.ts';
import { acceptSecured, SOCKET_OPTIONS } from '../node/socket-channel.ts';
import {
  type Channel,
  checkOptions,
  ignore,
  is,
  PsiError,
  unref,
  within,
  withRun,
} from '../runtime/index.ts';
import { Link, negotiateVersion, protocolError, type Stream } from '../wire/index.ts';
import { watchManifest } from './follow.ts';
import { type Manifest, shardedTableOf } from './layout.ts';
import { Blobs } from './manifest.ts';
import { withStore } from './open-store.ts';
import { MAX_REQUEST_BYTES, Query, Request, Result, shardSecret, VERSIONS } from './shard-protocol.ts';
import { loadShard } from './shard-tables.ts';

export interface ShardOptions {
  port?: number;
  host?: string;
  log?: LogSink;
}

interface Version {
  folder: string;
  version: string;
  secret: Uint8Array;
  table: Shard;
}

/** Gateways switch only when all shards have, so a replaced version stays until it is unused this long. */
const LINGER_MS = 300_000;

/** Serves one shard of a published set to gateways, and follows its new versions. */
export async function serveShard(
  location: string,
  shard: number,
  options?: ShardOptions,
): Promise<{ url: string; close(): Promise<void> }> {
  const {
    port = 8080,
    host,
    log,
  } = checkOptions(options, { port: is.integer(0, 65_535), host: HOST, log: is.function });
  const { sender: first, watch } = await watchManifest(location, (manifest) =>
    loadVersion(location, manifest, shard),
  );
  const server = await startHttpServer({ port, host }, (request, response) => {
    response.writeHead(pathOf(request) === '/healthz' ? 200 : 404).end();
  });
  const sockets = new WebSocketServer({ ...SOCKET_OPTIONS, noServer: true });
  const sessions = new Set<Promise<void>>();
  const stopping = new AbortController();

  const onSocket = (socket: WebSocket, version: Version): void => {
    const session = acceptSecured(socket, version.secret)
      .then((channel) => answerGateway(channel, version.table))
      .catch((error: unknown) => writeLog(log, { type: 'failed', error }))
      .finally(() => sessions.delete(session));
    sessions.add(session);
  };
  const mounted = new Map<string, { retire(): void; remove(): void }>();
  const swap = async (next: Version): Promise<void> => {
    mounted.get(next.folder)?.remove();
    for (const old of mounted.values()) old.retire();
    mounted.set(
      next.folder,
      mount(server, sockets, next, onSocket, () => mounted.delete(next.folder)),
    );
    writeLog(log, { type: 'swap', version: next.version, shard });
  };
  const onError = (error: unknown): void => writeLog(log, { type: 'error', during: 'reload', error });
  await swap(first);
  watch({ swap, onError, signal: stopping.signal }).catch(ignore);

  return {
    url: webSocketUrl(server, host, '/'),
    async close() {
      stopping.abort();
      stopHttpServer(server);
      await within<unknown>(Promise.all(sessions), GRACE_MS, ignore);
      for (const socket of sockets.clients) socket.terminate();
      for (const version of mounted.values()) version.remove();
    },
  };
}

function mount(
  server: Server,
  sockets: WebSocketServer,
  version: Version,
  onSocket: (socket: WebSocket, version: Version) => void,
  onRemoved: () => void,
): { retire(): void; remove(): void } {
  let lingering: NodeJS.Timeout | undefined;
  const unroute = routeUpgrades(server, `/${version.folder}`, (request, transport, head) => {
    lingering?.refresh();
    sockets.handleUpgrade(request, transport, head, (socket) => onSocket(socket, version));
  });
  const remove = (): void => {
    clearTimeout(lingering);
    unroute();
    onRemoved();
  };
  return {
    remove,
    retire() {
      lingering ??= unref(setTimeout(remove, LINGER_MS));
    },
  };
}

async function loadVersion(location: string, manifest: Manifest, shard: number): Promise<Version> {
  const stored = shardedTableOf(manifest)?.shards[shard];
  if ('saved' in manifest || !stored) {
    const advice = "Shards count from 0, and come from a distributed preparation with the option 'shards'.";
    throw new PsiError('INVALID_INPUT', `The set at ${location} has no shard ${shard}. ${advice}`);
  }
  const { folder, version, settings } = manifest;
  return withStore(location, async (store) => {
    const blobs = new Blobs(store, folder);
    const key = await blobs.get(manifest.key);
    const secret = shardSecret(key, folder, shard);
    key.fill(0);
    return { folder, version, secret, table: await loadShard(blobs, settings, stored) };
  });
}

export async function answerGateway(channel: Channel, table: Shard): Promise<void> {
  const { main } = new Link(channel);
  try {
    await evaluate(main, table);
    await main.end();
  } catch (error) {
    await main.fail(error);
    throw error;
  } finally {
    channel.close();
  }
}

async function evaluate(stream: Stream, table: Shard): Promise<void> {
  const { versions, kind } = await stream.receive(Request, { atMost: MAX_REQUEST_BYTES });
  negotiateVersion(VERSIONS, versions);
  if (kind === undefined) return;
  const exactly = table.requestBytes(kind);
  if (exactly === undefined) throw protocolError('it asked for a part that the table lacks');
  const query = await stream.receive(Query, { exactly });
  await withRun({ signal: stream.failure }, async (run) => {
    for await (const result of table.evaluate(run, kind, query)) await stream.send(Result, result);
  });
}
