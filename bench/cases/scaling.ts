// Everything in docs/errors-and-limits.md that has a size, as work that can be set up at any size.
import {
  type Channel,
  type Client,
  channelPair,
  type Entry,
  type Key,
  Sender,
  type SenderOptions,
} from '../../ts/index.ts';
import { memoryQuotaStore } from '../../ts/lookup/service/quota.ts';
import { predicate, shares, sum, union } from '../../ts/pair/index.ts';
import { openTable, selectKeys } from '../../ts/table/index.ts';
import { addresses, check } from '../harness/measure.ts';
import { ask, clientOf } from './lookup.ts';
import { OPERATIONS, playTrial, type Trial } from './operations.ts';

type Work = () => Promise<unknown>;

/** What grows, its smaller size, and how to set up the work that is timed. */
export type Sized = [name: string, size: number, setUp: (size: number) => Work | Promise<Work>];

const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));

const word = (index: number): Uint8Array => new Uint8Array(Uint32Array.of(index).buffer);

function preparing(entries: Entry[], options: SenderOptions): Work {
  return async () => {
    const sender = await Sender.create(entries, options);
    check(sender.size === entries.length, 'the size of a set');
    await sender.close();
  };
}

async function clientOfSet(method: SenderOptions['method'], size = 1024): Promise<Client> {
  return clientOf(await Sender.create(addresses(size), { method }));
}

async function asking(client: Client, items: Key[], matches: number, padTo = 0): Promise<void> {
  check((await client.intersect(items, { padTo })).matches.length === matches, 'a query');
}

/** Prepares a set with labels of one length, and asks for all of it. */
function labelled(method: SenderOptions['method'], count: number, bytes: number): Work {
  const items = [...addresses(count)];
  const entries = items.map((item) => ({ item, label: 'x'.repeat(bytes) }));
  return async () => asking(await clientOf(await Sender.create(entries, { method })), items, count);
}

/** Adds to a set and removes again, each time with a client that follows. */
async function updating(method: SenderOptions['method'], count: number): Promise<Work> {
  const sender = await Sender.create(addresses(10_000), { method });
  const client = await clientOf(sender);
  const fresh = [...addresses(count, 10_000)];
  return async () => {
    await sender.update({ add: fresh });
    await asking(client, fresh.slice(-1), 1);
    await sender.update({ remove: fresh });
    await asking(client, fresh.slice(-1), 0);
  };
}

const KEYS: Sized[] = [
  [
    'bytes in each of 1,000 items',
    6500,
    (bytes) =>
      preparing(
        times(1000, (i) => `${i}`.padEnd(bytes, 'x')),
        {},
      ),
  ],
  [
    'bytes in each of 200 items, normalized as `name`',
    6500,
    (bytes) =>
      preparing(
        times(200, (i) => `${i}`.padEnd(bytes, 'Ab  ')),
        { normalize: 'name' },
      ),
  ],
  [
    'parts in each of 2,000 keys',
    25,
    (parts) =>
      preparing(
        times(2000, (i) => times(parts, () => `part ${i}`)),
        {},
      ),
  ],
];

const LOOKUPS: Sized[] = [
  ...(['dh', 'fhe'] as const).flatMap((method): Sized[] => [
    [`\`${method}\`: items in a set`, 4000, (size) => preparing([...addresses(size)], { method })],
    [
      `\`${method}\`: items in a query`,
      1500,
      (count) => clientOfSet(method).then((client) => () => ask(client, 1024, count)),
    ],
    [
      `\`${method}\`: \`padTo\``,
      1500,
      (padTo) => clientOfSet(method).then((client) => () => asking(client, [...addresses(1)], 1, padTo)),
    ],
    [`\`${method}\`: entries in an update`, 1500, (count) => updating(method, count)],
    [
      `\`${method}\`: queries at once`,
      method === 'dh' ? 100 : 3,
      (count) =>
        clientOfSet(method).then((client) => () => Promise.all(times(count, () => ask(client, 1024, 2)))),
    ],
  ]),
  ['`dh`: bytes in each of 1,000 labels', 400, (bytes) => labelled('dh', 1000, bytes)],
  ['`fhe`: bytes in each of 100 labels', 48, (bytes) => labelled('fhe', 100, bytes)],
  ['`fhe-direct`: items in a set', 50_000, (size) => preparing(times(size, word), { method: 'fhe-direct' })],
  [
    '`fhe-direct`: items in a query',
    5000,
    async (count) => {
      const client = await clientOf(await Sender.create(times(1024, word), { method: 'fhe-direct' }));
      return () => asking(client, times(count, word), Math.min(count, 1024));
    },
  ],
  [
    'identities in a quota, as they come and expire',
    20_000,
    (count) => async () => {
      let now = 0;
      const store = memoryQuotaStore(() => now);
      for (; now < 3 * count; now++)
        check((await store.take(`${now}`, 1, { items: 1, seconds: count / 1000 })).ok, 'a quota');
    },
  ],
];

const INTERSECTION_SIZES = {
  kkrt: 30_000,
  psz: 10_000,
  gbf: 1000,
  circuit: 200,
  dh: 1000,
  switching: 5000,
  fhe: 1000,
};

function trial(operation: Trial['operation'], method: string, size: number): Sized {
  return [
    `\`${operation}\` by \`${method}\`: keys a side`,
    size,
    (size) => () => playTrial({ operation, method, size }),
  ];
}

/** Both sides hold the same keys. */
async function pair<Sent, Received, Result>(
  operation: {
    send(channel: Channel, keys: Key[], options: Sent): Promise<unknown>;
    receive(channel: Channel, keys: Key[], options: Received): Promise<Result>;
  },
  keys: Key[],
  sent: Sent,
  received: Received,
): Promise<Result> {
  const [near, far] = channelPair();
  return (await Promise.all([operation.send(near, keys, sent), operation.receive(far, keys, received)]))[1];
}

const columnsOf = (count: number, rows: number): Record<string, Int32Array> =>
  Object.fromEntries(times(count, (column) => [`c${column}`, new Int32Array(rows).fill(1)]));

function filtering(method: string, size: number, bounds: number): Work {
  const [keys, values] = [[...addresses(size)], columnsOf(1, size)];
  const where = times(bounds, (bound) => ({ c0: { lt: bound + 2 } }));
  return async () => {
    const { matches } = await pair(predicate, keys, { method, values }, { method, where });
    check(matches.length === size, 'predicate');
  };
}

const PAIRINGS: Sized[] = [
  ...Object.entries(INTERSECTION_SIZES).map(([method, size]) => trial('intersection', method, size)),
  ...OPERATIONS.filter((operation) => operation !== 'intersection').flatMap((operation) => [
    trial(operation, 'dh', 1000),
    trial(operation, 'switching', 5000),
  ]),
  ...['ot', 'silent'].flatMap((method): Sized[] => [
    [`\`predicate\` by \`${method}\`: keys a side`, 5000, (size) => filtering(method, size, 1)],
    [`\`predicate\` by \`${method}\`: bounds in \`where\``, 6, (bounds) => filtering(method, 1000, bounds)],
  ]),
  ...Object.entries({ sum, shares }).map(
    ([name, operation]): Sized => [
      `\`${name}\`: columns of 300 values`,
      400,
      (count) => async () => {
        const sent = { values: columnsOf(count, 300) };
        const result = await pair<typeof sent, object, { count: number }>(
          operation,
          [...addresses(300)],
          sent,
          {},
        );
        check(result.count === 300, name);
      },
    ],
  ),
  [
    '`union`: bytes in each of 300 keys',
    6500,
    (bytes) => async () => {
      const keys = times(300, (i) => `${i}`.padEnd(bytes, 'x'));
      check((await pair(union, keys, {}, {})).missing.length === 0, 'union');
    },
  ],
];

const FORMATS: Record<string, (rows: string[][]) => string> = {
  csv: (rows) =>
    [rows[0].map((_, column) => `c${column}`), ...rows].map((cells) => `${cells.join()}\n`).join(''),
  jsonl: (rows) =>
    rows.map((cells) => `{${cells.map((cell, column) => `"c${column}":"${cell}"`)}}\n`).join(''),
};

/** The file comes in pieces of the size that Node reads. */
function reading(format: string, rows: number, columns: number, cellBytes = 16): Work {
  const cells = times(rows, (row) =>
    times(columns, (column) => (column === 0 ? `user${row}@example.com` : 'x'.repeat(cellBytes))),
  );
  const file = Buffer.from(FORMATS[format](cells));
  const pieces = times(Math.ceil(file.length / 2 ** 16), (at) =>
    file.subarray(at * 2 ** 16, (at + 1) * 2 ** 16),
  );
  return async () => {
    const table = await openTable(pieces, { name: `file.${format}`, columns: ['c0'] });
    check([...(await selectKeys(table, { columns: ['c0'] })).keys].length === rows, format);
  };
}

const FILES = Object.keys(FORMATS).flatMap((format): Sized[] => [
  [`${format}: rows`, 20_000, (rows) => reading(format, rows, 3)],
  [`${format}: columns`, 1600, (columns) => reading(format, 30, columns)],
  [`${format}: characters in a row`, 400_000, (bytes) => reading(format, 5, 2, bytes)],
]);

export const SIZED: Sized[] = [...KEYS, ...LOOKUPS, ...PAIRINGS, ...FILES];
