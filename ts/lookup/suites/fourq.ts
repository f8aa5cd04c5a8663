// The suite on FourQ. Its outputs hash the public key, so it blinds with a fixed base whether or not that is trusted.
import * as oprf from '../../blocks/oprf/fourq.ts';
import { fromHex, toHex } from '../../runtime/index.ts';
import { type BlindedItems, FOURQ_PREFIX, type Suite } from './suite.ts';

const elementOf = (publicKey: string): Uint8Array => fromHex(publicKey.slice(FOURQ_PREFIX.length))!;

export const fourq: Suite = {
  proofBytes: oprf.PROOF_BYTES,
  publicKey: async (run, key) => FOURQ_PREFIX + toHex(await oprf.publicKey(run, key)),
  evaluate: oprf.evaluate,
  async blind(run, items, _, sent): Promise<BlindedItems> {
    const { blinded, blinds } = await oprf.blind(run, items, sent);
    return {
      blinded,
      finalize: (publicKey, evaluated, received) =>
        oprf
          .finalize(run, elementOf(publicKey), blinds, evaluated, received)
          .finally(() => run.wipe(blinds.random, blinds.digests)),
    };
  },
  blindEvaluate: oprf.blindEvaluate,
  prove: oprf.prove,
  verify: (run, publicKey, ...transcript) => oprf.verify(run, elementOf(publicKey), ...transcript),
};
