// `serve` as a process runs it: with a health route, metrics, JSON logs and new versions of its set.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Sender } from '../lookup/index.ts';
import { ignore, within } from '../runtime/index.ts';
import type { ServerEvent } from './endpoint.ts';
import { isAtPath, pathOf, startHttpServer, stopHttpServer } from './http-server.ts';
import { type LogSink, writeLog } from './log.ts';
import { createMetrics } from './metrics.ts';
import { describeSet, type Middleware, pageFiles } from './pages.ts';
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

/** Queries of a replaced set are then cut off, so that a slow client cannot hold back later versions. */
const OLD_QUERIES_MS = 300_000;

export async function startService(first: Sender, options: ServiceOptions = {}): Promise<Service> {
  const { log, metricsPort, page, ...serveOptions } = options;
  let sender = first;
  const metrics = createMetrics(() => sender.size);
  const stopping = new AbortController();

  const onEvent = (event: ServerEvent): void => {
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

  const server = await serve(
    sender,
    { ...serveOptions, onEvent: onEvent as ServeOptions['onEvent'] },
    routes(metricsPort === undefined),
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
    const old = sender;
    sender = next;
    await within(server.swap(next), OLD_QUERIES_MS, ignore);
    await old.close();
  }

  async function close(): Promise<void> {
    stopping.abort();
    writeLog(log, { type: 'stopping' });
    if (metricsServer) stopHttpServer(metricsServer);
    await server.close();
    await sender.close();
    writeLog(log, { type: 'stopped' });
  }

  let closed: Promise<void> | undefined;
  return {
    url: server.url,
    httpUrl: server.httpUrl,
    follow(watch) {
      const onError = (error: unknown): void => onEvent({ type: 'error', during: 'reload', error });
      watch({ swap, onError, signal: stopping.signal }).catch(ignore);
    },
    close: () => (closed ??= close()),
  };
}

function reply(response: ServerResponse, status: number, type: string, body: string): void {
  response.writeHead(status, { 'content-type': type, 'cache-control': 'no-store' }).end(body);
}
