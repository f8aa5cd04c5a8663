// Sets for the benchmarks of `pir` that are too large to put through the OPRF: random ids fill them up.
import { randomFillSync } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { search } from '../../ts/blocks/loop.ts';
import { Sender } from '../../ts/index.ts';
import { senderFromTables, stateOf, tuningOf } from '../../ts/lookup/internal.ts';
import { Parameters } from '../../ts/lookup/methods/pir/plan.ts';
import { requirePlan } from '../../ts/lookup/methods/pir/planner.ts';
import { pirSender } from '../../ts/lookup/methods/pir/sender.ts';
import { ID_BYTES, PREFIX_END, prefixAt, Records } from '../../ts/lookup/set/records.ts';
import { type RecordReader, readerOf } from '../../ts/lookup/set/stream.ts';
import { viewOf, withRun } from '../../ts/runtime/index.ts';
import { addresses } from '../harness/measure.ts';
import { inTemporaryFolder } from './service.ts';

export const REAL_ITEMS = 2 ** 16;
const BLOCK_RECORDS = 2 ** 16;

/** The gaps between sorted uniform numbers are exponential. */
const GAPS = Float64Array.from({ length: 2 ** 16 }, (_, at) => -Math.log((at + 0.5) / 2 ** 16));

/** The sorted ids of one of 2^bits equal ranges. Real ones take the places of random ones. */
function blockOf(real: Records, bits: number, index: number): Uint8Array {
  const ids = randomFillSync(new Uint8Array(BLOCK_RECORDS * ID_BYTES));
  const [view, draws] = [viewOf(ids), new Uint16Array(ids.buffer)];
  let total = 1;
  for (let at = 0; at < draws.length; at += ID_BYTES / 2) total += GAPS[draws[at]];
  const width = PREFIX_END / 2 ** bits;
  for (let at = 0, position = index * width; at < ids.length; at += ID_BYTES) {
    position += GAPS[draws[at / 2]] * (width / total);
    view.setUint32(at, position);
    view.setUint16(at + 4, (position - Math.floor(position)) * 2 ** 16);
  }
  const own = Buffer.concat(real.range(bits, index));
  for (let from = 0, last = -1; from < own.length; from += ID_BYTES) {
    const rank = search(BLOCK_RECORDS, (at) => prefixAt(ids, at * ID_BYTES) >= prefixAt(own, from));
    last = Math.min(Math.max(rank, last + 1), BLOCK_RECORDS - (own.length - from) / ID_BYTES);
    ids.set(own.subarray(from, from + ID_BYTES), last * ID_BYTES);
  }
  return ids;
}

/** `size` records in all, a power of two. They are made as they are read. */
export function paddedRecords(real: Records, size: number): RecordReader {
  const bits = Math.log2(size / BLOCK_RECORDS);
  const blocks = new Map<number, Uint8Array>();
  const indexOf = (prefix: number): number =>
    Math.min(Math.max(0, prefix), PREFIX_END - 1) / 2 ** (32 - bits);
  return {
    stride: ID_BYTES,
    read(start, end) {
      const first = Math.floor(indexOf(start));
      for (const index of blocks.keys()) if (index < first) blocks.delete(index);
      for (let index = first; index <= indexOf(end); index++) {
        if (!blocks.has(index)) blocks.set(index, blockOf(real, bits, index));
      }
      return readerOf(new Records(ID_BYTES, [...blocks.values()])).read(start, end);
    },
  };
}

export function realSender(count: number, prefixBits = 0): Promise<Sender> {
  return Sender.create(addresses(count), { method: 'pir', prefixBits });
}

/** Holds the table alone, as a server of a saved set does. */
export async function paddedSender(real: Sender, size: number): Promise<Sender> {
  const { key, settings, local } = stateOf(real);
  const tuning = tuningOf(settings);
  const parameters = Parameters.encode(requirePlan(size, tuning));
  const records = paddedRecords(local.records, size);
  const table = await withRun({}, (run) => pirSender.fromStream!(run, size, tuning, parameters, records));
  return senderFromTables({ key, settings, size, digest: local.digest }, () => table);
}

/** The folder that `VEILSET_BENCH_SET` names, where prepared sets are kept between runs, or else a temporary one. */
export async function inSetFolder(work: (folder: string) => Promise<void>): Promise<void> {
  const folder = process.env.VEILSET_BENCH_SET;
  if (folder === undefined) return inTemporaryFolder(work);
  await mkdir(folder, { recursive: true });
  return work(folder);
}
