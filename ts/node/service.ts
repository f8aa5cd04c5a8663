// `serve` as a process runs it: with a health route, metrics, JSON logs and new versions of its set.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Sender } from '../lookup/index.ts';
import { type KnownEvent, stateOf } from '../lookup/internal.ts';
import { type Deferred, deferred, ignore, within } from '../runtime/index.ts';
import { isAtPath, pathOf, startHttpServer, stopHttpServer } from './http-server.ts';
import { type LogSink, writeLog } from './log.ts';
import { createMetrics } from './metrics.ts';
import { describeSet, type Middleware, pageFiles } from './pages.ts';
import { ReplacedSets } from './replaced-sets.ts';
import { serve } from './serve.ts';
import type { ServeOptions } from './serve-options.ts';
import type { Watch } from './watch.ts';

export interface ServiceOptions extends Omit<ServeOptions, 'server' | 'onEvent'> {
  log?: LogSink;
  /** Moves /metrics off the public port, to this one. */
  metricsPort?: number;
  /** Also serves the page that asks this set. It needs `http`. */
  page?: boolean;
}

/** It owns its senders: each is closed once it is replaced, or the service is. */
export interface Service {
  readonly url: string;
  readonly httpUrl?: string;
  follow(watch: Watch): void;
  close(): Promise<void>;
}

/** How long a request waits for the set that its ticket may be for. Its client waits twice as long. */
const CATCH_UP_MS = 60_000;
const CUT_OFF =
  'A replaced set was closed before its queries had ended, since they were slow or memory was short.';

export async function startService(first: Sender, options: ServiceOptions = {}): Promise<Service> {
  const { log, metricsPort, page, ...serveOptions } = options;
  let sender = first;
  const metrics = createMetrics(() => sender.size);
  const stopping = new AbortController();

  const onEvent = (event: KnownEvent): void => {
    metrics.record(event);
    writeLog(log, event);
  };
  const about = (): object => ({ set: describeSet(sender, options.authorize !== undefined) });
  const answerPage: Middleware = page
    ? pageFiles('lookup.html', (options.path ?? '').replace(/\/$/, ''), about)
    : (_request, _response, next) => next();
  const routes =
    (withMetrics: boolean) =>
    async (request: IncomingMessage, response: ServerResponse, next?: () => void): Promise<void> => {
      const path = pathOf(request);
      if (path === '/healthz') {
        reply(response, 200, 'application/json', '{"status":"ok"}\n');
      } else if (path === '/metrics' && withMetrics) {
        reply(response, 200, metrics.registry.contentType, await metrics.registry.metrics());
      } else {
        answerPage(request, response, () => {
          if (next && isAtPath(request, serveOptions.path ?? '/')) next();
          else reply(response, 404, 'text/plain', 'Not found.\n');
        });
      }
    };

  const replaced = new ReplacedSets(() => onEvent({ type: 'warning', message: CUT_OFF }));
  /** Settles when the watcher has next looked for a new version, and loaded any that it found. */
  let nextCheck: Deferred<void> | undefined;

  /** Another replica may be behind this one, or ahead of it. A check under way may have begun too early, so two count. */
  async function* others(): AsyncGenerator<ReturnType<typeof stateOf>> {
    for (const each of [sender, ...replaced.senders()]) yield stateOf(each);
    for (let checks = 0; nextCheck && checks < 2; checks++) {
      await within(nextCheck.promise, CATCH_UP_MS / 2, ignore);
      yield stateOf(sender);
    }
  }

  const server = await serve(
    sender,
    { ...serveOptions, onEvent },
    { routes: routes(metricsPort === undefined), others },
  );
  const metricsServer =
    metricsPort === undefined
      ? undefined
      : await startHttpServer({ port: metricsPort, host: options.host }, routes(true)).catch(
          async (error) => {
            await server.close();
            throw error;
          },
        );

  async function swap(next: Sender): Promise<void> {
    if (stopping.signal.aborted) return next.close();
    if (next === sender) return onEvent({ type: 'swap', version: next.version, size: next.size });
    const old = sender;
    sender = next;
    const idle = server.swap(next);
    // A query over HTTP is several requests, of which the later ones need the key that the first one met.
    const awaitsTickets = options.http && old.publicKey !== next.publicKey;
    replaced.add(old, awaitsTickets ? undefined : idle);
  }

  async function close(): Promise<void> {
    stopping.abort();
    nextCheck?.resolve();
    writeLog(log, { type: 'stopping' });
    if (metricsServer) stopHttpServer(metricsServer);
    await server.close();
    await Promise.all([sender.close(), replaced.close()]);
    writeLog(log, { type: 'stopped' });
  }

  let closed: Promise<void> | undefined;
  return {
    url: server.url,
    httpUrl: server.httpUrl,
    follow(watch) {
      const onError = (error: unknown): void => onEvent({ type: 'error', during: 'reload', error });
      nextCheck = deferred();
      const onChecked = (): void => {
        nextCheck?.resolve();
        if (!stopping.signal.aborted) nextCheck = deferred();
      };
      watch({ swap, onError, onChecked, signal: stopping.signal }).catch(ignore);
    },
    close: () => (closed ??= close()),
  };
}

function reply(response: ServerResponse, status: number, type: string, body: string): void {
  response.writeHead(status, { 'content-type': type, 'cache-control': 'no-store' }).end(body);
}
