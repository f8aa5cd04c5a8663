import { type Channel, type Check, checkChannel, checkOptions, is } from '../../runtime/index.ts';
import type { SocketChannel } from '../../wire/socket.ts';
import { DhClient } from '../methods/dh/client.ts';
import { StoredFilter } from '../methods/dh/stored-filter.ts';
import { METHODS } from '../methods/method.ts';
import type { Client, ConnectOptions, FilterCache } from '../types.ts';
import { LookupClient } from './client.ts';
import { Connection } from './connection.ts';

const DEFAULT_DOWNLOAD_BYTES = 256 * 2 ** 20;

export interface Platform {
  dial(url: string, options: { signal?: AbortSignal }): Promise<SocketChannel>;
  defaultCache(): FilterCache | undefined;
}

const isPublicKey = (value: unknown): boolean => typeof value === 'string' && /^[0-9a-f]{64}$/i.test(value);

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
      { expected: '64 hex digits', test: isPublicKey },
      someOf('a list of one or more such keys', isPublicKey),
    ),
    cache: is.either(is.withMethods('an object with get and set', 'get', 'set'), is.oneOf(false)),
    methods: someOf(`a list of one or more of ${METHODS.join(', ')}`, is.oneOf(...METHODS).test),
    maxDownloadBytes: {
      expected: 'a number of at least 0',
      test: (value) => typeof value === 'number' && value >= 0,
    },
    allowPrefixBits: is.integer(0),
    signal: is.signal,
  };
}

export async function connectWith(
  platform: Platform,
  to: string | Channel,
  given?: ConnectOptions,
): Promise<Client> {
  const options = checkOptions(given, connectOptions());
  const { token, publicKey, methods = METHODS, maxDownloadBytes = DEFAULT_DOWNLOAD_BYTES, signal } = options;
  const url = typeof to === 'string' || to instanceof URL ? String(to) : undefined;
  if (url === undefined) checkChannel(to);

  // Nothing tells who is behind a channel, so its filter goes only to a cache that the caller chose.
  const dh = new DhClient(options.allowPrefixBits ?? 0, (offer) => {
    const cache = options.cache ?? (url === undefined ? undefined : platform.defaultCache());
    return cache
      ? new StoredFilter(cache, url === undefined ? `key ${offer.publicKey}` : `url ${url}`)
      : undefined;
  });
  // An idle connection does not keep Node alive. An exchange does, by its timers.
  const dial = async (stop: AbortSignal): Promise<Channel> => {
    const channel = await platform.dial(url!, { signal: stop });
    channel.unref?.();
    return channel;
  };
  const connection = new Connection(url === undefined ? (to as Channel) : dial);
  const publicKeys = publicKey === undefined ? undefined : [publicKey].flat().map((key) => key.toLowerCase());
  return LookupClient.open(
    connection,
    { token, publicKeys, methods: [...methods], maxDownloadBytes },
    dh,
    signal,
  );
}
