import { isIP } from 'node:net';
import type { Redis, RedisOptions } from 'ioredis';
import { ignore, PsiError, within } from '../runtime/index.ts';
import { loadRedis } from './peers.ts';

/** ioredis times only the TCP connection, and would wait for ever for a port that stays silent. */
const READY_MS = 10_000;

/** Messages name the host at most, since the URL may hold a password. */
export function redisHost(url: string): string {
  const parsed = typeof url === 'string' && URL.canParse(url) ? new URL(url) : undefined;
  if (parsed?.host && ['redis:', 'rediss:'].includes(parsed.protocol)) return parsed.host;
  throw new PsiError(
    'INVALID_INPUT',
    'The address of Valkey or Redis must be a URL, such as redis://localhost:6379.',
  );
}

/** A client that reconnects for as long as it is open. */
export async function createRedis(url: string, options: RedisOptions): Promise<Redis> {
  const { Redis } = await loadRedis();
  const retryStrategy = (attempt: number): number => Math.min(50 * attempt, 500);
  // After a failover the old connection leads to a replica, and the address to the new primary.
  const reconnectOnError = (error: Error): boolean => error.message.includes('READONLY');
  return new Redis(url, { retryStrategy, reconnectOnError, ...tlsOf(url), ...options }).on('error', ignore);
}

/** Node names the host in the TLS handshake only if told to, and hosted services route by that name. */
function tlsOf(url: string): Pick<RedisOptions, 'tls'> {
  const { protocol, hostname } = new URL(url);
  if (protocol !== 'rediss:') return {};
  return { tls: hostname.startsWith('[') || isIP(hostname) ? {} : { servername: hostname } };
}

/** A wrong address fails at once. Later, commands wait out any outage. */
export async function connectRedis(url: string): Promise<Redis> {
  redisHost(url);
  const redis = await createRedis(url, { lazyConnect: true, maxRetriesPerRequest: null });
  try {
    await within(redis.connect(), READY_MS, () => {
      throw new Error('The server did not answer.');
    });
    return redis;
  } catch (cause) {
    redis.disconnect();
    throw redisError(url, cause);
  }
}

export function isRefusal(error: unknown): error is Error {
  return error instanceof Error && error.name === 'ReplyError';
}

/** Of a refusal it gives only the first word, since the rest may quote the command. */
export function redisError(url: string, cause: unknown): PsiError {
  const server = `Valkey or Redis at ${redisHost(url)}`;
  const message = isRefusal(cause)
    ? `${server} refuses commands (${cause.message.split(' ')[0]}). It must be a primary outside cluster mode, with free memory.`
    : `Cannot reach ${server}. Check the address and the password, and that it is running.`;
  return new PsiError('CONNECTION', message, { cause });
}
