import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePorts, startNginx, startValkey } from '../../test/cluster/servers.ts';
import { publishSender } from '../../ts/cluster/publish.ts';
import { updatePublished } from '../../ts/cluster/update.ts';
import { connect, dial, type Entry, invite, Sender } from '../../ts/index.ts';
import { METHOD_NAMES, METHODS } from '../../ts/lookup/internal.ts';
import type { MethodName } from '../../ts/lookup/types.ts';
import { cardinality, intersection, totals } from '../../ts/pair/index.ts';
import { NAMED_ONLY, METHODS as QUICK } from '../../ts/pair/intersection/methods.ts';
import {
  type Command,
  inTemporaryFolder,
  memoryByQuarters,
  metric,
  residentBytes,
  startCommand,
} from '../cases/service.ts';
import { ChangingSet, QUERY_SIZE, Schedule, SET_SIZE, serverOfFile } from '../cases/traffic.ts';
import { addresses, check, format } from '../harness/measure.ts';
import type { Row, Suite } from '../harness/suite.ts';

const SAMPLES = 120;
const MOST_LAG_MS = 10_000;
/** Every so many changes, one is a new preparation under a new key. */
const CHANGES_PER_KEY = 12;

interface Soak {
  readonly folder: string;
  readonly seconds: number;
  /** Shortens the pauses of a quick run. */
  readonly haste: number;
}

const scheduleOf = ({ seconds, haste }: Soak): Schedule =>
  new Schedule(AbortSignal.timeout(1000 * seconds), haste);

const listed = (counts: Map<string, number>): string =>
  [...counts].map(([name, count]) => `${count} by ${name}`).join(', ');

function answerRows(
  name: string,
  { answers, wrong, lagMs, updates }: ChangingSet,
  { failures }: Schedule,
): Row[] {
  return [
    {
      name: `${name}: right answers; wrong ones; failures`,
      measured: `${listed(answers)}; ${wrong}; ${failures.length}`,
      target: 'none wrong, none failed',
      met: answers.size > 0 && wrong + failures.length === 0,
    },
    {
      name: `${name}: the latest old answer after any of ${updates} changes`,
      measured: `${(lagMs / 1000).toFixed(1)} s`,
      target: `within ${format.time(MOST_LAG_MS)}`,
      met: lagMs <= MOST_LAG_MS,
    },
  ];
}

async function memoryRow(name: string, server: Command, { seconds }: Soak): Promise<Row> {
  const samples: number[] = [];
  await new Schedule(AbortSignal.timeout(1000 * seconds)).every(seconds / SAMPLES, async () =>
    samples.push(await residentBytes(server)),
  );
  return memoryByQuarters(name, samples);
}

async function soakFile(soak: Soak): Promise<Row[]> {
  const { server, set, run } = await serverOfFile(soak.folder);
  const schedule = scheduleOf(soak);
  const [memory] = await Promise.all([memoryRow('A file', server, soak), run(schedule)]);
  await sleep(1000);
  const open = await metric(server, 'veilset_connections');
  check((await server.stop()) === 0, "the server's exit status");
  const left = {
    name: 'A file: connections left open',
    measured: `${open}`,
    target: 'none',
    met: open === 0,
  };
  return [...answerRows('A file', set, schedule), memory, left];
}

async function balancerBefore(ports: number[]): Promise<{ url: string; close(): Promise<void> }> {
  const [port] = await freePorts(1);
  const site = `upstream replicas { ${ports.map((each) => `server 127.0.0.1:${each};`).join(' ')} }
    server { listen 127.0.0.1:${port}; client_max_body_size 8m; location / {
      proxy_pass http://replicas; proxy_http_version 1.1; proxy_set_header Host $host;
      proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade; } }`;
  return { ...(await startNginx(site, port, {})), url: `ws://127.0.0.1:${port}` };
}

/** Two replicas of one published set, of which one is killed again and again. */
async function soakReplicas(name: string, methods: MethodName[], redis: string, soak: Soak): Promise<Row[]> {
  const isDirect = METHODS[methods[0]].ownIds !== undefined;
  const [set, location] = [new ChangingSet(isDirect), join(soak.folder, methods[0])];
  const publish = async (entries: Entry[]): Promise<void> => {
    const sender = await Sender.create(entries, {
      method: methods,
      querySize: QUERY_SIZE,
      labelBytes: isDirect ? 0 : 32,
    });
    await publishSender(sender, location).finally(() => sender.close());
  };
  await publish(set.entries());
  const ports = await freePorts(2);
  const start = (port: number): Promise<Command> =>
    startCommand('serve', location, '--port', `${port}`, '--http', '--redis', redis, '--quota', '1e9/60');
  const replicas = await Promise.all(ports.map(start));
  const balancer = await balancerBefore(ports);
  const schedule = scheduleOf(soak);

  let [killedAt, cutOff, keys] = [Number.NEGATIVE_INFINITY, 0, 0];
  const kill = async (): Promise<void> => {
    killedAt = Number.POSITIVE_INFINITY;
    await replicas[1].stop('SIGKILL');
    killedAt = performance.now();
    replicas[1] = await start(ports[1]);
  };
  /** Only a query that was under way at a kill may fail. */
  const unlessKilled = (query: () => Promise<void>) => (): Promise<void> => {
    const began = performance.now();
    return query().catch((error) =>
      error.code === 'CONNECTION' && began <= killedAt ? void cutOff++ : Promise.reject(error),
    );
  };
  const change = (): Promise<void> =>
    set.update((lists, whole) =>
      (set.updates + 1) % CHANGES_PER_KEY === 0
        ? publish(whole()).then(() => keys++)
        : updatePublished(location, (published) => published.update(lists, {}), { redis }),
    );
  const traffic = [balancer.url, balancer.url.replace('ws', 'http')].flatMap((url) =>
    methods.map(async (method) => {
      const pause = method === 'dh' ? 2 : 30;
      const lasting = await connect(url, { methods: [method] });
      await Promise.all([
        schedule.every(
          pause,
          unlessKilled(() => set.ask(lasting)),
        ),
        schedule.every(
          3 * pause,
          unlessKilled(() => set.visit(url, { methods: [method], cache: false })),
        ),
      ]);
      await lasting.close();
    }),
  );
  const [memory, kills] = await Promise.all([
    memoryRow(name, replicas[0], soak),
    schedule.every(180, kill),
    schedule.every(isDirect ? 60 : 20, change),
    ...traffic,
  ]);
  await Promise.all([balancer.close(), ...replicas.map((replica) => replica.stop())]);
  const upsets = {
    name: `${name}: new keys; kills; queries that a kill cut off`,
    measured: `${keys}; ${kills}; ${cutOff}`,
  };
  return [...answerRows(name, set, schedule), upsets, memory];
}

async function soakRelay(soak: Soak): Promise<Row[]> {
  const relay = await startCommand('relay', '--port', '0');
  const schedule = scheduleOf(soak);
  const ways = [...Object.keys({ ...QUICK, ...NAMED_ONLY }), 'cardinality', 'totals'];
  const right = new Map<string, number>();
  let turn = 0;
  const pair = async (): Promise<void> => {
    const [way, common] = [ways[turn++ % ways.length], Math.floor(Math.random() * 100)];
    const [theirs, mine] = [[...addresses(100)], [...addresses(100, 100 - common)]];
    const room = await invite(relay.firstLine);
    const [a, b] = await Promise.all([room.accept(), dial(room.url)]);
    const operation = { cardinality, totals }[way];
    const [, result] = await (operation
      ? Promise.all([operation.send(a, theirs), operation.receive(b, mine)])
      : Promise.all([
          intersection.send(a, theirs, { method: way }),
          intersection.receive(b, mine, { method: way }),
        ])
    ).finally(() => Promise.all([a.close(), b.close(), room.close()]));
    const isRight =
      'matches' in result
        ? result.matches.map(({ item }) => item).join() === mine.slice(0, common).join()
        : 'count' in result && result.count === common;
    check(isRight, `a pairing by ${way}`);
    right.set(way, (right.get(way) ?? 0) + 1);
  };
  await schedule.every(15, pair);
  const { resident } = await relay.collect();
  await relay.stop();
  const failed = schedule.failures.length;
  return [
    {
      name: 'The relay: right pairings; wrong or failed ones',
      measured: `${listed(right)}; ${failed}`,
      target: 'none',
      met: failed === 0,
    },
    { name: 'The relay: resident memory at the end', measured: format.bytes(resident) },
  ];
}

export const suite: Suite = {
  title: 'Half an hour of mixed traffic',
  method:
    `Sets of ${format.size(SET_SIZE)} items change all the while, and every answer must equal one whole version. One ` +
    '`veilset serve` follows a file, and meets lasting, idling, returning and first-time clients, aborted queries, garbage and ' +
    'peers that vanish. Two pairs of replicas stand behind nginx, share Valkey, follow live updates and new keys in a directory, and ' +
    'are asked by every method over WebSockets and HTTP. One of each pair is killed about every three minutes. Pairings by every ' +
    'method meet at a relay. The pace is gentle. `VEILSET_SOAK_MINUTES` sets another length.',
  long: true,
  run: ({ quick, report }) =>
    inTemporaryFolder(async (folder) => {
      const seconds = quick ? 90 : 60 * Number(process.env.VEILSET_SOAK_MINUTES ?? 30);
      const soak = { folder, seconds, haste: quick ? 6 : 1 };
      const valkey = await startValkey();
      const keyed = METHOD_NAMES.filter((name) => !METHODS[name].ownIds);
      const rows = await Promise.all([
        soakFile(soak),
        soakReplicas('Replicas', keyed, valkey.url, soak),
        soakReplicas('Replicas of fhe-direct', ['fhe-direct'], valkey.url, soak),
        soakRelay(soak),
      ]).finally(valkey.stop);
      report({ name: 'Length', measured: `${format.number(seconds / 60)} minutes` });
      for (const row of rows.flat()) report(row);
    }),
};
