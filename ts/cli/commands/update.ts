import type { UpdatableSet, UpdateCounts } from '../../cluster/update.ts';
import type { Entry, Sender } from '../../lookup/index.ts';
import { describeSender } from '../../lookup/internal.ts';
import { updateSetFile } from '../../node/set-file.ts';
import type { CommandSpec, Context } from '../context.ts';
import { type EntryFile, openEntryFile } from '../entry-file.ts';
import { usage } from '../errors.ts';
import {
  addFileFlags,
  addMatchFlag,
  addResultFlags,
  CLUSTER_GROUP,
  examples,
  type FileFlags,
  type ResultFlags,
} from '../flags.ts';
import { formatCount, plural } from '../format.ts';
import { jsonLine } from '../json.ts';
import { adoptNormalizers, parseKeyColumns } from '../key-columns.ts';
import { addLabelFlags, type LabelFlags } from '../new-set.ts';
import { openOutput } from '../output.ts';
import { addSecret, readSecret, type SecretFlags } from '../secrets.ts';
import { isPublished } from '../set-location.ts';

interface Flags extends FileFlags, LabelFlags, ResultFlags, SecretFlags {
  add?: string;
  remove?: string;
}

async function change(set: UpdatableSet, flags: Flags, context: Context): Promise<UpdateCounts> {
  const { label, onConflict, cursor, country, dateOrder } = flags;
  const { method, normalize, labelBytes } = set.settings;
  const columns = parseKeyColumns(flags);
  adoptNormalizers(columns, normalize, context);
  if (labelBytes > 0 && flags.add !== undefined && label === undefined) {
    context.reporter.warn('The set has labels, and without --label the added items get none.');
  }
  const plan = { columns: columns.names, match: columns.match, method, normalize };
  const add =
    flags.add === undefined
      ? undefined
      : await openEntryFile(flags.add, flags, { ...plan, label, lenient: {} }, context);
  const remove =
    flags.remove === undefined
      ? undefined
      : await openEntryFile(flags.remove, flags, { ...plan, lenient: { ignoredLabel: label } }, context);

  // A skip does not say which file it is from, but it follows its entry at once.
  let current: EntryFile | undefined;
  async function* entriesOf(file: EntryFile | undefined): AsyncGenerator<Entry> {
    for await (const entry of file?.entries ?? []) {
      current = file;
      yield entry;
    }
  }
  const { added, removed, size } = await set
    .update(
      { add: entriesOf(add), remove: entriesOf(remove) },
      {
        onConflict,
        cursor,
        country,
        dateOrder,
        signal: context.signal,
        onProgress: context.reporter.progress,
        onSkip: (skip) => current?.onSkip(skip),
      },
    )
    .catch((error: unknown) =>
      Promise.reject((/\bremove\[/.test(String(error)) ? remove : add)?.explain(error) ?? error),
    );
  remove?.report();
  add?.report();
  return { added, removed, skipped: (add?.skipped() ?? 0) + (remove?.skipped() ?? 0), size };
}

async function changeAt(location: string, flags: Flags, context: Context): Promise<UpdateCounts> {
  if (await isPublished(location)) {
    const { updatePublished } = await import('../../cluster/update.ts');
    const redis = await readSecret('redis', flags, context);
    return updatePublished(location, (set) => change(set, flags, context), { redis });
  }
  const [needless] = context.typedIn(CLUSTER_GROUP);
  if (needless) throw usage(`${needless} is for a set in a store, and ${location} is a file.`);
  const updatable = (sender: Sender): UpdatableSet => ({
    settings: describeSender(sender),
    update: async (lists, options) => ({
      ...(await sender.update(lists as Parameters<Sender['update']>[0], options)),
      size: sender.size,
    }),
  });
  return updateSetFile(location, (sender) => change(updatable(sender), flags, context), {
    signal: context.signal,
    onWait: () => context.reporter.summary(`Waiting for another update of ${location}.`),
  });
}

export const update: CommandSpec<Flags> = {
  define(command) {
    command
      .summary('add items to a saved set, and remove others')
      .description(
        'Change a saved set, all at once or not at all: first the removals, then the additions. A server of the set picks the change up by itself.',
      )
      .argument('<set>', 'from `veilset prepare`: a file, s3://bucket/name or a directory')
      .optionsGroup('The change:')
      .option('--add <file>', 'items to add, or to give a new label')
      .option('--remove <file>', 'items to remove');
    addLabelFlags(command);
    addFileFlags(command, "the set's own");
    addMatchFlag(command);
    addResultFlags(command);
    command.optionsGroup(CLUSTER_GROUP);
    addSecret(command, 'redis', 'url', 'take turns with other updates through this Valkey or Redis');
    return command.addHelpText(
      'after',
      examples(
        'veilset update members.set --add joined.csv --remove left.csv --column email',
        'echo ada@example.com | veilset update members.set --remove -',
        'veilset update s3://sets/members --add joined.txt',
      ),
    );
  },

  async run([path], flags, context) {
    const { reporter } = context;
    if ((flags.add ?? flags.remove ?? flags.cursor) === undefined)
      throw usage('Give --add, --remove or both.');
    if (flags.add === '-' && flags.remove === '-')
      throw usage('Only one of --add and --remove can be standard input.');
    const write = await openOutput(flags.out, [path, flags.add, flags.remove], context);
    const { size, ...result } = await changeAt(path, flags, context);
    const done = `Added ${formatCount(result.added)} and removed ${formatCount(result.removed)}. ${path} holds ${plural(size, 'item')}.`;
    if (flags.json || flags.out !== undefined) {
      await write(jsonLine(result)).catch((error: unknown) => {
        reporter.warn(`The set is updated, and only the report of that failed. ${done}`);
        throw error;
      });
    }
    reporter.summary(done);
  },
};
