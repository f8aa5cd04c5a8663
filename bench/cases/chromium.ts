import { openTab, type Tab } from '../../test/browser/harness/tab.ts';
import { format } from '../harness/measure.ts';
import type { Row } from '../harness/suite.ts';

/** What bench/cases/page.js returns. */
export interface PageTiming {
  ms: number;
  blockedMs: number;
  found: number;
  bytes: number;
}

export const PAGES = [
  { name: 'ordinary page', isolated: false },
  { name: 'isolated page', isolated: true },
] as const;

/** Opens Chromium on the built package, for as long as `work` takes. */
export async function inChromium(work: (tab: Tab) => Promise<void>): Promise<void> {
  const tab = await openTab('chromium', 'bench/cases/page.js');
  await work(tab).finally(() => tab.close());
}

export function blockingRow(name: string, { ms, bytes, blockedMs }: PageTiming): Row {
  return {
    name,
    measured: `${format.time(ms)}, ${format.bytes(bytes)}; longest block ${format.time(blockedMs)}`,
    target: 'block at most 50 ms',
    met: blockedMs <= 50,
  };
}
