import { join } from 'node:path';
import { connect, Sender } from '../../ts/index.ts';
import { saveSender } from '../../ts/node/index.ts';
import { ask, trafficOf } from '../cases/lookup.ts';
import { httpUrl, inTemporaryFolder, startCommand } from '../cases/service.ts';
import { addresses, format, inPairs } from '../harness/measure.ts';
import type { Context, Suite } from '../harness/suite.ts';

const QUERY = 1024;
const REQUESTS = { dh: 1, fhe: 2 };

async function compare(method: 'dh' | 'fhe', path: string, { quick, report }: Context): Promise<void> {
  const size = quick ? 2 ** 10 : 2 ** 17;
  const sender = await Sender.create(addresses(size), { method });
  await saveSender(sender, path);
  const server = await startCommand('serve', path, '--port', '0', '--http', '--no-quota');
  let requests = 0;
  const counting: typeof fetch = (...request) => {
    requests++;
    return fetch(...request);
  };
  const clients = [await connect(server.firstLine), await connect(httpUrl(server, ''), { fetch: counting })];
  const toConnect = requests;
  for (const client of clients) await ask(client, size, QUERY);
  requests = 0;
  await ask(clients[1], size, QUERY);
  report({
    name: `${method}: requests to connect, and for a query`,
    measured: `${toConnect} and ${requests}`,
    target: `1 and ${REQUESTS[method]}`,
    met: toConnect === 1 && requests === REQUESTS[method],
  });
  const { publicKey } = sender;
  const pinned = await Promise.all(
    [server.firstLine, httpUrl(server, '')].map((url) => connect(url, { publicKey })),
  );
  for (const [pair, key] of [
    [clients, ''],
    [pinned, ', with `publicKey`'],
  ] as const) {
    for (const count of [QUERY, 1]) {
      const [socket, http] = pair.map((client) => async () => {
        const stats = await ask(client, size, count);
        return { ms: stats.ms, bytes: trafficOf(stats) };
      });
      const { ms, bytes } = await inPairs(quick ? 2 : 41, http, socket);
      report({
        name: `${method}, a query of ${format.size(count)}${key}: HTTP against a WebSocket`,
        measured: `${format.ratio(ms.ratio)} the time (${format.time(ms.ours)}), ${format.ratio(bytes.ratio)} the traffic (${format.bytes(bytes.ours)})`,
        target: 'at most 1.2× and 1.05×',
        met: ms.ratio <= 1.2 && bytes.ratio <= 1.05,
      });
    }
  }
  for (const client of [...clients, ...pinned]) await client.close();
  await server.stop();
}

export const suite: Suite = {
  title: 'Lookups over HTTP',
  method:
    '`veilset serve --http` holds 2^17 items, and clients in another process ask it over loopback, by turns. A `dh` client has the ' +
    "current filter. Times and ratios are medians of 41 turns, and traffic counts messages and bodies, without HTTP's or the WebSocket's own headers. " +
    'Without `publicKey`, a client over HTTP blinds without a fixed base, which is slower.',
  run: (context) =>
    inTemporaryFolder(async (folder) => {
      for (const method of ['dh', 'fhe'] as const)
        await compare(method, join(folder, `${method}.set`), context);
    }),
};
