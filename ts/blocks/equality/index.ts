// Batched equality tests from the batched OPRF (Garimella et al. 2021, section 3.4 and Figure 4).
// The receiver learns which of its rows equal the sender's, and the sender nothing.

import { rowsEqual, rowsWiden } from '#kernels/switching';
import type { Run } from '../../runtime/index.ts';
import { expect, message, type Role, send } from '../../wire/index.ts';
import { bitRange, bytesForBits } from '../bits.ts';
import { batchedOprfReceiver, batchedOprfSender } from '../ot/index.ts';

const Tags = message.raw('equality.tags');

const ROUND_ROWS = 1 << 16;

export interface EqualityShape {
  readonly count: number;
  /** Bytes in a row, and in a tag: from 8 to 16. Unequal rows pass with probability 2^(-8 width). */
  readonly width: number;
}

async function widen(
  run: Run,
  rows: Uint8Array,
  width: number,
  start: number,
  end: number,
): Promise<Uint8Array> {
  const some = rows.subarray(start * width, end * width);
  return (await rowsWiden(run, { rows: some, count: end - start, width })).out;
}

export async function* sendEquality(run: Run, { count, width }: EqualityShape, rows: Uint8Array): Role<void> {
  const oprf = yield* batchedOprfSender(run, count);
  const tags = new Uint8Array(count * width);
  const ascending = new Uint32Array(Math.min(count, ROUND_ROWS)).map((_, row) => row);
  for (let start = 0; start < count; start += ROUND_ROWS) {
    const end = Math.min(count, start + ROUND_ROWS);
    const keys = yield* oprf.extend(end - start);
    const inputs = await widen(run, rows, width, start, end);
    tags.set(
      await keys.evaluate({ rows: ascending.subarray(0, end - start), inputs, bytes: width }),
      start * width,
    );
    keys.free();
    run.wipe(inputs);
    run.progress('comparing', end, count);
  }
  yield* send(Tags, tags);
}

/** Returns a bit for each row. */
export async function* receiveEquality(
  run: Run,
  { count, width }: EqualityShape,
  rows: Uint8Array,
): Role<Uint8Array> {
  const oprf = yield* batchedOprfReceiver(run, count);
  const own = run.secret(new Uint8Array(count * width));
  for (let start = 0; start < count; start += ROUND_ROWS) {
    const end = Math.min(count, start + ROUND_ROWS);
    const widened = await widen(run, rows, width, start, end);
    const outputs = yield* oprf.extend(widened, width);
    own.set(outputs, start * width);
    run.wipe(widened, outputs);
    run.progress('comparing', end, count);
  }
  const theirs = yield* expect(Tags, { exactly: own.length });
  const equal = new Uint8Array(bytesForBits(count));
  await run.each(count, ROUND_ROWS, (start, end) => {
    const [a, b] = [own, theirs].map((tags) => tags.subarray(start * width, end * width));
    return rowsEqual(run, { a, b, count: end - start, width, bits: bitRange(equal, start, end) });
  });
  return equal;
}
