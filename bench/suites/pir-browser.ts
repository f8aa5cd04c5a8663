import { createHash } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer, type RequestListener, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { build, type Rolldown } from 'vite';
import { openIn } from '../../test/browser/harness/engines.ts';
import { root } from '../../ts/build/paths.ts';
import { Sender } from '../../ts/index.ts';
import { type Routes, serve } from '../../ts/node/serve.ts';
import { handled } from '../../ts/runtime/index.ts';
import { check, format, quantile } from '../harness/measure.ts';
import { slowProxy } from '../harness/slow-link.ts';
import type { Suite } from '../harness/suite.ts';

const LINK = { downMbit: 9, upMbit: 1.5, roundTripMs: 170 };
const HTML = { 'content-type': 'text/html' };
const PAGE = 'first-visit.html';
/** Between visits the browser rests here, until it is told where to go. */
const WAITING_PAGE =
  "<!doctype html><script>fetch('/next').then((r) => r.text()).then((url) => (location.href = url))</script>";

const hashOf = (number: number): string => createHash('sha1').update(`password${number}`).digest('hex');

/** The page and its scripts as a bundler splits and minifies them, gzipped, by path. */
async function bundle(): Promise<Map<string, Buffer>> {
  const cases = join(root, 'bench/cases');
  const { output } = (await build({
    root: cases,
    configFile: false,
    logLevel: 'error',
    resolve: { alias: { veilset: join(root, 'dist/browser/index.js') } },
    build: { write: false, rolldownOptions: { input: join(cases, PAGE) } },
  })) as Rolldown.RolldownOutput;
  return new Map(output.map((file) => [file.fileName, gzipSync('code' in file ? file.code : file.source)]));
}

async function listening(listener: RequestListener): Promise<Server & { port: number }> {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(server, { port: (server.address() as AddressInfo).port });
}

export const suite: Suite = {
  title: 'A first visit for one password, on a mobile link',
  method:
    'A page in Chromium asks for one of 300,000 labelled SHA-1 hashes by `pir`. The time runs from the start of the navigation to the label, with an empty cache, and is the median of five visits. ' +
    "Vite bundles the page, and its scripts are gzipped. A proxy gives all connections 9 Mbit/s down, 1.5 up and a round trip of 170 ms, with TCP's handshake and slow start. " +
    'It adds no loss, DNS or TLS. The browser and the server share the cores of one machine.',
  async run({ quick, report }) {
    const files = await bundle();
    const entries = Array.from({ length: quick ? 3000 : 300_000 }, (_, at) => ({
      item: hashOf(at),
      label: `seen ${at}`,
    }));
    const sender = await Sender.create(entries, { method: 'pir', normalize: 'hex' });
    let scriptBytes = 0;
    const routes: Routes = (request, response, next) => {
      const path = request.url!.slice(1).split('?')[0];
      const file = files.get(path);
      if (!file) return next();
      if (path !== PAGE) scriptBytes += file.length;
      const type = path === PAGE ? 'text/html' : 'text/javascript';
      response.writeHead(200, { 'content-type': type, 'content-encoding': 'gzip' }).end(file);
    };
    const site = await serve(sender, { port: 0, host: '127.0.0.1', path: '/psi', http: true }, { routes });
    const events = new EventEmitter();
    const control = await listening((request, response) => {
      const { pathname, searchParams } = new URL(request.url!, 'http://127.0.0.1');
      if (pathname === '/next') return void events.emit('next', response);
      if (pathname === '/report') events.emit('report', Object.fromEntries(searchParams));
      response.writeHead(200, HTML).end(WAITING_PAGE);
    });
    const browser = openIn('chromium', `http://127.0.0.1:${control.port}/`);
    const next = async <T>(event: string): Promise<T> =>
      (await Promise.race([once(events, event), browser.gone]))[0];
    let waiting = handled(next<ServerResponse>('next'));
    /** Each visit has a proxy, and so an origin, of its own. */
    const visit = async (scheme: string): Promise<{ ms: number; bytes: number }> => {
      const proxy = await slowProxy(Number(new URL(site.url).port), LINK);
      const set = `${scheme}://127.0.0.1:${proxy.port}/psi`;
      const search = new URLSearchParams({
        set,
        hash: hashOf(1234),
        report: `http://127.0.0.1:${control.port}/report`,
      });
      const response = await waiting;
      // The browser's own start-up is no part of a visit.
      await sleep(1000);
      [scriptBytes, waiting] = [0, handled(next('next'))];
      response.end(`http://127.0.0.1:${proxy.port}/${PAGE}?${search}`);
      const { label, ms } = await next<Record<string, string>>('report').finally(proxy.close);
      check(label === 'seen 1234', label);
      return { ms: Number(ms), bytes: proxy.bytes() };
    };
    try {
      for (const [scheme, carrier] of Object.entries({ http: 'HTTP', ws: 'a WebSocket' })) {
        const visits = [];
        while (visits.length < (quick ? 1 : 5)) visits.push(await visit(scheme));
        const ms = quantile(
          visits.map(({ ms }) => ms),
          0.5,
        );
        const measured = `${format.time(ms)}, ${format.bytes(visits[0].bytes)} with the scripts`;
        report({ name: `Over ${carrier}`, measured, target: 'under 3 s', met: ms < 3000 });
        report({
          name: `Gzipped script, over ${carrier}`,
          measured: format.bytes(scriptBytes),
          target: 'at most 200 KB',
          met: scriptBytes <= 200_000,
        });
      }
    } finally {
      await browser.close();
      control.close().closeAllConnections();
      await site.close();
      await sender.close();
    }
  },
};
