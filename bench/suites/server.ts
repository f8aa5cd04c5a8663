import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, connect, Sender } from '../../ts/index.ts';
import { saveSender } from '../../ts/node/index.ts';
import { type Command, httpUrl, inTemporaryFolder, startCommand } from '../cases/service.ts';
import { addresses, check, format, measure, quantile } from '../harness/measure.ts';
import { inProcess } from '../harness/processes.ts';
import type { Context, Suite } from '../harness/suite.ts';

const SET_SIZE = 2 ** 14;
const QUERY_SIZE = 128;
const FEW = 4;
const ROUNDS = 4;
/** Compiled code counts as live memory, and grows at first. */
const WARMING_ROUNDS = 1;

/** Runs in a process of its own, so that the clients' event loop does not count against the server. */
export async function probeHealth(url: string): Promise<number[]> {
  const times: number[] = [];
  for (;;) {
    const { result, ms } = await measure(() =>
      fetch(url).then(
        (response) => response.text(),
        () => undefined,
      ),
    );
    // The first request loads the HTTP client.
    if (result === undefined) return times.slice(1);
    check(result.includes('ok'), 'the health route');
    times.push(ms);
    await sleep(100);
  }
}

/** Items a second, with every client asking again as soon as it has its answer. */
async function throughput(clients: Client[], queries: number, size = QUERY_SIZE): Promise<number> {
  let left = queries;
  const { ms } = await measure(() =>
    Promise.all(
      clients.map(async (client) => {
        while (left-- > 0) {
          const present = left % (size + 1);
          const { matches } = await client.intersect(addresses(size, SET_SIZE - present));
          check(matches.length === present && matches.every((match, i) => match.index === i), 'the matches');
        }
      }),
    ),
  );
  return (1000 * queries * size) / ms;
}

const connectMany = (server: Command, count: number): Promise<Client[]> =>
  Promise.all(Array.from({ length: count }, () => connect(server.firstLine)));

const closeAll = (clients: Client[]): Promise<unknown> =>
  Promise.all(clients.map((client) => client.close()));

async function compareLoads(server: Command, many: number, { report }: Context): Promise<void> {
  const clients = await connectMany(server, many);
  await throughput(clients, many);
  const rates = { few: 0, many: 0 };
  for (let round = 0; round < ROUNDS; round++) {
    rates.few += (await throughput(clients.slice(0, FEW), many)) / ROUNDS;
    rates.many += (await throughput(clients, 2 * many)) / ROUNDS;
  }
  await closeAll(clients);

  report({ name: `${FEW} clients`, measured: `${format.number(rates.few)} items/s` });
  report({
    name: `${many} clients`,
    measured: `${format.number(rates.many)} items/s, ${format.percent(rates.many / rates.few)} of that`,
    target: 'at least 80%',
    met: rates.many >= 0.8 * rates.few,
  });
}

/** Resident memory swings by tens of megabytes with the garbage in it, so it is read after a collection. */
async function lookForLeaks(server: Command, many: number, { report }: Context): Promise<void> {
  const lasting = await connectMany(server, many);
  const [small, usual] = [9 * many, many / 4];
  const memory: { live: number; resident: number }[] = [];
  for (let round = -WARMING_ROUNDS; round <= ROUNDS; round++) {
    const passing = await connectMany(server, many / 2);
    await throughput([...passing, ...lasting], small, 1);
    await throughput(lasting, usual);
    await closeAll(passing);
    if (round >= 0) memory.push(await server.collect());
  }
  await closeAll(lasting);

  const queries = ROUNDS * (small + usual);
  const growth = (memory[ROUNDS].live - memory[0].live) / queries;
  report({
    name: "The server's live memory after each round",
    measured: `${memory.map(({ live }) => format.bytes(live)).join(', ')}: ${Math.round(growth)} B more for each of ${format.number(queries)} queries`,
    target: 'under 100 B',
    met: growth < 100,
  });
  report({
    name: 'Its resident memory, threads included',
    measured: memory.map(({ resident }) => format.bytes(resident)).join(', '),
    target: 'the last within 10% of the first',
    met: memory[ROUNDS].resident <= 1.1 * memory[0].resident,
  });
}

export const suite: Suite = {
  title: 'A server under load',
  method:
    `\`veilset serve\` holds ${format.size(SET_SIZE)} items by \`dh\`. Clients in one other process send queries of ` +
    `${QUERY_SIZE} items without pause, and check every answer. They share the cores with the server and do two thirds of ` +
    'the work, so the rates are those of both sides. Rounds of few and of many clients alternate. A third process asks ' +
    '`/healthz` ten times a second throughout. A second server then meets lasting and passing clients, most of whose ' +
    'queries have one item, and collects its garbage after each round.',
  run: (context) =>
    inTemporaryFolder(async (folder) => {
      const many = context.quick ? 20 : 200;
      const path = join(folder, 'people.set');
      await saveSender(await Sender.create(addresses(SET_SIZE), { method: 'dh' }), path);
      const server = await startCommand('serve', path, '--port', '0');
      const probing = inProcess(import.meta.url, probeHealth, httpUrl(server, '/healthz'));
      await compareLoads(server, many, context).finally(server.stop);
      const { result: times } = await probing;
      context.report({
        name: `Health check, median and slowest of ${times.length}`,
        measured: `${format.time(quantile(times, 0.5))}, ${format.time(quantile(times, 1))}`,
        target: 'at most 100 ms',
        met: quantile(times, 1) <= 100,
      });
      const second = await startCommand('serve', path, '--port', '0');
      await lookForLeaks(second, many, context).finally(second.stop);
    }),
};
