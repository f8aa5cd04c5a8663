// The public entries of both releases, and the two ways to cast them.
import * as main from '../../ts/index.ts';
import * as node from '../../ts/node/index.ts';
import * as oprf from '../../ts/oprf.ts';
import * as pair from '../../ts/pair/index.ts';
import { firstRelease } from './first-release.ts';

export const today = { ...main, ...node, ...oprf, ...pair };
export const first: typeof today = Object.assign(
  {},
  ...['veilset', 'veilset/node', 'veilset/oprf', 'veilset/pair'].map(firstRelease),
);

/** For `describe.each`: a title, the release that sends, and the one that receives. */
export const ROLES = [
  ['the first release sends, today receives', first, today],
  ['today sends, the first release receives', today, first],
] as const;

/** The first thousand have four bytes, as `fhe-direct` needs. */
export const names = (count: number, from = 0) =>
  Array.from({ length: count }, (_, at) => `n${String(from + at).padStart(3, '0')}`);

export async function failureCode(running: Promise<unknown>) {
  return running.then(
    () => 'no failure',
    (error) => error.code ?? error,
  );
}
