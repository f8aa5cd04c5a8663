import { isKinds, listKinds, listNormalizers } from '../../blocks/keys/index.ts';
import { describeSender, loadForServing, methodsOf } from '../../lookup/internal.ts';
import { loadFileForServing } from '../../node/set-file.ts';
import type { CommandSpec } from '../context.ts';
import { describeFirstVisit } from '../first-visit.ts';
import { addResultFlags, examples, type ResultFlags } from '../flags.ts';
import { openInput } from '../input.ts';
import { jsonLine } from '../json.ts';
import { openOutput } from '../output.ts';
import { isPublished } from '../set-location.ts';

type Description = ReturnType<typeof describeSender>;

function toLines(set: Description, download: string): string[] {
  const { normalize, falsePositiveRate, suite, cursor } = set;
  const exponent = Math.log2(falsePositiveRate);
  const facts = {
    method: methodsOf(set).join(', '),
    ...(suite && { suite }),
    size: set.size,
    normalize: isKinds(normalize)
      ? listKinds(normalize)
          .map(([kind, names]) => `${kind}=${names.join('+')}`)
          .join(', ')
      : listNormalizers(normalize).join(', '),
    'label-bytes': set.labelBytes,
    'query-size': set.querySize,
    'false-positive-rate': Number.isInteger(exponent) ? `2^${exponent}` : falsePositiveRate,
    'prefix-bits': set.prefixBits,
    'first-visit': `${download} to download, for one item`,
    version: set.version,
    'public-key': set.publicKey ?? 'none',
    ...(cursor !== undefined && { cursor: JSON.stringify(cursor) }),
  };
  return Object.entries(facts).map(([name, value]) => `${name.padEnd(21)}${value}\n`);
}

export const inspect: CommandSpec<ResultFlags> = {
  define(command) {
    command
      .summary('check a set, and describe it')
      .description(
        'Check a set, and print its size, settings, version and public key. Its items and its secret key are never shown.',
      )
      .argument('<set>', 'a saved set, s3://bucket/name, a directory, or - for standard input');
    addResultFlags(command);
    return command.addHelpText(
      'after',
      examples('veilset inspect members.set', 'veilset inspect members.set --json | jq -r .publicKey'),
    );
  },

  async run([location], flags, context) {
    const write = await openOutput(flags.out, [location], context);
    context.reporter.progress({ phase: 'loading', done: 0 });
    const sender = (await isPublished(location))
      ? await (await import('../../cluster/open-sender.ts')).openSender(location)
      : await (location === '-'
          ? loadForServing((await openInput(location, context)).chunks())
          : loadFileForServing(location));
    context.defer(() => sender.close());
    const description = describeSender(sender);
    const { download, hint } = await describeFirstVisit(description, description.size);
    await write(flags.json ? jsonLine(description) : toLines(description, download));
    if (hint) context.reporter.summary(hint);
  },
};
