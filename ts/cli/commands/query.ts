import { connect, countMatches } from '../../index.ts';
import type { Client, ConnectOptions } from '../../lookup/index.ts';
import { fileCache } from '../../node/file-cache.ts';
import type { Match, Normalizer, Stats } from '../../runtime/index.ts';
import type { CommandSpec } from '../context.ts';
import { usage } from '../errors.ts';
import {
  addFileFlags,
  addMatchFlag,
  addResultFlags,
  examples,
  type FileFlags,
  integer,
  listed,
  type ResultFlags,
} from '../flags.ts';
import { formatStats, plural } from '../format.ts';
import { jsonLine } from '../json.ts';
import { adoptNormalizers, parseKeyColumns, takesFourBytes, toFourBytes } from '../key-columns.ts';
import { describeMatches, matchedRows, ONE_LABEL } from '../matches.ts';
import { openOutput } from '../output.ts';
import { type OwnFile, readOwnFile } from '../own-file.ts';
import { addSecret, readSecret, type SecretFlags } from '../secrets.ts';

interface Flags
  extends FileFlags,
    ResultFlags,
    SecretFlags,
    Pick<ConnectOptions, 'publicKey' | 'methods' | 'maxDownloadBytes' | 'allowPrefixBits' | 'remember'> {
  cache?: string | false;
  padTo?: number;
  requireNormalize?: Normalizer[];
}

/** A server drops a connection that idles, so after a longer reading of the file it is opened again. */
const LONGEST_IDLE_MS = 1000;

async function intersect(
  client: Client,
  file: OwnFile,
  padTo: number | undefined,
): Promise<{ matches: Match[]; stats: Stats }> {
  const options = { ...file.runOptions, padTo };
  if (!takesFourBytes(client.info)) return client.intersect(file.selection.keys, options);
  const cells = [...file.selection.keys];
  const { matches, stats } = await client.intersect(cells.map(toFourBytes), options);
  return { matches: matches.map(({ index }) => ({ index, item: cells[index] })), stats };
}

export const query: CommandSpec<Flags> = {
  define(command) {
    command
      .summary('find the rows of a file that a server has too')
      .description(
        'Print the rows of a file whose keys are in the set of a server, with their labels. The server learns only how many keys were asked for.',
      )
      .argument('<url>', 'ws(s):// as `veilset serve` prints it, or http(s)://')
      .argument('<file>', 'a list, or a CSV, JSON, xlsx or vCard file, or - for standard input');
    addFileFlags(command, "the set's own");
    addMatchFlag(command);
    addResultFlags(command);
    command.optionsGroup('The connection:');
    addSecret(command, 'token', 'token', 'for a server that asks for one');
    return command
      .option('--public-key <hex>', 'accept only answers with a proof for this key; may be repeated', listed)
      .option('--methods <list>', 'accept only these methods', listed)
      .option(
        '--require-normalize <list>',
        'accept only a set with these normalizers, one for each part',
        listed,
      )
      .option('--pad-to <n>', 'hide the number of keys, with dummies up to a multiple of this', integer())
      .option('--cache <directory>', 'keep the filter there, and fetch only its changes next time')
      .option('--no-cache', 'keep nothing (the default)')
      .option(
        '--remember',
        'with --cache: pay only for new keys; whoever reads that directory can test what was asked',
      )
      .option('--max-download-bytes <n>', 'refuse a larger download; default: 256 MB', integer())
      .option(
        '--allow-prefix-bits <n>',
        'let the server learn this many bits about each key; default: 0',
        integer(),
      )
      .addHelpText(
        'after',
        examples(
          'veilset query ws://localhost:8080 contacts.txt',
          'veilset query wss://psi.example.com customers.xlsx --column Phone --country GB --out matches.csv',
          'echo ada@example.com | veilset query ws://localhost:8080 - --json',
        ),
      );
  },

  async run([url, path], flags, context) {
    const { reporter, signal } = context;
    const { publicKey, methods, maxDownloadBytes, allowPrefixBits } = flags;
    if (/^(ws|http)s?:\/\//.test(path)) throw usage('The URL comes first: veilset query URL FILE.');
    if (flags.remember && !flags.cache)
      throw usage('--remember needs --cache, with a directory to remember in.');
    const columns = parseKeyColumns(flags);
    const token = await readSecret('token', flags, context);
    const write = await openOutput(flags.out, [path], context);
    const cache = flags.cache ? fileCache(flags.cache) : false;
    const open = async (): Promise<Client> => {
      reporter.progress({ phase: 'connecting', done: 0 });
      const opened = await connect(url, {
        // With --match the file's keys are records, which the same functions take.
        normalize: (columns.match?.kinds ?? flags.requireNormalize) as ConnectOptions['normalize'],
        token,
        publicKey,
        methods,
        maxDownloadBytes,
        allowPrefixBits,
        cache,
        remember: flags.remember,
        signal,
      });
      context.defer(() => opened.close());
      return opened;
    };

    // How a list is read depends on the set's normalizer. A failure to connect waits, since the file's own come first.
    const opening = open();
    const early = await opening.catch(() => undefined);
    const normalize = early && !columns.match ? early.info.normalize : columns.normalize;
    const started = performance.now();
    const file = await readOwnFile(
      path,
      flags,
      { ...columns, normalize },
      { needsRows: !flags.json },
      context,
    );
    const isStale = performance.now() - started > LONGEST_IDLE_MS;
    if (isStale) await early?.close();
    const client = await (isStale ? open() : opening);
    adoptNormalizers(columns, client.info.normalize, context);
    // Writing takes longer the more has matched, which a later close would show to the sender.
    const hangUpAfter = <T>(query: Promise<T>): Promise<T> =>
      query.catch((error: unknown) => Promise.reject(file.explain(error))).finally(() => client.close());
    if (client.info.reveal === 'count') {
      const options = { ...file.runOptions, padTo: flags.padTo };
      const { count, stats } = await hangUpAfter(countMatches(client, file.selection.keys, options));
      const skipped = stats.skipped + file.selection.skipped;
      await write(flags.json ? jsonLine({ count, stats: { ...stats, skipped } }) : [`${count}\n`]);
      file.report(count, client.info.normalize);
      return reporter.summary(
        `The set reveals only a count: ${plural(count, 'key')} matched (${formatStats(stats)}).`,
      );
    }
    const { matches, stats } = await hangUpAfter(intersect(client, file, flags.padTo));

    const skipped = stats.skipped + file.selection.skipped;
    await write(
      flags.json
        ? jsonLine({ matches: file.byDataRow(matches), stats: { ...stats, skipped } })
        : matchedRows(file, matches, client.info.labeled ? ONE_LABEL : undefined),
    );
    file.report(matches.length, client.info.normalize);
    if (matches.length === 0 && columns.names.length > 1 && typeof client.info.normalize === 'string') {
      reporter.warn(
        'Nothing matched. The set names one normalizer, so its keys may have one part. Try a single --column.',
      );
    }
    reporter.summary(`${describeMatches(file, matches)} (${formatStats(stats)}).`);
  },
};
