// Lets the updates of one published set take turns, by a lease in Valkey or Redis.
import { setTimeout as sleep } from 'node:timers/promises';
import { abortable, ignore, randomBytes, toHex, within } from '../runtime/index.ts';
import { connectRedis, redisError } from './redis.ts';

/** A holder renews its lease every second, so a dead one holds the others up for this long. */
const LEASE_MS = 10_000;
const RENEW_MS = 1000;
const RETRY_MS = 100;

/** Sets what is left of a lease, if it is still the caller's. 0 ends it. */
const SET_LIFE = `if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end`;

export async function inTurn<T>(
  url: string,
  location: string,
  signal: AbortSignal,
  work: () => Promise<T>,
): Promise<T> {
  const redis = await connectRedis(url);
  const [key, holder] = [`veilset:update:${location}`, toHex(randomBytes(16))];
  const setLife = (ms: number): Promise<unknown> => redis.eval(SET_LIFE, 1, key, holder, ms).catch(ignore);
  const take = (): Promise<unknown> =>
    redis
      .set(key, holder, 'PX', LEASE_MS, 'NX')
      .catch((cause: unknown) => Promise.reject(redisError(url, cause)));
  const renewing = setInterval(() => void setLife(LEASE_MS), RENEW_MS);
  try {
    while (!(await abortable(take(), signal))) await sleep(RETRY_MS * (1 + Math.random()));
    return await work();
  } finally {
    clearInterval(renewing);
    await within(setLife(0), RENEW_MS, ignore);
    redis.disconnect();
  }
}
