import { compareFormats, compareWithFirstRelease } from '../cases/table.ts';
import type { Suite } from '../harness/suite.ts';

export const suite: Suite = {
  title: 'Reading each format',
  method:
    "A clean CSV file of five columns is read 41 times by today's built reader and the first release's, in turns in one process without V8's pretenuring, and the median of their ratios counts. Every other file is read once, by a new process, which keeps one column as keys.",
  async run(context) {
    await compareWithFirstRelease(context, context.quick ? 10_000 : 300_000);
    await compareFormats(context, context.quick ? 1000 : 50_000);
  },
};
