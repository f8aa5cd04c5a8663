import { describeRules } from '../blocks/keys/index.ts';
import {
  type Channel,
  type Check,
  checkChannel,
  checkOptions,
  ignore,
  is,
  type Key,
  keepLocal,
  PsiError,
  type Source,
  type Stats,
  utf8,
} from '../runtime/index.ts';
import type { SocketChannel } from '../wire/socket.ts';
import type { Carrier, TokenSource } from './client/carrier.ts';
import { LookupClient } from './client/client.ts';
import { isMethod, METHOD_NAMES, METHODS } from './methods/index.ts';
import type { ClientContext } from './methods/method.ts';
import { MAX_TOKEN_BYTES } from './protocol.ts';
import { isPublicKeyOf, SUITE_NAMES } from './suites/index.ts';
import { ChannelCarrier } from './transport/channel-client.ts';
import { Connection } from './transport/connection.ts';
import { type Fetch, HttpCarrier } from './transport/http-client.ts';
import type { Client, ConnectOptions, FilterCache, IntersectOptions, RecordConnectOptions } from './types.ts';

const DEFAULT_DOWNLOAD_BYTES = 256 * 2 ** 20;

export interface Platform {
  dial(url: string, options: { signal?: AbortSignal }): Promise<SocketChannel>;
  readonly fetch: Fetch;
  defaultCache(): FilterCache | undefined;
}

const isPublicKey = (value: unknown): boolean =>
  typeof value === 'string' && SUITE_NAMES.some((suite) => isPublicKeyOf(suite, value.toLowerCase()));

function someOf(expected: string, test: (value: unknown) => boolean): Check {
  return {
    expected,
    test: (value) => Array.isArray(value) && value.length > 0 && Array.from(value).every(test),
  };
}

function connectOptions(): Record<string, Check> {
  return {
    token: is.either(is.string, is.function),
    publicKey: is.either(
      {
        expected: "64 hex digits, after fourq: in that suite, as the sender's publicKey gives them",
        test: isPublicKey,
      },
      someOf('a list of one or more such keys', isPublicKey),
    ),
    cache: is.either(is.withMethods('an object with get and set', 'get', 'set'), is.oneOf(false)),
    methods: someOf(`a list of one or more of ${METHOD_NAMES.join(', ')}`, is.oneOf(...METHOD_NAMES).test),
    maxDownloadBytes: {
      expected: 'a number of at least 0',
      test: (value) => typeof value === 'number' && value >= 0,
    },
    allowPrefixBits: is.integer(0),
    normalize: is.anything,
    remember: is.boolean,
    fetch: is.function,
    signal: is.signal,
  };
}

function tokenSource(token: ConnectOptions['token']): TokenSource {
  return async () => {
    if (token === undefined) return undefined;
    let value: unknown;
    try {
      value = typeof token === 'function' ? await token() : token;
    } catch (error) {
      throw keepLocal(error);
    }
    if (typeof value === 'string' && utf8(value).length <= MAX_TOKEN_BYTES) return value;
    throw new PsiError(
      'INVALID_INPUT',
      `The option 'token' must give a string of at most ${MAX_TOKEN_BYTES} bytes.`,
    );
  };
}

/** The address in full if it is one for HTTP. In a page, it may be a path. */
function httpUrl(address: string): string | undefined {
  const page = /^\.{0,2}\//.test(address) ? globalThis.location?.href : undefined;
  try {
    const url = new URL(address, page);
    return /^https?:$/.test(url.protocol) ? url.href : undefined;
  } catch {
    return undefined;
  }
}

function carrierTo(
  platform: Platform,
  to: string | Channel,
  options: Pick<ConnectOptions, 'token' | 'fetch'>,
): Carrier {
  const token = tokenSource(options.token);
  if (typeof to !== 'string') {
    checkChannel(to);
    return new ChannelCarrier(new Connection(to), token);
  }
  if (httpUrl(to)) return new HttpCarrier(new URL(to), token, options.fetch ?? platform.fetch);
  // An idle connection does not keep Node alive. An exchange does, by its timers.
  const dial = async (signal: AbortSignal): Promise<Channel> => {
    const channel = await platform.dial(to, { signal });
    channel.unref?.();
    return channel;
  };
  return new ChannelCarrier(new Connection(dial), token);
}

export async function connectWith(
  platform: Platform,
  to: string | Channel,
  given?: ConnectOptions | RecordConnectOptions,
): Promise<LookupClient> {
  const options = checkOptions(given, connectOptions());
  const { publicKey, normalize, methods = METHOD_NAMES, allowPrefixBits = 0 } = options;
  // This refuses a malformed one before anything is sent.
  describeRules(normalize);
  const url = typeof to === 'string' || to instanceof URL ? (httpUrl(String(to)) ?? String(to)) : undefined;
  const policy = {
    methods: [...methods],
    publicKeys: publicKey === undefined ? undefined : [publicKey].flat().map((key) => key.toLowerCase()),
    normalize: structuredClone(normalize),
    allowPrefixBits,
    remember: options.remember ?? false,
    maxDownloadBytes: options.maxDownloadBytes ?? DEFAULT_DOWNLOAD_BYTES,
  };
  // Nothing tells who is behind a channel, so its filter goes only to a cache that the caller chose.
  const cacheFor: ClientContext['cacheFor'] = (offer) => {
    const cache = options.cache ?? (url === undefined ? undefined : platform.defaultCache());
    return cache ? { cache, scope: url === undefined ? `key ${offer.publicKey}` : `url ${url}` } : undefined;
  };
  // The only method that can serve loads beside the handshake, which saves a page its round trips.
  if (methods.length === 1 && isMethod(methods[0])) METHODS[methods[0]].client({ cacheFor }).catch(ignore);
  return LookupClient.open(carrierTo(platform, url ?? to, options), policy, { cacheFor }, options.signal);
}

/**
 * Tells how many of the distinct items a set holds, and not which. The sender must have `reveal: 'count'`.
 *
 * @example
 * const { count } = await countMatches(await connect('/api/psi'), customers);
 * @throws {PsiError} `MISMATCH` for any other set, `LIMIT` above 65,536 items, and whatever `intersect` throws.
 */
export function countMatches(
  client: Client,
  items: Source<Key>,
  options?: IntersectOptions,
): Promise<{ count: number; stats: Stats }> {
  return LookupClient.count(client, items, options);
}
