import { createHash } from 'node:crypto';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { Sender } from '../../lookup/index.ts';
import {
  DEFAULT_QUOTA,
  describeSender,
  keepForServing,
  methodsOf,
  type Quota,
} from '../../lookup/internal.ts';
import { checkServeOptions, type ServeOptions } from '../../node/serve-options.ts';
import { type Watch, watchSetFile } from '../../node/watch.ts';
import type { CommandSpec, Context } from '../context.ts';
import { usage } from '../errors.ts';
import {
  addFileFlags,
  addMatchFlag,
  CLUSTER_GROUP,
  examples,
  FILE_GROUP,
  integer,
  listed,
  positive,
} from '../flags.ts';
import { plural } from '../format.ts';
import { addNewSetFlags, createSet, NEW_SET_GROUP, type NewSetFlags } from '../new-set.ts';
import { addSecret, readLines, readSecret } from '../secrets.ts';
import { type AddressFlags, addAddressFlags, readAddress } from '../server-flags.ts';
import { isPublished, isSetFile } from '../set-location.ts';

interface Flags extends NewSetFlags, AddressFlags {
  http?: boolean;
  page?: boolean;
  metricsPort?: number;
  tokensFile?: string;
  quota?: Quota | false;
  connections?: number;
  queryItems?: number;
  idleSeconds?: number;
  quotaFailOpen?: boolean;
  shard?: number;
  shardUrl?: string[];
}

function parseQuota(text: string): Quota {
  const [items, seconds, ...rest] = text.split('/');
  if (seconds === undefined || rest.length > 0)
    throw new InvalidArgumentError('Give ITEMS/SECONDS, such as 10000/3600.');
  return { items: integer(1)(items), seconds: positive(seconds) };
}

/** A token's identity is its digest, which is the same on every replica, and safe to compare and to store. */
async function readTokens(path: string): Promise<ServeOptions['authorize']> {
  const digest = (token: string): string => createHash('sha256').update(token).digest('hex');
  const known = new Set((await readLines(path)).map(digest));
  if (known.size === 0) throw usage(`${path} holds no token. Write one a line.`);
  return ({ token }) => (token !== undefined && known.has(digest(token)) ? digest(token) : null);
}

async function readQuota(flags: Flags, context: Context): Promise<ServeOptions['quota']> {
  const redis = await readSecret('redis', flags, context);
  if (redis === undefined && flags.quotaFailOpen) throw usage('--quota-fail-open needs --redis.');
  if (redis === undefined || flags.quota === false) return flags.quota;
  const { redisQuotaStore } = await import('../../cluster/quota.ts');
  const store = redisQuotaStore(redis, { failOpen: flags.quotaFailOpen });
  context.defer(() => store.close());
  return { ...(flags.quota ?? DEFAULT_QUOTA), store };
}

async function readServeOptions(flags: Flags, context: Context): Promise<ServeOptions> {
  const { connections, queryItems, idleSeconds } = flags;
  return checkServeOptions({
    ...(await readAddress(flags)),
    http: flags.http || flags.page,
    authorize: flags.tokensFile === undefined ? undefined : await readTokens(flags.tokensFile),
    quota: await readQuota(flags, context),
    limits: { connections, queryItems, idleSeconds },
  });
}

async function openSet(
  location: string,
  flags: Flags,
  context: Context,
): Promise<{ sender: Sender; watch?: Watch }> {
  const published = await isPublished(location);
  if (!published && !(await isSetFile(location))) {
    return {
      sender: await createSet(location, flags, context, (entries, options) =>
        Sender.create(entries, options).then(keepForServing),
      ),
    };
  }
  const [fixed] = [FILE_GROUP, NEW_SET_GROUP].flatMap(context.typedIn);
  if (fixed)
    throw usage(
      `${location} is prepared already, so ${fixed} has no effect. Give it to \`veilset prepare\`.`,
    );
  context.reporter.progress({ phase: 'loading', done: 0 });
  if (!published) return watchSetFile(location);
  return (await import('../../cluster/follow.ts')).watchPublished(location, { shards: flags.shardUrl });
}

async function serveSet(location: string, flags: Flags, context: Context): Promise<() => Promise<void>> {
  const { reporter } = context;
  const options = await readServeOptions(flags, context);
  const { sender, watch } = await openSet(location, flags, context);
  context.defer(() => sender.close());
  const { startService } = await import('../../node/service.ts');
  const service = await startService(sender, {
    ...options,
    metricsPort: flags.metricsPort,
    page: flags.page,
    log: reporter.log,
  });
  if (watch) service.follow(watch);
  reporter.announce(service.url);
  reporter.summary(
    `Serving ${plural(sender.size, 'item')} by ${methodsOf(describeSender(sender)).join(' and ')}${service.httpUrl ? `, also at ${service.httpUrl}` : ''}.`,
  );
  if (flags.page) reporter.summary('Open that address in a browser for the page.');
  return service.close;
}

async function serveOneShard(
  location: string,
  shard: number,
  { port, host }: Flags,
  { reporter }: Context,
): Promise<() => Promise<void>> {
  const { serveShard } = await import('../../cluster/shard.ts');
  const server = await serveShard(location, shard, { port, host, log: reporter.log });
  reporter.announce(server.url);
  return () => server.close();
}

function addServerFlags(command: Command): void {
  addAddressFlags(command);
  command
    .option('--http', 'also answer over HTTP, at the same address')
    .option('--page', 'also serve a page there that asks this set; implies --http')
    .option('--metrics-port <n>', 'move /metrics to a port of its own', integer(1, 65_535))
    .optionsGroup('Who may ask, and how much:')
    .option('--origins <list>', 'the pages that may connect, or *; default: the same host', listed)
    .option('--tokens-file <file>', 'admit only these tokens, one a line, each with a quota of its own')
    .option(
      '--quota <items/seconds>',
      `for each token, else address; default: ${DEFAULT_QUOTA.items}/${DEFAULT_QUOTA.seconds}, and none for a server that is only for this machine`,
      parseQuota,
    )
    .option('--no-quota', 'let anyone test any number of items')
    .option('--trust-proxy <list>', 'the addresses whose X-Forwarded-For counts', listed)
    .option('--connections <n>', 'the most clients at once', integer(1))
    .option('--query-items <n>', 'the most items in one query', integer(1))
    .option('--idle-seconds <n>', 'how long a client may stay silent', positive)
    .optionsGroup(CLUSTER_GROUP);
  addSecret(command, 'redis', 'url', 'share quotas through this Valkey or Redis');
  command
    .option('--quota-fail-open', 'answer without a quota while it is down')
    .option('--shard-url <list>', 'be the gateway to these shards, in order', listed);
}

/** A shard answers gateways only. It refuses the other flags, so that none seems to protect it. */
function addShardFlag(command: Command): void {
  const others = command.options.map((option) => option.attributeName());
  const shard = new Option('--shard <k>', 'be this shard, from 0; takes only --port and --host')
    .argParser(integer())
    .conflicts(others.filter((name) => name !== 'port' && name !== 'host'));
  command.optionsGroup(CLUSTER_GROUP).addOption(shard);
}

export const serve: CommandSpec<Flags> = {
  define(command) {
    command
      .summary('answer queries about a file or a set')
      .description(
        'Answer queries about a file or a set, until Ctrl-C or SIGTERM. The URL is the first line of standard error. A set that is replaced or updated is picked up without dropping a client.',
      )
      .argument(
        '<file|set>',
        'a file as for `veilset prepare`, a saved set, s3://bucket/name or a directory',
      );
    addServerFlags(command);
    addFileFlags(command);
    addMatchFlag(command);
    addNewSetFlags(command);
    addShardFlag(command);
    return command.addHelpText(
      'after',
      examples(
        'veilset serve members.txt --normalize email',
        'veilset serve members.set --host 0.0.0.0 --origins https://app.example.com --quota 5000/3600',
        'veilset serve s3://sets/huge --redis redis://quotas',
      ),
    );
  },

  async run([location], flags, context) {
    if ((flags.shard ?? flags.shardUrl) !== undefined && !(await isPublished(location)))
      throw usage('--shard and --shard-url need a set that `veilset prepare --shards` has published.');
    context.reporter.holdForUrl();
    context.reporter.keepLog();
    const close = await (flags.shard === undefined
      ? serveSet(location, flags, context)
      : serveOneShard(location, flags.shard, flags, context));
    await context.untilStopped();
    await close();
  },
};
