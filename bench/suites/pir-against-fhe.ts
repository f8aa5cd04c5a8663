import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Sender } from '../../ts/index.ts';
import { senderFromRecords, stateOf } from '../../ts/lookup/internal.ts';
import { loadSender, saveSender } from '../../ts/node/index.ts';
import { ask, clientOf, trafficOf } from '../cases/lookup.ts';
import { inSetFolder } from '../cases/pir.ts';
import { residentBytes, startCommand } from '../cases/service.ts';
import { addresses, byTurns, check, format, measure } from '../harness/measure.ts';
import type { Context, Suite } from '../harness/suite.ts';

const ADDED = 100;

async function kept(path: string, make: () => Promise<Sender>): Promise<Sender> {
  if (existsSync(path)) return loadSender(path);
  const sender = await make();
  await saveSender(sender, path);
  return sender;
}

async function asking(senders: Sender[], { report }: Context): Promise<void> {
  const [{ size }] = senders;
  const clients = await Promise.all(senders.map((sender) => clientOf(sender)));
  const rivals = clients.map((client) => async () => {
    const { ms, cpuMs, result } = await measure(() => ask(client, size, 1));
    return { ms, cpuMs, bytes: trafficOf(result) };
  });
  const [pir, fhe] = await byTurns(5, rivals);
  for (const [name, { ms, cpuMs, bytes }] of Object.entries({ pir, fhe })) {
    const measured = `${format.time(ms)}, ${format.time(cpuMs)} of CPU, ${format.bytes(bytes)}`;
    report({ name: `One item by \`${name}\``, measured });
  }
  report({
    name: "How much quicker `pir` is, in both sides' work",
    measured: `${format.ratio(fhe.cpuMs / pir.cpuMs)} in CPU time, ${format.ratio(fhe.ms / pir.ms)} by the clock`,
    target: 'at least 6×',
    met: fhe.cpuMs >= 6 * pir.cpuMs,
  });
}

async function updating(senders: Sender[], { report }: Context): Promise<void> {
  const rivals = senders.map((sender) => async () => {
    const { ms, result } = await measure(() => sender.update({ add: addresses(ADDED, sender.size) }));
    check(result.added === ADDED, 'update');
    return { ms };
  });
  const [pir, fhe] = await byTurns(3, rivals);
  report({
    name: `Adding ${ADDED} items`,
    measured: `${format.percent(pir.ms / fhe.ms)} of the time: ${format.time(pir.ms)}, against ${format.time(fhe.ms)}`,
    target: 'under 10%',
    met: pir.ms < fhe.ms / 10,
  });
}

async function serving(path: string, { report }: Context): Promise<void> {
  const { ms, result: server } = await measure(() => startCommand('serve', path, '--port', '0'));
  try {
    const { live } = await server.collect();
    report({
      name: '`veilset serve` of the saved `pir` set',
      measured: `starts in ${format.time(ms)}, holds ${format.bytes(live)}, ${format.bytes(await residentBytes(server))} resident`,
    });
  } finally {
    await server.stop();
  }
}

export const suite: Suite = {
  title: 'One item among 2^24, by `pir` and by `fhe`',
  method:
    "All items are real, under the suite `fourq`, and both tables are made from the same records with `querySize: 1`. The client shares the sender's process, and the two methods take turns. " +
    'Each counts its best. To keep the prepared sets, name a folder in `VEILSET_BENCH_SET`.',
  long: true,
  run: (context) =>
    inSetFolder(async (folder) => {
      const size = context.quick ? 2 ** 12 : 2 ** 24;
      const [pirPath, fhePath] = ['pir', 'fhe'].map((method) => join(folder, `${method}-${size}.set`));
      const pir = await kept(pirPath, () =>
        Sender.create(addresses(size), { method: 'pir', suite: 'fourq', querySize: 1 }),
      );
      const { key, settings, local } = stateOf(pir);
      const fhe = await kept(fhePath, () =>
        senderFromRecords({ key, settings: { ...settings, method: 'fhe' }, records: local.records }),
      );
      await asking([pir, fhe], context);
      await updating([pir, fhe], context);
      await Promise.all([pir.close(), fhe.close()]);
      await serving(pirPath, context);
    }),
};
