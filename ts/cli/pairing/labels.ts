// The sender's --label columns: how they become one label, and columns again beside the receiver's own.
import type { Command } from 'commander';
import { MAX_LABEL_BYTES, MappedList } from '../../blocks/keys/index.ts';
import type { LabelOptions } from '../../pair/index.ts';
import { type Item, type Key, type Match, PsiError, type Source } from '../../runtime/index.ts';
import { usage } from '../errors.ts';
import { integer, repeated } from '../flags.ts';
import { type LabelColumns, ONE_LABEL } from '../matches.ts';
import type { OwnFile } from '../own-file.ts';

export interface LabelFlags {
  label?: string[];
  labelBytes?: number;
}

export function addLabelFlags(command: Command): void {
  command
    .optionsGroup("Labels, from an intersection's sender:")
    .option('--label <column>', 'a column that the receiver gets with each match; may be repeated', repeated)
    .option(
      '--label-bytes <n>',
      "the public length of a row's labels together; default: the longest, rounded up to 16",
      integer(1, MAX_LABEL_BYTES),
    );
}

export function checkLabelFlags(sendsIntersection: boolean, { label, labelBytes }: LabelFlags): void {
  if (label && !sendsIntersection) throw usage('--label is for the sender of intersection.');
  if (labelBytes !== undefined && !label) throw usage('--label-bytes is for the side with --label.');
}

/** A column that was given by its number is announced by its name, where the file has names. */
export function labelOptions({ header }: OwnFile, { label, labelBytes }: LabelFlags): LabelOptions {
  const nameOf = (column: string): string =>
    /^\d+$/.test(column) && !header?.includes(column) ? (header?.[Number(column) - 1] ?? 'label') : column;
  return label ? { labelColumns: label.map(nameOf), labelBytes } : {};
}

/** The file's keys or records, each with its label if there is --label. Refuses a long one before anybody waits. */
export function entriesOf(
  { selection }: OwnFile,
  { label, labelBytes = MAX_LABEL_BYTES }: LabelFlags,
): Source<Key> {
  if (!label) return selection.keys;
  const labelAt = (position: number): string => {
    const cells = selection.labelsAt(position);
    return cells.length === 1 ? cells[0] : JSON.stringify(cells);
  };
  for (let index = 0; index < selection.count; index++) {
    const bytes = Buffer.byteLength(labelAt(index));
    if (bytes <= labelBytes) continue;
    const advice = bytes <= MAX_LABEL_BYTES ? 'Raise --label-bytes' : 'Shorten them';
    throw new PsiError('INVALID_INPUT', `The labels take ${bytes} bytes, and ${labelBytes} fit. ${advice}.`, {
      index,
    });
  }
  const keys = selection.keys as MappedList<Key>;
  const entries = new MappedList(selection.count, (position) => ({
    item: keys.at(position),
    label: labelAt(position),
  }));
  return entries as Source<unknown> as Source<Key>;
}

/** A label that is not the list that its sender announced goes whole into the first column. */
function splitLabel(label: Item, columns: number): readonly Item[] {
  if (columns === 1 || typeof label !== 'string') return [label];
  try {
    const cells: unknown = JSON.parse(label);
    const fits = Array.isArray(cells) && cells.length === columns;
    return fits && cells.every((cell) => typeof cell === 'string') ? cells : [label];
  } catch {
    return [label];
  }
}

/** The columns for the labels that came with the matches, if there were any. */
export function receivedLabels(
  matches: readonly Match[],
  names?: readonly string[],
): LabelColumns | undefined {
  if (names) return { names, split: (label) => splitLabel(label, names.length) };
  return matches.some(({ label }) => label !== undefined) ? ONE_LABEL : undefined;
}
