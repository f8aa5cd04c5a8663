// What `prepare` and `serve FILE` share: the flags of a new set, and reading a file into one.
import { type Command, InvalidArgumentError } from 'commander';
import type { Entry, MethodName, SenderOptions } from '../lookup/index.ts';
import { isMethod, METHOD_NAMES, methodsThat, SUITE_NAMES } from '../lookup/internal.ts';
import type { Context } from './context.ts';
import { openEntryFile } from './entry-file.ts';
import { usage } from './errors.ts';
import { choice, type FileFlags, integer, positive } from './flags.ts';
import { parseKeyColumns, takesFourBytes } from './key-columns.ts';
import { addSecret, readKey, type SecretFlags } from './secrets.ts';

export interface LabelFlags {
  label?: string;
  onConflict?: 'error' | 'last';
  cursor?: string;
}

export interface NewSetFlags
  extends FileFlags,
    LabelFlags,
    SecretFlags,
    Pick<
      SenderOptions,
      'method' | 'suite' | 'reveal' | 'labelBytes' | 'querySize' | 'falsePositiveRate' | 'prefixBits'
    > {}

export const NEW_SET_GROUP = 'The set:';

export function addLabelFlags(command: Command): void {
  command
    .option('--label <column>', 'the column that a client gets with each match')
    .addOption(
      choice('--on-conflict <rule>', 'for one key with two labels; default: error', ['error', 'last']),
    )
    .option('--cursor <text>', 'your own mark for what the set holds, such as a log position');
}

function parseMethods(text: string): 'auto' | MethodName | MethodName[] {
  const names = text.split(',').map((name) => name.trim());
  if (text === 'auto') return text;
  if (names.every(isMethod)) return names.length > 1 ? names : names[0];
  throw new InvalidArgumentError(
    `Allowed choices are auto, ${METHOD_NAMES.join(', ')}, or several with commas.`,
  );
}

export function addNewSetFlags(command: Command): void {
  command
    .optionsGroup(NEW_SET_GROUP)
    .option('-m, --method <list>', `one or more of ${METHOD_NAMES.join(', ')}; default: auto`, parseMethods)
    .addOption(choice('--suite <name>', `the OPRF; default: ${SUITE_NAMES[0]}`, SUITE_NAMES))
    .addOption(choice('--reveal <what>', 'to a client; default: matches', ['matches', 'count']));
  addLabelFlags(command);
  command
    .option(
      '--label-bytes <n>',
      'the public length of every label; default: the longest, rounded up to 16',
      integer(),
    )
    .option('--query-size <n>', 'the usual number of items in a query, for tuning; default: 1024', integer(1))
    .option('--false-positive-rate <p>', 'for each absent item looked up; default: 2^-40', positive)
    .option(
      '--prefix-bits <n>',
      `less to fetch or scan, for ${methodsThat((method) => method.takesPrefixBits)}: clients reveal this many bits about each item`,
      integer(),
    );
  addSecret(command, 'key', 'hex', 'the secret key, so that replicas agree; default: a fresh one');
}

/** Streams a file into `create`. A file of which every row is skipped fails before anything is kept. */
export async function createSet<T>(
  path: string,
  flags: NewSetFlags,
  context: Context,
  create: (entries: AsyncIterable<Entry>, options: SenderOptions) => Promise<T>,
): Promise<T> {
  const { reporter, signal } = context;
  const { method, suite, reveal, label, labelBytes, querySize, falsePositiveRate, prefixBits } = flags;
  const { onConflict, cursor, country, dateOrder } = flags;
  const [first] = [method].flat();
  const columns = parseKeyColumns(
    flags,
    takesFourBytes({ method: first, normalize: 'none' }) ? 'none' : 'text',
  );
  const { names, match } = columns;
  const normalize = match?.kinds ?? columns.normalize;
  const key = await readKey(flags, context);
  const file = await openEntryFile(
    path,
    flags,
    { columns: names, match, label, method: first, normalize },
    context,
  );

  async function* entries(): AsyncGenerator<Entry> {
    yield* file.entries;
    file.report();
    if (file.allSkipped()) throw usage('Every row was skipped. Check --column and its normalizer.');
  }
  const set = await create(entries(), {
    // With --match the entries are records, which the same functions take.
    normalize: normalize as SenderOptions['normalize'],
    ...{ method, suite, reveal, key, labelBytes, querySize, falsePositiveRate, prefixBits },
    ...{ onConflict, cursor, country, dateOrder, signal },
    onSkip: file.onSkip,
    onProgress: (step) => reporter.progress({ ...step, total: step.total ?? file.estimate() }),
  }).catch((error: unknown) => Promise.reject(file.explain(error)));
  const hint = file.hint();
  if (hint) reporter.summary(`hint: ${hint}`);
  return set;
}
