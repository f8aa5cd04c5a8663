import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messagesOf, recording } from '../../test/support/roles.ts';
import { connect, dial, type PsiError, Sender } from '../../ts/index.ts';
import { Retrieve } from '../../ts/lookup/protocol.ts';
import { saveSender } from '../../ts/node/index.ts';
import { ignore } from '../../ts/runtime/index.ts';
import { Link, message, type Stream } from '../../ts/wire/index.ts';
import { MAX_STREAMS } from '../../ts/wire/link.ts';
import { ask } from '../cases/lookup.ts';
import {
  type Command,
  httpUrl,
  inTemporaryFolder,
  metric,
  residentBytes,
  startCommand,
} from '../cases/service.ts';
import { addresses, check, format, quantile } from '../harness/measure.ts';
import type { Context, Suite } from '../harness/suite.ts';

const SET_SIZE = 2 ** 16;
const FLOOD_SECONDS = 15;

/** Queries that are ready to start. Each resolves to 'answered', or to an error's code. */
interface Flood {
  start(): Promise<string>[];
  stop(): void;
}

const typeOf = (tag: number): ReturnType<typeof message.raw> => ({ ...message.raw('replayed'), tag });

/** Replays one recorded query, so that the flood's own cryptography takes none of the cores. */
async function overSockets({ firstLine: url }: Command, count: number): Promise<Flood> {
  const channel = recording(await dial(url));
  const client = await connect(channel, { token: 'flood' });
  await ask(client, SET_SIZE, 1);
  channel.frames.length = 0;
  await ask(client, SET_SIZE, 1);
  const messages = messagesOf(channel.frames);
  await client.close();
  async function replay(stream: Stream): Promise<string> {
    for (const { tag, bytes } of messages) {
      if (tag === Retrieve.tag) await stream.nextTag();
      await stream.send(typeOf(tag), bytes);
    }
    for (let tag = await stream.nextTag(); tag; tag = await stream.nextTag()) {
      await stream.receive(typeOf(tag), { atMost: 2 ** 24 });
    }
    await stream.end();
    return 'answered';
  }
  const links: Link[] = [];
  while (links.length * MAX_STREAMS < count) links.push(new Link(await dial(url)));
  return {
    start: () =>
      Array.from({ length: count }, (_, at) =>
        links[at % links.length]
          .open()
          .then(replay)
          .catch(({ code }: PsiError) => code),
      ),
    stop() {
      for (const link of links) void link.main.fail(new Error('The flood is over.'));
    },
  };
}

async function overHttp(server: Command, count: number): Promise<Flood> {
  const [url, requests, over] = [httpUrl(server, ''), [] as RequestInit[], new AbortController()];
  const keeping: typeof fetch = (to, init) => {
    requests.push(init!);
    return fetch(to, init);
  };
  await ask(await connect(url, { token: 'flood', fetch: keeping }), SET_SIZE, 1);
  async function replay(): Promise<string> {
    for (const request of requests.slice(1)) {
      const response = await fetch(url, { ...request, signal: AbortSignal.any([over.signal]) });
      await response.arrayBuffer();
      if (!response.ok) return response.headers.has('retry-after') ? 'LIMIT' : `${response.status}`;
    }
    return 'answered';
  }
  return {
    start: () => Array.from({ length: count }, () => replay().catch(() => 'CONNECTION')),
    stop: () => over.abort(),
  };
}

async function serving(folder: string, method: 'dh' | 'fhe'): Promise<() => Promise<Command>> {
  const [set, tokens] = [join(folder, `${method}.set`), join(folder, 'tokens')];
  await writeFile(tokens, 'flood\nother\n');
  await saveSender(await Sender.create(addresses(SET_SIZE), { method }), set);
  return () => startCommand('serve', set, '--port', '0', '--http', '--no-quota', '--tokens-file', tokens);
}

async function floodByFhe(
  server: Command,
  carrier: string,
  flood: Flood,
  { quick, report }: Context,
): Promise<void> {
  const other = await connect(server.firstLine, { token: 'other' });
  const alone: number[] = [];
  while (alone.length < 7) alone.push((await ask(other, SET_SIZE, 1)).ms);
  const idle = await residentBytes(server);
  const outcomes: string[] = [];
  const queries = flood.start();
  for (const query of queries) void query.then((outcome) => outcomes.push(outcome));
  let [peak, running] = [idle, true];
  const watching = (async () => {
    for (; running; await sleep(200)) peak = Math.max(peak, await residentBytes(server));
  })();
  const beside: number[] = [];
  const end = performance.now() + 1000 * (quick ? 1 : FLOOD_SECONDS);
  while (performance.now() < end) beside.push((await ask(other, SET_SIZE, 1)).ms);
  running = false;
  await watching;
  const [answered, refused] = ['answered', 'LIMIT'].map(
    (kind) => outcomes.filter((each) => each === kind).length,
  );
  check(answered + refused === outcomes.length, `the flood's outcomes, ${[...new Set(outcomes)]}`);
  flood.stop();
  await other.close();

  const name = `${format.number(queries.length)} fhe queries of one identity over ${carrier}`;
  const slowdown = quantile(beside, 0.5) / quantile(alone, 0.5);
  report({
    name: `${name}: the server's memory above idle`,
    measured: `${format.bytes(peak - idle)}, with ${answered} answered and ${refused} told to retry`,
    target: 'under 600 MB',
    met: peak - idle < 600e6,
  });
  report({
    name: "Another identity's query meanwhile, against its time alone",
    measured: `${format.ratio(slowdown)}: ${format.time(quantile(beside, 0.5))}, and ${format.time(quantile(beside, 1))} at worst`,
    target: 'at most 8×',
    met: slowdown <= 8,
  });
}

/** Until all are answered. Those that find no room to wait are asked again, and their refusals count too. */
async function cpuSecondsFor(server: Command, count: number): Promise<number> {
  if (count === 0) return 0;
  const flood = await overSockets(server, count);
  const before = await metric(server, 'process_cpu_seconds_total');
  const outcomes = await Promise.all(flood.start());
  const seconds = (await metric(server, 'process_cpu_seconds_total')) - before;
  flood.stop();
  const left = outcomes.filter((outcome) => outcome !== 'answered');
  check(
    left.length < count && left.every((outcome) => outcome === 'LIMIT'),
    `the dh queries, ${[...new Set(outcomes)]}`,
  );
  await sleep(500);
  return seconds + (await cpuSecondsFor(server, left.length));
}

export const suite: Suite = {
  title: 'A server that is flooded',
  method:
    `\`veilset serve\` holds ${format.size(SET_SIZE)} items. One token starts all its one-item queries at once, as replays of a recorded one. ` +
    `For ${FLOOD_SECONDS} seconds, a real client with another token asks one item after another, on the same cores. Its times are medians, ` +
    'and memory is the peak of the resident size. `dh` queries that are told to retry do so, until all are answered.',
  run: (context) =>
    inTemporaryFolder(async (folder) => {
      const scale = context.quick ? 0.02 : 1;
      const startFhe = await serving(folder, 'fhe');
      for (const [carrier, prepare] of [
        ['WebSockets', overSockets],
        ['HTTP', overHttp],
      ] as const) {
        const server = await startFhe();
        await floodByFhe(server, carrier, await prepare(server, 2000 * scale), context).finally(() =>
          server.stop().catch(ignore),
        );
      }
      const server = await (await serving(folder, 'dh'))();
      await cpuSecondsFor(server, 2400 * scale);
      const [few, many] = [
        await cpuSecondsFor(server, 800 * scale),
        await cpuSecondsFor(server, 8000 * scale),
      ];
      await server.stop();
      context.report({
        name: `The server's CPU time for ${format.number(8000 * scale)} dh queries at once, against ${800 * scale}`,
        measured: `${format.ratio(many / few)}: ${format.time(1000 * many)}, against ${format.time(1000 * few)}`,
        target: 'at most 13×',
        met: many <= 13 * few,
      });
    }),
};
