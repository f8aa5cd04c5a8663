import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import {
  configure,
  deferred,
  ignore,
  MAX_PRECOMPUTE_BYTES,
  onAbort,
  PsiError,
  within,
} from '../runtime/index.ts';
import { inspect } from './commands/inspect.ts';
import { pair } from './commands/pair.ts';
import { prepare } from './commands/prepare.ts';
import { query } from './commands/query.ts';
import { relay } from './commands/relay.ts';
import { serve } from './commands/serve.ts';
import { update } from './commands/update.ts';
import { worker } from './commands/worker.ts';
import type { CommandSpec, Context } from './context.ts';
import { describeFailure, EXIT, withFlags } from './errors.ts';
import { examples, integer } from './flags.ts';
import { Reporter } from './reporter.ts';
import type { Surroundings } from './surroundings.ts';

const COMMANDS: Readonly<Record<string, CommandSpec<never>>> = {
  prepare,
  serve,
  query,
  update,
  inspect,
  pair,
  relay,
  worker,
};

/** The commands that connect to a server, a peer or a relay. */
const DIALING = ['query', 'pair'];

/** How long an interrupted command may take to tell its peer and tidy up. */
const TIDY_MS = 500;

/** Runs a command to its end. One that is interrupted is not waited for long, unless it is a service. */
async function execute(
  spec: CommandSpec<never>,
  command: Command,
  surroundings: Surroundings,
): Promise<number> {
  const { signal, env } = surroundings;
  const flags = command.opts<{
    quiet?: boolean;
    threads?: number;
    precomputeBytes?: number;
    proxy?: string;
  }>();
  const reporter = new Reporter(surroundings, flags.quiet === true, (message) => withFlags(message, command));
  const releases: (() => unknown)[] = [];
  const stopped = deferred();
  const stopListening = onAbort(signal, () => stopped.resolve());
  let isService = false;

  const context: Context = {
    ...surroundings,
    reporter,
    defer: (release) => releases.unshift(release),
    typedIn: (group) =>
      command.options
        .filter(
          (option) =>
            option.helpGroupHeading === group &&
            command.getOptionValueSource(option.attributeName()) === 'cli',
        )
        .map(({ long }) => long as string),
    untilStopped() {
      isService = true;
      return stopped.promise;
    },
  };
  const run = async (): Promise<number> => {
    try {
      if (flags.threads !== undefined) configure({ threads: flags.threads });
      if (flags.precomputeBytes !== undefined) configure({ precomputeBytes: flags.precomputeBytes });
      if (flags.proxy !== undefined) configure({ proxy: flags.proxy });
      await spec.run(command.processedArgs, flags as never, context);
      // Work that was done before it noticed the signal must still stop the script around it.
      return signal.aborted && !isService ? EXIT.interrupted : EXIT.success;
    } catch (error) {
      if (signal.aborted) return EXIT.interrupted;
      reporter.fail(describeFailure(error, Boolean(env.VEILSET_DEBUG)));
      return error instanceof PsiError && error.code === 'INVALID_INPUT' ? EXIT.usage : EXIT.failure;
    } finally {
      for (const release of releases) await Promise.resolve().then(release).catch(ignore);
    }
  };
  const running = run();
  const cutShort = stopped.promise.then(() =>
    isService ? running : within<number>(running, TIDY_MS, () => EXIT.interrupted),
  );
  const status = await Promise.race([running, cutShort]);
  stopListening();
  reporter.endProgress();
  return status;
}

export function createProgram({ stdout, stderr }: Pick<Surroundings, 'stdout' | 'stderr'>): Command {
  const program = new Command('veilset')
    .description(
      'Private set intersection: two parties learn what their sets share, and nothing else but their sizes.',
    )
    .version(manifest.version)
    .exitOverride()
    .configureOutput({ writeOut: (text) => stdout.write(text), writeErr: (text) => stderr.write(text) })
    .showHelpAfterError('Add --help to see the usage.')
    .addHelpText(
      'after',
      examples(
        'veilset serve members.txt --normalize email',
        'veilset query ws://localhost:8080 contacts.csv --column email',
        'veilset pair cardinality ours.csv --column id --as receiver --listen 9000',
        'veilset help pair',
      ),
    );
  for (const [name, spec] of Object.entries(COMMANDS)) {
    const command = spec
      .define(program.command(name))
      .optionsGroup('Options:')
      .option('--threads <n>', 'default: all cores', integer(0, 256))
      .option('-q, --quiet', 'show no progress and no summary');
    if (name === 'serve') {
      const use = 'memory that makes answers by fhe quicker; default: 2^28';
      command.option('--precompute-bytes <n>', use, integer(0, MAX_PRECOMPUTE_BYTES));
    }
    if (DIALING.includes(name)) {
      command.option('--proxy <url>', 'connect through this HTTP proxy, or "env" to follow HTTPS_PROXY');
    }
  }
  return program;
}

/** Runs a command line, and gives its exit status. */
export async function runCommand(words: readonly string[], surroundings: Surroundings): Promise<number> {
  const program = createProgram(surroundings);
  let status: number = EXIT.success;
  for (const command of program.commands) {
    command.action(async () => {
      status = await execute(COMMANDS[command.name()], command, surroundings);
    });
  }
  try {
    await program.parseAsync(words, { from: 'user' });
    return status;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    return error.exitCode === 0 ? EXIT.success : EXIT.usage;
  }
}
