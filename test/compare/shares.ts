import { openOtReceiver, openOtSender, WEAK_SILENT } from '../../ts/blocks/random-ot/index.ts';
import { runRoles } from '../support/roles.ts';

export const bitAt = (bits, i) => (bits[i >> 3] >> (i & 7)) & 1;

export const open = (a, b) => a.map((byte, at) => byte ^ b[at]);

/** How many standard deviations the share of ones lies from a half. */
export function bias(bits) {
  let ones = 0;
  for (let i = 0; i < 8 * bits.length; i++) ones += bitAt(bits, i);
  return Math.abs(ones - 4 * bits.length) / Math.sqrt(2 * bits.length);
}

/** Unlike structuredClone, it copies shared memory too. */
function copyOf(value) {
  if (value instanceof Uint8Array) return new Uint8Array(value);
  if (Array.isArray(value)) return value.map(copyOf);
  return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, copyOf(part)]));
}

/** Runs two roles on the two ends of a source of OTs, and copies their results before the runs wipe them. */
export function overOt(sender, receiver, kind = 2) {
  return runRoles(
    async function* (run) {
      return copyOf(yield* sender(run, yield* openOtSender(run, [kind])));
    },
    async function* (run) {
      return copyOf(
        yield* receiver(
          run,
          yield* openOtReceiver(run, 0, { bandwidth: 100, peerIsFirstRelease: kind === WEAK_SILENT }, [kind]),
        ),
      );
    },
  );
}

/** The operators, on plain values. */
export const PLAIN = {
  gt: (v, b) => v > b,
  gte: (v, b) => v >= b,
  lt: (v, b) => v < b,
  lte: (v, b) => v <= b,
  eq: (v, b) => v === b,
};
