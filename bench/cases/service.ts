// The built command line in processes of its own, as an operator runs it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root } from '../../ts/build/paths.ts';
import { format, quantile } from '../harness/measure.ts';
import type { Row } from '../harness/suite.ts';

const COLLECTOR = new URL('collector.js', import.meta.url).href;

export interface Command {
  /** Of its standard error. A server's is its URL. */
  firstLine: string;
  /** Collects garbage. `live` is what the main thread then holds, in its heap and in buffers. */
  collect(): Promise<{ live: number; resident: number; peak: number }>;
  /** Sends SIGTERM or another signal, and gives the exit status. */
  stop(signal?: NodeJS.Signals): Promise<number | null>;
}

export async function startCommand(...words: string[]): Promise<Command> {
  const args = ['--expose-gc', '--import', COLLECTOR, join(root, 'dist/node/cli.js'), ...words];
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'ignore', 'pipe', 'ipc'] });
  const exited = once(child, 'exit');
  const stop = (): boolean => child.kill();
  process.once('exit', stop);
  const [text] = await once(child.stderr!, 'data');
  child.stderr!.resume();
  return {
    firstLine: String(text).split('\n')[0],
    async collect() {
      child.send('collect');
      const [{ heapUsed, external, rss, peak }] = await once(child, 'message');
      return { live: heapUsed + external, resident: rss, peak };
    },
    async stop(signal) {
      child.kill(signal);
      process.off('exit', stop);
      return (await exited)[0];
    },
  };
}

export const httpUrl = (server: Command, path: string): string =>
  `${server.firstLine.replace(/^ws/, 'http')}${path}`;

export async function metric(server: Command, name: string): Promise<number> {
  const read = async (): Promise<string> => (await fetch(httpUrl(server, '/metrics'))).text();
  // The server may just have closed an idle connection.
  const text = await read().catch(read);
  return Number(new RegExp(`^${name} (.+)$`, 'm').exec(text)?.[1]);
}

export const residentBytes = (server: Command): Promise<number> =>
  metric(server, 'process_resident_memory_bytes');

export async function inTemporaryFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'veilset-bench-'));
  return work(folder).finally(() => rm(folder, { recursive: true, force: true }));
}

/** The row that shows whether resident memory stays level. */
export function memoryByQuarters(name: string, samples: readonly number[]): Row {
  const quarters = [0, 1, 2, 3].map((n) =>
    quantile(samples.slice((n * samples.length) / 4, ((n + 1) * samples.length) / 4), 0.5),
  );
  return {
    name: `${name}: median resident memory in each quarter`,
    measured: quarters.map(format.bytes).join(', '),
    target: 'the last within 15% of the second',
    met: quarters[3] <= 1.15 * quarters[1],
  };
}
