import { readFile } from 'node:fs/promises';
import { createServer, type OutgoingHttpHeaders, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname, join } from 'node:path';

const TYPES: Record<string, string> = { '.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css' };

export interface StaticSite {
  server: Server;
  origin: string;
  close(): void;
}

/** Serves a folder on loopback, to any origin. */
export async function serveFolder(
  folder: string,
  headersFor: (url: URL) => OutgoingHttpHeaders = () => ({}),
): Promise<StaticSite> {
  const server = createServer(async (request, response) => {
    const url = new URL(request.url!, 'http://127.0.0.1');
    const body = await readFile(join(folder, url.pathname)).catch(() => undefined);
    const headers = {
      'content-type': TYPES[extname(url.pathname)] ?? 'text/plain',
      'access-control-allow-origin': '*',
    };
    response.writeHead(body ? 200 : 404, { ...headers, ...headersFor(url) }).end(body);
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  return {
    server,
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
