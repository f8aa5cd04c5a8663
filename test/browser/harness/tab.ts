// A browser tab that runs a module's functions on request. It is steered over a WebSocket, so any engine will do.
import { type EventEmitter, once } from 'node:events';
import type { OutgoingHttpHeaders } from 'node:http';
import { fileURLToPath } from 'node:url';
import { type WebSocket, WebSocketServer } from 'ws';
import { type Engine, openIn } from './engines.ts';
import { serveFolder } from './static.ts';

export interface PageKind {
  isolated?: boolean;
  /** A Content Security Policy. */
  policy?: string;
}

export interface Tab {
  /** Loads the page afresh, with these headers. Its storage stays. */
  load(kind: PageKind): Promise<void>;
  /** Calls an export of the module. An error comes back with its `name`, `code` and `message`. */
  call<T>(name: string, ...args: unknown[]): Promise<T>;
  close(): Promise<void>;
}

function headersFor({ pathname, searchParams }: URL): OutgoingHttpHeaders {
  const { isolated, policy }: PageKind = JSON.parse(searchParams.get('kind') ?? '{}');
  return {
    ...(isolated && { 'cross-origin-opener-policy': 'same-origin' }),
    // An isolated page's frames and workers must ask for isolation too, as those of dist/pages do where we serve them.
    ...((isolated || pathname.startsWith('/dist/pages/')) && {
      'cross-origin-embedder-policy': 'require-corp',
    }),
    ...(policy && { 'content-security-policy': policy }),
  };
}

/** `module` is a path from the checkout's root. */
export async function openTab(engine: Engine, module: string): Promise<Tab> {
  const site = await serveFolder(fileURLToPath(new URL('../../..', import.meta.url)), headersFor);
  const control = new WebSocketServer({ server: site.server });
  const page = `${site.origin}/test/browser/page/index.html`;
  const browser = openIn(engine, page);
  const next = async (from: EventEmitter, event: string) =>
    (await Promise.race([once(from, event), browser.gone]))[0];
  const close = async (): Promise<void> => {
    await browser.close();
    control.close();
    site.close();
  };
  let socket: WebSocket = await next(control, 'connection').catch(async (error) => {
    await close();
    throw error;
  });
  return {
    async load(kind): Promise<void> {
      socket.send(
        JSON.stringify({
          go: `${page}?${new URLSearchParams({ kind: JSON.stringify(kind), at: `${Date.now()}` })}`,
        }),
      );
      socket = await next(control, 'connection');
    },
    async call<T>(name: string, ...args: unknown[]): Promise<T> {
      socket.send(JSON.stringify({ module: `/${module}`, name, args }));
      const { value, error } = JSON.parse(await next(socket, 'message'));
      if (error) throw Object.assign(new Error(), error);
      return value;
    },
    close,
  };
}
