import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { WebSocket } from 'ws';
import { serveFolder } from '../../test/browser/harness/static.ts';
import { openTab, type Tab } from '../../test/browser/harness/tab.ts';
import { root } from '../../ts/build/paths.ts';
import { toHex } from '../../ts/runtime/index.ts';
import { addresses, byTurns, check, format, measure } from '../harness/measure.ts';
import type { Context, Suite } from '../harness/suite.ts';

const FRAME = new Uint8Array(256 << 10);
const PAGE_HEADERS = { isolated: true };

const veilset = (...words: string[]): ChildProcessWithoutNullStreams =>
  spawn(process.execPath, [join(root, 'dist/node/cli.js'), ...words]);
const urlOf = async (command: ChildProcessWithoutNullStreams): Promise<string> =>
  String((await once(command.stderr, 'data'))[0]).split('\n')[0];

/** In both cases the sender has read its file and waits, and the clock starts as the receiver begins to read its own. */
async function betweenCommands(folder: string, common: number): Promise<{ ms: number }> {
  const side = (file: string, role: string): string[] => [
    ...['pair', 'intersection', join(folder, file), '--as', role],
    ...['--column', 'email:email', '--security', 'malicious'],
  ];
  const sender = veilset(...side('ours.csv', 'sender'), '--listen', '0');
  const invitation = await urlOf(sender);
  const out = join(folder, 'out.csv');
  const { ms } = await measure(() =>
    once(veilset(...side('theirs.csv', 'receiver'), '--connect', invitation, '--out', out), 'exit'),
  );
  check(readFileSync(out, 'utf8').split('\n').length === common + 2, 'the commands');
  return { ms };
}

async function betweenTabs(
  [host, guest]: Tab[],
  relay: string,
  files: string,
  common: number,
): Promise<{ ms: number; blockedMs: number }> {
  await Promise.all([host.load(PAGE_HEADERS), guest.load(PAGE_HEADERS)]);
  const page = `/dist/pages/index.html?${new URLSearchParams({ relay })}`;
  await host.call('open', page, `${files}/ours.csv`);
  const link = new URL(await host.call<string>('makeLink'));
  await guest.call('open', page + link.hash, `${files}/theirs.csv`);
  type Seen = { headline: string; blockedMs: number };
  const { ms, result } = await measure(() =>
    Promise.all([guest.call<Seen>('agree'), host.call<Seen>('result')]),
  );
  check(result[0].headline.startsWith(`${common.toLocaleString('en-US')} of`), result[0].headline);
  return { ms, blockedMs: Math.max(...result.map(({ blockedMs }) => blockedMs)) };
}

async function comparePages({ quick, report }: Context): Promise<void> {
  const size = quick ? 2 ** 12 : 2 ** 20;
  const folder = mkdtempSync(join(tmpdir(), 'veilset-relay-bench-'));
  for (const [name, first] of [
    ['ours.csv', 0],
    ['theirs.csv', size / 2],
  ] as const) {
    writeFileSync(join(folder, name), ['email', ...addresses(size, first), ''].join('\n'));
  }
  const files = await serveFolder(folder);
  const relay = veilset('relay', '--port', '0');
  const relayUrl = await urlOf(relay);
  const tabs = [
    await openTab('chromium', 'test/browser/page/compare-page.js'),
    await openTab('chromium', 'test/browser/page/compare-page.js'),
  ];
  try {
    let blockedMs = 0;
    const [commands, pages] = await byTurns<{ ms: number }[]>(3, [
      () => betweenCommands(folder, size / 2),
      async () => {
        const turn = await betweenTabs(tabs, relayUrl, files.origin, size / 2);
        blockedMs = Math.max(blockedMs, turn.blockedMs);
        await Promise.all(tabs.map((tab) => tab.load({})));
        return turn;
      },
    ]);
    const rows = `${format.size(size)} rows a side`;
    report({ name: `${rows}, two commands connected directly`, measured: format.time(commands.ms) });
    report({
      name: `${rows}, two pages through the relay`,
      measured: `${format.time(pages.ms)}, ${format.ratio(pages.ms / commands.ms)} the commands' time`,
      target: 'at most 1.5×',
      met: pages.ms <= 1.5 * commands.ms,
    });
    report({
      name: 'longest block of a page, in any turn',
      measured: format.time(blockedMs),
      target: 'at most 50 ms',
      met: blockedMs <= 50,
    });
  } finally {
    await Promise.all(tabs.map((tab) => tab.close()));
    relay.kill();
    files.close();
    rmSync(folder, { recursive: true });
  }
}

/** Bare sockets, since the relay reads nothing of what it forwards. Each room has an address of its own. */
async function loadRelay({ quick, report }: Context): Promise<void> {
  const [waiting, busy, seconds] = quick ? [20, 2, 1] : [1000, 20, 5];
  const relay = veilset('relay', '--port', '0', '--trust-proxy', '127.0.0.1');
  const url = await urlOf(relay);
  const sockets: WebSocket[] = [];
  const connect = (path: string, room: number): WebSocket => {
    const headers = { 'x-forwarded-for': `10.0.${room >> 8}.${room & 255}` };
    return sockets[sockets.push(new WebSocket(new URL(path, url), { headers })) - 1];
  };
  const nextId = async (socket: WebSocket): Promise<string> =>
    toHex((await once(socket, 'message'))[0].subarray(1));
  let carried = 0;
  const flood = (socket: WebSocket): void =>
    socket.send(FRAME, (error) => error || setImmediate(flood, socket));
  try {
    for (let room = 0; room < waiting; room++) await nextId(connect('invite', room));
    const ends: WebSocket[] = [];
    for (let room = waiting; room < waiting + busy; room++) {
      const control = connect('invite', room);
      ends.push(connect(await nextId(control), room));
      ends.push(connect(await nextId(control), room));
      await once(ends.at(-1)!, 'open');
    }
    for (const end of ends) {
      end.on('message', ({ length }: Buffer) => {
        carried += length;
      });
      flood(end);
    }
    for (const name of ['all reading', 'one reader stalled']) {
      if (name !== 'all reading') ends[0].pause();
      carried = 0;
      await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
      check(
        sockets.every(({ readyState }) => readyState === WebSocket.OPEN),
        'every room stays open',
      );
      const peak =
        1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${relay.pid}/status`, 'utf8'))![1]);
      report({
        name: `${format.size(waiting)} waiting rooms and ${busy} busy ones, ${name}`,
        measured: `peak ${format.bytes(peak)}, forwarding ${format.bytes(carried / seconds)}/s`,
        target: 'under 300 MB',
        met: peak < 300e6,
      });
    }
  } finally {
    for (const socket of sockets) socket.terminate();
    relay.kill();
  }
}

export const suite: Suite = {
  title: 'The relay and the comparing page',
  method:
    'Two CSV files of e-mail addresses, half of them common, are intersected with malicious security, on loopback. ' +
    'The sender has read its file and waits. The time runs from the start of the receiver’s command, or its click on ' +
    '“Agree”, until it has its result, and is the best of three turns. The pages run in two Chromium processes. ' +
    'A busy room sends both ways as fast as it can, and the peak is the relay’s resident memory, as Linux reports it.',
  async run(context) {
    await loadRelay(context);
    await comparePages(context);
  },
};
