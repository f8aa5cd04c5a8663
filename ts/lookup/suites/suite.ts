// What an OPRF suite supplies. Its elements take 32 bytes, its outputs 64, and its key is `generateKey()`'s.
// Where a proof will follow, a step is given `points` from `pointsFor`, and leaves its elements there, decoded.

import type { Items } from '../../blocks/oprf/index.ts';
import type { Elements, Points, Run, Scalars } from '../../runtime/index.ts';

/** Some of a query's items, each under a fresh blind. */
export interface BlindedItems {
  readonly blinded: Elements;
  /** Turns the sender's evaluations into the OPRF's outputs, once. `points` takes the evaluations. */
  finalize(publicKey: string, evaluated: Elements, points?: Points): Promise<Uint8Array>;
}

export interface Blinding {
  /** How many items the whole query blinds. */
  readonly total: number;
  /**
   * Whether the key is pinned, or else the sender writes every table that the client reads. If neither, a
   * sender that answers under another key than it names must gain nothing by that.
   */
  readonly trustsPublicKey: boolean;
}

export interface Suite {
  readonly proofBytes: number;
  /** Elements in each message but the last, where that is not the usual number. */
  readonly chunkItems?: number;
  /** As users see and pin it: the suite's prefix, and hex. */
  publicKey(run: Run, key: Scalars): Promise<string>;
  /** The key holder's own outputs, each cut to its first `outputBytes`. */
  evaluate(run: Run, key: Scalars, items: Items, outputBytes: number): Promise<Uint8Array>;
  /** `points` takes the blinded elements, here and in `blindEvaluate`. */
  blind(run: Run, items: Items, blinding: Blinding, points?: Points): Promise<BlindedItems>;
  blindEvaluate(run: Run, key: Scalars, blinded: Elements, points?: Points): Promise<Elements>;
  prove(run: Run, key: Scalars, blinded: Elements, evaluated: Elements, points: Points): Promise<Uint8Array>;
  verify(
    run: Run,
    publicKey: string,
    blinded: Elements,
    evaluated: Elements,
    proof: Uint8Array,
    points: readonly [blinded: Points, evaluated: Points],
  ): Promise<boolean>;
}

/** What starts each public key of the suite on FourQ. */
export const FOURQ_PREFIX = 'fourq:';
