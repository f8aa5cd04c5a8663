import { format } from '../harness/measure.ts';
import type { Suite } from '../harness/suite.ts';
import { memoryRow, runTrials } from './intersection.ts';

/** The suite of one method at 2^24 keys a side. */
export const largeSuite = (method: string): Suite => ({
  title: `Intersection of 2^24 × 2^24 keys by \`${method}\``,
  method:
    "Each size runs once, in two new processes over an invitation's WebSocket on loopback. The keys are e-mail addresses from a generator, and half are common. The receiver's memory includes its keys and matches.",
  long: true,

  async run({ quick, report }) {
    const [small, large] = quick ? [2 ** 10, 2 ** 14] : [2 ** 20, 2 ** 24];
    const runAt = (size: number): ReturnType<typeof runTrials> =>
      runTrials([{ sender: size, receiver: size, options: { method } }]);
    const [base] = (await runAt(small)).outcomes;
    const { outcomes, memory } = await runAt(large);
    const [{ ms, bytes }] = outcomes;
    const ratio = ms / large / (base.ms / small);
    report({ name: 'Time and traffic', measured: `${format.time(ms)}, ${format.bytes(bytes)}` });
    report({
      name: `Time a key, beside ${format.size(small)}`,
      measured: `${format.ratio(ratio)} (${format.time(ms / large)} and ${format.time(base.ms / small)})`,
      target: 'at most 1.6×',
      met: ratio <= 1.6,
    });
    report(memoryRow('Peak memory', memory, 2.5e9));
  },
});
