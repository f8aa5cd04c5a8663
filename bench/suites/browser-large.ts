import { existsSync } from 'node:fs';
import { Sender } from '../../ts/index.ts';
import { loadSender, serve } from '../../ts/node/index.ts';
import { blockingRow, inChromium, PAGES, type PageTiming } from '../cases/chromium.ts';
import { addresses, check, format } from '../harness/measure.ts';
import type { Suite } from '../harness/suite.ts';

const QUERY_SIZE = 5535;

function largeSender(method: 'dh' | 'fhe', size: number): Promise<Sender> {
  const saved = `${process.env.VEILSET_BENCH_SETS}/${method}.set`;
  if (existsSync(saved)) return loadSender(saved);
  return Sender.create(addresses(size), { method, querySize: QUERY_SIZE });
}

export const suite: Suite = {
  title: 'In Chromium, against 2^24 items',
  long: true,
  method:
    'Measured as in the `browser` suite. `VEILSET_BENCH_SETS` may name a folder with the `dh.set` and `fhe.set` ' +
    'that `dh-large` and `fhe-large` saved, which spares preparing them again.',
  run: ({ quick, report }) =>
    inChromium(async (tab) => {
      for (const method of ['dh', 'fhe'] as const) {
        const sender = await largeSender(method, quick ? 2 ** 13 : 2 ** 24);
        for (const { name, isolated } of PAGES) {
          const server = await serve(sender, { port: 0 });
          for (const visit of method === 'dh' ? ['first', 'second'] : ['first']) {
            await tab.load({ isolated });
            const timing = await tab.call<PageTiming>('lookUp', server.url, QUERY_SIZE, sender.size - 100);
            check(timing.found === 100, method);
            report(
              blockingRow(
                `\`${method}\`, ${format.size(sender.size)} × 5,535, ${visit} visit, ${name}`,
                timing,
              ),
            );
          }
          await server.close();
        }
        await sender.close();
      }
    }),
};
