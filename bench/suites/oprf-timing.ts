// Reparaz, Balasch and Verbauwhede 2017 ("dudect"): a fixed secret against random ones, by Welch's t.

import { randomInt } from 'node:crypto';
import { disassemble, type Instance, instantiate, plantLeak } from '../../test/oprf/binary.ts';
import { generator, randomScalars } from '../../ts/blocks/group/index.ts';
import {
  curveMultiply,
  curveOprfAddBlind,
  curveOprfBlind,
  curveOprfFinalize,
  curveTable,
} from '../../ts/generated/kernels/curve.ts';
import { fourqBlind, fourqEvaluate, fourqTable } from '../../ts/generated/kernels/fourq.ts';
import { concatBytes, randomBytes, utf8, withRun } from '../../ts/runtime/index.ts';
import { format } from '../harness/measure.ts';
import type { Suite } from '../harness/suite.ts';

const THRESHOLD = 4.5;
const WARM_UP_CALLS = 500;
/** The slowest calls are those that the system interrupted. */
const KEPT_SHARE = 0.8;

const tag = utf8('timing');
const offsets = Uint32Array.of(0, 32, 64, 96, 128);
const elements = concatBytes([generator(), generator(), generator(), generator()]);

interface Secrets {
  scalars: Uint8Array;
  items: Uint8Array;
}
type Call = (instance: Instance, secrets: Secrets) => () => unknown;

/** Zero items, and the scalar 2 in each lane, whose digits are all zero but the last. */
const FIXED: Secrets = {
  scalars: new Uint8Array(128).map((_, i) => (i % 32 === 0 ? 2 : 0)),
  items: new Uint8Array(128),
};

const CALLS: Record<string, Call> = {
  Blind: (instance, { items, scalars }) =>
    instance.prepare(curveOprfBlind, {
      tag,
      tagBytes: tag.length,
      bytes: items,
      offsets,
      count: 4,
      scalars,
      step: 1,
    }),
  BlindEvaluate: (instance, { scalars }) =>
    instance.prepare(curveMultiply, { elements, count: 4, scalars, step: 0 }),
  Finalize: (instance, { items, scalars }) =>
    instance.prepare(curveOprfFinalize, {
      bytes: items,
      offsets,
      count: 4,
      blinds: scalars,
      evaluated: elements,
      width: 64,
    }),
};

/** Each with its module. On FourQ a blind is 64 bytes, which the items supply too. */
async function fixedBaseCalls(): Promise<[name: string, module: 'curve' | 'fourq', call: Call][]> {
  const [curve, fourq] = await withRun({}, (run) =>
    Promise.all([curveTable(run, { base: generator() }), fourqTable(run, {})]),
  );
  if (!curve.ok || !fourq.ok) throw new Error('A generator has no table');
  const batch = (bytes: Uint8Array): Parameters<Instance['prepare']>[1] => ({
    bytes,
    offsets,
    count: 4,
    width: 64,
  });
  return [
    [
      'Blind with a fixed base',
      'curve',
      (instance, { items, scalars }) =>
        instance.prepare(curveOprfAddBlind, {
          ...batch(items),
          tag,
          tagBytes: tag.length,
          generatorTable: curve.table,
          blinds: scalars,
        }),
    ],
    [
      'FourQ: blind',
      'fourq',
      (instance, { items, scalars }) =>
        instance.prepare(fourqBlind, {
          ...batch(items),
          generatorTable: fourq.table,
          blinds: concatBytes([scalars, items]),
        }),
    ],
    [
      'FourQ: evaluate',
      'fourq',
      (instance, { items, scalars }) =>
        instance.prepare(fourqEvaluate, { ...batch(items), key: scalars, publicKey: elements }),
    ],
  ];
}

function moments(times: number[]): { mean: number; squaredError: number } {
  const mean = times.reduce((sum, time) => sum + time, 0) / times.length;
  const variance = times.reduce((sum, time) => sum + (time - mean) ** 2, 0) / (times.length - 1);
  return { mean, squaredError: variance / times.length };
}

/** `difference` is a share of one call, and `resolution` the share that would have reached the threshold. */
function welch(
  instance: Instance,
  call: Call,
  count: number,
): { t: number; difference: number; resolution: number } {
  // All inputs are made first, and alike, so that their making leaves no mark on a call.
  const inputs = Array.from({ length: WARM_UP_CALLS + count }, () => {
    const secrets = { isFixed: randomInt(2) === 0, scalars: randomScalars(4), items: randomBytes(128) };
    if (secrets.isFixed) for (const name of ['scalars', 'items'] as const) secrets[name].set(FIXED[name]);
    return secrets;
  });
  const samples = inputs.map((secrets) => {
    const run = call(instance, secrets);
    const start = performance.now();
    run();
    return { ms: performance.now() - start, isFixed: secrets.isFixed };
  });
  const kept = samples
    .slice(WARM_UP_CALLS)
    .sort((a, b) => a.ms - b.ms)
    .slice(0, KEPT_SHARE * count);
  const [fixed, random] = [true, false].map((side) =>
    moments(kept.filter(({ isFixed }) => isFixed === side).map(({ ms }) => ms)),
  );
  const error = Math.sqrt(fixed.squaredError + random.squaredError);
  const gap = Math.abs(fixed.mean - random.mean);
  return { t: gap / error, difference: gap / random.mean, resolution: (THRESHOLD * error) / random.mean };
}

export const suite: Suite = {
  title: 'Timing of the curve kernels',
  method:
    'Each kernel is timed 20,000 times on four items, with an extreme fixed secret or a random one, in random ' +
    "order. The slowest fifth of the calls is dropped, and Welch's t compares the two classes. A t above 4.5 " +
    'means that time depends on the secret. The last row is the same test on a copy with a planted branch.',
  async run({ quick, report }) {
    const count = quick ? 1500 : 20_000;
    const text = disassemble('threads');
    const honest = {
      curve: instantiate(text, 'threads'),
      fourq: instantiate(disassemble('threads', 'fourq'), 'threads'),
    };
    const calls = Object.entries(CALLS).map(([name, call]) => [name, 'curve', call] as const);
    for (const [name, module, call] of [...calls, ...(await fixedBaseCalls())]) {
      const { t, resolution } = welch(honest[module], call, count);
      const measured = `t = ${format.number(t)}; a difference of ${format.percent(resolution)} would show`;
      report({ name, measured, target: `t below ${THRESHOLD}`, met: t < THRESHOLD });
    }
    const { t, difference } = welch(
      instantiate(plantLeak(text, 'branch'), 'threads'),
      CALLS.BlindEvaluate,
      count,
    );
    report({
      name: 'BlindEvaluate with a planted leak',
      measured: `t = ${format.number(t)}, for a difference of ${format.percent(difference)}`,
      target: `t above ${THRESHOLD}`,
      met: t > THRESHOLD,
    });
  },
};
