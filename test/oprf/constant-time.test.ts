// Runs the built kernels on different secrets, and compares every branch taken and every address touched.
import { describe, expect, test } from 'vitest';
import * as curve from '#kernels/curve';
import * as group from '../../ts/blocks/group/index.ts';
import { concatBytes, loadSodium, utf8, withRun } from '../../ts/runtime/index.ts';
import { seededBytes } from '../support/random.ts';
import { disassemble, distinctTraces, instantiate, instrument, plantLeak, plantTableLeak } from './binary.ts';
import { encode, L, seededScalar, times } from './numbers.ts';

const sodium = await loadSodium();
const COUNT = 6;
const tag = utf8('a public tag');
const offsets = Uint32Array.of(0, 0, 1, 20, 150, 400, 66_400);

/** Everything but the lengths differs from one to the next. */
function secrets(seed: number, scalar?: bigint, fill?: number) {
  const point = (i: number) => sodium.crypto_core_ristretto255_from_hash(seededBytes(`${seed} ${i}`, 64));
  const scalars = (name: string) =>
    concatBytes(times(COUNT, (i) => (scalar ? encode(scalar) : seededScalar(`${name} ${seed} ${i}`))));
  return {
    scalars: scalars('first'),
    others: scalars('second'),
    items: fill === undefined ? seededBytes(seed, offsets[COUNT]) : new Uint8Array(offsets[COUNT]).fill(fill),
    elements: concatBytes(times(COUNT, point)),
    addends: concatBytes(times(COUNT, (i) => point(i + (seed % 2)))),
  };
}

const SECRETS = [
  secrets(0, 1n, 0),
  secrets(1, 2n, 255),
  secrets(2, L - 1n),
  secrets(3, 2n ** 252n),
  ...times(8, (i) => secrets(4 + i)),
];

/** Every argument that any of the kernels takes. */
async function argumentsFor({ scalars, others, items, elements, addends }: ReturnType<typeof secrets>) {
  const built = await withRun({}, (run) => curve.curveTable(run, { base: addends }));
  if (!built.ok) throw new Error('No table');
  return {
    ...{ base: addends, generatorTable: built.table, keyTable: built.table },
    points: await withRun({}, (run) => group.decode(run, elements)),
    ...{ tag, tagBytes: tag.length, count: COUNT, first: 0, step: 1, subtract: 1, width: 32 },
    ...{ bytes: items, offsets, digests: items },
    ...{ scalars, blinds: scalars, nonce: scalars, weights: scalars, key: others, challenge: others },
    ...{ element: elements, elements, left: elements, blinded: elements },
    ...{ right: addends, evaluated: addends, publicKey: addends },
  };
}

const { default: _, curveVartimeSum, ...SECRET_KERNELS } = curve;

const CASES = await Promise.all(SECRETS.map(argumentsFor));

describe.each(['plain', 'threads'] as const)('the %s build', (build) => {
  const text = disassemble(build);
  const instance = instantiate(instrument(text), build);

  test.each(Object.entries(SECRET_KERNELS))('%s takes one path for all secrets', (_name, kernel) => {
    expect(distinctTraces(instance, kernel, CASES)).toBe(1);
  });

  test('has no division or floating point, whose time varies, and no i64x2.mul, which is slow', () => {
    expect(text).toMatch(/^ +i32x4\.dot_i16x8_s/m);
    expect(text.match(/^ +(i\d+\.(div|rem)|f\d+|i64x2\.mul)/gm)).toBeNull();
  });

  test('the check catches the sum that is meant to take variable time', () => {
    expect(distinctTraces(instance, curveVartimeSum, CASES)).toBe(SECRETS.length);
  });
});

test.each(['branch', 'address'] as const)('the check catches a planted secret %s', (kind) => {
  const leaky = instantiate(instrument(plantLeak(disassemble('plain'), kind)), 'plain');
  for (const kernel of [curve.curveMultiply, curve.curveOprfAddBlind, curve.curveOprfSubtractBlind])
    expect(distinctTraces(leaky, kernel, CASES)).toBeGreaterThan(SECRETS.length / 2);
});

test('the check catches a table that is read at the digit of a blind', () => {
  const leaky = instantiate(instrument(plantTableLeak(disassemble('plain'))), 'plain');
  for (const kernel of [curve.curveOprfAddBlind, curve.curveOprfSubtractBlind])
    expect(distinctTraces(leaky, kernel, CASES)).toBeGreaterThan(SECRETS.length / 2);
});
