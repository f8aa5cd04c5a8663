// The link with which this page was opened, and whether anyone still waits behind it.
import { proxy } from 'comlink';
import { useEffect, useState } from 'preact/hooks';
import { engine } from '../common/engine.ts';
import { fromFragment, type Offer } from './plan.ts';

const DAMAGED = 'This link is damaged or cut short. Copy all of it, or ask for a new one.';

export interface Link {
  offer?: Offer;
  /** Whether the inviter has answered. */
  isOpen?: boolean;
  error?: string;
  /** Calls the inviter again. */
  retry(): void;
  /** Hangs up, and takes the link out of the address bar. */
  forget(): void;
}

/** A new link in the same tab only changes the fragment, so the visitor's file stays chosen. */
export function useLink(onChange: () => void): Link {
  const [opening, setOpening] = useState({ fragment: location.hash });
  const [link, setLink] = useState<Omit<Link, 'retry' | 'forget'>>({ offer: fromFragment(location.hash) });
  const retry = (): void => {
    onChange();
    setOpening({ fragment: location.hash });
  };
  useEffect(() => {
    addEventListener('hashchange', retry);
    return () => removeEventListener('hashchange', retry);
  }, []);
  useEffect(() => {
    const offer = fromFragment(opening.fragment);
    setLink({ offer, error: opening.fragment && !offer ? DAMAGED : undefined });
    if (!offer) return;
    let isCurrent = true;
    const fail = (error: string): void => void (isCurrent && setLink({ offer, error }));
    engine.open(offer.invitation, proxy(fail)).then(
      () => isCurrent && setLink((now) => ({ ...now, isOpen: true })),
      ({ message }: Error) => fail(message),
    );
    return () => {
      isCurrent = false;
      void engine.hangUp();
    };
  }, [opening]);
  const forget = (): void => {
    history.replaceState(null, '', location.pathname + location.search);
    retry();
  };
  return { ...link, retry, forget };
}
