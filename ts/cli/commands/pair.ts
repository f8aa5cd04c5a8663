import { Argument } from 'commander';
import type { PairOptions, PairTerms } from '../../pair/index.ts';
import type { Channel } from '../../runtime/index.ts';
import type { CommandSpec } from '../context.ts';
import {
  addFileFlags,
  addMatchFlag,
  addResultFlags,
  choice,
  examples,
  type FileFlags,
  integer,
  positive,
  type ResultFlags,
  repeated,
} from '../flags.ts';
import { formatStats, plural } from '../format.ts';
import { jsonLine } from '../json.ts';
import { parseKeyColumns } from '../key-columns.ts';
import { openOutput } from '../output.ts';
import { type OwnFile, readOwnFile } from '../own-file.ts';
import {
  addLabelFlags,
  checkLabelFlags,
  entriesOf,
  type LabelFlags,
  labelOptions,
} from '../pairing/labels.ts';
import { openLedger, type Recorder } from '../pairing/ledger.ts';
import { addMeetingFlags, type MeetingFlags, planMeeting } from '../pairing/meeting.ts';
import {
  checkFlags,
  checkOwnInput,
  loadCall,
  OPERATIONS,
  type OperationFlags,
  type OperationName,
  rehearseTotals,
  valueOptions,
} from '../pairing/operation.ts';
import { byDataRow, type PairResult, present } from '../pairing/results.ts';
import { describeSecurity, SECURITY_HELP, securityFor, securityOption } from '../pairing/security.ts';
import {
  addTotalsFlags,
  checkTotalsFlags,
  describeTerms,
  type TotalsFlags,
  totalsOptions,
} from '../pairing/totals.ts';
import { parseWhere } from '../pairing/where.ts';
import type { Reporter } from '../reporter.ts';
import { readLines } from '../secrets.ts';

interface Flags
  extends FileFlags,
    ResultFlags,
    MeetingFlags,
    OperationFlags,
    TotalsFlags,
    LabelFlags,
    Pick<PairOptions, 'security' | 'method' | 'mutual' | 'bandwidth' | 'maxPeerItems'> {
  where?: string[];
  whereFile?: string;
}

const OPERATIONS_HELP = `
Operations, and what the receiver gets:
  intersection  its rows whose keys the sender has too
  cardinality   the number of common keys
  sum           that number, and the sender's --value columns summed over them
  totals        the same, each record once, under the sender's terms of release
  union         the sender's keys that it lacks
  shares        additive shares of the common keys' values (both sides)
  private-id    its rows, aligned to a common list of random IDs (both sides)
  predicate     its rows whose --value meets the secret --where`;

async function readWhere({
  where = [],
  whereFile,
}: Flags): Promise<ReturnType<typeof parseWhere> | undefined> {
  const texts = [...where, ...(whereFile === undefined ? [] : await readLines(whereFile))];
  return texts.length > 0 ? parseWhere(texts) : undefined;
}

async function runSide(
  name: OperationName,
  file: OwnFile,
  options: Parameters<typeof checkOwnInput>[2],
  flags: Flags,
  { meet, record, reporter }: { meet: () => Promise<Channel>; record: Recorder; reporter: Reporter },
): Promise<PairResult> {
  const call = await loadCall(name, flags);
  const withValues = {
    ...options,
    ...valueOptions(name, flags, file.selection),
    ...labelOptions(file, flags),
  };
  const entries = entriesOf(file, flags);
  await checkOwnInput(call, file, withValues);
  if (flags.announcedSize !== undefined) await rehearseTotals(call, file, withValues, flags);
  return record(async (noteTerms) => {
    const onTerms = (terms: PairTerms): Promise<void> => {
      if (name === 'totals') reporter.summary(describeTerms(terms));
      return noteTerms(terms);
    };
    const channel = await meet();
    try {
      return await call(channel, entries, { ...withValues, onTerms });
    } finally {
      channel.close();
    }
  });
}

export const pair: CommandSpec<Flags> = {
  define(command) {
    command
      .summary('run one operation with another party')
      .description(
        'Run one operation with another party. One side listens, or waits at a relay, and prints a secret URL on the first line of standard error. The other connects to it.',
      )
      .addArgument(new Argument('<operation>', 'see below').choices(Object.keys(OPERATIONS)))
      .argument('<file>', 'a list, CSV, JSON Lines or xlsx file, or - for standard input')
      .optionsGroup('The two sides:')
      .addOption(
        choice('--as <role>', 'the receiver learns the result', ['sender', 'receiver']).makeOptionMandatory(),
      );
    addMeetingFlags(command);
    command
      .addOption(securityOption())
      .option('-m, --method <method>', 'default: auto; one side may name it')
      .option('--mutual', 'tell the sender the result too; both sides must set it')
      .option('--bandwidth <mbit>', 'the link that auto plans for, in Mbit/s; default: 100', positive)
      .option('--max-peer-items <n>', 'refuse a larger set on the other side', integer());
    addLabelFlags(command);
    command
      .optionsGroup('Values:')
      .option('--value <column>', 'a column of numbers; may be repeated', repeated)
      .option('--decimals <n>', 'how many decimals the values may have; default: 0', integer(0, 18))
      .addOption(choice('--decimal-mark <mark>', 'where no number shows it', ['.', ',']))
      .addOption(choice('--repeats <rule>', "how a repeated key's values combine", ['sum', 'max', 'min']))
      .addOption(choice('--value-bits <n>', 'predicate: 32 is faster; default: 64', ['32', '64']))
      .option(
        '--where <condition>',
        "predicate: such as 'spend>100' or 'age<18 or age>=65'; all must hold",
        repeated,
      )
      .option('--where-file <file>', 'the same, one a line')
      .option('--items', 'shares: share the keys too; both sides must set it');
    addTotalsFlags(command);
    addFileFlags(command);
    addMatchFlag(command);
    addResultFlags(command);
    return command
      .addHelpText('after', OPERATIONS_HELP)
      .addHelpText('after', SECURITY_HELP)
      .addHelpText(
        'after',
        examples(
          'veilset pair intersection members.csv --as sender --security malicious --match email=Email --match phone=Mobile --label Tier --listen 9000',
          'veilset pair sum sales.csv --as sender --column email:email --value spend --decimals 2 --listen 9000 --host 0.0.0.0',
          "veilset pair sum audience.txt --as receiver --normalize email --connect 'ws://…#…'",
          'veilset pair totals sales.csv --as sender --match email=Email --match phone=Phone --value spend --epsilon 1 --clamp spend=0..500 --announced-size 50000 --ledger acme.jsonl --budget 4 --listen 9000',
          "veilset pair predicate audience.txt --as receiver --where 'spend>100' --where 'spend<=500' --listen 0",
        ),
      );
  },

  async run([operation, path], flags, context) {
    const name = operation as OperationName;
    const { method, mutual, bandwidth, maxPeerItems, items, value: values, decimals, decimalMark } = flags;
    const where = await readWhere(flags);
    checkFlags(name, flags, where !== undefined);
    checkTotalsFlags(name === 'totals', flags);
    checkLabelFlags(name === 'intersection' && flags.as === 'sender', flags);
    const security = securityFor(name, flags);
    const release = totalsOptions(flags);
    const columns = parseKeyColumns(flags);
    const { meet, announce } = await planMeeting(flags, context);
    const record = await openLedger(
      flags,
      { operation: name, role: flags.as, epsilon: flags.epsilon },
      context,
    );
    const write = await openOutput(flags.out, [path, flags.ledger], context);

    const getsMatches =
      (name === 'intersection' || name === 'predicate') && (flags.as === 'receiver' || mutual === true);
    const needsRows = !flags.json && (getsMatches || name === 'private-id');
    // A blank adds nothing to a sum, but is not 0 to a comparison.
    const blankValues = name === 'predicate' || (flags.repeats ?? 'sum') !== 'sum' ? 'skip' : 'zero';
    // The noise covers what one record adds, and not a change in how the others are read.
    const assumePoint = flags.epsilon === undefined;
    // A ledger may yet refuse the run, and nobody is to be invited to that.
    const whenNearlyRead = flags.ledger === undefined ? announce : undefined;
    const file = await readOwnFile(
      path,
      flags,
      columns,
      {
        needsRows,
        whenNearlyRead,
        labels: flags.label,
        values,
        decimals,
        decimalMark,
        assumePoint,
        blankValues,
      },
      context,
    );
    const { zeroed } = file.selection;
    if (zeroed > 0)
      context.reporter.warn(`${plural(zeroed, 'blank value counts', 'blank values count')} as 0.`);

    const normalize = columns.match?.kinds ?? columns.normalize;
    const options = {
      ...file.runOptions,
      normalize,
      security,
      method,
      mutual,
      bandwidth,
      maxPeerItems,
      ...(items && { items }),
      ...(where && { where }),
      ...release,
    };
    const result = await runSide(name, file, options, flags, {
      meet,
      record,
      reporter: context.reporter,
    }).catch((error: unknown) => Promise.reject(file.explain(error)));
    const { lines, summary, common } = present(file, result);
    await write(flags.json ? jsonLine(byDataRow(file, result)) : lines);
    file.report(common, normalize);
    const secured = describeSecurity(name, result.stats.security, security);
    context.reporter.summary(`${summary} (${formatStats(result.stats)}). ${secured}`);
  },
};
