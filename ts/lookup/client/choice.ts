// Which of a set's methods a query takes. It follows from public values alone: the offers and the padded size.
import type { Run } from '../../runtime/index.ts';
import type { HeldTable } from '../methods/method.ts';
import type { MethodOffer } from './described.ts';

export interface Choice {
  readonly offer: MethodOffer;
  readonly held?: HeldTable;
}

export class MethodChooser {
  readonly #maxDownloadBytes: number;
  /** The estimated time of earlier queries that a table kept by the client would have saved. */
  #secondsSpent = 0;

  constructor(maxDownloadBytes: number) {
    this.#maxDownloadBytes = maxDownloadBytes;
  }

  /** A table that the client holds, of whatever version. */
  async held(run: Run, offers: readonly MethodOffer[]): Promise<Choice | undefined> {
    for (const offer of offers) {
      const held = await offer.method.held?.(run, offer);
      if (held) return { offer, held };
    }
    return undefined;
  }

  /** The quickest, until as much is spent as a table to keep would take. That is at most twice the best in hindsight. */
  quickest(offers: readonly MethodOffer[], items: number): Choice {
    if (offers.length === 1) return { offer: offers[0] };
    const [quickest, ...slower] = offers
      .map((offer) => ({ offer, ...offer.method.estimate(offer, items) }))
      .filter(({ downloadBytes }) => downloadBytes <= this.#maxDownloadBytes)
      .sort((a, b) => a.seconds - b.seconds);
    if (!quickest) return { offer: offers[0] };
    const kept = slower.find(({ isKept, seconds }) => isKept && seconds <= this.#secondsSpent);
    if (!kept && !quickest.isKept) this.#secondsSpent += quickest.seconds;
    return { offer: (kept ?? quickest).offer };
  }
}
