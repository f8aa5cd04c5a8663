// What the server says about its set, asked again and again, since it may restart with another.
import { useEffect, useState } from 'preact/hooks';
import type { SetDescription } from '../../../ts/node/pages.ts';

export type OrderQuestion = 'count' | 'sum' | 'threshold';

/** What `npm start` adds for its made-up customers. */
export interface Showcase {
  description: string;
  /** Entries for the page to start with. */
  sample: string[];
  /** How many customers have ordered, and where to ask each question about them. */
  orders: { size: number; invitations: Record<OrderQuestion, string> };
}

/** The body of about.json. */
export interface About {
  /** Absent while it is being prepared. */
  set?: SetDescription;
  /** How far that is, from 0 to 1. */
  prepared?: number;
  showcase?: Showcase;
  /** The address of the comparing page, where the same server has one. */
  comparePage?: string;
}

const READY_POLL_MS = 3000;
const WAITING_POLL_MS = 500;
/** A server answers this at once, even under load, since its work runs on other threads. */
const TIMEOUT_MS = 10_000;

/** The latest description, and whether the server has failed to answer since. */
export function useAbout(): { about?: About; isDown: boolean } {
  const [state, setState] = useState<{ about?: About; isDown: boolean }>({ isDown: false });
  useEffect(() => {
    async function poll(): Promise<void> {
      const about: About | undefined = await fetch('about.json', { signal: AbortSignal.timeout(TIMEOUT_MS) })
        .then((response) => (response.ok ? response.json() : undefined))
        .catch(() => undefined);
      setState((before) => ({ about: about ?? before.about, isDown: !about }));
      setTimeout(poll, about?.set ? READY_POLL_MS : WAITING_POLL_MS);
    }
    void poll();
  }, []);
  return state;
}
