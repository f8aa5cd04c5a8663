// The permuted characteristic from Diffie-Hellman: the sender shuffles the tags of both sides.
import { TagMatcher } from '../../blocks/bins/index.ts';
import { presentBits } from '../../blocks/rows.ts';
import type { Role } from '../../wire/index.ts';
import type { Outcome } from '../session/index.ts';
import { dhCost, receiveTags, sendTags } from './dh-tags.ts';
import type { CharacteristicMethod, Setting } from './method.ts';

async function* receive(setting: Setting, digests: Uint8Array): Role<Outcome<Uint8Array>> {
  const { run, senderSize } = setting;
  const { width, own, theirs } = yield* receiveTags(setting, digests);
  return async () => {
    const matcher = await TagMatcher.create(run, { data: theirs, count: senderSize, width });
    await matcher.match(own);
    return presentBits(run, run.secret(await matcher.finish()));
  };
}

export const dhCharacteristic: CharacteristicMethod = {
  send: (setting, digests) => sendTags(setting, digests, true),
  receive,
  cost: dhCost,
  maxItems: 2 ** 24,
};
