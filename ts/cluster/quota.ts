import { once } from 'node:events';
import { type QuotaStore, SLOTS_PER_WINDOW } from '../lookup/internal.ts';
import { checkOptions, handled, ignore, is, within } from '../runtime/index.ts';
import { createRedis, redisError, redisHost } from './redis.ts';

const TIMEOUT_MS = 2000;

/** The sliding log of lookup/service/quota.ts, on the server's clock. Returns 0, or the milliseconds to wait. */
const TAKE = `
local items, limit, window = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local slots, excess = {}, items - limit
for _, slot in ipairs(cjson.decode(redis.call('GET', KEYS[1]) or '[]')) do
  if slot.expires > now then
    table.insert(slots, slot)
    excess = excess + slot.items
  end
end
if excess > 0 then
  for _, slot in ipairs(slots) do
    excess = excess - slot.items
    if excess <= 0 then return slot.expires - now end
  end
  return window
end
local newest = slots[#slots]
if newest and now - newest.opened < window / ${SLOTS_PER_WINDOW} then
  newest.items = newest.items + items
  newest.expires = now + window
else
  table.insert(slots, { opened = now, expires = now + window, items = items })
end
redis.call('SET', KEYS[1], cjson.encode(slots), 'PX', ARGV[3])
return 0`;

/**
 * One quota for all replicas, in Valkey or Redis. While that is down every query is refused, unless
 * `failOpen` is set.
 */
export function redisQuotaStore(
  url: string,
  options?: { failOpen?: boolean },
): QuotaStore & {
  /** Closes the connection. */
  close(): Promise<void>;
} {
  redisHost(url);
  const { failOpen = false } = checkOptions(options, { failOpen: is.boolean });
  // No command is queued or sent again, so that an outage leaves no pile of charges for refused queries.
  // A timed-out command leaves its connection in use, so `socketTimeout` replaces one that has gone dead.
  const client = handled(
    createRedis(url, {
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      commandTimeout: TIMEOUT_MS,
      socketTimeout: TIMEOUT_MS,
    }),
  );
  const firstAttempt = client.then((redis) => once(redis, 'ready')).then(ignore, ignore);

  return {
    async take(id, items, quota) {
      const redis = await client;
      try {
        await within(firstAttempt, TIMEOUT_MS, ignore);
        const window = Math.ceil(quota.seconds * 1000);
        const wait = Number(
          await redis.eval(TAKE, 1, `veilset:quota:${window}:${id}`, items, quota.items, window),
        );
        return wait === 0 ? { ok: true } : { ok: false, retryAfter: Math.ceil(wait / 1000) };
      } catch (cause) {
        if (failOpen) return { ok: true, error: redisError(url, cause) };
        throw redisError(url, cause);
      }
    },
    close: () => client.then((redis) => redis.disconnect(), ignore),
  };
}
