// How the two sides of `veilset pair` reach each other.
import { type Command, Option } from 'commander';
import { dial, invite } from '../../index.ts';
import { type Listener, listen } from '../../node/listen.ts';
import { abortable, type Channel, handled, loadSodium } from '../../runtime/index.ts';
import { singleUseChannels } from '../../wire/index.ts';
import type { Context } from '../context.ts';
import { usage } from '../errors.ts';
import { port } from '../flags.ts';
import { addSecret, readSecret, type SecretFlags } from '../secrets.ts';

export interface MeetingFlags extends SecretFlags {
  listen?: number;
  host?: string;
  relay?: string;
}

export function addMeetingFlags(command: Command): void {
  const connecting = ['connect', 'connectFile'];
  command
    .addOption(
      new Option('--listen <port>', 'wait for the other side; 0 takes a free port')
        .argParser(port)
        .conflicts(connecting),
    )
    .addOption(new Option('--host <address>', 'to listen on; default: 127.0.0.1').conflicts(connecting))
    .addOption(
      new Option('--relay <url>', 'wait at a `veilset relay`, in place of listening').conflicts([
        'listen',
        'host',
        ...connecting,
      ]),
    );
  addSecret(command, 'connect', 'url', 'the URL that the other side printed');
}

export interface Meeting {
  /**
   * On the side that waits: prints the URL ahead of `meet`, so that the peer can start on its own file. The side
   * that connects has none, since it would use up the invitation even if its file then turned out faulty.
   */
  readonly announce?: () => void;
  /** Reaches the peer, once this side is ready. */
  meet(): Promise<Channel>;
}

function forOneRun(channel: Channel): Channel {
  singleUseChannels.add(channel);
  return channel;
}

export async function planMeeting(flags: MeetingFlags, context: Context): Promise<Meeting> {
  const { reporter, signal } = context;
  const { listen: port, host, relay } = flags;
  if (port === undefined && relay === undefined) {
    const url = await readSecret('connect', flags, context);
    if (url === undefined) {
      throw usage(
        'Give --listen PORT or --relay URL on one side, and on the other --connect with the URL that it prints.',
      );
    }
    if (!/#./.test(url))
      throw usage('The invitation lacks its secret. Give the whole URL, with the part after #, in quotes.');
    return { meet: () => dial(url, { signal }).then(forOneRun) };
  }
  reporter.holdForUrl();
  async function open(): Promise<Listener> {
    const listener = await (relay === undefined ? listen({ port, host }) : invite(relay, { signal }));
    reporter.announce(listener.url);
    reporter.summary('Give this URL to the other side, for --connect. Keep it secret from anyone else.');
    return listener;
  }
  let opening: Promise<Listener> | undefined;
  const announce = (): Promise<Listener> => (opening ??= handled(open()));
  const close = async (): Promise<void> => (await opening)?.close();
  context.defer(close);
  return {
    announce,
    async meet(): Promise<Channel> {
      const listener = await announce();
      reporter.progress({ phase: 'waiting for the other side', done: 0 });
      // The handshake needs it, and would otherwise keep the peer waiting.
      handled(loadSodium());
      return abortable(listener.accept(), signal).then(forOneRun).finally(close);
    },
  };
}
