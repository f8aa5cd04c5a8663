// Each side's private input: its digests, padded to the announced size, and the sender's clamped values and noise.
import { NO_KEY } from '../../blocks/keys/index.ts';
import { forEachIndex } from '../../blocks/loop.ts';
import { concatBytes, keepLocal, PsiError, type Run, randomBytes } from '../../runtime/index.ts';
import { MAX_KEYS, type SenderInput } from '../opprf/index.ts';
import { areRepeats, DIGEST_BYTES, type KeySet, readWideColumns, type WideColumn } from '../session/index.ts';
import { type Scale, sampleNoise } from './noise.ts';
import { type Clamp, readClamps, type TotalsOptions, type TotalsReceiveOptions } from './options.ts';
import { noiseScales, type Release } from './terms.ts';

export interface SenderSide extends SenderInput {
  readonly release: Release;
}

/** The true size is what `announcedSize` hides, so the peer is not told of this error. */
function checkRoom({ index, count }: KeySet, announcedSize: number): void {
  const [size, things] = index.kinds ? [index.total - index.skipped, 'records'] : [count, 'distinct keys'];
  if (size <= announcedSize) return;
  const problem = `This side has ${size} ${things}, and announces ${announcedSize}.`;
  throw keepLocal(new PsiError('LIMIT', `${problem} Raise "announcedSize".`));
}

/** Each kind's digests. Padding is random, and so matches nothing. */
export function paddedDigests(keys: KeySet, { announcedSize }: TotalsReceiveOptions, run: Run): Uint8Array[] {
  const { lists } = keys.index;
  if (announcedSize === undefined) return lists.map(({ store }) => store.digests);
  checkRoom(keys, announcedSize);
  const sizes = lists.map(({ count }) => announcedSize * Math.max(1, Math.ceil(count / announcedSize)));
  if (sizes.reduce((total, size) => total + size) > MAX_KEYS) {
    const problem = `totals takes at most ${MAX_KEYS} keys a side, over all kinds and with their padding.`;
    throw new PsiError('LIMIT', `${problem} Lower "announcedSize", or split the set.`);
  }
  return lists.map(({ store, count }, list) => {
    const padding = run.secret(randomBytes((sizes[list] - count) * DIGEST_BYTES));
    return run.secret(concatBytes([store.digests, padding]));
  });
}

/** The bound on the noise counts on one key of each kind. The same key twice is one. */
function requireSingleKeys({ index }: KeySet): void {
  for (const [list, { positions, numbers }] of index.lists.entries()) {
    const second = positions.findIndex(
      (position, key) => key > 0 && position === positions[key - 1] && numbers[key] !== numbers[key - 1],
    );
    if (second < 0) continue;
    const at = positions[second];
    throw new PsiError(
      'INVALID_INPUT',
      `With noise, a record may have one key of each kind, and keys[${at}].${index.kinds?.[list]} is not the only one. Keep one, or make each a kind of its own.`,
      { index: at },
    );
  }
}

/** The distinct record of each of a kind's digests. Padding has none. */
function paddedOwners(run: Run, keys: KeySet, list: number, digests: Uint8Array): Uint32Array {
  const owners = run.secret(new Uint32Array(digests.length / DIGEST_BYTES).fill(NO_KEY));
  const positions = run.secret(keys.index.owners(list, areRepeats(keys)));
  for (let key = 0; key < positions.length; key++) {
    if (positions[key] !== NO_KEY) owners[key] = keys.records!.numbers[positions[key]];
  }
  return owners;
}

/** A value for each distinct record or bare key. */
function readValues(run: Run, keys: KeySet, options: TotalsOptions): WideColumn[] {
  const given = { ...options, values: options.values ?? {} };
  return readWideColumns(run, { ...keys, ...keys.records }, given, 'sum');
}

/** Repeats are merged by now, so that the clamp holds for a key or record, and not for each of its rows. */
async function clampValues(run: Run, { values, carries }: WideColumn, [low, high]: Clamp): Promise<void> {
  await forEachIndex(run, values.length, (row) => {
    const value = carries?.[row] ? BigInt(carries[row]) << 64n : values[row];
    values[row] = value < low ? low : value > high ? high : value;
  });
  carries?.fill(0);
}

async function sampleEach(run: Run, scales: readonly Scale[]): Promise<bigint[]> {
  const samples: bigint[] = [];
  for (const scale of scales) {
    samples.push(sampleNoise(scale));
    await run.yieldIfDue();
  }
  return samples;
}

export async function prepareSender(keys: KeySet, options: TotalsOptions, run: Run): Promise<SenderSide> {
  const { hideCount = false, minCount = 0 } = options;
  const ofRecords = keys.index.kinds !== undefined;
  const columns = readValues(run, keys, options);
  let release: Release = { columns, ofRecords, hideCount, minCount };
  if (options.noise) {
    requireSingleKeys(keys);
    const byName = readClamps(options);
    const clamps = columns.map(({ name }) => byName.get(name)!);
    for (const [at, column] of columns.entries()) await clampValues(run, column, clamps[at]);
    release = { ...release, noise: { epsilon: options.noise.epsilon, clamps } };
  }
  const digests = paddedDigests(keys, options, run);
  return {
    release,
    digests,
    owners: ofRecords ? digests.map((list, at) => paddedOwners(run, keys, at, list)) : undefined,
    rows: (keys.records ?? keys).count,
    columns,
    noise: await sampleEach(run, noiseScales(release, digests.length)),
  };
}
