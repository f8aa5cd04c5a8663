import { count, duration, plural, quoted, size } from '../common/format.ts';
import { chosenKeys, titleOf } from '../common/key-types.ts';
import type { Matching, Preview } from '../common/model.ts';
import type { Comparison } from '../worker/compare.ts';
import { disclose } from './disclosure.ts';
import type { Plan } from './plan.ts';

/** The result in one sentence. Matches are rows of one's own list, and totals count people. */
export function headlineOf({ matches, rows, totals, terms }: Comparison): string {
  if (matches)
    return `${count(matches.total)} of your ${plural(rows, 'row')} ${matches.total === 1 ? 'is' : 'are'} on their list too`;
  if (!totals) return 'Done. The other side has the result';
  if (!totals.released)
    return `Fewer than ${plural(terms.minCount ?? 1, 'person matches', 'people match')}, so the totals stay hidden`;
  if (totals.count === undefined) return 'Here are the totals. The other side hides the count';
  return `${totals.isNoisy ? 'About ' : ''}${plural(totals.count, 'person is', 'people are')} on both lists`;
}

export interface Run {
  plan: Plan;
  preview: Preview;
  matching: Matching;
  /** Its host only. The invitation holds a secret. */
  relay: string;
  finished: Date;
  result: Comparison;
}

/** A record of one run, to be filed. It holds no row of either list. */
export function receiptOf({ plan, preview, matching, relay, finished, result }: Run): File {
  const { you, they, caveat } = disclose(plan);
  const { stats, rows, skippedRows, totals, terms } = result;
  const bullets = (lines: readonly string[]): string[] => lines.map((line) => `  - ${line}`);
  const keys = matching.rules.flatMap((rule) =>
    chosenKeys(rule).map((key) => `${titleOf(rule.normalize)}: ${quoted(key)}`),
  );
  const lines = [
    'Receipt for a private comparison with veilset',
    '',
    `Finished: ${finished.toISOString()}`,
    `Page: ${location.origin}${location.pathname}`,
    `Relay: ${relay}`,
    `Your file: ${preview.fileName}${preview.sheet ? `, sheet ${preview.sheet}` : ''}`,
    `Your rows: ${count(rows)}, of which skipped: ${count(skippedRows)}`,
    `Their entries: ${count(plan.receives ? terms.senderSize : terms.receiverSize)}`,
    'Matched by:',
    ...bullets(keys),
    '',
    `Result: ${headlineOf(result)}.`,
    ...bullets(totals?.sums.map(({ name, value }) => `Sum of ${name}: ${value}`) ?? []),
    'You learned:',
    ...bullets(you),
    'They learned:',
    ...bullets(they),
    caveat,
    '',
    `Protocol: ${stats.method}, with ${stats.security} security`,
    `Cost: ${duration(stats.ms)}, ${size(stats.bytesSent)} sent, ${size(stats.bytesReceived)} received`,
    'Your browser wrote this receipt. The other side has not signed it.',
  ];
  return new File(
    ['\ufeff', lines.join('\r\n'), '\r\n'],
    `receipt-${finished.toISOString().slice(0, 10)}.txt`,
  );
}
