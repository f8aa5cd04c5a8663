import { KeyList } from '../../ts/blocks/keys/index.ts';
import { prtyShape } from '../../ts/blocks/prty/index.ts';
import { intersection } from '../../ts/pair/intersection/index.ts';
import { channelPair } from '../../ts/wire/index.ts';
import { describeWork, floorOf } from '../cases/random-ot.ts';
import { addresses, check } from '../harness/measure.ts';
import type { HotPath, Prepared } from './hot-path.ts';

const KEYS = 2 ** 18;
const { shards, rows } = prtyShape({ receiverSize: KEYS, valueBytes: 16, checked: true });
/** A row takes a bit of 16 streams for each of 256 positions on one side, and of 15 on the other. */
const STREAM_BYTES_A_ROW = (256 * 31) / 8;
/** A side hashes a key to its digest, to its band, and in three blocks to its output. */
const WORK = { hashes: 2 * 5, streamBytes: ((shards * rows) / KEYS) * STREAM_BYTES_A_ROW };

function keysFrom(first: number): KeyList {
  const keys = new KeyList();
  keys.add([...addresses(KEYS, first)]);
  return keys;
}

export const path: HotPath = {
  title: '`prty`: a whole intersection of 2^18 keys a side',
  unit: 'a key',
  floor: `${describeWork(WORK)}. The base OTs, the store, the check and the sorting are not counted.`,
  async prepare(run): Promise<Prepared> {
    const [theirs, mine] = [keysFrom(0), keysFrom(KEYS / 2)];
    async function work(): Promise<void> {
      const [a, b] = channelPair();
      const [, { matches }] = await Promise.all([
        intersection.send(a, theirs, { method: 'prty' }),
        intersection.receive(b, mine),
      ]);
      check(matches.length === KEYS / 2, 'prty');
    }
    return { units: KEYS, work, floorMs: () => floorOf(run, WORK) };
  },
};
