// Random ids stand in for OPRF outputs, so that a table costs no curve arithmetic.
import type { Tuning } from '../../ts/lookup/methods/method.ts';
import { ID_BYTES, PREFIX_END, Records } from '../../ts/lookup/set/records.ts';
import { randomBytes, viewOf } from '../../ts/runtime/index.ts';

export const TUNING: Tuning = { querySize: 1024, falsePositiveRate: 2 ** -40, sealedBytes: 0, prefixBits: 0 };

export function randomRecords(count: number): Records {
  const ids = randomBytes(count * ID_BYTES);
  const view = viewOf(ids);
  for (let i = 0; i < count; i++) view.setUint32(i * ID_BYTES, i * Math.floor(PREFIX_END / count));
  return new Records(ID_BYTES, [ids]);
}
