// Runs of every pairing whose every byte repeats. The test that imports this must spy on ts/blocks/cost.ts.
import { AsyncLocalStorage } from 'node:async_hooks';
import { createHash } from 'node:crypto';
import { onTestFinished, vi } from 'vitest';
import { quickest } from '../../ts/blocks/cost.ts';
import * as entry from '../../ts/pair/index.ts';
import { Powers, Result } from '../../ts/pair/intersection/fhe/plan.ts';
import { channelPair } from '../../ts/wire/index.ts';
import { seedDraws } from '../support/chance.ts';
import { messagesOf, recording } from '../support/roles.ts';
import { speakingVersion1 } from './support.ts';

const operations = { ...entry };

interface Case {
  operation: string;
  /** The sender's and the receiver's. The sender's first half is common, if the receiver has that many. */
  sizes?: [number, number];
  options?: object;
  /** The side with the values. For a predicate, the other has `where`. */
  values?: 'send' | 'receive';
  where?: object;
  /** How many of the common keys pass. */
  passing?: number;
  /** Which of its choices each side's cost model likes best, counted round and round. */
  picks?: [number, number];
  key?: (number: number) => unknown;
}

const WHERE = [{ wide: { gt: -7, lte: 900 }, narrow: { lt: 20 } }, { narrow: { eq: 25, gte: 0 } }];
const SHAPES = [(n) => `key ${n}`, (n) => Uint8Array.of(0xff, n), (n) => [`é${n}`, Uint8Array.of(n)]];
const anyShape = (number: number) => SHAPES[number % 3](number);

function* cases(): Generator<[string, Case]> {
  const named = (operation: string, method: string, note: string, rest = {}, options = {}) =>
    [`${operation} by ${method}${note}`, { operation, options: { method, ...options }, ...rest }] as [
      string,
      Case,
    ];
  const mutual = { mutual: true };

  for (const method of ['kkrt', 'psz', 'gbf', 'circuit', 'dh', 'switching', 'fhe']) {
    yield named('intersection', method, '');
    yield named('intersection', method, ', mutual', { sizes: [30, 20], picks: [1, 2] }, mutual);
  }
  yield named('intersection', 'fhe', ', to the smaller set', { sizes: [30, 20] });
  yield named('intersection', 'auto', '', { picks: [1, 0] });
  for (const bandwidth of [1, 10_000])
    yield named('intersection', 'gbf', ` at ${bandwidth} Mbit/s`, {}, { bandwidth });

  for (const [method, picks] of [
    ['switching', [3, 1]],
    ['dh', [2, 3]],
  ]) {
    yield named('cardinality', method, '', { sizes: [30, 20] });
    yield named('cardinality', method, ', mutual', { picks }, mutual);
    yield named('sum', method, ', mutual', { picks, values: 'send' }, mutual);
    yield named('union', method, '', { picks, key: anyShape });
    yield named('shares', method, '', { picks, values: 'send', key: anyShape }, { items: true });
    yield named('privateId', method, '', { picks });
  }
  yield named('sum', 'dh', '', { values: 'send' });
  for (const operation of ['sum', 'union', 'shares', 'privateId']) {
    const values = ['sum', 'shares'].includes(operation) ? 'send' : undefined;
    yield named(operation, 'dh', ', from no keys', { values, sizes: [0, 3] });
    yield named(operation, 'dh', ', to no keys', { values, sizes: [3, 0] });
  }

  // The picks go through every digit length.
  for (const [method, values, picks] of [
    ['ot', 'send', [0, 1]],
    ['ot', 'receive', [2, 0]],
    ['silent', 'send', [0, 3]],
    ['silent', 'receive', [0, 3]],
  ]) {
    yield named('predicate', method, `, with values that ${values}`, {
      values,
      picks,
      where: WHERE,
      passing: 9,
    });
  }

  // Past the first batch, round, shard or iteration of each message.
  yield named('intersection', 'kkrt', ', large', { sizes: [70_000, 70_000] }, mutual);
  for (const method of ['psz', 'gbf'])
    yield named('intersection', method, ', large', { sizes: [5000, 14_000] }, { bandwidth: 10_000 });
  yield named('cardinality', 'dh', ', large', { sizes: [600, 600] });
  yield named('cardinality', 'switching', ', large', { sizes: [70_000, 20_000] });
  yield named('union', 'dh', ', of long keys', {
    picks: [0, 3],
    sizes: [50, 30],
    key: (n) => `${n}`.padEnd(60_000),
  });
  yield named('predicate', 'silent', ', large', {
    sizes: [2 ** 19 + 1, 9],
    values: 'send',
    where: { narrow: { lt: 5 } },
    passing: 5,
    picks: [0, 4],
  });
}

export const CASES = Object.fromEntries(cases());

const sides = new AsyncLocalStorage<{ role: string; pick: number }>();

/** A side's random bytes follow from how many it asks for, so the order of its concurrent steps is of no account. */
function fixChance() {
  seedDraws((length) => `${sides.getStore().role}/${length}`);
  vi.mocked(quickest).mockImplementation((choices) => choices[sides.getStore().pick % choices.length]);
  onTestFinished(() => void vi.mocked(quickest).mockRestore());
}

export const digestOf = (data: string | Uint8Array) =>
  createHash('sha256').update(data).digest('hex').slice(0, 24);

/** A later release may add to its greeting, and SEAL draws its own randomness. */
function describeMessages(frames: Uint8Array[]) {
  const messages = messagesOf(frames).slice(1);
  const lines = messages.map(({ tag, bytes }) =>
    [tag, bytes.length, [Powers.tag, Result.tag].includes(tag) ? '' : digestOf(bytes)].join(),
  );
  const total = messages.reduce((sum, { bytes }) => sum + bytes.length, 0);
  return `${messages.length} messages of ${total} bytes: ${digestOf(lines.join('\n'))}`;
}

const describeResult = ({ stats: _, ...result }) =>
  digestOf(JSON.stringify(result, (_key, value) => (typeof value === 'bigint' ? `${value}` : value)));

/** What each side sent and concluded, and the overlap as found and as it is. */
export async function transcribe(given: Case) {
  const {
    operation,
    sizes = [20, 30],
    picks = [0, 0],
    options,
    values,
    where,
    key = (n) => `key ${n}`,
  } = given;
  fixChance();
  const common = Math.min(sizes[0] >> 1, sizes[1]);
  const channels = channelPair().map(speakingVersion1).map(recording);
  const results = await Promise.all(
    ['send', 'receive'].map((role, side) => {
      const numbers = Array.from({ length: sizes[side] }, (_, at) =>
        side === 0 || at < common ? at : sizes[0] + at,
      );
      const columns = { narrow: Int32Array.from(numbers), wide: numbers.map((number) => 100 * number - 107) };
      const own = role === values ? { values: columns, decimals: { wide: 1 } } : where && { where };
      return sides.run({ role, pick: picks[side] }, () =>
        operations[operation][role](channels[side], numbers.map(key), { ...options, ...own }),
      );
    }),
  );
  const [send, receive] = results.map(
    (result, side) => `${describeMessages(channels[side].frames)}, then ${describeResult(result)}`,
  );
  const { count, matches, missing, universe } = results[1];
  const found = count ?? matches?.length ?? sizes[0] - (missing?.length ?? universe.length - sizes[1]);
  return { transcript: { send, receive }, found, overlap: given.passing ?? common };
}
