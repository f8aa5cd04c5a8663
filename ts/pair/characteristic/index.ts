// The permuted characteristic, on which the operations that hide the intersection are built.

import { randomPermutation } from '../../blocks/bins/index.ts';
import { bytesForBits } from '../../blocks/bits.ts';
import { expect, field, message, protocolError, type Role, send } from '../../wire/index.ts';
import { eitherIsEmpty, type Outcome, type Sizes } from '../session/index.ts';
import { dhCharacteristic } from './dh.ts';
import type { CharacteristicMethod, Setting } from './method.ts';
import { switchingCharacteristic } from './switching.ts';

export const CHARACTERISTIC_METHODS: Readonly<Record<string, CharacteristicMethod>> = {
  switching: switchingCharacteristic,
  dh: dhCharacteristic,
};

export async function* sendCharacteristic(setting: Setting, digests: Uint8Array): Role<Uint32Array> {
  if (eitherIsEmpty(setting)) return await randomPermutation(setting.run, setting.senderSize);
  return yield* CHARACTERISTIC_METHODS[setting.method].send(setting, digests);
}

/** The bits can wait until after the exchange, where the sender cannot time it. */
export async function* deferCharacteristic(setting: Setting, digests: Uint8Array): Role<Outcome<Uint8Array>> {
  if (eitherIsEmpty(setting)) return async () => new Uint8Array(bytesForBits(setting.senderSize));
  const bits = yield* CHARACTERISTIC_METHODS[setting.method].receive(setting, digests);
  return async () => setting.run.secret(await bits());
}

export async function* receiveCharacteristic(setting: Setting, digests: Uint8Array): Role<Uint8Array> {
  return await (yield* deferCharacteristic(setting, digests))();
}

const Count = message('characteristic.count', { count: field.u32 });

/** The receiver tells the sender how many keys they share. */
export function reportCount(count: number): Role<void> {
  return send(Count, { count });
}

export async function* learnCount({ senderSize, receiverSize }: Sizes): Role<number> {
  const { count } = yield* expect(Count, { exactly: 4 });
  if (count > Math.min(senderSize, receiverSize))
    throw protocolError('it counted more common keys than a set has');
  return count;
}

export { checkTableSize, paddedWidth, parseWidth, unpad, writePaddedKeys } from './padded-keys.ts';
export { offerRows, takeRows } from './transfer.ts';
