import { execFile } from 'node:child_process';
import { readdir, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { root } from '../../ts/build/paths.ts';
import { publishSender } from '../../ts/cluster/publish.ts';
import { connect, Sender } from '../../ts/index.ts';
import { type Command, inTemporaryFolder, metric, startCommand } from '../cases/service.ts';
import { addresses, check, format, measure, quantile } from '../harness/measure.ts';
import type { Suite } from '../harness/suite.ts';

const execute = promisify(execFile);
const CHANGES = 100;
const ROUNDS = 7;

async function bytesUnder(folder: string): Promise<number> {
  const names = await readdir(folder, { recursive: true });
  const entries = await Promise.all(names.map((name) => stat(join(folder, name))));
  return entries.reduce((sum, entry) => sum + (entry.isFile() ? entry.size : 0), 0);
}

async function untilServed(replica: Command, size: number): Promise<void> {
  while ((await metric(replica, 'veilset_set_items')) !== size) await sleep(50);
}

export const suite: Suite = {
  title: 'Live updates on replicas',
  method:
    `Two \`veilset serve\` processes follow a \`dh\` set of 2^20 in a directory. The built \`veilset update\` adds ${CHANGES} items, ` +
    `${ROUNDS} times, and a client then finds them on each replica.`,
  run: ({ quick, report }) =>
    inTemporaryFolder(async (folder) => {
      const [store, list] = [join(folder, 'store'), join(folder, 'added.txt')];
      let size = quick ? 2 ** 12 : 2 ** 20;
      const sender = await Sender.create(addresses(size), { method: 'dh' });
      await publishSender(sender, store).finally(() => sender.close());
      const whole = await bytesUnder(store);
      const replicas = await Promise.all([0, 1].map(() => startCommand('serve', store, '--port', '0')));
      const clients = await Promise.all(replicas.map(({ firstLine }) => connect(firstLine)));

      const [commands, delays]: number[][] = [[], []];
      for (let round = 0; round < ROUNDS; round++) {
        const added = [...addresses(CHANGES, size)];
        await writeFile(list, added.join('\n'));
        size += CHANGES;
        const words = [join(root, 'dist/node/cli.js'), 'update', store, '--add', list];
        commands.push((await measure(() => execute(process.execPath, words))).ms);
        delays.push(
          (await measure(() => Promise.all(replicas.map((replica) => untilServed(replica, size))))).ms,
        );
        for (const client of clients)
          check((await client.intersect(added)).matches.length === CHANGES, 'the matches');
      }
      const spread = (times: number[]): string =>
        [0.5, 1].map((share) => format.time(quantile(times, share))).join(', ');
      report({ name: 'The command: median and slowest', measured: spread(commands) });
      report({
        name: 'From its end until both replicas serve the change',
        measured: spread(delays),
        target: 'within 3 s',
        met: quantile(delays, 1) <= 3000,
      });
      const each = ((await bytesUnder(store)) - whole) / ROUNDS;
      report({
        name: 'What an update adds to the store',
        measured: `${format.bytes(each)}, beside ${format.bytes(whole)}`,
      });
      await Promise.all([
        ...clients.map((client) => client.close()),
        ...replicas.map((replica) => replica.stop()),
      ]);
    }),
};
