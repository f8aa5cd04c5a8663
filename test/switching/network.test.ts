import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { switchingCross, switchingRoute } from '#kernels/switching';
import { type OtKind, openOtReceiver, openOtSender, SILENT } from '../../ts/blocks/random-ot/index.ts';
import {
  chooseRows,
  drawSelection,
  holdRows,
  type NetworkShape,
  route,
  switchCount,
} from '../../ts/blocks/switching/index.ts';
import { bytesOf, type Run, withRun } from '../../ts/runtime/index.ts';
import { seededBytes } from '../support/random.ts';
import { runRoles } from '../support/roles.ts';

const ascending = (count: number) => Uint32Array.from({ length: count }, (_, i) => i);

function seededPermutation(seed: number, count: number) {
  const draws = new Uint32Array(seededBytes(seed, 4 * count).buffer);
  return ascending(count).sort((a, b) => draws[a] - draws[b]);
}

function* permutations(items: number[]): Generator<number[]> {
  if (items.length === 0) yield [];
  for (const item of items) {
    for (const rest of permutations(items.filter((other) => other !== item))) yield [item, ...rest];
  }
}

/** The network's switches in order, from its definition rather than from the kernels' arithmetic. */
function switchesOf(inputs: number, outputs: number) {
  const strides = Array.from({ length: Math.ceil(Math.log2(inputs || 1)) }, (_, level) => 2 ** level);
  const layer = (stride: number, keep: (wire: number) => boolean) =>
    [...ascending(inputs)]
      .filter((wire) => !(wire & stride) && keep(wire))
      .map((wire) => [wire, wire + stride]);
  return [
    ...strides.flatMap((stride) => layer(stride, (wire) => wire + stride < inputs)),
    ...strides
      .toReversed()
      .flatMap((stride) =>
        layer(stride, (wire) => wire + 2 * stride < inputs && wire - (wire % stride) < outputs),
      ),
  ];
}

async function expectRouted(run: Run, permutation: Uint32Array, outputs = permutation.length) {
  const settings = await route(run, permutation, outputs);
  const wires = ascending(permutation.length);
  const switches = switchesOf(permutation.length, outputs);
  switches.forEach(([upper, lower], index) => {
    if ((settings[index >> 3] >> (index & 7)) & 1)
      [wires[upper], wires[lower]] = [wires[lower], wires[upper]];
  });
  expect(switchCount(permutation.length, outputs)).toBe(switches.length);
  expect(wires.subarray(0, outputs).join()).toBe(permutation.subarray(0, outputs).join());
}

describe('routing', () => {
  test.each([1, 2, 3, 4, 5, 6])('realises every permutation of %i', (size) =>
    withRun({}, async (run) => {
      const all = [...permutations([...ascending(size)])];
      await run.each(all.length, 1, (at) => expectRouted(run, Uint32Array.from(all[at])));
    }),
  );

  test.each([8, 9, 11, 13, 15, 17, 31, 33, 64, 97, 255, 257, 1009, 4099])(
    'realises random permutations and injections of %i',
    (size) =>
      withRun({}, async (run) => {
        for (const outputs of [size, size - 1, Math.ceil(size * 0.78), 2, 1]) {
          await expectRouted(run, seededPermutation(size + outputs, size), outputs);
        }
        await expectRouted(run, ascending(size));
        await expectRouted(run, ascending(size).reverse());
      }),
  );

  test('gives the same settings however often it is interrupted', () =>
    withRun({}, async (run) => {
      const permutation = seededPermutation(1, 53);
      const expected = await route(run, permutation, 53);
      for (const steps of [1, 7]) {
        const [saved, work, settings] = [20, 12 * 53, expected.length].map((bytes) => run.allocate(bytes));
        await work.write(0, permutation);
        while (
          (await switchingRoute(run, { saved, work, inputs: 53, outputs: 53, settings, steps })).value > 0
        );
        expect(await settings.read()).toEqual(expected);
      }
    }));

  test("has Waksman's number of switches", () => {
    for (let size = 1, expected = 0; size < 3000; size++) {
      expected += Math.ceil(Math.log2(size));
      expect(switchCount(size, size)).toBe(expected);
    }
  });

  test('routes a prime size that takes many kernel calls', () =>
    withRun({}, async (run) => {
      const size = 100_003;
      const permutation = seededPermutation(2, size);
      const count = switchCount(size, size);
      const wires = BigUint64Array.from(ascending(size), BigInt);
      const settings = await route(run, permutation, size);
      const [shape, zeros] = [{ inputs: size, outputs: size, width: 8, added: 0 }, run.allocate(8 * count)];
      await switchingCross(run, {
        ...shape,
        wires,
        start: 0,
        count,
        settings,
        pads: zeros,
        corrections: zeros,
      });
      expect(Buffer.compare(bytesOf(wires), bytesOf(BigUint64Array.from(permutation, BigInt)))).toBe(0);
    }));
});

test('a selection puts the wanted inputs first, in each order equally often', () =>
  withRun({}, async (run) => {
    const counts = new Map<string, number>();
    await run.each(1200, 1, async () => {
      const selection = await drawSelection(run, 5, 3, (input) => input % 2 === 0);
      expect(selection.toSorted()).toEqual(ascending(5));
      const front = selection.subarray(0, 3).join('');
      counts.set(front, (counts.get(front) ?? 0) + 1);
    });
    expect([...counts.keys()].sort()).toEqual(['024', '042', '204', '240', '402', '420']);
    // Seven standard deviations.
    for (const count of counts.values()) expect(Math.abs(count - 200)).toBeLessThan(91);
  }));

async function expectShares(shape: NetworkShape, rows: Uint8Array, kind: OtKind = 2) {
  const { inputs, outputs, width, added } = shape;
  const permutation = seededPermutation(inputs, inputs);
  const count = switchCount(inputs, outputs);
  const { results, bytes } = await runRoles(
    async function* (run) {
      return (yield* holdRows(run, yield* openOtSender(run, [kind]), shape, rows)).slice();
    },
    async function* (run) {
      const settings = await route(run, permutation, outputs);
      return (yield* chooseRows(
        run,
        yield* openOtReceiver(run, count, { bandwidth: 100 }, [kind]),
        shape,
        settings,
      )).slice();
    },
  );
  const [a, b] = results.map((shares) => Buffer.from(shares));
  const opened = Buffer.from(a.map((byte, at) => byte ^ b[at]));
  for (let row = 0; row < outputs; row++) {
    for (let at = row * width; at < row * width + 8 * added; at += 8) {
      opened.writeBigUInt64LE(BigInt.asUintN(64, a.readBigUInt64LE(at) + b.readBigUInt64LE(at)), at);
    }
  }
  const chosen = [...permutation.subarray(0, outputs)].map((row) =>
    rows.subarray(row * width, (row + 1) * width),
  );
  expect(opened.equals(Buffer.concat(chosen))).toBe(true);
  return bytes;
}

describe('oblivious switching', () => {
  test('shares the chosen rows, for any mix of added words and XORed bytes', () => {
    const shapes = fc.tuple(
      fc.integer({ min: 1, max: 40 }),
      fc.nat(40),
      fc.nat(3),
      fc.constantFrom(1, 8, 9, 27),
    );
    const property = fc.asyncProperty(shapes, async ([inputs, outputs, added, xored]) => {
      const width = 8 * added + xored;
      const rows = seededBytes(inputs, inputs * width).fill(0xff, 0, width);
      await expectShares({ inputs, outputs: Math.min(inputs, outputs), width, added }, rows);
    });
    return fc.assert(property, { seed: 1, numRuns: 8 });
  });

  test.each([2, SILENT] as const)(
    'spans several rounds, with one OT and one correction a switch (OT kind %i)',
    async (kind) => {
      const shape = { inputs: 1201, outputs: 900, width: 512, added: 1 };
      const bytes = await expectShares(shape, seededBytes(3, 1201 * 512), kind);
      expect(bytes).toBeLessThan(switchCount(1201, 900) * (512 + 8) + (kind === SILENT ? 1_200_000 : 30_000));
    },
  );
});
