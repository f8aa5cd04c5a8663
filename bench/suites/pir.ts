import { Sender } from '../../ts/index.ts';
import { stateOf } from '../../ts/lookup/internal.ts';
import { readPlan, tableBytes } from '../../ts/lookup/methods/pir/plan.ts';
import { ask, clientOf, trafficOf } from '../cases/lookup.ts';
import { paddedSender, REAL_ITEMS, realSender } from '../cases/pir.ts';
import { addresses, byTurns, format, measure } from '../harness/measure.ts';
import type { Context, Suite } from '../harness/suite.ts';

const CLIENTS = 8;

function bytesOfTable(sender: Sender): number {
  const [{ table }] = stateOf(sender).snapshot.tables;
  return tableBytes(readPlan({ parameters: table.parameters, sealedBytes: 0 }));
}

/** `limits` has the most bytes for each number of items. */
async function asking(
  sender: Sender,
  name: string,
  limits: Record<number, number>,
  { report }: Context,
): Promise<void> {
  const client = await clientOf(sender);
  for (const [count, limit] of Object.entries(limits)) {
    const once = async (): Promise<{ ms: number; bytes: number }> => {
      const stats = await ask(client, REAL_ITEMS, Number(count));
      return { ms: stats.ms, bytes: trafficOf(stats) };
    };
    // The first query's traffic includes the handshake.
    const { bytes } = await once();
    const [{ ms }] = await byTurns(sender.size > 2 ** 24 ? 1 : 3, [once]);
    report({
      name: `${count} among ${format.size(sender.size)}${name}`,
      measured: `${format.time(ms)}, ${format.bytes(bytes)}`,
      ...(limit < Infinity && { target: `at most ${format.bytes(limit)}`, met: bytes <= limit }),
    });
  }
  await client.close();
}

async function sharing(sender: Sender, { report }: Context): Promise<void> {
  const clients = await Promise.all(Array.from({ length: CLIENTS }, () => clientOf(sender)));
  const [alone, together] = await byTurns(
    3,
    [1, CLIENTS].map((count) => async () => {
      const { ms, cpuMs } = await measure(() =>
        Promise.all(clients.slice(0, count).map((client) => ask(client, 1, 1))),
      );
      return { ms, cpuMs };
    }),
  );
  const gain = (CLIENTS * alone.ms) / together.ms;
  report({
    name: `${CLIENTS} clients at once among ${format.size(sender.size)}: throughput against one`,
    measured: `${format.ratio(gain)}: ${format.time(together.ms)} for all, against ${format.time(alone.ms)}`,
    target: 'at least 2.5×',
    met: gain >= 2.5,
  });
  const rate = (cpuMs: number): string => `${format.bytes((1000 * bytesOfTable(sender)) / cpuMs)}/s`;
  report({
    name: 'Table scanned by one core, with all other work',
    measured: `${rate(alone.cpuMs)} for one item, ${rate((together.cpuMs - alone.cpuMs) / (CLIENTS - 1))} for each further one`,
  });
}

function* labelled(count: number, labelBytes: number): Generator<{ item: string; label: string }> {
  for (const item of addresses(count)) yield { item, label: item.padEnd(labelBytes) };
}

export const suite: Suite = {
  title: 'Lookups by `pir`',
  method:
    `Every set holds ${format.size(REAL_ITEMS)} real items. Random records, which a sender cannot tell from OPRF outputs, fill the larger ones. ` +
    "Clients share the sender's process and cores, over in-memory channels. Times are the best of up to three, and traffic counts both directions.",
  async run(context) {
    const { quick, report } = context;
    const real = await realSender(REAL_ITEMS);
    for (const bits of quick ? [16] : [16, 20, 24, 27]) {
      const sender = await paddedSender(real, 2 ** bits);
      await asking(sender, '', { 1: 170_000, 16: 900_000 }, context);
      const each = bytesOfTable(sender) / sender.size;
      const measured = `${format.number(each)} B an item`;
      report({
        name: `The table of ${format.size(sender.size)}`,
        measured,
        target: 'at most 6 B',
        met: each <= 6,
      });
      if (quick || bits === 27) await sharing(sender, context);
      await sender.close();
    }
    for (const labelBytes of quick ? [32] : [32, 256, 4096]) {
      const sender = await Sender.create(labelled(REAL_ITEMS, labelBytes), { method: 'pir' });
      await asking(
        sender,
        `, with ${labelBytes}-byte labels`,
        { 1: labelBytes === 32 ? 190_000 : Infinity },
        context,
      );
      await sender.close();
    }
  },
};
