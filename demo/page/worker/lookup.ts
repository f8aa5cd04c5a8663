// One question to the server: every call of the library that the lookup page makes.
import {
  connect,
  countMatches,
  dial,
  type Key,
  type Match,
  type Normalize,
  type RunOptions,
  type Stats,
} from 'veilset';
import { formatDecimal, openTable, selectKeys } from 'veilset/table';
import { count, duration, plural } from '../common/format.ts';
import type { OnProgress, RowReport } from '../common/model.ts';
import type { About, OrderQuestion } from '../lookup/about.ts';
import { Meter, type Phase } from './meter.ts';
import type { OwnRows } from './own-rows.ts';
import { type Explanations, Problem } from './wording.ts';

const SHOWN_KEYS = 8;

export interface Question {
  url: string;
  about: About;
  topic: 'list' | OrderQuestion;
  /** For `list`. Without it, the library takes the quickest. */
  method?: string;
  token?: string;
  threshold: string;
}

export interface Answer extends RowReport {
  headline: string;
  /** Whether a filter from an earlier question spared the download. */
  reusedFilter: boolean;
  phases: Phase[];
  /** The first keys, and a part of what was sent in their place, in hex. */
  typed: string[];
  sent: string;
}

interface Reply {
  stats: Stats;
  matches?: Match[];
  headline(rows: number, matchingRows: number): string;
}

const CHANGED = 'The server’s list has just changed. Ask again.';

export const SERVER_FAULTS: Explanations = {
  CONNECTION: 'The server cannot be reached. Try again in a moment.',
  TIMEOUT: 'The server has stopped answering. Try again in a moment.',
  UNAUTHORIZED: 'The server does not accept this access code.',
  QUOTA: ({ retryAfter }) =>
    `That is more than the server lets you ask for now. Ask about fewer rows${retryAfter ? `, or wait ${duration(1000 * retryAfter)}` : ''}.`,
  LIMIT: ({ retryAfter }) =>
    retryAfter
      ? 'The server is busy. Try again in a moment.'
      : 'That is too much for one question. Ask about fewer rows, or in another way.',
  MISMATCH: CHANGED,
  PROTOCOL:
    'The server’s answer makes no sense. Reload the page, and tell its operator if that does not help.',
};

/** Reads an amount as a cell of a file is read: with either decimal mark, thousands and a currency sign. */
async function readAmount(text: string): Promise<string> {
  const table = await openTable(JSON.stringify({ key: 'key', amount: text }), { format: 'jsonl' });
  const read = await selectKeys(table, { columns: ['key'], values: ['amount'], decimals: 2 }).catch(
    () => undefined,
  );
  if (read?.count !== 1) throw new Problem('Enter the threshold as an amount, such as 175, 175.50 or 1200.');
  return formatDecimal(read.values.amount[0], 2);
}

/** `fhe-direct` takes 4 bytes. The command line makes those of an IPv4 address or a number, and so does this. */
function toFourBytes(key: Key): Key {
  const text = String(key).trim();
  const octets = /^\d{1,3}(?:\.\d{1,3}){3}$/.test(text) ? text.split('.').map(Number) : undefined;
  if (octets?.every((octet) => octet < 256)) return Uint8Array.from(octets);
  const isNumber = /^(?:0|[1-9]\d*)$/.test(text) && Number(text) < 2 ** 32;
  return isNumber ? Uint8Array.from([24, 16, 8, 0], (shift) => Number(text) >>> shift) : text;
}

const share = (matched: number, rows: number, one: string, many: string): string =>
  `${count(matched)} of your ${plural(rows, 'row')} ${matched === 1 ? one : many}`;

async function askList(
  { url, about, method, token }: Question,
  own: OwnRows,
  meter: Meter,
  options: RunOptions,
): Promise<Reply> {
  const { methods, countsOnly, prefixBits } = about.set!;
  // The library's overloads tell keys from records by types that only the served set settles.
  const normalize = own.normalize as Normalize;
  const given = own.selection.keys as Iterable<Key>;
  const keys = methods[0] === 'fhe-direct' && normalize === 'none' ? Array.from(given, toFourBytes) : given;
  const client = await connect(url, {
    ...{ normalize, token, signal: options.signal, fetch: meter.fetch },
    methods: method ? [method] : undefined,
    // The page has told the visitor of these bits.
    allowPrefixBits: prefixBits,
  });
  meter.charge('connecting');
  try {
    if (countsOnly) {
      const { count: found, stats } = await countMatches(client, keys, options);
      return {
        stats,
        headline: (rows) =>
          `${plural(found, 'different entry', 'different entries')} of your ${plural(rows, 'row')} ${found === 1 ? 'is' : 'are'} on the list`,
      };
    }
    const { matches, stats } = await client.intersect(keys, options);
    return {
      stats,
      matches,
      headline: (rows, matching) => `${share(matching, rows, 'is', 'are')} on the list`,
    };
  } finally {
    await client.close();
  }
}

async function askOrders(question: Question, own: OwnRows, meter: Meter, run: RunOptions): Promise<Reply> {
  const topic = question.topic as OrderQuestion;
  const over = topic === 'threshold' ? await readAmount(question.threshold) : '';
  const { cardinality, predicate, sum } = await import('veilset/pair');
  const keys = own.selection.keys as Iterable<Key>;
  const options = { ...run, normalize: own.normalize as Normalize };
  const dialled = await dial(question.about.showcase!.orders.invitations[topic], { signal: run.signal });
  const channel = meter.tap(dialled);
  meter.charge('connecting');
  try {
    if (topic === 'threshold') {
      const { matches, stats } = await predicate.receive(channel, keys, {
        ...options,
        where: { spend: { gt: over } },
      });
      return {
        stats,
        matches,
        headline: (rows, matching) =>
          `${share(matching, rows, 'names', 'name')} a customer who spent over ${over}`,
      };
    }
    const among = (customers: number, rows: number): string =>
      `${plural(customers, 'customer')} in your ${plural(rows, 'row')}`;
    if (topic === 'count') {
      const { count: found, stats } = await cardinality.receive(channel, keys, options);
      return { stats, headline: (rows) => `${among(found, rows)} ${found === 1 ? 'has' : 'have'} ordered` };
    }
    const { count: found, sums, decimals, stats } = await sum.receive(channel, keys, options);
    return {
      stats,
      headline: (rows) => `${among(found, rows)} spent ${formatDecimal(sums.spend, decimals.spend)} in all`,
    };
  } finally {
    channel.close();
  }
}

export async function ask(
  question: Question,
  own: OwnRows,
  signal: AbortSignal,
  onProgress: OnProgress,
): Promise<Answer> {
  const meter = new Meter();
  const options: RunOptions = {
    ...own.runOptions,
    signal,
    onProgress(progress) {
      meter.charge(progress.phase);
      onProgress(progress);
    },
  };
  const { stats, matches, headline } = await (question.topic === 'list' ? askList : askOrders)(
    question,
    own,
    meter,
    options,
  );
  meter.charge('finishing');
  const names = matches?.[0]?.label === undefined ? [] : ['Label'];
  const report = await own.report<Match>(
    stats,
    matches && { matches, names, cellsOf: ({ label }) => (label === undefined ? [] : [label]) },
  );
  const typed: string[] = [];
  for (const key of own.selection.keys) {
    if (typed.push((typeof key === 'string' ? [key] : Object.values(key).flat(2)).join(', ')) === SHOWN_KEYS)
      break;
  }
  const downloads = question.topic === 'list' && stats.method === 'dh' && !question.about.set?.prefixBits;
  return {
    ...report,
    headline: headline(report.rows, report.matches?.total ?? 0),
    reusedFilter: downloads && meter.phases.every(({ name }) => name !== 'download'),
    phases: meter.phases,
    typed,
    sent: Array.from(meter.sample, (byte) => byte.toString(16).padStart(2, '0')).join(''),
  };
}
