// RFC 9497's ristretto255-SHA512, in its verifiable mode.
import * as oprf from '../../blocks/oprf/index.ts';
import { fromHex, toHex } from '../../runtime/index.ts';
import type { Suite } from './suite.ts';

export const ristretto255: Suite = {
  proofBytes: oprf.PROOF_BYTES,
  publicKey: async (run, key) => toHex(await oprf.publicKey(run, key)),
  evaluate: (run, key, items, outputBytes) => oprf.evaluate(run, 'verifiable', key, items, outputBytes),
  async blind(run, items) {
    const { blinded, blinds } = await oprf.blind(run, 'verifiable', items);
    return { blinded, finalize: (_, evaluated) => oprf.finalize(run, items, blinds, evaluated) };
  },
  blindEvaluate: oprf.blindEvaluate,
  prove: oprf.prove,
  verify: (run, publicKey, ...transcript) => oprf.verify(run, fromHex(publicKey)!, ...transcript),
};
