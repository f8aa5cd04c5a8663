import { ELEMENT_BYTES } from '../../blocks/group/index.ts';
import { dhSender } from '../methods/dh/sender.ts';
import type { SenderMethod } from '../methods/method.ts';
import { type Settings, tuningOf } from '../settings.ts';

/** What an `fhe` query counts as at least, so that small sets decide without loading it. */
const LEAST_FHE_BYTES = 100_000;
const FHE_QUERIES = 10;

export async function senderMethod({
  method,
  prefixBits,
}: Pick<Settings, 'method' | 'prefixBits'>): Promise<SenderMethod> {
  if (method === 'dh') return dhSender(prefixBits);
  if (method === 'fhe') return (await import('../methods/fhe/sender.ts')).fheSender;
  return (await import('../methods/fhe-direct/sender.ts')).fheDirectSender;
}

/** `auto`: `dh`, unless its download exceeds ten `fhe` queries. */
export async function chooseMethod(size: number, settings: Settings): Promise<'dh' | 'fhe'> {
  const tuning = tuningOf(settings);
  const download = dhSender(0).traffic(size, tuning);
  if (settings.prefixBits > 0 || download <= FHE_QUERIES * LEAST_FHE_BYTES) return 'dh';
  const fhe = await senderMethod({ method: 'fhe', prefixBits: 0 });
  const query = fhe.traffic(size, tuning) + 2 * ELEMENT_BYTES * tuning.querySize;
  return download > FHE_QUERIES * query ? 'fhe' : 'dh';
}

/** Refuses a set that is known to be too large, before the long work on its items. */
export async function checkFits(size: number, settings: Settings): Promise<void> {
  (await senderMethod(settings)).checkFits?.(size, tuningOf(settings));
}
