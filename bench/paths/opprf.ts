import { KeyList } from '../../ts/blocks/keys/index.ts';
import { SILENT } from '../../ts/blocks/random-ot/index.ts';
import { cardinality } from '../../ts/pair/cardinality/index.ts';
import { exactLayout, workOf } from '../../ts/pair/opprf/layout.ts';
import { channelPair } from '../../ts/wire/index.ts';
import { describeWork, floorOf, otWork } from '../cases/random-ot.ts';
import { addresses, check } from '../harness/measure.ts';
import type { HotPath, Prepared } from './hot-path.ts';

const KEYS = 2 ** 16;
const OTS = workOf(exactLayout({ senderSize: KEYS, receiverSize: KEYS }, [])).ots / KEYS;
const WORK = { hashes: OTS * otWork(SILENT).hashes, streamBytes: OTS * otWork(SILENT).streamBytes };

function keysFrom(first: number): KeyList {
  const keys = new KeyList();
  keys.add([...addresses(KEYS, first)]);
  return keys;
}

export const path: HotPath = {
  title: '`opprf`: a whole count of 2^16 keys a side',
  unit: 'a key',
  floor: `${Math.round(OTS)} silent OTs, so ${describeWork(WORK)}. The OPRF, the hints and cache misses are not counted.`,
  async prepare(run): Promise<Prepared> {
    const [theirs, mine] = [keysFrom(0), keysFrom(KEYS / 2)];
    async function work(): Promise<void> {
      const [a, b] = channelPair();
      const [, { count }] = await Promise.all([
        cardinality.send(a, theirs, { method: 'opprf' }),
        cardinality.receive(b, mine),
      ]);
      check(count === KEYS / 2, 'opprf');
    }
    return { units: KEYS, work, floorMs: () => floorOf(run, WORK) };
  },
};
