import { type Outcome, runTrial } from '../cases/totals.ts';
import { format } from '../harness/measure.ts';
import type { Suite } from '../harness/suite.ts';

const describe = ({ bytes, memory }: Outcome): string =>
  `${format.bytes(bytes)}, ${format.bytes(memory)} of memory`;

export const suite: Suite = {
  title: 'The traffic and memory of totals',
  method:
    'Each side has that many records, half of them common. Each case runs once, in two new processes, over an ' +
    "encrypted WebSocket on loopback. Memory is the larger side's peak resident size.",
  long: true,

  async run({ quick, report }) {
    const [medium, size] = quick ? [64, 256] : [2 ** 18, 2 ** 20];
    const count = await runTrial({ size, link: 'loopback' });
    report({
      name: `a count of ${format.size(size)}`,
      measured: describe(count),
      target: 'at most 140 MB, and under 1 GB a side',
      met: count.bytes <= 140e6 && count.memory < 1e9,
    });
    const summed = await runTrial({ size, link: 'loopback', columns: 1 });
    report({
      name: `a count and a 64-bit column of ${format.size(size)}`,
      measured: `${describe(summed)}; the column adds ${format.bytes(summed.bytes - count.bytes)}`,
      target: 'at most 17 MB more, and under 1 GB a side',
      met: summed.bytes - count.bytes <= 17e6 && summed.memory < 1e9,
    });
    const kinds = await runTrial({ size: medium, link: 'loopback', withKinds: true });
    report({
      name: `a count of ${format.size(medium)} records with three kinds of key`,
      measured: describe(kinds),
      target: 'at most 115 MB',
      met: kinds.bytes <= 115e6,
    });
  },
};
