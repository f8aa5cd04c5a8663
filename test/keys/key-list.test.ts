import { expect, onTestFinished, test, vi } from 'vitest';
import { JoinedKeys, KeyList, packKeys } from '../../ts/blocks/keys/index.ts';
import { normalizerNames } from '../../ts/blocks/keys/rules.ts';
import * as text from '../../ts/blocks/keys/text.ts';
import { utf8, withRun } from '../../ts/runtime/index.ts';

const plain = (count, first = 0) => Array.from({ length: count }, (_, i) => `user${first + i}@example.com`);

function listOf(...stretches) {
  const list = new KeyList();
  for (const keys of stretches) list.add(keys);
  return list;
}

const packed = (source, options) =>
  withRun({}, async (run) => {
    const [keys, skips, tally] = [[], [], { total: 0, skipped: 0 }];
    const all = { ...options, batchKeys: 1000, tally, onSkip: (skip) => skips.push(skip) };
    for await (const { count, bytes, offsets, indexes } of packKeys(run, source, all)) {
      expect(count).toBeLessThanOrEqual(1000);
      for (let i = 0; i < count; i++)
        keys.push(`${indexes[i]}:${bytes.subarray(offsets[i], offsets[i + 1])}`);
    }
    return { keys, skips, tally };
  }).catch(({ message }) => message);

test('gives back its keys, in order and by position', () => {
  const stretches = [
    plain(5000),
    Array(300).fill('a'.repeat(65_535)),
    ['', '😀'],
    [utf8('a'), ['b', 'c'], 'd'],
  ];
  const list = listOf(...stretches);
  list.addBlock(JoinedKeys.of([]));
  list.addBlock(JoinedKeys.of(['e', '', 'f', 'g'], 2));
  const keys = [...stretches.flat(), ['e', ''], ['f', 'g']];
  expect([...list]).toEqual(keys);
  expect(keys.map((_, index) => list.at(list.length - 1 - index))).toEqual(keys.toReversed());
});

test.each([
  ['plain keys', []],
  ['a blank key', ['']],
  ['keys that a normalizer changes', [' Ada@Example.com', 'b@c.d']],
  ['a last key beyond ASCII', ['a@b.c', 'a@b.ü']],
  ['the halves of a character', ['a\ud83d', '\ude00']],
  ['too long a key', ['a'.repeat(65_536)]],
  ['bytes and compound keys', [Uint8Array.of(255), ['a@b.c', 'd@e.f']]],
])('packs as an array does, with %s', async (_, odd) => {
  const list = listOf(plain(1300), [...plain(20, 1300), ...odd], plain(900, 1320));
  for (const normalize of ['none', 'text', 'email', ['text', 'text']]) {
    expect(await packed(list, { normalize })).toEqual(await packed([...list], { normalize }));
  }
});

test.each(normalizerNames())(
  'packs as an array does, with normal and other keys for %s',
  async (normalize) => {
    const normal = ['ada', 'ada@gmail.com', '+14155552671', '2020-01-02', 'c0ffee'];
    const other = [' Ada', 'A.da+x@gmail.com', '+1 415 555 2671', '2020/1/2', 'C0FFEE', ''];
    const list = listOf(normal.flatMap((key) => other.flatMap((odd) => [...Array(7).fill(key), odd])));
    expect(await packed(list, { normalize })).toEqual(await packed([...list], { normalize }));
  },
);

test.each([1, 2])(
  'rules of version %i for text pack every short ASCII key among words as an array does',
  async (rulesVersion) => {
    const options = { normalize: 'text', rulesVersion };
    for (const odd of ['', ...Array.from({ length: 128 }, (_, code) => String.fromCharCode(code))]) {
      const list = listOf(['a', odd, 'b'], ['a', `${odd}x${odd}`, 'b']);
      expect(await packed(list, options)).toEqual(await packed([...list], options));
    }
  },
);

test('normalizes a key about once, and pauses on time, however slow the normalizer', async () => {
  const rule = vi.spyOn(text, 'normalizeName');
  // A key takes a millisecond.
  vi.spyOn(performance, 'now').mockImplementation(() => rule.mock.calls.length);
  onTestFinished(() => void vi.restoreAllMocks());
  const pauses = [];
  await withRun({}, async (run) => {
    run.yieldIfDue = async () => void pauses.push(rule.mock.calls.length);
    for await (const _ of packKeys(run, listOf([...plain(999), 'Ada']), { normalize: 'name' }));
  });
  expect(rule).toHaveBeenCalledTimes(1001);
  expect(Math.max(...pauses.slice(1).map((calls, at) => calls - pauses[at]))).toBeLessThanOrEqual(32);
});
