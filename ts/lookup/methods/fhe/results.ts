// Taking in an encrypted answer, for both homomorphic methods.
import { type FheParameters, resultBytes } from '../../../blocks/fhe/index.ts';
import { PsiError, type Run } from '../../../runtime/index.ts';
import { expect, protocolError, type Role } from '../../../wire/index.ts';
import type { Result } from './messages.ts';

export const undecrypted = (): PsiError =>
  protocolError('its answer did not decrypt, so the result is unknown');

export function checkDownload(bytes: number, maxDownloadBytes: number): void {
  if (bytes <= maxDownloadBytes) return;
  const advice = 'Ask for fewer items at a time, or raise maxDownloadBytes.';
  throw new PsiError(
    'LIMIT',
    `The answer would take ${bytes} bytes, over the limit of ${maxDownloadBytes}. ${advice}`,
  );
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
