// The client's half: it encrypts the places of its buckets, and later decrypts the answers.
import { pirKeys, pirOpen, pirQueries } from '#kernels/pir';
import { concatBytes, type Run, randomBytes } from '../../runtime/index.ts';
import { ANSWER_BYTES, PAGE_BYTES, QUERY_BYTES, type Request, SEED_BYTES, type Shape } from './shape.ts';

/** Three words: a part, a bucket in it, and a slot that only the table's search reads. */
export const PLACE_BYTES = pirQueries.bytes('places', { count: 1 });

const BATCH = 16;

export interface Asked {
  readonly request: Request;
  /**
   * Decrypts the answer's pages, once. Whether they are sound must not show in anything that is sent, and a page
   * of a forged answer gives away every query of the request.
   */
  open(answers: Uint8Array): Promise<Uint8Array>;
}

/** A request for the buckets at `places`, under a secret of its own. Its bytes may be sent again, but any other request needs a new secret. */
export async function ask(run: Run, shape: Shape, places: Uint8Array): Promise<Asked> {
  const secret = run.secret(randomBytes(pirKeys.bytes('secret')));
  // The seed is public, so it is drawn apart from the secret.
  const seed = randomBytes(SEED_BYTES);
  const count = places.length / PLACE_BYTES;
  const queries = new Uint8Array(count * QUERY_BYTES);
  const mayRunInPlace = count <= 2;
  const encrypt = (first: number, end: number): Promise<unknown> =>
    pirQueries(
      run,
      {
        secret,
        seed,
        shape,
        first,
        count: end - first,
        places: places.subarray(first * PLACE_BYTES, end * PLACE_BYTES),
        queries: queries.subarray(first * QUERY_BYTES, end * QUERY_BYTES),
      },
      { mayRunInPlace },
    );
  const [{ keys }] = await Promise.all([
    pirKeys(run, { secret, seed, fanOut: shape.fanOut }, { mayRunInPlace }),
    run.each(count, BATCH, encrypt),
  ]);

  async function open(answers: Uint8Array): Promise<Uint8Array> {
    const total = answers.length / ANSWER_BYTES;
    const pages = run.secret(new Uint8Array(total * PAGE_BYTES));
    await run.each(total, BATCH, (start, end) =>
      pirOpen(
        run,
        {
          secret,
          count: end - start,
          answers: answers.subarray(start * ANSWER_BYTES, end * ANSWER_BYTES),
          pages: pages.subarray(start * PAGE_BYTES, end * PAGE_BYTES),
        },
        { mayRunInPlace },
      ),
    );
    run.wipe(secret);
    return pages;
  }

  return { request: { keys: concatBytes([seed, keys]), queries }, open };
}
