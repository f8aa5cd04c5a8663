// The OPRF of a set that reveals only a count: Diffie-Hellman on ristretto255, as in De Cristofaro, Gasti and Tsudik
// (2012). One blind covers the whole query and no item enters an output's hash, so the client can unblind replies
// that the sender has shuffled, without learning whose they are. A fixed base would tie each reply to its item.
import { gatherRows, randomPermutation } from '../../blocks/bins/index.ts';
import {
  ELEMENT_BYTES,
  hashAndMultiply,
  invertScalars,
  multiply,
  randomScalars,
} from '../../blocks/group/index.ts';
import { HASH_BYTES, hashPacked, hashRows } from '../../blocks/hash.ts';
import { type Items, OUTPUT_BYTES, publicKey } from '../../blocks/oprf/index.ts';
import { type Run, toHex } from '../../runtime/index.ts';
import { protocolError } from '../../wire/index.ts';
import { domain } from '../checksum.ts';
import { MAX_COUNT_ITEMS } from '../protocol.ts';
import type { Suite } from './suite.ts';

async function multiplyItems(run: Run, items: Items, scalar: Uint8Array): Promise<Uint8Array> {
  const digests = run.secret(await hashPacked(run, domain('veilset/2 count item'), items, HASH_BYTES));
  return hashAndMultiply(run, 'veilset/2 count', digests, HASH_BYTES, scalar).finally(() =>
    run.wipe(digests),
  );
}

/** Such a set has no labels, whose keys would be an output's second half. That stays zero. */
async function outputsOf(run: Run, elements: Uint8Array, outputBytes: number): Promise<Uint8Array> {
  const width = Math.min(outputBytes, HASH_BYTES);
  const hashes = await hashRows(
    run,
    domain('veilset/2 count output'),
    run.secret(elements),
    ELEMENT_BYTES,
    width,
  );
  const outputs = new Uint8Array((hashes.length / width) * outputBytes);
  for (let at = 0; at * width < hashes.length; at++) {
    outputs.set(hashes.subarray(at * width, (at + 1) * width), at * outputBytes);
  }
  run.wipe(elements, hashes);
  return outputs;
}

function noProof(): never {
  throw protocolError('a set that reveals only a count has no proofs');
}

export const counting: Suite = {
  proofBytes: 0,
  chunkItems: MAX_COUNT_ITEMS,
  publicKey: async (run, key) => toHex(await publicKey(run, key)),
  evaluate: async (run, key, items, outputBytes) =>
    outputsOf(run, await multiplyItems(run, items, key), outputBytes),
  async blind(run, items) {
    const blind = run.secret(randomScalars(1));
    const [blinded, inverse] = await Promise.all([
      multiplyItems(run, items, blind),
      invertScalars(run, blind),
    ]);
    run.secret(inverse);
    return {
      blinded,
      finalize: async (_, evaluated) => outputsOf(run, await multiply(run, evaluated, inverse), OUTPUT_BYTES),
    };
  },
  async blindEvaluate(run, key, blinded) {
    const count = blinded.length / ELEMENT_BYTES;
    const [data, order] = await Promise.all([multiply(run, blinded, key), randomPermutation(run, count)]);
    return gatherRows(run, { data, count, width: ELEMENT_BYTES }, order);
  },
  prove: noProof,
  verify: noProof,
};
