// Runs the built kernels on different secrets, and compares every branch taken and every address touched.
import { describe, expect, test } from 'vitest';
import * as kernels from '#kernels/fourq';
import { pointsFor } from '../../ts/blocks/group/index.ts';
import * as fourq from '../../ts/blocks/oprf/fourq.ts';
import { configure, withRun } from '../../ts/runtime/index.ts';
import {
  disassemble,
  distinctTraces,
  instantiate,
  instrument,
  plantLeak,
  plantLookUpLeak,
  plantTableLeak,
} from '../oprf/binary.ts';
import { times } from '../oprf/numbers.ts';
import { seededBytes } from '../support/random.ts';

configure({ threads: 0 });

/** Every argument that any of the kernels takes. All but the lengths differs from one seed to the next. */
function argumentsFor(count: number, seed: number, fill?: number) {
  const secret = (name: string, length: number) =>
    fill === undefined ? seededBytes(`${name} ${seed}`, length) : new Uint8Array(length).fill(fill);
  const offsets = Uint32Array.from(times(count + 1, (i) => (i === count ? 3000 : 20 * i)));
  const [key, bytes] = [secret('key', 32), secret('items', offsets[count])];
  return withRun({}, async (run) => {
    const points = pointsFor(count);
    const publicKey = await fourq.publicKey(run, key);
    const { blinded } = await fourq.blind(run, { count, bytes, offsets }, points);
    const built = await kernels.fourqTable(run, { publicKey });
    if (!built.ok) throw new Error('No table');
    return {
      ...{ count, first: 0, width: 64, key, publicKey, bytes, offsets, points },
      ...{ blinds: secret('blinds', 64 * count), digests: secret('digests', 32 * count) },
      ...{ random: secret('nonce', 64), seed: seededBytes(seed, 32) },
      ...{ generatorTable: built.table, keyTable: built.table },
      ...{ blinded, evaluated: blinded, requestParts: blinded, elements: secret('all', 32 + 64 * count) },
    };
  });
}

const casesOf = (count: number, random: number) =>
  Promise.all([
    argumentsFor(count, 0, 0),
    argumentsFor(count, 1, 255),
    ...times(random, (i) => argumentsFor(count, 2 + i)),
  ]);
const FEW = await casesOf(6, 6);
/** Enough items for the affine steps. */
const MANY = await casesOf(78, 2);

// Verifying and summing see only public values.
const { default: _, fourqVartimeSum, fourqVerify, ...SECRET_KERNELS } = kernels;
const { fourqBlind, fourqBlindEvaluate, fourqEvaluate, fourqFinalize } = kernels;

describe.each(['plain', 'threads'] as const)('the %s build', (build) => {
  const text = disassemble(build, 'fourq');
  const instance = instantiate(instrument(text), build);

  test.each(Object.entries(SECRET_KERNELS))('%s takes one path for all secrets', (_name, kernel) => {
    expect(distinctTraces(instance, kernel, FEW)).toBe(1);
  });

  test('the affine steps take one path for all keys and points', () => {
    expect(distinctTraces(instance, fourqEvaluate, MANY)).toBe(1);
    expect(distinctTraces(instance, fourqBlindEvaluate, MANY)).toBe(1);
  });

  test('has no division or floating point, whose time varies, and no i64x2.mul, which is slow', () => {
    expect(text).toMatch(/^ +i32x4\.dot_i16x8_s/m);
    expect(text.match(/^ +(i\d+\.(div|rem)|f\d+|i64x2\.mul)/gm)).toBeNull();
  });

  test('the check catches the sum that is meant to take variable time', () => {
    expect(distinctTraces(instance, fourqVartimeSum, FEW)).toBe(FEW.length);
  });
});

const text = disassemble('plain', 'fourq');

test.each(['branch', 'address'] as const)('the check catches a planted secret %s', (kind) => {
  const leaky = instantiate(instrument(plantLeak(text, kind)), 'plain');
  for (const kernel of [fourqBlind, fourqBlindEvaluate, fourqFinalize])
    expect(distinctTraces(leaky, kernel, FEW)).toBeGreaterThan(FEW.length / 2);
});

test('the check catches a table that is read at the digit of a blind', () => {
  const leaky = instantiate(instrument(plantTableLeak(text)), 'plain');
  const onlyBlindsDiffer = FEW.map(({ blinds }) => ({ ...FEW[2], blinds }));
  for (const kernel of [fourqBlind, fourqFinalize])
    expect(distinctTraces(leaky, kernel, onlyBlindsDiffer)).toBeGreaterThan(FEW.length / 2);
});

test('the check catches affine steps that read their table at a digit of the key', () => {
  const leaky = instantiate(instrument(plantLookUpLeak(text, 'fourq::Affine')), 'plain');
  const onlyKeysDiffer = (cases: typeof FEW) => cases.map(({ key }) => ({ ...cases[2], key }));
  expect(distinctTraces(leaky, fourqBlindEvaluate, onlyKeysDiffer(MANY))).toBe(MANY.length);
  expect(distinctTraces(leaky, fourqBlindEvaluate, onlyKeysDiffer(FEW))).toBe(1);
});
