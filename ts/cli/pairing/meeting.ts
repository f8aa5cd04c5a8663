// How the two sides of `veilset pair` reach each other.
import { type Command, Option } from 'commander';
import { dial, invite } from '../../index.ts';
import { listen } from '../../node/listen.ts';
import { abortable, type Channel } from '../../runtime/index.ts';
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

/** Returns how to reach the peer, once this side is ready. */
export async function planMeeting(flags: MeetingFlags, context: Context): Promise<() => Promise<Channel>> {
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
    return () => dial(url, { signal });
  }
  reporter.holdForUrl();
  return async () => {
    const listener = await (relay === undefined ? listen({ port, host }) : invite(relay, { signal }));
    try {
      reporter.announce(listener.url);
      reporter.summary('Give this URL to the other side, for --connect. Keep it secret from anyone else.');
      reporter.progress({ phase: 'waiting for the other side', done: 0 });
      return await abortable(listener.accept(), signal);
    } finally {
      await listener.close();
    }
  };
}
