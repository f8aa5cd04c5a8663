import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { binCapacity, binChoices, binCount, loadBound } from '../../ts/blocks/bins/index.ts';
import { checkParameters, SecretKey } from '../../ts/blocks/fhe/index.ts';
import { Sender } from '../../ts/index.ts';
import { fheDirectClient } from '../../ts/lookup/methods/fhe-direct/client.ts';
import { locate, PLACE_BYTES } from '../../ts/lookup/methods/fhe-direct/places.ts';
import {
  binsOf,
  decodePlan,
  depthOf,
  encodePlan,
  planDirect,
  trafficOf,
} from '../../ts/lookup/methods/fhe-direct/plan.ts';
import { DirectTable, fheDirectSender } from '../../ts/lookup/methods/fhe-direct/sender.ts';
import { concatBytes, withRun } from '../../ts/runtime/index.ts';
import { clientOf, failure, loaded, retrieving, saved, senderOf } from '../lookup/support.ts';
import { range } from '../support/lists.ts';
import { seededBytes } from '../support/random.ts';
import { contains, messagesOf, runRoles, shapeOf } from '../support/roles.ts';
import { recordsOf, tuningWith } from './support.ts';

const method = 'fhe-direct';
const item = (n) => Uint8Array.of(n >>> 24, n >>> 16, n >>> 8, n);
const id = (n) => concatBytes([item(n), new Uint8Array(12)]);
const directSender = (numbers, options = {}) => senderOf(numbers.map(item), { method, ...options });

async function found(client, numbers, options?) {
  const { matches } = await client.intersect(numbers.map(item), options);
  return matches.map(({ index }) => numbers[index]);
}

describe('results', () => {
  test('equal the plain ones, at the ends of the range too', () => {
    const list = fc.array(fc.constantFrom(0, 1, 255, 8188, 2 ** 31, 0xff000000, 2 ** 32 - 2, 2 ** 32 - 1));
    const property = fc.asyncProperty(list, list, async (set, asked) => {
      const client = await clientOf(await directSender(set));
      expect(await found(client, asked)).toEqual(asked.filter((n) => set.includes(n)));
    });
    const examples = [
      [[], [0]],
      [[0], []],
    ];
    return fc.assert(property, { seed: 3, numRuns: 5, examples });
  });

  test.each([1, 7000])(
    'hold for a range of addresses and 7,000 items, at querySize %i',
    async (querySize) => {
      const first = 0x0a000000;
      const client = await clientOf(await directSender(range(20_000, first), { querySize }));
      expect(await found(client, range(7000, first - 300))).toEqual(range(6700, first));
    },
  );

  test('follow an update, and survive saving', async () => {
    const sender = await directSender([1, 2]);
    const client = await clientOf(sender);
    await sender.update({ add: range(3000, 3).map(item), remove: [item(1)] });
    expect(await found(client, range(4))).toEqual([2, 3]);
    const copy = await loaded(await saved(sender));
    expect([copy.method, copy.size, copy.version]).toEqual([method, 3001, sender.version]);
    expect(await found(await clientOf(copy), [1, 2, 3002, 3003])).toEqual([2, 3002]);
  });

  test('come from a set that the first release saved', async () => {
    const file = readFileSync(new URL('../fixtures/lookup/fhe-direct-1.set', import.meta.url));
    const client = await clientOf(await loaded(file));
    expect(await found(client, [0xc0000201, 257, 258, 0xffffffff])).toEqual([0xc0000201, 258, 0xffffffff]);
  });
});

test('refuses other items, labels, proofs, a long answer and a set that cannot fit', async () => {
  const invalid = failure('INVALID_INPUT');
  await expect(Sender.create(['abcde'], { method })).rejects.toMatchObject(invalid);
  await expect(Sender.create([{ item: 'abcd', label: 'x' }], { method })).rejects.toMatchObject(invalid);
  const sender = await directSender([1]);
  await expect(clientOf(sender, { publicKey: 'ab'.repeat(32) })).rejects.toMatchObject(
    failure('VERIFICATION'),
  );
  await expect((await clientOf(sender)).intersect(['abc'])).rejects.toMatchObject(invalid);
  const thrifty = await clientOf(sender, { maxDownloadBytes: 1000 });
  await expect(found(thrifty, [1])).rejects.toMatchObject(failure('LIMIT'));
  expect(() => fheDirectSender.checkFits(2 ** 28, tuningWith())).toThrow(/needs about \d+ MB/);
});

test("a query counts as its table's bins", async () => {
  const admit = vi.fn(() => true);
  await found(await clientOf(await directSender([1]), {}, { admit }), [1]);
  expect(admit).toHaveBeenLastCalledWith({ items: 8188 });
});

describe('hashing', () => {
  test('gives distinct items three distinct bins, and never the same value in one', () =>
    withRun({}, async (run) => {
      const [count, bins] = [30_001, 8188];
      const data = await locate(run, seededBytes(1, 32), bins, [concatBytes(range(count).map(id))]);
      const choices = await binChoices(run, { data, count, width: PLACE_BYTES }, bins);
      const values = new Uint32Array(data.buffer).filter((_, i) => i % 5 === 4);
      const cells = Array.from(choices, (bin, i) => (values[Math.floor(i / 3)] + (i % 3)) * bins + bin);
      expect(new Set(cells).size).toBe(3 * count);
      const { plainModulus } = planDirect(count, 1).fhe;
      expect(values.every((value) => value >= 1 && value + 3 < plainModulus)).toBe(true);
      // A range has 4 quotients before the permutation, and nearly one for each item after it.
      expect(new Set(values).size).toBeGreaterThan(0.95 * count);
      // Two items of one quotient have the same three bins, shifted.
      const gaps = new Map();
      for (const [i, value] of values.entries()) {
        const gap = [1, 2].map((k) => (choices[3 * i + k] - choices[3 * i] + bins) % bins).join();
        expect(gaps.get(value) ?? gap).toBe(gap);
        gaps.set(value, gap);
      }
    }));

  test.each([0.001, 1, 384, 6200])(
    'bounds a load of mean %d above its exact tail, and not by much',
    (mean) => {
      const tail = (load) => {
        let [logChance, sum] = [-mean, 0];
        for (let k = 1; k < load + 1000; k++) {
          logChance += Math.log(mean / k);
          if (k > load) sum += Math.exp(logChance);
        }
        return 8188 * sum;
      };
      const bound = loadBound(mean, 8188, 40);
      expect(tail(bound)).toBeLessThan(2 ** -40);
      expect(tail(Math.floor(0.96 * bound) - 1)).toBeGreaterThan(2 ** -40);
    },
  );

  test('knows how many items its bins take', () => {
    for (const bins of [114, 4092, 8188, 131_008]) {
      expect([0, 1].map((more) => binCount(binCapacity(bins) + more) <= bins)).toEqual([true, false]);
    }
  });

  test('fails with an error when a bin overflows', async () => {
    const building = withRun({}, (run) =>
      DirectTable.build(
        run,
        { records: recordsOf(range(20_000).map(id)), version: '01' },
        tuningWith(),
        planDirect(1, 1),
      ),
    );
    await expect(building).rejects.toMatchObject(failure('LIMIT'));
  });
});

describe('plans', () => {
  test('are secure and deep enough at every size', () => {
    for (const size of [0, 1, 1000, 2 ** 16, 2 ** 20, 2 ** 26]) {
      for (const querySize of [1, 6359, 6360, 10 ** 6]) {
        const plan = planDirect(size, querySize);
        checkParameters(plan.fhe);
        expect(decodePlan(encodePlan(plan, new Uint8Array(32))).plan).toEqual(plan);
        expect(depthOf(plan)).toBeGreaterThanOrEqual(
          loadBound((3 * size || 1) / binsOf(plan), binsOf(plan), 40),
        );
      }
    }
    expect(trafficOf(planDirect(2 ** 20, 5535))).toBeLessThan(6e6);
  });

  test('from a sender are checked', () => {
    const plan = planDirect(1000, 1);
    const checking = (changes, format = 1) => {
      const parameters = encodePlan({ ...plan, ...changes }, new Uint8Array(32)).fill(format, 0, 1);
      return () => fheDirectClient.check({ size: 1, sealedBytes: 0, parameters });
    };
    const code = (name) => expect.objectContaining({ code: name });
    expect(checking({})).not.toThrow();
    for (const changes of [
      { bundles: 0 },
      { bundles: 17 },
      { partitions: 0 },
      { fhe: { ...plan.fhe, plainModulus: 65537 } },
      { fhe: { ...plan.fhe, degree: 4096 } },
    ])
      expect(checking(changes)).toThrow(code('PROTOCOL'));
    expect(checking({}, 2)).toThrow(code('UNSUPPORTED'));
  });
});

describe('privacy', () => {
  /** Collects the slots of every result that a client decrypts. */
  function watchDecryptions() {
    const [seen, decrypt] = [new Map(), SecretKey.prototype.decrypt];
    const spy = vi.spyOn(SecretKey.prototype, 'decrypt').mockImplementation(async function (packed) {
      const order = seen.size;
      seen.set(order, undefined);
      const slots = await decrypt.call(this, packed);
      seen.set(order, slots.slice(0, 8188));
      return slots;
    });
    onTestFinished(() => spy.mockRestore());
    return () => {
      const all = [...seen.values()];
      seen.clear();
      return all;
    };
  }

  test('a client sees zeros for its matches, in random partitions, and else fresh uniform values', async () => {
    const take = watchDecryptions();
    const client = await clientOf(await directSender(range(2000)));
    const ask = async () => {
      await found(client, range(3000));
      return take();
    };
    const [first, second] = [await ask(), await ask()];
    // Bins are nearly empty, so an order that was not random would put the matches in the first partition.
    const zeros = first.map((slots) => slots.filter((slot) => slot === 0).length);
    expect(zeros.reduce((sum, count) => sum + count)).toBe(2000);
    expect(zeros.length).toBeGreaterThan(2);
    for (const count of zeros) expect(Math.abs(count - 2000 / zeros.length)).toBeLessThan(130);

    const t = planDirect(2000, 1024).fhe.plainModulus;
    for (const [partition, slots] of first.entries()) {
      const others = slots.filter((slot) => slot !== 0);
      expect(others.reduce((sum, slot) => sum + slot / t, 0) / others.length).toBeCloseTo(0.5, 1);
      expect(new Set(others).size).toBeGreaterThan(0.99 * others.length);
      for (const other of [second[partition], first.at(partition - 1)])
        expect(slots.filter((slot, i) => slot !== 0 && slot === other[i]).length).toBeLessThan(5);
    }
  });

  test('messages hold no item, never repeat, and have sizes that depend on no result', async () => {
    const ask = async (set, asked) => {
      const client = await clientOf(await directSender(set));
      await found(client, asked, { padTo: 10 });
      return [client.sent, client.received];
    };
    const secrets = [0x8badf00d, 0x1337c0de];
    const [all, again, none] = [
      await ask(secrets, secrets),
      await ask(secrets, secrets),
      await ask([1, 2], [3]),
    ];
    for (const side of [0, 1]) {
      expect(shapeOf(all[side])).toEqual(shapeOf(none[side]));
      expect(contains(all[side], id(secrets[0]).subarray(0, 8))).toBe(false);
      expect(contains(again[side], messagesOf(all[side]).at(-1).bytes.subarray(-16))).toBe(false);
    }
  });
});

test('an answer that does not decrypt is an error, on the client alone', async () => {
  const table = await withRun({}, (run) =>
    DirectTable.build(run, { records: recordsOf([id(1)]), version: '01' }, tuningWith()),
  );
  const decrypt = SecretKey.prototype.decrypt;
  const spy = vi.spyOn(SecretKey.prototype, 'decrypt').mockImplementationOnce(function (packed) {
    return decrypt.call(this, packed.slice().fill(0x55, 100, 104));
  });
  onTestFinished(() => spy.mockRestore());
  async function* asking(run) {
    const offer = { size: 1, sealedBytes: 0, parameters: table.parameters };
    const match = yield* retrieving(run, fheDirectClient, { ...offer, items: 1, ids: id(1) });
    return match().catch((error) => error);
  }
  const { results } = await runRoles(asking, (run) => table.answer(run, 1));
  expect(results[0]).toMatchObject(failure('PROTOCOL'));
});
