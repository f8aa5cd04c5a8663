// What the clients of both homomorphic methods share: placing items, and taking in an answer.
import { cuckooHash, NONE, type Rows } from '../../../blocks/bins/index.ts';
import { type FheParameters, resultBytes } from '../../../blocks/fhe/index.ts';
import { PsiError, type Run } from '../../../runtime/index.ts';
import { expect, protocolError, type Role } from '../../../wire/index.ts';
import type { Result } from './messages.ts';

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
