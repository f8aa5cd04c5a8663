// A query's traffic: what it costs, refusing too much of it, and cutting it into calls.
import { PsiError } from '../../runtime/index.ts';
import type { Query } from './method.ts';

/** Estimates of time assume a link of 10 Mbit/s. */
export const BYTE_SECONDS = 8e-7;

/** A query may upload this much, or `maxDownloadBytes` if that is more. */
const UPLOAD_BYTES = 256 * 2 ** 20;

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
