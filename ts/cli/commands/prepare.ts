import { Sender } from '../../lookup/index.ts';
import { describeSender, methodsOf, methodsThat, type Settings } from '../../lookup/internal.ts';
import { saveSender } from '../../node/set-file.ts';
import type { CommandSpec, Context } from '../context.ts';
import { usage } from '../errors.ts';
import { describeFirstVisit } from '../first-visit.ts';
import { addFileFlags, addMatchFlag, CLUSTER_GROUP, examples, integer } from '../flags.ts';
import { formatDuration, plural } from '../format.ts';
import { jsonLine } from '../json.ts';
import { addNewSetFlags, createSet, type NewSetFlags } from '../new-set.ts';
import { checkDestination, openOutput } from '../output.ts';
import { addSecret, readSecret } from '../secrets.ts';
import { isPublished, isSetFile } from '../set-location.ts';

interface Flags extends NewSetFlags {
  out: string;
  shards?: number;
  json?: boolean;
}

type Prepared = Pick<Sender, 'size' | 'method' | 'version' | 'publicKey'> & { settings: Settings };

async function prepareHere(path: string, flags: Flags, context: Context): Promise<Prepared> {
  const { out } = flags;
  const [needless] = context.typedIn(CLUSTER_GROUP);
  if (needless) throw usage(`${needless} needs --redis, and a store for --out.`);
  const cluster = (await isPublished(out)) ? await import('../../cluster/publish.ts') : undefined;
  if (!cluster) await checkDestination(out, [path]);
  const sender = await createSet(path, flags, context, (entries, options) => Sender.create(entries, options));
  context.defer(() => sender.close());
  context.reporter.progress({ phase: 'saving', done: 0 });
  await (cluster ? cluster.publishSender(sender, out) : saveSender(sender, out, context.signal));
  const { size, method, version, publicKey } = sender;
  return { size, method, version, publicKey, settings: describeSender(sender) };
}

async function prepareOnWorkers(
  path: string,
  redis: string,
  flags: Flags,
  context: Context,
): Promise<Prepared> {
  const { prepareDistributed } = await import('../../cluster/prepare.ts');
  const secret = await readSecret('secret', flags, context);
  const { out: location, shards } = flags;
  const onKeyReused = (): void =>
    context.reporter.warn(
      `This resumes an unfinished preparation of ${location}, and keeps its key. For a new key, give --key-file, or delete the folder "work" there.`,
    );
  return createSet(path, flags, context, (entries, options) =>
    prepareDistributed(entries, { ...options, redis, secret, location, shards, onKeyReused }),
  );
}

export const prepare: CommandSpec<Flags> = {
  define(command) {
    command
      .summary('prepare a file as a set, and save it')
      .description('Prepare a file as a set, and save it for `veilset serve`. The set holds its secret key.')
      .argument('<file>', 'a list, CSV, JSON Lines or xlsx file, or - for standard input')
      .requiredOption('-o, --out <set>', 'a file, or a store: s3://bucket/name or a directory')
      .option('--json', "print the set's size, method, version and public key");
    addFileFlags(command);
    addMatchFlag(command);
    addNewSetFlags(command);
    command.optionsGroup(CLUSTER_GROUP);
    addSecret(command, 'redis', 'url', 'hand the work to `veilset worker` through this Valkey or Redis');
    addSecret(command, 'secret', 'text', 'shared with the workers, to seal the job');
    return command
      .option(
        '--shards <n>',
        `split the set over this many servers, for ${methodsThat((method) => method.sharding)}`,
        integer(1),
      )
      .addHelpText(
        'after',
        examples(
          'veilset prepare members.csv --column email:email --out members.set',
          'veilset prepare breaches.csv.gz --column hash:hex --label source --method fhe --out breaches.set',
          'veilset prepare huge.txt --redis redis://queue --out s3://sets/huge',
        ),
      );
  },

  async run([path], flags, context) {
    const began = performance.now();
    if (flags.out === '-') throw usage('A set cannot go to standard output. Name a file for --out.');
    if (await isSetFile(path))
      throw usage(`${path} is a set already. Serve it, or change it with \`veilset update\`.`);
    // The variable may be there for `serve`, so it does not send work on a single file to workers.
    const distributes = flags.redis ?? flags.redisFile ?? (await isPublished(flags.out));
    const redis = distributes === false ? undefined : await readSecret('redis', flags, context);
    const { size, method, version, publicKey, settings } = await (redis
      ? prepareOnWorkers(path, redis, flags, context)
      : prepareHere(path, flags, context));
    if (flags.json)
      await (await openOutput(undefined, [], context))(jsonLine({ size, method, version, publicKey }));
    context.reporter.summary(
      `Prepared ${plural(size, 'item')} in ${flags.out} (${methodsOf(settings).join(' and ')}, ${formatDuration(performance.now() - began)}).`,
    );
    const { download, hint } = await describeFirstVisit(settings, size);
    context.reporter.summary(`A client's first visit downloads ${download}, for one item.`);
    if (hint) context.reporter.summary(hint);
  },
};
