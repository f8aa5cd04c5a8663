import {
  checkOptions,
  type Key,
  type Normalize,
  PsiError,
  RUN_OPTIONS,
  type RunOptions,
} from '../../runtime/index.ts';
import { decodeKey } from './encoding.ts';
import { loadRules } from './normalizers.ts';
import { LATEST_RULES } from './rules.ts';
import { KeyWriter } from './writer.ts';

/**
 * What a normalizer makes of a key under today's rules, or null where it would skip the key.
 *
 * @example await normalizeKey('Ada <ADA@example.com>', 'email'); // 'ada@example.com'
 * @throws PsiError `INVALID_INPUT` for a malformed key or option, and for a date that needs `dateOrder`.
 */
export async function normalizeKey(
  key: Key,
  normalize: Normalize,
  options?: Pick<RunOptions, 'country' | 'dateOrder'>,
): Promise<Key | null> {
  const checked = checkOptions(options, { country: RUN_OPTIONS.country, dateOrder: RUN_OPTIONS.dateOrder });
  const rules = await loadRules({ ...checked, normalize, rulesVersion: LATEST_RULES });
  const writer = new KeyWriter(rules);
  const refusal = writer.write(key);
  if (refusal?.fatal) throw new PsiError('INVALID_INPUT', `The key ${refusal.reason}.`);
  if (refusal) return null;
  const given = [key].flat();
  const parts = [decodeKey(writer.take())]
    .flat()
    .map((part, at) => (rules[rules.length > 1 ? at : 0] ? part : given[at]));
  return Array.isArray(key) ? parts : parts[0];
}
