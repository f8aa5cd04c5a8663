// One step past each limit of docs/errors-and-limits.md and docs/internals/limits.md that ends in a refusal.
import { parseWhere } from '../../ts/cli/pairing/where.ts';
import { cutChunks } from '../../ts/cluster/chunks.ts';
import { prepareDistributed } from '../../ts/cluster/prepare.ts';
import { channelPair, configure, connect, dial, Sender } from '../../ts/index.ts';
import { listen } from '../../ts/node/index.ts';
import { blind } from '../../ts/oprf.ts';
import {
  cardinality,
  intersection,
  predicate,
  privateId,
  shares,
  sum,
  totals,
  union,
} from '../../ts/pair/index.ts';
import { withRun } from '../../ts/runtime/index.ts';
import { openTable } from '../../ts/table/index.ts';
import { workbook, sheetOf as workbookOf, zip } from '../table/files.ts';
import { agreeableGreeting } from './peer.ts';
import { SERVER_CASES } from './server-cases.ts';

/** It holds no elements, so a call that began to read it would fail with another error. */
function longArray(length: number) {
  const array = [];
  array[length - 1] = '';
  return array;
}

const entriesOf = (count: number, value, name = (at) => `c${at}`) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [name(at), value]));

async function query(items, { sender = {}, answer = {}, client = {}, intersect = {}, set = ['a'] } = {}) {
  const [near, far] = channelPair();
  (await Sender.create(set, sender)).answer(far, answer).catch(() => {});
  try {
    await (await connect(near, client)).intersect(items, intersect);
  } finally {
    near.close();
  }
}

/** Runs one side against a peer that announces `size` keys. */
function pairWith(size: number, call, keys: Iterable<string> = ['a'], options = {}, terms = null) {
  const [near, far] = channelPair();
  void agreeableGreeting(far, { size, terms: JSON.stringify(terms) });
  return call(near, keys, options);
}

function* numbers(count: number) {
  for (let i = 0; i < count; i++) yield `${i}`;
}

const pastDistinctKeys = (most: number, call, options = {}) => [
  'LIMIT',
  `at most ${most} distinct keys`,
  () => pairWith(most + 1, call, ['a'], { maxPeerItems: 2 ** 30, ...options }),
];

function* endless(start: string, repeated: string) {
  yield Buffer.from(start);
  for (const piece = Buffer.from(repeated.repeat(2 ** 20 / repeated.length)); ; ) yield piece;
}

async function readFile(name: string, source) {
  for await (const _ of (await openTable(await source, { name })).rows());
}

/** A cell without a reference follows the one before it. */
const sheetOf = (columns: number) =>
  workbook({ wide: [[{ type: 'n', xml: '</c><c>'.repeat(columns - 1) }]] });

async function sendOverSocket(bytes: number) {
  const listener = await listen();
  const channel = await dial(listener.url);
  await channel.send(new Uint8Array(bytes)).finally(() => {
    channel.close();
    return listener.close();
  });
}

const values = { spend: [1] };

/** Each is the code, a part of the message, and the call. */
const SMALL = {
  'bytes in an item': ['INVALID_INPUT', '65,535', () => Sender.create(['x'.repeat(65_536)])],
  'bytes in an item, as UTF-8': ['INVALID_INPUT', '65,535', () => Sender.create(['é'.repeat(32_768)])],
  'bytes in an item of veilset/oprf': ['INVALID_INPUT', '65,535', () => blind([new Uint8Array(65_536)])],
  'parts of a key': ['INVALID_INPUT', '255', () => Sender.create([Array(256).fill('a')])],
  threads: ['INVALID_INPUT', '256', () => configure({ threads: 257 })],
  'Wasm memory': [
    'LIMIT',
    'WebAssembly memory',
    () => withRun({}, async (run) => run.allocate(2 ** 32).read()),
  ],
  'bytes in a message': ['LIMIT', '262204', () => sendOverSocket(262_205)],

  'bytes in a label': [
    'INVALID_INPUT',
    '4096',
    () => Sender.create([{ item: 'a', label: 'x'.repeat(4097) }]),
  ],
  labelBytes: ['INVALID_INPUT', '4096', () => Sender.create([], { labelBytes: 4097 })],
  'entries of a set': ['LIMIT', '16 GB', () => Sender.create(longArray(2 ** 30 + 1), { method: 'dh' })],
  'entries of a set with labels': [
    'LIMIT',
    '16 GB',
    () => Sender.create(longArray(Math.ceil(2 ** 34 / (4096 + 66))), { method: 'dh', labelBytes: 4096 }),
  ],
  'memory of a table': [
    'LIMIT',
    'of memory',
    () => Sender.create(longArray(2 ** 28), { method: 'fhe', labelBytes: 4096 }),
  ],
  'bins of fhe-direct': [
    'LIMIT',
    'of memory',
    () => Sender.create(longArray(2 ** 27), { method: 'fhe-direct' }),
  ],
  'an item of fhe-direct': [
    'INVALID_INPUT',
    '4 bytes',
    () => Sender.create(['abcde'], { method: 'fhe-direct' }),
  ],
  'a label of fhe-direct': [
    'INVALID_INPUT',
    'label',
    () => Sender.create([{ item: 'abcd', label: 'x' }], { method: 'fhe-direct' }),
  ],
  precomputeBytes: [
    'INVALID_INPUT',
    '3221225472',
    async () => configure({ precomputeBytes: 3 * 2 ** 30 + 1 }),
  ],
  prefixBits: ['INVALID_INPUT', '24', () => Sender.create([], { prefixBits: 25 })],
  falsePositiveRate: ['INVALID_INPUT', '-64', () => Sender.create([], { falsePositiveRate: 2 ** -65 })],
  'falsePositiveRate of pir': [
    'INVALID_INPUT',
    '-63',
    () => Sender.create([], { method: 'pir', labelBytes: 65, falsePositiveRate: 2 ** -64 }),
  ],
  'a pir set': [
    'LIMIT',
    'too large',
    () => Sender.create(longArray(2 ** 28), { method: 'pir', labelBytes: 4096 }),
  ],
  querySize: ['INVALID_INPUT', '16777216', () => Sender.create([], { querySize: 2 ** 24 + 1 })],
  'items in a query': ['LIMIT', '16777216', () => query(longArray(2 ** 24 + 1))],
  padTo: ['INVALID_INPUT', '16777216', () => query(['a'], { intersect: { padTo: 2 ** 24 + 1 } })],
  'limits.queryItems': ['LIMIT', '1048576', () => query(['a'], { intersect: { padTo: 2 ** 20 + 1 } })],
  maxDownloadBytes: ['LIMIT', 'maxDownloadBytes', () => query(['a'], { client: { maxDownloadBytes: 1 } })],
  'bytes in a token': ['INVALID_INPUT', '16384', () => query([], { client: { token: 'x'.repeat(16_385) } })],

  shards: ['INVALID_INPUT', '64', () => prepareDistributed([], { shards: 65 })],
  'entries of a preparation': ['LIMIT', '2^32', () => cutChunks([{}], { total: 2 ** 32 }).next()],

  'keys a side': ['LIMIT', '67108864', () => pairWith(1, intersection.send, longArray(2 ** 26 + 1))],
  maxPeerItems: ['LIMIT', 'maxPeerItems', () => pairWith(2 ** 24 + 1, intersection.send)],
  'distinct keys of intersection': pastDistinctKeys(2 ** 24, intersection.send),
  'a label of intersection': [
    'INVALID_INPUT',
    '4096',
    () => pairWith(1, intersection.send, [{ item: 'a', label: 'x'.repeat(4097) }]),
  ],
  labelColumns: [
    'INVALID_INPUT',
    '64',
    () => pairWith(1, intersection.send, ['a'], { labelColumns: Array(65).fill('a') }),
  ],
  'distinct keys of psz': pastDistinctKeys(2 ** 22, intersection.send, { method: 'psz' }),
  'distinct keys of gbf': pastDistinctKeys(2 ** 18, intersection.send, { method: 'gbf' }),
  'distinct keys of circuit': pastDistinctKeys(2 ** 14, intersection.send, { method: 'circuit' }),
  'the smaller set of fhe': [
    'LIMIT',
    'at most 262144',
    () => pairWith(2 ** 18 + 1, intersection.receive, numbers(2 ** 18 + 1), { method: 'fhe' }),
  ],
  'distinct keys of cardinality': pastDistinctKeys(2 ** 24, cardinality.send),
  'distinct keys of sum': pastDistinctKeys(2 ** 24, sum.send, { values }),
  'the announced size of totals': [
    'LIMIT',
    '16777216',
    () => pairWith(1, totals.send, ['a'], { announcedSize: 2 ** 24 + 1 }),
  ],
  'padded keys of totals': [
    'LIMIT',
    '16777216',
    () =>
      pairWith(1, totals.receive, [], { announcedSize: 2 ** 23 + 1, normalize: { a: 'none', b: 'none' } }),
  ],
  'records of totals': [
    'LIMIT',
    'announcedSize',
    () => pairWith(1, totals.send, ['a', 'b'], { announcedSize: 1 }),
  ],
  epsilon: [
    'INVALID_INPUT',
    '0.000001',
    () => pairWith(1, totals.send, ['a'], { announcedSize: 1, noise: { epsilon: 9e-7 } }),
  ],
  'distinct keys of union': pastDistinctKeys(2 ** 24, union.send),
  'distinct keys of shares': pastDistinctKeys(2 ** 24, shares.send, { values }),
  'distinct keys of privateId': pastDistinctKeys(2 ** 24, privateId.send),
  'distinct keys of predicate': pastDistinctKeys(2 ** 24, predicate.send, { values }),
  columns: ['LIMIT', '4096', () => pairWith(1, sum.send, ['a'], { values: entriesOf(4097, [1]) })],
  "columns' names": [
    'LIMIT',
    '262144',
    () => pairWith(1, sum.send, ['a'], { values: { ['x'.repeat(2 ** 18)]: [1] } }),
  ],
  decimals: ['INVALID_INPUT', '38', () => pairWith(1, sum.send, ['a'], { values, decimals: { spend: 39 } })],
  'a value': ['INVALID_INPUT', '64-bit', () => pairWith(1, sum.send, ['a'], { values: { a: [2n ** 63n] } })],
  bounds: ['LIMIT', '64', () => pairWith(1, predicate.send, ['a'], { where: entriesOf(65, { gt: 0 }) })],
  'bounds on the command line': ['LIMIT', '64', () => parseWhere(Array(40).fill('a>1 or b>1'))],
  'padded keys of union': [
    'LIMIT',
    '1073741824',
    () => pairWith(2 ** 20 + 1, union.receive, ['a'], {}, 1024),
  ],

  'a line of a list': ['INVALID_INPUT', '4 million', () => readFile('a.txt', endless('', 'x'))],
  'a row of CSV': ['INVALID_INPUT', '4 million', () => readFile('a.csv', endless('a,b\n1,"', 'x'))],
  'columns of a sheet': ['INVALID_INPUT', 'workbook', () => readFile('a.xlsx', sheetOf(16_385))],
  'depth of JSON': ['INVALID_INPUT', '1,024', () => readFile('a.json', '['.repeat(1025))],
  'a vCard': [
    'INVALID_INPUT',
    '65,536',
    () => readFile('a.vcf', `BEGIN:VCARD\nFN:${'x'.repeat(65_534)}\nEND:VCARD`),
  ],
  'depth of XML': ['INVALID_INPUT', '256', () => readFile('a.xlsx', workbookOf('<a>'.repeat(255)))],
  'sheets of a workbook': [
    'INVALID_INPUT',
    '4,096',
    () =>
      readFile(
        'a.xlsx',
        zip({
          'xl/workbook.xml': `<a>${'<sheet r:id="r"/>'.repeat(4097)}</a>`,
          'xl/_rels/workbook.xml.rels': '<Relationship Id="r" Type="/worksheet" Target="a.xml"/>',
        }),
      ),
  ],
  'names in JSON': [
    'INVALID_INPUT',
    '16,384',
    () => openTable(JSON.stringify(entriesOf(16_385, 1)), { name: 'a.jsonl' }),
  ],
};

const JSON_TEXT = {
  'a line of JSON Lines': ['INVALID_INPUT', '64 million', () => readFile('a.jsonl', endless('{"a":"', 'x'))],
};

const WORKBOOK = {
  'a workbook': ['INVALID_INPUT', '1 GB', () => readFile('a.xlsx', endless('PK\x03\x04', 'x'))],
};

/** By the megabytes that they may take. A reader of JSON or of a workbook holds its input up to the limit. */
export const CASES = { 96: SMALL, 128: SERVER_CASES, 256: JSON_TEXT, 1200: WORKBOOK };
