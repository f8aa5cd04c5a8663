// The made-up customers whom `npm start` serves: a set for lookups, and their orders for two-party questions.
import { createHash } from 'node:crypto';
import { type Channel, type Entry, type Progress, Sender } from 'veilset';
import { type Listener, listen } from 'veilset/node';
import { cardinality, predicate, sum } from 'veilset/pair';
import type { OrderQuestion, Showcase } from './page/lookup/about.ts';

/** The two-party questions redo their work on every run, so they use the first customers only. */
const CUSTOMERS_WITH_ORDERS = 10_000;
const RUNS_AT_ONCE = 4;
const TIERS = ['Bronze', 'Silver', 'Gold'];

const address = (number: number): string => `customer${number}@example.com`;

function* numbered<T>(count: number, make: (number: number) => T): Generator<T> {
  for (let number = 1; number <= count; number++) yield make(number);
}

const centsSpent = (number: number): number =>
  createHash('sha256').update(address(number)).digest().readUInt32LE() % 50_000;

export function prepareCustomers(size: number, onProgress: (progress: Progress) => void): Promise<Sender> {
  const entry = (n: number): Entry => ({ item: address(n), label: `${TIERS[n % 3]}, ${2010 + (n % 16)}` });
  return Sender.create(numbered(size, entry), {
    method: ['dh', 'pir', 'fhe'],
    normalize: 'email',
    querySize: 100,
    onProgress,
  });
}

/** The invitation stands for good, and only a connected page holds a place. So a cancelled question costs none. */
async function answerCallers(answer: (channel: Channel) => Promise<unknown>): Promise<string> {
  const listener: Listener = await listen();
  async function takeTurns(): Promise<never> {
    for (;;) {
      const channel = await listener.accept();
      // The page tells its visitor what went wrong.
      await answer(channel).catch(() => undefined);
      channel.close();
    }
  }
  for (let run = 0; run < RUNS_AT_ONCE; run++) void takeTurns();
  return listener.url;
}

export async function showCustomers(size: number): Promise<Showcase> {
  const ordering = Math.min(size, CUSTOMERS_WITH_ORDERS);
  const keys = [...numbered(ordering, address)];
  const options = { normalize: 'email', maxPeerItems: 2 ** 20 } as const;
  const spend = {
    ...options,
    values: { spend: Int32Array.from(numbered(ordering, centsSpent)) },
    decimals: { spend: 2 },
  };
  const invitations: Record<OrderQuestion, string> = {
    count: await answerCallers((channel) => cardinality.send(channel, keys, options)),
    sum: await answerCallers((channel) => sum.send(channel, keys, spend)),
    threshold: await answerCallers((channel) => predicate.send(channel, keys, spend)),
  };
  return {
    description: `${size.toLocaleString('en-US')} made-up customers, ${address(1)} to ${address(size)}`,
    sample: [
      address(7),
      'ada@example.org',
      'Customer42@Example.com',
      address(512),
      'grace@example.org',
      address(size),
      'alan@example.org',
      address(2024),
    ],
    orders: { size: ordering, invitations },
  };
}
