import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { root } from '../../ts/build/paths.ts';
import { connect, Sender } from '../../ts/index.ts';
import { fileCache, serve } from '../../ts/node/index.ts';
import { ask } from '../cases/lookup.ts';
import { addresses, format } from '../harness/measure.ts';
import type { Context, Suite } from '../harness/suite.ts';

const execute = promisify(execFile);
const ROUNDS = 15;

/** Scripts call `lap` as each step ends. */
type Laps = Record<string, number>;
const PREAMBLE = `const require = process.getBuiltinModule('module').createRequire(process.cwd() + '/');
  const laps = {}; let last = performance.now();
  const lap = (name) => { laps[name] = performance.now() - last; last += laps[name]; };`;

const total = (laps: Laps): number => Object.values(laps).reduce((sum, ms) => sum + ms);

async function inNewProcess(cwd: string, code: string): Promise<Laps> {
  const script = `${PREAMBLE} ${code}; console.log(JSON.stringify(laps));`;
  return JSON.parse((await execute(process.execPath, ['--input-type=module', '-e', script], { cwd })).stdout);
}

async function compare(url: string, cache: string, { quick, report }: Context): Promise<void> {
  const ours = `const [{ connect }, { fileCache }] = await Promise.all([import('veilset'), import('veilset/node')]);
    lap('import');
    const client = await connect(${JSON.stringify(url)}, { cache: fileCache(${JSON.stringify(cache)}) });
    lap('connect');
    const { matches, stats } = await client.intersect(['user0@example.com']);
    lap('read the cache and ask');
    if (matches.length !== 1 || stats.bytesReceived > 1000) throw new Error('Wrong result')`;
  const peers = {
    import: "await (await import('@openmined/psi.js')).default(); lap('load')",
    require: "await require('@openmined/psi.js')(); lap('load')",
  };
  const rounds: Laps[][] = [];
  while (rounds.length < (quick ? 2 : ROUNDS)) {
    const round = [await inNewProcess(root, ours)];
    for (const code of Object.values(peers)) round.push(await inNewProcess(join(root, 'bench'), code));
    rounds.push(round);
  }
  const best = (at: number): Laps => rounds.map((round) => round[at]).sort((a, b) => total(a) - total(b))[0];
  const steps = Object.entries(best(0)).map(([name, ms]) => `${name} ${format.time(ms)}`);
  const ms = total(best(0));
  report({ name: 'From `import` to a first answer', measured: `${format.time(ms)}: ${steps.join(', ')}` });
  Object.keys(peers).forEach((way, at) => {
    const theirs = total(best(at + 1));
    report({
      name: `Against loading psi.js by \`${way}\``,
      measured: `${format.ratio(ms / theirs)} its ${format.time(theirs)}`,
    });
  });
}

export const suite: Suite = {
  title: 'Starting up',
  method:
    'A new process imports the built package, reads the cached filter of a `dh` set of 2^20, and asks a server ' +
    "on loopback for one item. psi.js only loads. Each counts its best of 15 turns, without Node's own start.",
  async run(context): Promise<void> {
    const size = context.quick ? 2 ** 13 : 2 ** 20;
    const sender = await Sender.create(addresses(size), { method: 'dh' });
    const server = await serve(sender, { port: 0 });
    const cache = await mkdtemp(join(tmpdir(), 'veilset-bench-'));
    try {
      const first = await connect(server.url, { cache: fileCache(cache) });
      await ask(first, size, 1).finally(() => first.close());
      await compare(server.url, cache, context);
    } finally {
      await server.close();
      await sender.close();
      await rm(cache, { recursive: true });
    }
  },
};
