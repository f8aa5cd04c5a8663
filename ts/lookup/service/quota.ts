/** At most `items` evaluated items in any span of `seconds`. */
export interface Quota {
  items: number;
  seconds: number;
}

/** Where quotas are counted, so that replicas and restarts can share them. */
export interface QuotaStore {
  /**
   * Spends `items` of the quota of `id`, all or none, atomically. A store that lets a query pass
   * without having counted it gives the reason as `error`, which `onEvent` then hears.
   */
  take(
    id: string,
    items: number,
    quota: Quota,
  ): Promise<{ ok: boolean; retryAfter?: number; error?: unknown }>;
}

export const DEFAULT_QUOTA: Quota = { items: 1_000_000, seconds: 3600 };

/**
 * Spending is logged in about this many slots a window, which bounds an identity's memory.
 * A slot expires one window after its last spend, so the rounding never lets more through.
 */
export const SLOTS_PER_WINDOW = 32;
const MAX_IDENTITIES = 2 ** 20;
/** To find a Map's first entry, V8 walks over all those deleted before it. So identities go in batches. */
const FORGOTTEN_AT_ONCE = 1024;
const SWEEP_MS = 1000;

interface Slot {
  opened: number;
  expires: number;
  items: number;
}

export function memoryQuotaStore(clock: () => number = () => performance.now()): QuotaStore {
  // In the order of the last spend, so that the first to expire come first.
  const logs = new Map<string, Slot[]>();
  let nextSweep = 0;

  /** Forgets those that have expired, and as many more as it takes to keep at most `most`. */
  function sweep(now: number, most: number): void {
    nextSweep = now + SWEEP_MS;
    for (const [id, slots] of logs) {
      if (logs.size <= most && slots.some((slot) => slot.expires > now)) return;
      logs.delete(id);
    }
  }

  return {
    async take(id, items, quota) {
      const now = clock();
      const window = quota.seconds * 1000;
      if (now >= nextSweep) sweep(now, MAX_IDENTITIES);
      const slots = (logs.get(id) ?? []).filter((slot) => slot.expires > now);
      const excess = slots.reduce((sum, slot) => sum + slot.items, items) - quota.items;
      if (excess > 0) {
        const wait = (freedAt(slots, excess) ?? now + window) - now;
        return { ok: false, retryAfter: Math.ceil(wait / 1000) };
      }
      const newest = slots.at(-1);
      if (newest && now - newest.opened < window / SLOTS_PER_WINDOW) {
        newest.items += items;
        newest.expires = now + window;
      } else {
        slots.push({ opened: now, expires: now + window, items });
      }
      logs.delete(id);
      logs.set(id, slots);
      if (logs.size > MAX_IDENTITIES) sweep(now, logs.size - FORGOTTEN_AT_ONCE);
      return { ok: true };
    },
  };
}

function freedAt(slots: readonly Slot[], items: number): number | undefined {
  let freed = 0;
  for (const slot of slots) {
    freed += slot.items;
    if (freed >= items) return slot.expires;
  }
  return undefined;
}
