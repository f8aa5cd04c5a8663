// Whole lookups by `dh`, in each suite and in the first release. It runs in Node and in a page.
import * as today from '../../ts/index.ts';
import { addresses, byTurns, check, fastest } from '../harness/measure.ts';

export type Release = typeof today;

export const QUERY_ITEMS = 1024;

/** Milliseconds an item. */
export interface Rates {
  prepare: number;
  query: number;
  proved: number;
  single: number;
}

async function ratesOf(release: Release, size: number, options: today.SenderOptions = {}): Promise<Rates> {
  release.configure({ threads: 0 });
  const entries = [...addresses(size)];
  const { ms, result: sender } = await fastest(1, () =>
    release.Sender.create(entries, { ...options, method: 'dh' }),
  );
  async function queryMs(count: number, rounds: number, publicKey?: string): Promise<number> {
    const [near, far] = release.channelPair();
    void sender.answer(far);
    const client = await release.connect(near, { publicKey });
    const items = [...addresses(count, size - Math.ceil(count / 2))];
    // This one fetches the filter.
    await client.intersect(['']);
    const { ms, result } = await fastest(rounds, () => client.intersect(items));
    check(result.matches.length === Math.ceil(count / 2), 'a lookup');
    await client.close();
    return ms / count;
  }
  const rates = {
    prepare: ms / size,
    query: await queryMs(QUERY_ITEMS, 2),
    proved: await queryMs(QUERY_ITEMS, 2, sender.publicKey),
    single: await queryMs(1, 40),
  };
  await sender.close();
  return rates;
}

export function compareSuites(
  first: Release,
  size: number,
  turns: number,
): Promise<[first: Rates, ristretto255: Rates, fourq: Rates]> {
  return byTurns(turns, [
    () => ratesOf(first, size),
    () => ratesOf(today, size),
    () => ratesOf(today, size, { suite: 'fourq' }),
  ]);
}
