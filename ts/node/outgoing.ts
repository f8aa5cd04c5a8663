// How a client in Node reaches a server: directly or through a proxy, and under which name.
import type { Agent } from 'node:http';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { getProxyForUrl } from 'proxy-from-env';
import manifest from '../../package.json' with { type: 'json' };
import { PsiError } from '../runtime/index.ts';
import { configuredProxy, isHttpUrl } from '../runtime/settings.ts';

/** Common firewalls block a request that names no program. */
export const USER_AGENT = `veilset/${manifest.version}`;

/**
 * Node gives up each address of a host after 250 ms, but for the last. That is less than one round trip on a
 * distant or mobile link. This leaves time to send a lost first packet again.
 */
export const PATIENT_CONNECTING = { autoSelectFamilyAttemptTimeout: 2500 };

function proxyInEnvironment(url: URL): string {
  // The variables speak of HTTP, which is how a WebSocket begins.
  const address = getProxyForUrl(url.href.replace(/^ws/, 'http'));
  // A bare host:port means a plain proxy, as it does to curl. The library would lend it the server's scheme.
  return Object.values(process.env).includes(address) ? address : address.replace(/^https:/, 'http:');
}

/** The proxy that connections to this address go through, if any. */
export function proxyFor(url: URL): URL | undefined {
  const proxy = configuredProxy() ?? (process.env.NODE_USE_ENV_PROXY === '1' ? 'env' : '');
  const address = proxy === 'env' ? proxyInEnvironment(url) : proxy;
  if (!address) return undefined;
  if (isHttpUrl(address)) return new URL(address);
  const rule = 'must be an http:// or https:// URL, such as http://proxy.example:3128';
  throw new PsiError('INVALID_INPUT', `The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY ${rule}.`);
}

/** An agent that opens a tunnel through the proxy, by CONNECT. */
export function tunnelThrough(proxy: URL, signal: AbortSignal): Agent {
  return new HttpsProxyAgent(proxy, { ...PATIENT_CONNECTING, signal, headers: { 'User-Agent': USER_AGENT } });
}

/** What to check when an address cannot be reached. A proxy's URL may hold a password, so only its host shows. */
export function adviceOnReaching(url: URL): string {
  const proxy = proxyFor(url);
  if (proxy) return `Check the address, and the proxy ${proxy.host} with its password and rules.`;
  const unused = proxyInEnvironment(url)
    ? " The environment names a proxy, which was not used: to use it, call configure({ proxy: 'env' }), or pass --proxy env."
    : '';
  return `Check the address, and that the server is running.${unused}`;
}
