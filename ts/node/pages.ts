// Serves the two pages that the package holds in dist/pages.
import { existsSync } from 'node:fs';
import type { IncomingMessage, RequestListener, Server, ServerResponse } from 'node:http';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import sirv from 'sirv';
import type { Sender } from '../lookup/index.ts';
import { countsOnly, describeSender } from '../lookup/internal.ts';
import { methodsOf } from '../lookup/settings.ts';
import { type Kinds, type Normalize, PsiError } from '../runtime/index.ts';

/** Answers a request, or leaves it to `next`. */
export type Middleware = (request: IncomingMessage, response: ServerResponse, next: () => void) => void;

const HEADERS = {
  // Isolation lets a page's threads share memory. The pages also work without these two.
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-embedder-policy': 'require-corp',
  // An invitation may name any relay.
  'content-security-policy':
    "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; worker-src 'self' blob:; " +
    "connect-src 'self' ws: wss:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

/** What the lookup page needs to know before it asks. Any client is told as much. */
export interface SetDescription {
  normalize: Normalize | Kinds;
  methods: readonly string[];
  labeled: boolean;
  countsOnly: boolean;
  prefixBits: number;
  needsToken: boolean;
  /** Absent where only the holders of a token may know it. */
  size?: number;
}

export function describeSet(sender: Sender, needsToken = false): SetDescription {
  const described = describeSender(sender);
  const { normalize, labelBytes, prefixBits, size } = described;
  return {
    ...{ normalize, methods: methodsOf(described), prefixBits, needsToken },
    labeled: labelBytes > 0,
    countsOnly: countsOnly(described),
    size: needsToken ? undefined : size,
  };
}

/**
 * Serves one page at `base` and a slash, with its scripts and styles. `about` gives the body of about.json.
 * Throws UNSUPPORTED where a bundler has left the package's files behind.
 */
export function pageFiles(
  page: 'index.html' | 'lookup.html',
  base: string,
  about?: () => object,
): Middleware {
  const folder = join(dirname(createRequire(import.meta.url).resolve('veilset/package.json')), 'dist/pages');
  if (!existsSync(join(folder, page))) {
    throw new PsiError(
      'UNSUPPORTED',
      "The package's dist/pages is missing. Keep veilset out of the server's bundle, or in a checkout run `npm run build`.",
    );
  }
  const files = sirv(folder, {
    etag: true,
    extensions: [],
    setHeaders: (response) =>
      response.setHeaders(new Map(Object.entries({ ...HEADERS, 'cache-control': 'no-cache' }))),
  });

  return (request, response, next) => {
    const { url = '', method, headers } = request;
    const [path] = url.split('?');
    const name = path.startsWith(`${base}/`) ? path.slice(base.length + 1) : undefined;
    // A lookup's client shares the page's address, and asks for no HTML.
    const wantsPage = headers.accept?.includes('text/html') || (!about && url === path);
    if (method !== 'GET' && method !== 'HEAD') return next();
    // The page's links are relative, and so is this one, which then holds behind a proxy too.
    if (path === base && wantsPage)
      return void response.writeHead(308, { location: `./${base.split('/').at(-1)}/` }).end();
    if (name === 'about.json' && about) {
      response.writeHead(200, { 'content-type': 'application/json', 'cache-control': 'no-store' });
      return void response.end(JSON.stringify(about()));
    }
    if (!(name === '' ? wantsPage : name?.startsWith('assets/'))) return next();
    request.url = `/${name || page}`;
    files(request, response, () => {
      request.url = url;
      next();
    });
  };
}

/** Puts `middleware` ahead of a server's own listeners, until the returned function is called. */
export function answerFirst(server: Server, middleware: Middleware): () => void {
  const others = server.listeners('request') as RequestListener[];
  let isActive = true;
  server.removeAllListeners('request').on('request', (request, response) => {
    const next = (): void => {
      for (const listener of others) listener.call(server, request, response);
    };
    if (isActive) middleware(request, response, next);
    else next();
  });
  return () => {
    isActive = false;
  };
}
