import { expect, it } from 'vitest';
import { prtyOprfCost, prtyOprfReceiver, prtyOprfSender, prtyShape } from '../../ts/blocks/prty/index.ts';
import { concatBytes, toHex } from '../../ts/runtime/index.ts';
import { record } from '../ot/reference.ts';
import { seededBytes } from '../support/random.ts';
import { runRoles } from '../support/roles.ts';

async function evaluate(sizes, held: Uint8Array, chosen: Uint8Array) {
  const side = (role, digests) =>
    async function* (run) {
      const setting = { ...sizes, run, seed: seededBytes('seed', 32), outputBytes: 9 };
      const { data, count } = yield* role(setting, digests);
      const outputs = await data.read();
      return Array.from({ length: count }, (_, i) => toHex(record(outputs, i, 9)));
    };
  return runRoles(side(prtyOprfSender, held), side(prtyOprfReceiver, chosen));
}

it.each([
  { receiverSize: 1, valueBytes: 8, checked: false },
  { receiverSize: 33_000, valueBytes: 9, checked: false },
  { receiverSize: 33_000, valueBytes: 16, checked: true },
])('gives both sides equal outputs for equal digests, at the cost foreseen: %o', async (sizes) => {
  const chosen = seededBytes('chosen', 16 * sizes.receiverSize);
  const held = concatBytes([seededBytes('others', 16 * 500), chosen]);
  const { results, bytes } = await evaluate(sizes, held, chosen);
  expect(results[0].slice(500).join()).toBe(results[1].join());
  expect(new Set(results[0]).size).toBe(500 + sizes.receiverSize);
  expect(bytes / prtyOprfCost(sizes, 500).bytes).toBeCloseTo(1, 0.8);
});

it('has a fresh key in each run, even under one seed', async () => {
  const digests = seededBytes('digests', 16 * 20);
  const run = () => evaluate({ receiverSize: 20, valueBytes: 8, checked: false }, digests, digests);
  const outputs = [await run(), await run()].flatMap(({ results }) => results[0]);
  expect(new Set(outputs).size).toBe(40);
});

it('gives each shard spare rows for the check, and tiles of its own', () => {
  for (const receiverSize of [1, 1000, 2 ** 15, 2 ** 15 + 1, 2 ** 20, 2 ** 24]) {
    const shape = prtyShape({ receiverSize, valueBytes: 16, checked: true });
    expect(shape.rows - shape.columns).toBeGreaterThanOrEqual(320);
    expect(2048 * shape.tilesAShard).toBeGreaterThanOrEqual(shape.rows);
    expect(shape.columns).toBeGreaterThanOrEqual(1.1 * shape.capacity + 255);
  }
});
