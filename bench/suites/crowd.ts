import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client as Connection, fetch } from 'undici';
import { connect, type PsiError, Sender } from '../../ts/index.ts';
import { saveSender } from '../../ts/node/index.ts';
import { type Ask, repeaters } from '../cases/repeater.ts';
import {
  type Command,
  httpUrl,
  inTemporaryFolder,
  memoryByQuarters,
  metric,
  residentBytes,
  startCommand,
} from '../cases/service.ts';
import { addresses, format, quantile } from '../harness/measure.ts';
import type { Row, Suite } from '../harness/suite.ts';

const SET_SIZE = 2 ** 10;
/** Each client asks this often, so a tenth of them ask in each second. */
const PERIOD_SECONDS = 10;
const WHOLE_ONE_IN = 50;
const EXCESS = 100;

interface Tally {
  /** The time of each right answer. */
  readonly times: number[];
  wrong: number;
  refused: number;
  failed: number;
}

const newTally = (): Tally => ({ times: [], wrong: 0, refused: 0, failed: 0 });

function count(tally: Tally, error: PsiError): void {
  if (error.retryAfter) tally.refused++;
  else if (tally.failed++ === 0) console.error(error);
}

/** Over HTTP, it has a connection of its own too, as a browser would. */
async function wholeClient(url: string): Promise<Ask> {
  const dispatcher = url.startsWith('http') ? new Connection(url) : undefined;
  const own = (address: string, init: object): unknown => fetch(address, { ...init, dispatcher });
  const client = await connect(url, { fetch: own as typeof globalThis.fetch });
  return async () => {
    const number = Math.floor(Math.random() * 2 * SET_SIZE);
    return (await client.intersect(addresses(1, number))).matches.length === Number(number < SET_SIZE);
  };
}

async function connectMany(url: string, size: number): Promise<Ask[]> {
  const repeater = await repeaters(url);
  const clients: Ask[] = [];
  while (clients.length < size)
    clients.push(
      ...(await Promise.all([wholeClient(url), ...Array.from({ length: WHOLE_ONE_IN - 1 }, repeater)])),
    );
  return clients;
}

/** Asks at fixed times from `first` on. One that is still waiting for an answer lets its turn pass. */
async function keepAsking(ask: Ask, first: number, end: number, tally: Tally): Promise<void> {
  for (let due = first; due < end; due += 1000 * PERIOD_SECONDS) {
    if (performance.now() > due + 1000 * PERIOD_SECONDS || performance.now() > end) continue;
    await sleep(due - performance.now());
    try {
      if (await ask()) tally.times.push(performance.now() - due);
      else tally.wrong++;
    } catch (error) {
      count(tally, error as PsiError);
    }
  }
}

async function watchMemory(server: Command, end: number): Promise<Row> {
  const samples: number[] = [];
  while (performance.now() < end) samples.push((await Promise.all([residentBytes(server), sleep(1000)]))[0]);
  return memoryByQuarters('The server', samples);
}

function rowOf(carrier: string, { times, wrong, refused, failed }: Tally, seconds: number): Row {
  const waits = [0.5, 0.99].map((share) => format.time(quantile(times, share))).join(', ');
  return {
    name: `${carrier}: right answers a second; median and 99% wait; wrong, refused, failed`,
    measured: `${format.number(times.length / seconds)}; ${waits}; ${wrong}, ${refused}, ${failed}`,
    target: 'none wrong, none failed',
    met: wrong + failed === 0,
  };
}

export const suite: Suite = {
  title: 'Ten thousand clients at once',
  method:
    `One \`veilset serve --http\` holds ${format.size(SET_SIZE)} items by \`dh\`. Half of the clients hold a WebSocket, and half a ` +
    `connection for HTTP. Each asks about one item every ${PERIOD_SECONDS} seconds for two minutes, and checks the answer; one that is still ` +
    'waiting lets its turn pass. All of them run in one other process, which shares the cores with the server. So only one in ' +
    `${WHOLE_ONE_IN} is a whole client: the others repeat a recorded query, and compare the reply byte for byte.`,
  long: true,
  run: ({ quick, report }) =>
    inTemporaryFolder(async (folder) => {
      const [each, seconds] = quick ? [100, 10] : [5000, 120];
      const path = join(folder, 'people.set');
      await saveSender(await Sender.create(addresses(SET_SIZE), { method: 'dh' }), path);
      const server = await startCommand('serve', path, '--port', '0', '--http', '--connections', `${each}`);
      const urls = { WebSockets: server.firstLine, HTTP: httpUrl(server, '') };
      const crowds = await Promise.all(Object.values(urls).map((url) => connectMany(url, each)));

      const excess = newTally();
      for (let i = 0; i < EXCESS; i++) await connect(urls.WebSockets).catch((error) => count(excess, error));
      const cpuSeconds = (): Promise<number> => metric(server, 'process_cpu_seconds_total');
      const [serverBefore, ownBefore, began] = [await cpuSeconds(), process.cpuUsage(), performance.now()];
      const end = began + 1000 * seconds;
      const tallies = crowds.map(newTally);
      const [memory, descriptors] = await Promise.all([
        watchMemory(server, end),
        sleep(500 * seconds).then(() => metric(server, 'process_open_fds')),
        ...crowds.flatMap((clients, carrier) =>
          clients.map((client, at) =>
            keepAsking(client, began + (1000 * PERIOD_SECONDS * at) / each, end, tallies[carrier]),
          ),
        ),
      ]);
      const elapsed = (performance.now() - began) / 1000;
      const { user, system } = process.cpuUsage(ownBefore);
      const cores = [(await cpuSeconds()) - serverBefore, (user + system) / 1e6].map((cpu) =>
        format.number(cpu / elapsed),
      );

      report({
        name: "Clients, and the server's open descriptors half way",
        measured: `${format.size(2 * each)}, ${format.size(descriptors)}`,
      });
      for (const [carrier, name] of Object.keys(urls).entries())
        report(rowOf(name, tallies[carrier], elapsed));
      report({ name: 'Cores that the server used, and that the clients did', measured: cores.join(', ') });
      report(memory);
      report({
        name: `Of ${EXCESS} WebSockets past \`--connections\`, refused with \`retryAfter\``,
        measured: `${excess.refused}`,
        target: 'all',
        met: excess.refused === EXCESS,
      });
      await server.stop('SIGKILL');
    }),
};
