// What must hold for every method in the table.
import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { Announcement } from '../../ts/pair/intersection/fhe/plan.ts';
import { METHODS, NAMED_ONLY } from '../../ts/pair/intersection/methods.ts';
import { configure } from '../../ts/runtime/index.ts';
import { expectNoWasmLeak } from '../support/guards.ts';
import { seededSets } from '../support/random.ts';
import { contains, messagesOf, shapeOf } from '../support/roles.ts';
import { intersect, plainMatches } from './support.ts';

const methods = Object.keys({ ...METHODS, ...NAMED_ONLY });

async function expectPlain(theirs: string[], mine: string[], method: string, mutual: boolean) {
  const { sender, receiver } = await intersect(theirs, mine, { method, mutual });
  expect(receiver.matches).toEqual(plainMatches(mine, theirs));
  expect(sender.matches).toEqual(mutual ? plainMatches(theirs, mine) : undefined);
  expect([sender.stats.method, receiver.stats.method]).toEqual([method, method]);
}

describe.each(methods)('%s', (method) => {
  test.each([
    [0, 0, 0],
    [0, 5, 0],
    [5, 0, 0],
    [1, 1, 1],
    [1, 300, 1],
    [300, 2, 1],
    [50, 50, 0],
    [64, 64, 64],
  ])('intersects %i with %i keys, of which %i are common', (theirs, mine, common) => {
    const { first, second } = seededSets(1, theirs, mine, common);
    return expectPlain(first, second, method, theirs !== 64);
  });

  test('equals the plain intersection of lists with repeats', () => {
    const list = fc.array(fc.constantFrom('', 'a', 'é', 'a\0', 'x'.repeat(3000), ...'0123456789'), {
      maxLength: 20,
    });
    const property = fc.asyncProperty(list, list, fc.boolean(), (a, b, mutual) =>
      expectPlain(a, b, method, mutual),
    );
    return fc.assert(property, { seed: 5, numRuns: 4 });
  });

  test('sends no key or plain hash of one, nothing twice, and sizes that do not depend on the result', async () => {
    const run = async (common: number) => {
      const { first, second } = seededSets(2, 20, 30, common);
      return { keys: [...first, ...second], ...(await intersect(first, second, { method, mutual: true })) };
    };
    const [none, full, again] = [await run(0), await run(20), await run(20)];
    const pieces = (frames: Uint8Array[]) =>
      messagesOf(frames)
        .slice(3)
        // The plan of 'fhe' follows from the sizes.
        .filter(({ tag }) => tag !== Announcement.tag)
        .flatMap(({ bytes }) => Buffer.from(bytes.subarray(-4096)).toString('hex').match(/.{32}/g) ?? []);
    for (const side of [0, 1]) {
      expect(shapeOf(none.frames[side])).toEqual(shapeOf(full.frames[side]));
      for (const key of full.keys.slice(0, 10)) {
        const hashes = ['sha256', 'sha512'].map((name) =>
          createHash(name).update(key).digest().subarray(0, 8),
        );
        for (const needle of [key, ...hashes]) expect(contains(full.frames[side], needle)).toBe(false);
      }
      const before = new Set(pieces(full.frames[side]));
      expect(before.size).toBeGreaterThan(0);
      expect(pieces(again.frames[side]).filter((piece) => before.has(piece))).toEqual([]);
    }
    await expectNoWasmLeak();
  });
});

describe.each([
  [1, true],
  [2, true],
  [8, true],
  [3, false],
])('on %i threads, with shared memory %s', (threads, isolated) => {
  afterAll(() => vi.unstubAllGlobals());

  test.each(methods)('%s equals the plain intersection', (method) => {
    vi.stubGlobal('crossOriginIsolated', isolated);
    configure({ threads });
    // Enough keys for several batches, where a method is quick enough.
    const size = { kkrt: 34_000, psz: 4200, gbf: 1500 }[method] ?? 100;
    const { first, second } = seededSets(threads, size, size - 3, size / 2);
    return expectPlain(first, second, method, true);
  });
});
