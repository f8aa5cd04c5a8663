import { setTimeout as sleep } from 'node:timers/promises';
import type { Sender } from '../lookup/index.ts';
import { fileStamp } from './atomic-file.ts';
import { loadFileForServing } from './set-file.ts';

/** Hands over each new version until `signal` aborts. A failure leaves the old one in service. */
export type Watch<Loaded = Sender> = (follower: {
  /** `next` is the one in service, if that has been brought up to date in place. */
  swap(next: Loaded): Promise<void>;
  onError(error: unknown): void;
  /** After each look for a new version, whatever came of it. */
  onChecked?(): void;
  signal: AbortSignal;
}) => Promise<void>;

export interface Watched<Loaded = Sender> {
  sender: Loaded;
  watch: Watch<Loaded>;
}

interface SetOrigin<Loaded> {
  /** Cheap, and different for each version. */
  stamp(): Promise<string>;
  /** It may bring the one in service up to date, and return that. */
  load(inService?: Loaded): Promise<Loaded>;
  intervalMs: number;
}

const MAX_RETRY_MS = 60_000;

/** Polls, since file events miss network mounts and the swapped links of mounted volumes. */
export function watchSetFile(path: string): Promise<Watched> {
  return watchSet({ stamp: () => fileStamp(path), load: () => loadFileForServing(path), intervalMs: 250 });
}

export async function watchSet<Loaded>(origin: SetOrigin<Loaded>): Promise<Watched<Loaded>> {
  // The stamp comes first: a version that lands during a load is then seen as new.
  let served = await origin.stamp();
  const sender = await origin.load();
  const watch: Watch<Loaded> = async ({ swap, onError, onChecked, signal }) => {
    let inService = sender;
    let failure: { stamp: string | undefined; wait: number; retryAt: number } | undefined;
    while (await sleep(origin.intervalMs, true, { signal, ref: false }).catch(() => false)) {
      let stamp: string | undefined;
      const isBackingOff = (): boolean =>
        failure !== undefined && failure.stamp === stamp && performance.now() < failure.retryAt;
      try {
        stamp = await origin.stamp();
        if (stamp === served || isBackingOff()) continue;
        const next = await origin.load(inService);
        await swap(next);
        inService = next;
        served = stamp;
        failure = undefined;
      } catch (error) {
        if (isBackingOff() || signal.aborted) continue;
        const wait = Math.min(2 * (failure?.wait ?? origin.intervalMs), MAX_RETRY_MS);
        failure = { stamp, wait, retryAt: performance.now() + wait };
        onError(error);
      } finally {
        onChecked?.();
      }
    }
  };
  return { sender, watch };
}
