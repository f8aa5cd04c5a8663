// Which pages may ask, on either carrier, and how browsers are told so over HTTP.
import { type Check, is, PsiError } from '../../runtime/index.ts';
import { plainResponse } from './http-server.ts';

export type Origins = string[] | '*' | ((origin: string) => boolean);

/** `host` is the Host header of the page's request. */
export type OriginRule = (origin: string, host: string | undefined) => boolean;

export const ORIGINS: Check = /* @__PURE__ */ is.either(is.oneOf('*'), is.function, is.listOf(is.string));

function parsed(url: string): URL | undefined {
  return URL.canParse(url) ? new URL(url) : undefined;
}

/** Whether a Host header, or the host of a URL, can only mean this machine. */
export function isLoopbackHost(host: string | undefined): boolean {
  const name = parsed(`http://${host ?? ''}`)?.hostname ?? '';
  return /^((.+\.)?localhost|(127|0)(\.\d+){3}|\[::1?\]|\[::ffff:7f\w\w:\w+\])$/.test(name);
}

function isSameHost(origin: string, host: string | undefined): boolean {
  const page = parsed(origin)?.hostname;
  if (!page) return false;
  return page === parsed(`http://${host ?? ''}`)?.hostname || (isLoopbackHost(page) && isLoopbackHost(host));
}

/** Not `url.origin`, which is 'null' for the schemes of extensions and app shells. */
function canonicalOrigin(text: string): string {
  const url = parsed(text);
  if (url?.host && !url.host.includes('*')) return `${url.protocol}//${url.host}`;
  throw new PsiError(
    'INVALID_INPUT',
    `The option 'origins' holds ${JSON.stringify(text)}. List whole origins, such as https://app.example.com, or give '*'.`,
  );
}

export function originRule(origins: Origins | undefined): OriginRule {
  if (origins === undefined) return isSameHost;
  if (origins === '*') return () => true;
  // An async function returns a promise, which is truthy: only a plain `true` lets a page in.
  if (typeof origins === 'function') return (origin) => origins(origin) === true;
  const listed = new Set(origins.map(canonicalOrigin));
  return (origin) => listed.has(origin);
}

export type OriginEvent =
  { type: 'refused'; code: 'UNAUTHORIZED' } | { type: 'error'; during: 'origins'; error: unknown };

type Answer = () => Promise<Response> | Response;

/** Refuses pages that may not ask, answers preflights, and lets the others read what `answer` gives. */
export function crossOrigin(
  origins: Origins | undefined,
  report: (event: OriginEvent) => void,
): (request: Request, answer: Answer) => Promise<Response> {
  const rule = originRule(origins);
  const allows = (origin: string, { headers, url }: Request): boolean => {
    // A proxy may have rewritten Host, but browsers say by themselves that a page is the server's own.
    if (origins === undefined && headers.get('sec-fetch-site') === 'same-origin') return true;
    try {
      return rule(origin, headers.get('host') ?? new URL(url).host);
    } catch (error) {
      report({ type: 'error', during: 'origins', error });
      return false;
    }
  };
  return async (request, answer) => {
    const origin = request.headers.get('origin');
    if (origin !== null && !allows(origin, request)) {
      report({ type: 'refused', code: 'UNAUTHORIZED' });
      return plainResponse(403, "This page is not among the server's 'origins'.");
    }
    const response = request.method === 'OPTIONS' ? preflight(request) : await answer();
    const { headers } = response;
    // A cache must not hand one page the permission of another.
    if (origins !== '*') headers.set('vary', 'Origin');
    if (origins === '*') headers.set('access-control-allow-origin', '*');
    else if (origin !== null) {
      headers.set('access-control-allow-origin', origin);
      headers.set('access-control-allow-credentials', 'true');
    }
    return response;
  };
}

function preflight({ headers }: Request): Response {
  return new Response(null, {
    status: 204,
    headers: {
      'access-control-allow-methods': 'GET, POST',
      'access-control-allow-headers':
        headers.get('access-control-request-headers') ?? 'authorization, content-type',
      'access-control-max-age': '7200',
    },
  });
}
