// RFC 9497's ristretto255-SHA512, in its verifiable mode.
import { decode } from '../../blocks/group/index.ts';
import * as oprf from '../../blocks/oprf/index.ts';
import { fromHex, type Run, toHex } from '../../runtime/index.ts';
import type { BlindedItems, Suite } from './suite.ts';

async function blindByAdding(run: Run, items: oprf.Items, sent?: Uint8Array): Promise<BlindedItems> {
  const { blinded, blinds } = await oprf.addBlinds(run, items, sent);
  return {
    blinded,
    finalize: (publicKey, evaluated, received) =>
      oprf
        .subtractBlinds(run, fromHex(publicKey)!, items, blinds, evaluated, received)
        .finally(() => run.wipe(blinds)),
  };
}

/** The RFC's own way, which does not rely on the public key. */
async function blindByMultiplying(run: Run, items: oprf.Items, sent?: Uint8Array): Promise<BlindedItems> {
  const { blinded, blinds } = await oprf.blind(run, 'verifiable', items);
  sent?.set(await decode(run, blinded));
  return {
    blinded,
    async finalize(_, evaluated, received): Promise<Uint8Array> {
      received?.set(await decode(run, evaluated));
      return oprf.finalize(run, items, blinds, evaluated).finally(() => run.wipe(blinds));
    },
  };
}

export const ristretto255: Suite = {
  proofBytes: oprf.PROOF_BYTES,
  publicKey: async (run, key) => toHex(await oprf.publicKey(run, key)),
  evaluate: (run, key, items, outputBytes) => oprf.evaluate(run, 'verifiable', key, items, outputBytes),
  blind: (run, items, { trustsPublicKey }, points) =>
    (trustsPublicKey ? blindByAdding : blindByMultiplying)(run, items, points),
  blindEvaluate: oprf.blindEvaluate,
  prove: oprf.prove,
  verify: (run, publicKey, ...transcript) => oprf.verify(run, fromHex(publicKey)!, ...transcript),
};
