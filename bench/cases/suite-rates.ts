// Whole lookups by `dh`, in each suite and in the first release. It runs in Node and in a page.
import type * as veilset from '../../ts/index.ts';
import { addresses, byTurns, check, fastest } from '../harness/measure.ts';

export type Release = typeof veilset;

export const QUERY_ITEMS = 1024;

/** Milliseconds an item. */
export interface Rates {
  prepare: number;
  query: number;
  proved: number;
  single: number;
}

async function ratesOf(release: Release, size: number, options: veilset.SenderOptions = {}): Promise<Rates> {
  release.configure({ threads: 0 });
  const entries = [...addresses(size)];
  const { ms, result: sender } = await fastest(1, () =>
    release.Sender.create(entries, { ...options, method: 'dh' }),
  );
  async function queryMs(count: number, rounds: number, repeats = 1, publicKey?: string): Promise<number> {
    const [near, far] = release.channelPair();
    void sender.answer(far);
    const client = await release.connect(near, { publicKey });
    const items = [...addresses(count, size - Math.ceil(count / 2))];
    // This one fetches the filter.
    await client.intersect(['']);
    const { ms } = await fastest(rounds, async () => {
      for (let repeat = 0; repeat < repeats; repeat++)
        check((await client.intersect(items)).matches.length === Math.ceil(count / 2), 'a lookup');
    });
    await client.close();
    return ms / (count * repeats);
  }
  const rates = {
    prepare: ms / size,
    query: await queryMs(QUERY_ITEMS, 2),
    proved: await queryMs(QUERY_ITEMS, 2, 1, sender.publicKey),
    // A page's clock is too coarse for one such query.
    single: await queryMs(1, 16, 4),
  };
  await sender.close();
  return rates;
}

export function compareSuites(
  first: Release,
  today: Release,
  size: number,
  turns: number,
): Promise<[first: Rates, ristretto255: Rates, fourq: Rates]> {
  return byTurns(turns, [
    () => ratesOf(first, size),
    () => ratesOf(today, size),
    () => ratesOf(today, size, { suite: 'fourq' }),
  ]);
}
