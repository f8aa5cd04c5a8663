// What the clients of both homomorphic methods share: placing items, splitting a query, and taking in its answer.
import { cuckooHash, NONE, type Rows } from '../../../blocks/bins/index.ts';
import { type FheParameters, resultBytes } from '../../../blocks/fhe/index.ts';
import { PsiError, type Run } from '../../../runtime/index.ts';
import { expect, protocolError, type Role } from '../../../wire/index.ts';
import type { Query } from '../method.ts';
import type { Result } from './messages.ts';

/** A query may upload this much, or `maxDownloadBytes` if that is more. */
const UPLOAD_BYTES = 256 * 2 ** 20;

export const undecrypted = (): PsiError =>
  protocolError('its answer did not decrypt, so the result is unknown');

/**
 * Places a query's items in bins. A deviating sender can steer them so that this fails only if the client holds
 * a certain one. So a failure leaves the bins empty, the exchange goes on as ever, and `check` throws afterwards.
 */
export class Placement {
  #failure: PsiError | undefined;

  async place(run: Run, digests: Rows, bins: number): Promise<Uint32Array> {
    try {
      return run.secret(await cuckooHash(run, digests, bins));
    } catch (error) {
      if (!(error instanceof PsiError && error.code === 'LIMIT')) throw error;
      this.#failure = error;
      return new Uint32Array(bins).fill(NONE);
    }
  }

  check(): void {
    if (this.#failure) throw this.#failure;
  }
}

/** One evaluation: how many items it takes, and its bytes in each direction. */
export interface Evaluation {
  readonly capacity: number;
  readonly uploadBytes: number;
  readonly downloadBytes: number;
}

export function checkTraffic({ items, maxDownloadBytes }: Query, each: Evaluation): void {
  const check = (what: string, bytesEach: number, limit: number): void => {
    const bytes = Math.ceil(items / each.capacity) * bytesEach;
    if (bytes <= limit) return;
    const advice = 'Ask for fewer items at a time, or raise maxDownloadBytes.';
    throw new PsiError(
      'LIMIT',
      `The ${what} would take ${bytes} bytes, over the limit of ${limit}. ${advice}`,
    );
  };
  check('answer', each.downloadBytes, maxDownloadBytes);
  check('request', each.uploadBytes, Math.max(UPLOAD_BYTES, maxDownloadBytes));
}

/** Cuts a query into calls of whole evaluations. */
export function* callsOf(
  { items, callBytes }: Query,
  { capacity, uploadBytes, downloadBytes }: Evaluation,
): Generator<{ first: number; items: number; last: boolean }> {
  const most = capacity * Math.max(1, Math.floor(callBytes / Math.max(uploadBytes, downloadBytes)));
  for (let first = 0; first < items; first += most) {
    yield { first, items: Math.min(most, items - first), last: first + most >= items };
  }
}

export async function* receiveResults(
  run: Run,
  type: typeof Result,
  fhe: FheParameters,
  count: number,
): Role<Uint8Array[]> {
  const results: Uint8Array[] = [];
  while (results.length < count) {
    results.push(yield* expect(type, { exactly: resultBytes(fhe) }));
    run.progress('answering', results.length, count);
  }
  return results;
}
