// Reparaz, Balasch and Verbauwhede 2017 ("dudect"): a fixed secret against random ones, by Welch's t.

import { randomInt } from 'node:crypto';
import { disassemble, type Instance, instantiate, plantLeak } from '../../test/oprf/binary.ts';
import { generator, randomScalars } from '../../ts/blocks/group/index.ts';
import { curveMultiply, curveOprfBlind, curveOprfFinalize } from '../../ts/generated/kernels/curve.ts';
import { concatBytes, randomBytes, utf8 } from '../../ts/runtime/index.ts';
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
    const honest = instantiate(text, 'threads');
    for (const [name, call] of Object.entries(CALLS)) {
      const { t, resolution } = welch(honest, call, count);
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
