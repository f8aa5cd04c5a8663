// What `dial` does on every platform. Messages name the host at most: an address may hold a secret.
import { abortable, abortError, checkOptions, fromHex, is, PsiError, within } from '../runtime/index.ts';
import { SECRET_BYTES, secureAsDialer } from './secure-channel.ts';
import type { SocketChannel } from './socket.ts';

export const CONNECT_SECONDS = 20;

export interface DialOptions {
  /** Covers the connecting only. */
  signal?: AbortSignal;
}

/** Starts to connect. Closing the channel gives up the attempt. */
export type OpenSocket = (
  url: URL,
  isEncrypted: boolean,
) => { channel: SocketChannel; opened: Promise<void> };

export async function dialWith(
  open: OpenSocket,
  address: string,
  options?: DialOptions,
): Promise<SocketChannel> {
  const { signal } = checkOptions(options, { signal: is.signal });
  const { url, secret } = parseAddress(address);
  try {
    const secure = secret && ((channel: SocketChannel) => secureAsDialer(channel, secret));
    return await reach(open, url, { signal, secure });
  } finally {
    secret?.fill(0);
  }
}

/** Connects, and runs any handshake, within the time allowed. */
export async function reach(
  open: OpenSocket,
  url: URL,
  { signal, secure }: DialOptions & { secure?: (channel: SocketChannel) => Promise<SocketChannel> },
): Promise<SocketChannel> {
  if (signal?.aborted) throw abortError(signal);
  const { channel, opened } = open(url, secure !== undefined);
  const ready = opened.then(() => secure?.(channel) ?? channel);
  try {
    return await within(abortable(ready, signal), CONNECT_SECONDS * 1000, () => {
      const advice = 'Check the address and any firewall.';
      throw new PsiError('TIMEOUT', `${url.host} did not answer within ${CONNECT_SECONDS} s. ${advice}`);
    });
  } catch (error) {
    channel.close();
    throw error;
  }
}

function parseAddress(address: string): { url: URL; secret?: Uint8Array } {
  const url = toUrl(address);
  if (url?.protocol === 'http:' || url?.protocol === 'https:') {
    const scheme = url.protocol === 'http:' ? 'ws://' : 'wss://';
    throw new PsiError('UNSUPPORTED', `Plain HTTP is not supported. Use a ${scheme} address.`);
  }
  if (url?.protocol !== 'ws:' && url?.protocol !== 'wss:') {
    throw new PsiError('INVALID_INPUT', 'The address must be a WebSocket URL, such as ws://localhost:8080.');
  }
  // A bare # is an invitation that was cut short, and must not give a plain channel.
  if (!url.href.includes('#')) return { url };
  const secret = fromHex(url.hash.slice(1));
  if (secret?.length !== SECRET_BYTES) {
    const rule = `${2 * SECRET_BYTES} hex digits must follow the #`;
    throw new PsiError('INVALID_INPUT', `The invitation is damaged: ${rule}. Copy all of it.`);
  }
  url.hash = '';
  return { url, secret };
}

export function toUrl(address: string): URL | undefined {
  try {
    return new URL(address);
  } catch {
    return undefined;
  }
}
