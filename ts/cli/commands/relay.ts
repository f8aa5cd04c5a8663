import type { RelayLimits } from '../../node/relay.ts';
import type { CommandSpec } from '../context.ts';
import { examples, integer, listed, positive } from '../flags.ts';
import { type AddressFlags, addAddressFlags, readAddress } from '../server-flags.ts';

interface Flags extends AddressFlags, RelayLimits {
  page?: boolean;
}

export const relay: CommandSpec<Flags> = {
  define(command) {
    command
      .summary('let two parties meet, of whom neither can listen')
      .description(
        'Let two parties meet, of whom neither can listen, until Ctrl-C or SIGTERM. The URL is the first line of standard error. The relay forwards encrypted messages, and stores and logs nothing about them.',
      );
    addAddressFlags(command);
    return command
      .option('--page', 'also serve the page on which two people compare files')
      .optionsGroup('Who may meet, and for how much:')
      .option('--origins <list>', 'the pages that may connect, or *; default: the same host', listed)
      .option('--trust-proxy <list>', 'the addresses whose X-Forwarded-For counts', listed)
      .option('--rooms <n>', 'the most open invitations; default: 2048', integer(1))
      .option('--room-bytes <n>', 'the most that one room carries; default: 2^32', integer(1))
      .option('--wait-seconds <n>', 'how long an invitation stands; default: 3600', positive)
      .addHelpText(
        'after',
        examples(
          'veilset relay --page',
          'veilset relay --host 0.0.0.0 --port 443 --tls-key key.pem --tls-cert cert.pem',
          'veilset pair intersection ours.csv --as sender --relay wss://relay.example.com',
        ),
      );
  },

  async run(_, flags, context) {
    const { page, rooms, roomBytes, waitSeconds } = flags;
    const { reporter } = context;
    const start = (await import('../../node/relay.ts')).relay;
    const running = await start({
      ...(await readAddress(flags)),
      page,
      limits: { rooms, roomBytes, waitSeconds },
    });
    reporter.keepLog();
    reporter.announce(running.url);
    reporter.summary(page ? `Relaying. The page is at ${running.url.replace('ws', 'http')}` : 'Relaying.');
    await context.untilStopped();
    await running.close();
  },
};
