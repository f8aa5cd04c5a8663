import { join } from 'node:path';
import { builtEntry, firstReleaseFolder } from '../../test/release/first-release.ts';
import { root } from '../../ts/build/paths.ts';
import type * as main from '../../ts/index.ts';
import type * as node from '../../ts/node/index.ts';
import type * as pair from '../../ts/pair/index.ts';
import { ask, trafficOf } from '../cases/lookup.ts';
import { inTemporaryFolder } from '../cases/service.ts';
import { addresses, format, inPairs, measure } from '../harness/measure.ts';
import type { Suite } from '../harness/suite.ts';

type Release = typeof main & typeof node & typeof pair;
/** One round's work, which gives its traffic if it has any. */
type Round = () => Promise<number | undefined>;
type Case = [name: string, turns: number, setUp: (release: Release) => Promise<Round>];

const closing: { close(): unknown }[] = [];

/** Both releases serve the same saved set, over a WebSocket on loopback. */
async function served(release: Release, path: string): Promise<string> {
  const sender = await release.loadSender(path);
  const server = await release.serve(sender, { port: 0, quota: false });
  closing.push(server, sender);
  return server.url;
}

function lookups(folder: string, size: number): Case[] {
  const path = (method: string): string => join(folder, `${method}.set`);
  const preparing = (method: 'dh' | 'fhe'): Case => [
    `${method}: preparing ${format.size(size / 8)}`,
    11,
    async ({ Sender }) =>
      async () =>
        void (await (await Sender.create(addresses(size / 8), { method })).close()),
  ];
  const asking = (method: string, count: number, turns: number): Case => [
    `${method}: ${format.size(count)} among ${format.size(size)}`,
    turns,
    async (release) => {
      const client = await release.connect(await served(release, path(method)));
      closing.push(client);
      return async () => trafficOf(await ask(client, size, count));
    },
  ];
  const saved = (method: string): Case[] => [
    [
      `${method}: loading ${format.size(size)}`,
      30,
      async ({ loadSender }) =>
        async () =>
          void (await (await loadSender(path(method))).close()),
    ],
    [
      `${method}: adding 100 items`,
      30,
      async ({ loadSender }) => {
        const sender = await loadSender(path(method));
        closing.push(sender);
        return async () => void (await sender.update({ add: addresses(100, sender.size) }));
      },
    ],
  ];
  const firstVisit: Case = [
    'dh: a first visit',
    40,
    async (release) => {
      const url = await served(release, path('dh'));
      return async () => {
        const client = await release.connect(url, { cache: false });
        return trafficOf(await ask(client, size, 1).finally(() => client.close()));
      };
    },
  ];
  return [
    ...[preparing('dh'), firstVisit, asking('dh', 1, 2000), asking('dh', 1024, 12), ...saved('dh')],
    ...[preparing('fhe'), asking('fhe', 1024, 11), ...saved('fhe')],
  ];
}

function pairings(size: number): Case[] {
  const pairing = (
    operation: 'intersection' | 'cardinality' | 'union',
    method: string,
    count: number,
  ): Case => [
    `${operation} by ${method}: ${format.size(count)} a side`,
    21,
    async (release) => {
      const [theirs, mine] = [[...addresses(count)], [...addresses(count, count / 2)]];
      const { send, receive } = release[operation] as typeof pair.cardinality;
      const options = { method } as Parameters<typeof send>[2];
      return async () => {
        const [near, far] = release.channelPair();
        const [, { stats }] = await Promise.all([send(far, theirs, options), receive(near, mine, options)]);
        return trafficOf(stats);
      };
    },
  ];
  return [
    pairing('intersection', 'kkrt', size),
    pairing('intersection', 'dh', size / 64),
    pairing('cardinality', 'switching', size / 8),
    pairing('union', 'switching', size / 8),
  ];
}

const timed = (round: Round) => async (): Promise<{ ms: number; bytes: number }> => {
  const { ms, result = 0 } = await measure(round);
  return { ms, bytes: result };
};

export const suite: Suite = {
  title: 'Beside the first release',
  method:
    'The first release is built from commit 87b9580. Both built packages take turns in one process, each with both sides of a protocol, on all cores. ' +
    'Lookups go over a WebSocket on loopback, on sets that the first release saved. Each figure is the median of its turns, and the ratio is today over then.',
  run: ({ quick, report }) =>
    inTemporaryFolder(async (folder) => {
      const size = quick ? 2 ** 12 : 2 ** 18;
      const [first, today] = [firstReleaseFolder(), root].map(
        (built): Release =>
          Object.assign(
            {},
            ...['veilset', 'veilset/node', 'veilset/pair'].map((entry) => builtEntry(built, entry)),
          ),
      );
      for (const method of ['dh', 'fhe'] as const) {
        const sender = await first.Sender.create(addresses(size), { method });
        await first.saveSender(sender, join(folder, `${method}.set`)).finally(() => sender.close());
      }
      for (const [name, turns, setUp] of [...lookups(folder, size), ...pairings(size)]) {
        const { ms, bytes } = await inPairs(
          quick ? 2 : turns,
          timed(await setUp(today)),
          timed(await setUp(first)),
        );
        const traffic =
          bytes.ours > 0 ? `; ${format.ratio(bytes.ratio)} the traffic, ${format.bytes(bytes.ours)}` : '';
        report({
          name,
          measured: `${format.ratio(ms.ratio)} the time, ${format.time(ms.ours)}${traffic}`,
          target: 'at most 1.05×',
          met: ms.ratio <= 1.05 && (bytes.ours === 0 || bytes.ratio <= 1.05),
        });
        for (const open of closing.splice(0).reverse()) await open.close();
      }
    }),
};
