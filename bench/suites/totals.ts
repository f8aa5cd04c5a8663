import { type Outcome, runTrial } from '../cases/totals.ts';
import { format } from '../harness/measure.ts';
import type { Suite } from '../harness/suite.ts';

const describe = ({ ms, bytes, memory }: Outcome): string =>
  `${format.time(ms)}, ${format.bytes(bytes)}, ${format.bytes(memory)} of memory`;

export const suite: Suite = {
  title: 'A count by circuit PSI, beside `switching`',
  method:
    'Each side has that many records, half of them common. Each case runs once, in two new processes, over an ' +
    "encrypted WebSocket. The link of 100 Mbit/s has a round trip of 40 ms. Memory is the larger side's peak resident size.",
  long: true,

  async run({ quick, report }) {
    const size = quick ? 256 : 2 ** 20;
    const large = format.size(size);

    const count = await runTrial({ size, link: 'loopback' });
    report({
      name: `\`totals\`, a count of ${large}`,
      measured: describe(count),
      target: 'at most 140 MB, and under 1 GB a side',
      met: count.bytes <= 140e6 && count.memory < 1e9,
    });
    const switched = await runTrial({ size, link: 'loopback', method: 'switching' });
    report({
      name: `\`cardinality\` by \`switching\`, ${large}`,
      measured: `${describe(switched)}; \`totals\` takes ${format.ratio(count.ms / switched.ms)} the time`,
      target: 'at most 2×',
      met: count.ms <= 2 * switched.ms,
    });

    const slow = await runTrial({ size, link: 'broadband', method: 'switching' });
    report({ name: `\`cardinality\` by \`switching\`, ${large}, at 100 Mbit/s`, measured: describe(slow) });
    const chosen = await runTrial({ size, link: 'broadband', method: 'auto' });
    report({
      name: `\`cardinality\` by \`auto\`, ${large}, at 100 Mbit/s`,
      measured: `\`${chosen.method}\`: ${describe(chosen)}; ${format.ratio(slow.ms / chosen.ms)} as quick`,
      target: '`opprf`, at least 1.4× as quick',
      met: chosen.method === 'opprf' && slow.ms >= 1.4 * chosen.ms,
    });
  },
};
