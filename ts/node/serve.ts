import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Sender } from '../lookup/index.ts';
import { assertSender, type Host } from '../lookup/internal.ts';
import { PsiError } from '../runtime/index.ts';
import { Endpoint } from './endpoint.ts';
import {
  askForUpgrade,
  isAtPath,
  routeUpgrades,
  startHttpServer,
  stopHttpServer,
  webSocketUrl,
} from './http-server.ts';
import { checkServeOptions, type ServeOptions } from './serve-options.ts';

/** A running server, which `serve` gives. */
export interface LookupServer {
  readonly url: string;
  /** With the option `http`: the same address, for `connect` over HTTP. */
  readonly httpUrl?: string;
  /** New queries go to `next` at once. Resolves when the old sender is idle, for its creator to close. */
  swap(next: Sender): Promise<void>;
  /** Lets running queries finish, for up to 30 seconds. Leaves the sender and a shared server open. */
  close(): Promise<void>;
}

/** Sees the plain HTTP requests of a server that is not shared, and passes to `next` those that are not its own. */
export type Routes = (request: IncomingMessage, response: ServerResponse, next: () => void) => void;

/** A lookup's request may wait for its turn before it is read, and then come over a slow link. */
const LOOKUP_REQUEST_MS = 600_000;

export async function serve(
  sender: Sender,
  given?: ServeOptions,
  { routes = (_request, _response, next) => next(), others }: { routes?: Routes } & Pick<Host, 'others'> = {},
): Promise<LookupServer> {
  assertSender(sender);
  const options = checkServeOptions(given);
  const { port = 8080, host, tls, path = '/', http } = options;
  if (http && options.server) {
    const advice = "Mount handler(sender) from 'veilset/http' among its routes.";
    throw new PsiError('INVALID_INPUT', `The option 'http' is not for a shared 'server'. ${advice}`);
  }
  const endpoint = new Endpoint(sender, options, others);
  const answer = http ? await endpoint.requestListener() : askForUpgrade;
  const server =
    options.server ??
    (await startHttpServer({ port, host, tls }, (request, response) =>
      routes(request, response, () => {
        if (http && !isAtPath(request, path)) response.writeHead(404).end();
        else answer(request, response);
      }),
    ));
  if (http) server.requestTimeout = LOOKUP_REQUEST_MS;
  const unroute = routeUpgrades(server, path, endpoint.upgrade);
  // A shared server may start to listen later.
  let url = options.server ? undefined : webSocketUrl(server, host, path);
  let closed: Promise<void> | undefined;

  async function close(): Promise<void> {
    unroute();
    if (!options.server) server.close();
    await endpoint.close();
    if (!options.server) stopHttpServer(server);
  }

  return {
    get url() {
      url ??= webSocketUrl(server, host, path);
      return url;
    },
    ...(http && { httpUrl: url!.replace(/^ws/, 'http') }),
    swap: (next) => endpoint.swap(next),
    close: () => (closed ??= close()),
  };
}
