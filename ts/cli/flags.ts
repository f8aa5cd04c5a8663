// Parsers of flags' values, and the flags that several commands share.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { normalizerNames } from '../blocks/keys/index.ts';
import type { Normalizer } from '../runtime/index.ts';
import { TABLE_FORMATS, type TableFormat } from '../table/types.ts';

export function integer(least = 0, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const value = /^[\d^e_]+$/.test(text) ? toNumber(text) : Number.NaN;
    if (Number.isInteger(value) && value >= least && value <= most) return value;
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
    throw new InvalidArgumentError(`Give a whole number ${range}.`);
  };
}

export const port = integer(0, 65_535);

function toNumber(text: string): number {
  const exponent = /^2\^(-?\d+)$/.exec(text)?.[1];
  return exponent === undefined ? Number(text.replaceAll('_', '')) : 2 ** Number(exponent);
}

export function positive(text: string): number {
  const value = toNumber(text);
  if (value > 0 && Number.isFinite(value)) return value;
  throw new InvalidArgumentError('Give a number above 0, such as 2.5, 1e-9 or 2^-40.');
}

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** For values that hold no comma: the flag may be repeated, or list several. */
export function listed(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').map((value) => value.trim())];
}

export function choice(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).choices(choices);
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}

export interface FileFlags {
  column?: string[];
  match?: string[];
  normalize?: Normalizer;
  country?: string;
  dateOrder?: 'dmy' | 'mdy';
  missing?: string[];
  sheet?: string;
  visibleRows?: boolean;
  header?: boolean;
  format?: TableFormat;
  separator?: string;
  encoding?: string;
}

export const FILE_GROUP = 'Reading the file:';
export const CLUSTER_GROUP = 'On many machines:';

export function addFileFlags(command: Command, normalizeDefault = 'text'): void {
  command
    .optionsGroup(FILE_GROUP)
    .option(
      '-c, --column <name[:normalizer]>',
      "the key's column, by name or number; repeat it for a compound key",
      repeated,
    )
    .addOption(
      choice(
        '--normalize <normalizer>',
        `how keys are spelled alike; default: ${normalizeDefault}`,
        normalizerNames(),
      ),
    )
    .option('--country <code>', 'where national phone numbers are from, such as US')
    .addOption(choice('--date-order <order>', 'how this file writes 03/04/1980', ['dmy', 'mdy']))
    .option(
      '--missing <list>',
      'the cells that mean "no value", or "" for none; default: NULL, NaN, NA, \\N and the like',
      listed,
    )
    .option('--sheet <name>', "a workbook's sheet, by name or number")
    .option('--visible-rows', "leave out a sheet's hidden rows, such as those that a filter hides")
    .option('--header', 'the first row names the columns')
    .option('--no-header', 'the first row holds data')
    .addOption(choice('--format <format>', 'default: detected', TABLE_FORMATS))
    .option('--separator <text>', 'between cells, or "tab"; default: detected', (text) =>
      /^(?:tab|\\t)$/.test(text) ? '\t' : text,
    )
    .option(
      '--encoding <name>',
      'such as shift_jis, or "bytes" for raw lines; default: UTF-8, UTF-16 or Windows-1252',
    );
}

/** For a command that takes records. Call it right after `addFileFlags`. */
export function addMatchFlag(command: Command): void {
  command.option(
    '--match <kind=column[:normalizer]>',
    'match on any of several kinds of key, the first first; + joins the parts of a compound key',
    repeated,
  );
}

export interface ResultFlags {
  out?: string;
  json?: boolean;
}

export function addResultFlags(command: Command): void {
  command
    .optionsGroup('The result:')
    .option('-o, --out <file>', 'write it there, not to standard output')
    .option('--json', "print the library's result object");
}
