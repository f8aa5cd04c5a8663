// How a client in Node makes HTTP requests. Node's own fetch can neither take a proxy nor wait longer for an
// address, so those cases go to undici, from which it is built.
import type { Dispatcher, ProxyAgent } from 'undici';
import { PsiError } from '../runtime/index.ts';
import { adviceOnReaching, PATIENT_CONNECTING, proxyFor, USER_AGENT } from './outgoing.ts';

/** By proxy, and under '' the one for direct connections. */
const dispatchers = new Map<string, Dispatcher>();
/** The origins of which Node has given up an address too early. */
const distant = new Set<string>();

async function fetchByUndici(url: URL, init: RequestInit, proxy?: URL): Promise<Response> {
  const undici = await import('undici');
  const name = proxy?.href ?? '';
  const dispatcher =
    dispatchers.get(name) ??
    (proxy
      ? new undici.ProxyAgent({
          uri: name,
          proxyTunnel: true,
          // Its type asks for a port, which it takes from the URL.
          proxyTls: PATIENT_CONNECTING as ProxyAgent.Options['proxyTls'],
          headers: { 'user-agent': USER_AGENT },
        })
      : new undici.Agent({ connect: PATIENT_CONNECTING }));
  dispatchers.set(name, dispatcher);
  return (await undici.fetch(url, { ...(init as object), dispatcher })) as unknown as Response;
}

/** No address took the connection, so nothing was sent, and one was given up for its slowness. */
function wasImpatient({ cause }: Error): boolean {
  return (cause as AggregateError | undefined)?.errors?.some(({ code }) => code === 'ETIMEDOUT') ?? false;
}

async function send(url: URL, init: RequestInit): Promise<Response> {
  const proxy = proxyFor(url);
  if (proxy || distant.has(url.origin)) return fetchByUndici(url, init, proxy);
  return fetch(url.href, init).catch((error: Error) => {
    if (!wasImpatient(error)) throw error;
    distant.add(url.origin);
    return fetchByUndici(url, init);
  });
}

export async function fetchLookup(address: string, init: RequestInit): Promise<Response> {
  const url = new URL(address);
  try {
    return await send(url, { ...init, headers: { ...init.headers, 'user-agent': USER_AGENT } });
  } catch (cause) {
    if (cause instanceof PsiError) throw cause;
    throw new PsiError('CONNECTION', `Cannot reach ${url.host}. ${adviceOnReaching(url)}`, { cause });
  }
}
