import { setTimeout as sleep } from 'node:timers/promises';
import { inTemporaryFolder, metric, quantile, residentBytes } from '../cases/service.ts';
import { Schedule, serverOfFile } from '../cases/traffic.ts';
import { check, format } from '../harness/measure.ts';
import type { Suite } from '../harness/suite.ts';

/** What the soak's server of a file answers in an hour. */
const QUERIES_AN_HOUR = 10_000;
const HASTE = 40;

export const suite: Suite = {
  title: "Where a server's memory levels",
  method:
    `The \`dh\` server of the [soak](soak.md) that follows a file meets the same traffic, up to ${HASTE} times as fast. Its ` +
    `resident memory is read twice a second, with no forced collection. A stretch is ${format.size(QUERIES_AN_HOUR)} queries, about an hour of the soak.`,
  long: true,
  run: ({ quick, report }) =>
    inTemporaryFolder(async (folder) => {
      const [stretches, queries] = quick ? [2, 200] : [3, QUERIES_AN_HOUR];
      const { server, set, run } = await serverOfFile(folder);
      const end = new AbortController();
      const running = run(new Schedule(end.signal, HASTE));
      for (let stretch = 1; stretch <= stretches; stretch++) {
        const samples: number[] = [];
        do {
          await sleep(500);
          samples.push(await residentBytes(server));
        } while ((set.answers.get('dh') ?? 0) < stretch * queries);
        const young = await metric(server, 'nodejs_heap_space_size_total_bytes{space="new"}');
        const heap = await metric(server, 'nodejs_heap_size_total_bytes');
        const swaps = await metric(server, 'veilset_swaps_total');
        report({
          name: `Stretch ${stretch}, after ${swaps} reloads: median and most; V8's heap, and its young part`,
          measured: `${format.bytes(quantile(samples, 0.5))}, ${format.bytes(quantile(samples, 1))}; ${format.bytes(heap)}, ${format.bytes(young)}`,
        });
      }
      end.abort();
      await running;
      const { live, resident } = await server.collect();
      await server.stop();
      check(set.wrong === 0, 'the matches');
      report({
        name: 'After a collection: resident, and live',
        measured: `${format.bytes(resident)}, ${format.bytes(live)}`,
      });
    }),
};
