import type { Command } from 'commander';
import { PsiError } from '../runtime/index.ts';

export const EXIT = { success: 0, failure: 1, usage: 2, interrupted: 130 } as const;

const OTHER_SPELLINGS: Readonly<Record<string, string>> = {
  columns: '--column',
  'encoding: bytes': '--encoding bytes',
  match: '--match',
  'header: false': '--no-header',
  values: '--value',
};

/** How the library and the table reader mention an option. A plain word counts only after a verb, since it may be a column's name. */
const MENTION =
  /`([\w: ]+)`|["']?\b([a-z]+(?:[A-Z][a-z]+)+)\b["']?|(?<=\b(?:option|[Ss]et|same|[Dd]rop|[Rr]aise|differ in) )["']([a-z]+)["']/g;

export function usage(message: string): PsiError {
  return new PsiError('INVALID_INPUT', message);
}

/** Turns the options that a message names into the command's flags. */
export function withFlags(message: string, command: Command): string {
  return message.replace(MENTION, (mention: string, ...groups: (string | undefined)[]) => {
    const name = groups[0] ?? groups[1] ?? groups[2] ?? '';
    const flag = command.options.find((option) => option.attributeName() === name)?.long;
    return flag ?? (Object.hasOwn(OTHER_SPELLINGS, name) ? OTHER_SPELLINGS[name] : mention);
  });
}

/** Names the row, where the library names a position among the keys. */
export function atRow(error: unknown, file: string, rowOf: (position: number) => number): unknown {
  if (!(error instanceof PsiError) || error.code !== 'INVALID_INPUT' || error.index === undefined)
    return error;
  const message = error.message
    .replace(/\b(?:items|keys|entries|add|remove)\[\d+\](?:\.(\S+))?/, (_, kind) =>
      kind ? `the ${kind} key` : 'the key',
    )
    .replace(/^Entry \d+/, 'this row')
    .replace(/^The /, 'the ');
  return usage(`${file}, row ${rowOf(error.index)}: ${message}`);
}

export function describeFailure(error: unknown, debug: boolean): string {
  if (debug && error instanceof Error && error.stack) return error.stack;
  if (error instanceof PsiError)
    return error.code === 'INVALID_INPUT' ? error.message : `${error.message} (${error.code})`;
  if (error instanceof Error && 'syscall' in error) return error.message;
  return `${String(error)}\nThis is unexpected. Run again with VEILSET_DEBUG=1 for a stack trace, and report it.`;
}
