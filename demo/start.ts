// npm start: a set with the page that asks it, and at /compare/ a relay with the comparing page.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { getRequestListener } from '@hono/node-server';
import { Command, InvalidArgumentError } from 'commander';
import type { Progress, Sender } from 'veilset';
import { handler } from 'veilset/http';
import { loadSender, relay } from 'veilset/node';
import { describeSet, pageFiles } from '../ts/node/pages.ts';
import { prepareCustomers, showCustomers } from './customers.ts';
import type { About } from './page/lookup/about.ts';

const COMPARE_PATH = '/compare';

function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

/** `veilset prepare` reads the file, so its flags, warnings and counts are the command's own. */
async function prepareFile(words: string[]): Promise<Sender> {
  const folder = await mkdtemp(join(tmpdir(), 'veilset-demo-'));
  const set = join(folder, 'demo.set');
  const command = fileURLToPath(new URL('../dist/node/cli.js', import.meta.url));
  try {
    // npm runs scripts in the package's folder, and keeps the caller's in INIT_CWD.
    const child = spawn(process.execPath, [command, 'prepare', ...words, '--out', set], {
      cwd: process.env.INIT_CWD,
      stdio: 'inherit',
    });
    const [status] = await once(child, 'exit');
    if (status !== 0) throw new Error('The demo has no list to serve.');
    return await loadSender(set);
  } finally {
    await rm(folder, { recursive: true });
  }
}

async function main(): Promise<void> {
  const program = new Command('npm start --')
    .argument('[file...]', 'your own list, and any flags of `veilset prepare`')
    .option('--items <n>', 'how many customers to make up', wholeNumber, 100_000)
    .option('--million', 'make up a million')
    .option('--port <n>', '0 takes a free one', wholeNumber, 8080)
    .allowUnknownOption()
    .parse();
  const { items, million, port } = program.opts<{ items: number; million?: boolean; port: number }>();
  const size = million ? 1_000_000 : items;
  const own = program.args.length > 0 ? await prepareFile(program.args) : undefined;
  const about: About = {
    comparePage: `.${COMPARE_PATH}/`,
    showcase: own ? undefined : await showCustomers(size),
  };

  const page = pageFiles('lookup.html', '', () => about);
  let answer: RequestListener = (_, response) => response.writeHead(503).end();
  const server = createServer((request, response) =>
    page(request, response, () => answer(request, response)),
  );
  await relay({ server, path: COMPARE_PATH, page: true });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  console.error(
    `Open ${origin}/ to ask the server's list,\nor ${origin}${COMPARE_PATH}/ to compare two lists.`,
  );

  const onProgress = ({ done, total = size }: Progress): void => {
    about.prepared = Math.min(0.99, done / total);
  };
  const sender = own ?? (await prepareCustomers(size, onProgress));
  answer = getRequestListener(handler(sender, { quota: false }));
  about.set = describeSet(sender);
  console.error('The list is ready.');
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exit(2);
});
