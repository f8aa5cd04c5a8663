import { expect, test, vi } from 'vitest';
import { xorAndWipe, xorBytes } from '../../ts/blocks/rows.ts';
import { chooseRows, holdRows } from '../../ts/blocks/switching/network.ts';
import { predicate, privateId, shares, union } from '../../ts/pair/index.ts';
import { channelPair } from '../../ts/wire/index.ts';
import { eventually } from '../support/eventually.ts';
import { watchSecrets } from '../support/kernels.ts';
import { seededSets } from '../support/random.ts';
import { contains, recording } from '../support/roles.ts';
import { pair } from './support.ts';

vi.mock('../../ts/blocks/rows.ts', { spy: true });
vi.mock('../../ts/blocks/switching/network.ts', { spy: true });

const { first, second } = seededSets(1, 20, 30, 10);

// Shares, pads and OPRF outputs all pass through these functions.
test.each([
  ['union', union, {}],
  ['shares', shares, { values: { v: first.map((_, index) => index) } }],
  ['privateId', privateId, {}],
])('%s leaves no share, pad or OPRF output behind that it did not send', async (_, operation, options) => {
  vi.clearAllMocks();
  const { frames } = await pair(operation, first, second, { method: 'switching' }, options);
  const arrays = [
    ...[vi.mocked(xorBytes), vi.mocked(xorAndWipe)].flatMap(({ mock }) => [
      ...mock.calls.flatMap(([, a, b]) => [a, b]),
      ...mock.settledResults.map(({ value }) => value),
    ]),
    ...vi.mocked(holdRows).mock.calls.map(([, , , rows]) => rows),
    ...vi.mocked(chooseRows).mock.calls.map(([, , , settings]) => settings),
  ];
  expect(arrays.length).toBeGreaterThan(10);
  const left = arrays.filter((bytes) => bytes.some(Boolean) && !contains(frames.flat(), bytes));
  expect(left.map(({ length }) => length)).toEqual([]);
});

test.each([
  ['an abort', true],
  ['the end', false],
])('a predicate leaves no value, pad or share behind at %s', async (_, aborts) => {
  const secrets = watchSecrets();
  const controller = new AbortController();
  const onProgress = ({ phase, done }) => {
    if (aborts && phase === 'comparing' && done === 2) controller.abort();
  };
  const [a, b] = channelPair().map(recording);
  const outcomes = await Promise.allSettled([
    predicate.send(a, first, { method: 'silent', values: { v: first.map(() => 77) } }),
    predicate.receive(b, second, { where: { v: { gt: 5 } }, signal: controller.signal, onProgress }),
  ]);
  expect(outcomes[1].status).toBe(aborts ? 'rejected' : 'fulfilled');
  expect(secrets.count()).toBeGreaterThan(20);
  await eventually(() => expect(secrets.left([...a.frames, ...b.frames])).toEqual([]));
});
