import type { Entry, Sender } from '../../lookup/index.ts';
import { describeSender } from '../../lookup/internal.ts';
import { updateSetFile } from '../../node/set-file.ts';
import type { Key } from '../../runtime/index.ts';
import type { CommandSpec, Context } from '../context.ts';
import { type EntryFile, openEntryFile } from '../entry-file.ts';
import { usage } from '../errors.ts';
import {
  addFileFlags,
  addMatchFlag,
  addResultFlags,
  examples,
  type FileFlags,
  type ResultFlags,
} from '../flags.ts';
import { formatCount, plural } from '../format.ts';
import { jsonLine } from '../json.ts';
import { adoptNormalizers, parseKeyColumns } from '../key-columns.ts';
import { addLabelFlags, type LabelFlags } from '../new-set.ts';
import { openOutput } from '../output.ts';
import { isPublished } from '../set-location.ts';

interface Flags extends FileFlags, LabelFlags, ResultFlags {
  add?: string;
  remove?: string;
}

interface Outcome {
  added: number;
  removed: number;
  skipped: number;
  size: number;
}

async function change(sender: Sender, flags: Flags, context: Context): Promise<Outcome> {
  const { label, onConflict, cursor, country, dateOrder } = flags;
  const { method, normalize, labelBytes } = describeSender(sender);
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
  const { added, removed } = await sender
    .update(
      { add: entriesOf(add), remove: entriesOf(remove) as AsyncGenerator<Key> },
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
  return { added, removed, skipped: (add?.skipped() ?? 0) + (remove?.skipped() ?? 0), size: sender.size };
}

export const update: CommandSpec<Flags> = {
  define(command) {
    command
      .summary('add items to a saved set, and remove others')
      .description(
        'Change a saved set, all at once or not at all: first the removals, then the additions. A server of the set picks the change up by itself.',
      )
      .argument('<set>', 'a file from `veilset prepare`')
      .optionsGroup('The change:')
      .option('--add <file>', 'items to add, or to give a new label')
      .option('--remove <file>', 'items to remove');
    addLabelFlags(command);
    addFileFlags(command, "the set's own");
    addMatchFlag(command);
    addResultFlags(command);
    return command.addHelpText(
      'after',
      examples(
        'veilset update members.set --add joined.csv --remove left.csv --column email',
        'echo ada@example.com | veilset update members.set --remove -',
      ),
    );
  },

  async run([path], flags, context) {
    const { reporter, signal } = context;
    if ((flags.add ?? flags.remove ?? flags.cursor) === undefined)
      throw usage('Give --add, --remove or both.');
    if (flags.add === '-' && flags.remove === '-')
      throw usage('Only one of --add and --remove can be standard input.');
    if (await isPublished(path))
      throw usage(`${path} is a store, and only a set in one file can be updated. Prepare it again.`);
    const write = await openOutput(flags.out, [path, flags.add, flags.remove], context);
    const onWait = (): void => reporter.summary(`Waiting for another update of ${path}.`);
    const { size, ...result } = await updateSetFile(path, (sender) => change(sender, flags, context), {
      signal,
      onWait,
    });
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
