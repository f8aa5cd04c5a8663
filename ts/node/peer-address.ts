import type { IncomingMessage } from 'node:http';
import ipaddr from 'ipaddr.js';
import { isLoopbackHost } from '../lookup/internal.ts';
import { PsiError } from '../runtime/index.ts';

type Address = ipaddr.IPv4 | ipaddr.IPv6;
export type AddressRange = [Address, number];

export interface Peer {
  /** An IPv4 address, or an IPv6 /64, since one subscriber holds all of a /64. */
  network: string;
  /** The peer runs on this machine, and is neither a proxy nor a page from elsewhere. */
  isLocal: boolean;
}

const FORWARDING_HEADERS = ['x-forwarded-for', 'forwarded', 'x-real-ip'];

export function parseProxies(proxies: readonly string[]): AddressRange[] {
  return proxies.map((text): AddressRange => {
    if (ipaddr.isValidCIDR(text)) return ipaddr.parseCIDR(text);
    const address = parseAddress(text);
    if (address) return [address, address.kind() === 'ipv4' ? 32 : 128];
    throw new PsiError(
      'INVALID_INPUT',
      `The option trustProxy holds ${JSON.stringify(text)}. Give IP addresses or ranges, such as 10.0.0.0/8.`,
    );
  });
}

/** Reads X-Forwarded-For from the right, for as long as each hop is a trusted proxy. */
export function identifyPeer(request: IncomingMessage, proxies: readonly AddressRange[]): Peer {
  const hops = String(request.headers['x-forwarded-for'] ?? '').split(',');
  let address = parseAddress(request.socket.remoteAddress ?? '');
  // A Unix socket has no address, and only this machine reaches it: it counts as loopback.
  address ??= ipaddr.parse('127.0.0.1');
  while (isWithin(address, proxies)) {
    const previous = parseAddress(withoutPort(hops.pop()?.trim() ?? ''));
    if (!previous) break;
    address = previous;
  }
  const isForwarded = FORWARDING_HEADERS.some((name) => name in request.headers);
  return {
    network: networkOf(address),
    isLocal: address.range() === 'loopback' && !isForwarded && isLoopbackHost(request.headers.host),
  };
}

function parseAddress(text: string): Address | undefined {
  const isValid = ipaddr.IPv4.isValidFourPartDecimal(text) || ipaddr.IPv6.isValid(text);
  return isValid ? ipaddr.process(text) : undefined;
}

function withoutPort(text: string): string {
  return /^\[(.*)\](?::\d+)?$/.exec(text)?.[1] ?? /^([\d.]+):\d+$/.exec(text)?.[1] ?? text;
}

function isWithin(address: Address, ranges: readonly AddressRange[]): boolean {
  return ranges.some((range) => range[0].kind() === address.kind() && address.match(range));
}

function networkOf(address: Address): string {
  if (!(address instanceof ipaddr.IPv6)) return address.toString();
  return `${new ipaddr.IPv6([...address.parts.slice(0, 4), 0, 0, 0, 0])}/64`;
}
