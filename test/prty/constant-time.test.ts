// Runs the built kernels on different secrets, and compares every branch taken and every address touched.
import { describe, expect, test } from 'vitest';
import * as prty from '#kernels/prty';
import { disassemble, distinctTraces, instantiate, instrument } from '../oprf/binary.ts';
import { seededBytes } from '../support/random.ts';

const SIZES = { valueBytes: 16, tile: 0, squares: 1, width: 16, count: 5, columns: 300, outputBytes: 64 };
const SECRETS = [0, 255, 'a', 'b'];

/** Each buffer that the kernel declares secret is zeros, ones or noise. Those named in `fixed` never vary. */
function traces(instance, { declaration, bytes }, fixed = {}) {
  const contentOf = (secret, [name, kind, details]) => {
    if (name in fixed) return fixed[name];
    const length = details.bytes ? bytes(name, SIZES) : 0;
    if (kind === 'scratch' || kind === 'out') return new Uint8Array(length);
    if (!details.secret) return seededBytes(name, length);
    return typeof secret === 'number'
      ? new Uint8Array(length).fill(secret)
      : seededBytes(secret + name, length);
  };
  const buffers = declaration.parameters.filter(([, kind]) => kind !== 'u32');
  const cases = SECRETS.map((secret) => ({
    ...SIZES,
    ...Object.fromEntries(buffers.map((parameter) => [parameter[0], contentOf(secret, parameter)])),
  }));
  // As inputs, the outputs and the scratch are zeroed before each call.
  const parameters = declaration.parameters.map(([name, kind]) => [name, kind === 'u32' ? kind : 'in']);
  return distinctTraces(instance, { declaration: { ...declaration, parameters } }, cases);
}

describe.each(['plain', 'threads'] as const)('the %s build', (build) => {
  const instance = instantiate(instrument(disassemble(build, 'prty')), build);
  const places = Uint32Array.of(0, 1, 2, 3, 4);

  test.each(Object.entries(prty).filter(([name]) => /Extend|Witness|Sums|Targets|OpenLabels/.test(name)))(
    '%s takes one path for every secret, store and seed',
    (_, kernel) => {
      expect(traces(instance, kernel)).toBe(1);
    },
  );

  test('the evaluation takes one path for every secret and row, and shows only where the digests lie', () => {
    expect(traces(instance, prty.prtyEvaluate, { places, digests: seededBytes('digests', 80) })).toBe(1);
    expect(traces(instance, prty.prtyEvaluate, { places })).toBe(SECRETS.length);
  });
});
