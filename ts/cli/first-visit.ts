// What `prepare` and `inspect` say about a client's first visit.
import { firstVisit, METHODS, methodsOf, type Settings, tuningOf } from '../lookup/internal.ts';
import { formatBytes } from './format.ts';

/** `download` is the amount for one item, and `hint` names a method that would take far less. */
export async function describeFirstVisit(
  settings: Settings,
  size: number,
): Promise<{ download: string; hint?: string }> {
  const methods = methodsOf(settings);
  const { downloadBytes, advised } = await firstVisit(methods, size, tuningOf(settings));
  const download = formatBytes(downloadBytes);
  if (!advised) return { download };
  const { method, bytes } = advised;
  const offered = METHODS[settings.method].ownIds ? [method] : [...methods, method];
  const hint = `hint: With --method ${offered.join(',')}, a query for one item takes ${formatBytes(bytes)} in all.`;
  return { download, hint };
}
