// The OPRF for small sets: RFC 9497's verifiable one, under a fresh key (Jarecki and Liu 2010). Each element
// that the receiver sends buys it one test, and the proofs hold the sender to one key for all of them.
import type { Rows } from '../../blocks/bins/index.ts';
import { ELEMENT_BYTES } from '../../blocks/group/index.ts';
import * as oprf from '../../blocks/oprf/index.ts';
import { concatBytes, handled, Pipeline } from '../../runtime/index.ts';
import { expect, message, protocolError, type Role, send } from '../../wire/index.ts';
import { DIGEST_BYTES } from '../session/index.ts';
import type { Oprf } from './method.ts';

export const PublicKey = message.raw('voprf.public-key');
const Blinded = message.raw('voprf.blinded');
/** A batch's evaluated elements, and then their proof. */
export const Evaluated = message.raw('voprf.evaluated');

const MODE = 'verifiable';
/** Elements in one message, and under one proof. */
const BATCH = 2048;

const SETUP_SECONDS = 0.002;
const SECONDS_A_RECEIVER_KEY = 2.4e-4;
const SECONDS_A_SENDER_KEY = 6e-5;

function asItems(digests: Uint8Array, start = 0, end: number = digests.length / DIGEST_BYTES): oprf.Items {
  const offsets = new Uint32Array(end - start + 1).map((_, item) => (start + item) * DIGEST_BYTES);
  return { count: end - start, bytes: digests, offsets };
}

export const voprf: Oprf = {
  cost: ({ senderSize, receiverSize }) => ({
    bytes: ELEMENT_BYTES * (1 + 2 * receiverSize) + oprf.PROOF_BYTES * Math.ceil(receiverSize / BATCH),
    seconds: SETUP_SECONDS + SECONDS_A_RECEIVER_KEY * receiverSize + SECONDS_A_SENDER_KEY * senderSize,
  }),

  async *send({ run, senderSize, receiverSize, outputBytes }, digests): Role<Rows> {
    const key = run.secret(oprf.generateKey());
    yield* send(PublicKey, await oprf.publicKey(run, key));
    const outputs = handled(
      oprf.evaluate(run, MODE, key, asItems(digests), outputBytes).then((own) => run.secret(own)),
    );

    async function answer(blinded: Uint8Array): Promise<Uint8Array> {
      const evaluated = await oprf.blindEvaluate(run, key, blinded);
      return concatBytes([evaluated, await oprf.prove(run, key, blinded, evaluated)]);
    }
    // The receiver reads nothing until it has sent all, so the answers wait here.
    const answers: Uint8Array[] = [];
    const answering = new Pipeline<Uint8Array>(run, (batch) => {
      run.progress('evaluating', Math.min(receiverSize, BATCH * answers.push(batch)), receiverSize);
    });
    for (let start = 0; start < receiverSize; start += BATCH) {
      const exactly = Math.min(BATCH, receiverSize - start) * ELEMENT_BYTES;
      await answering.push(answer(yield* expect(Blinded, { exactly })));
    }
    await answering.drain();
    for (const batch of answers) yield* send(Evaluated, batch);
    const data = await outputs;
    run.wipe(key);
    return { data, count: senderSize, width: outputBytes };
  },

  async *receive({ run, receiverSize, outputBytes }, digests): Role<Rows> {
    const batches = [];
    for await (const batch of run.batches(receiverSize, BATCH, async (start, end) => {
      const items = asItems(digests, start, end);
      return { start, items, ...(await oprf.blind(run, MODE, items)) };
    })) {
      yield* send(Blinded, batch.blinded);
      batches.push(batch);
      run.progress('blinding', batch.start + batch.items.count, receiverSize);
    }

    const publicKey = yield* expect(PublicKey, { exactly: ELEMENT_BYTES });
    const data = run.secret(new Uint8Array(receiverSize * outputBytes));
    const finishing = new Pipeline(run);
    for (const { start, items, blinded, blinds } of batches) {
      const answer = yield* expect(Evaluated, { exactly: blinded.length + oprf.PROOF_BYTES });
      const [evaluated, proof] = [answer.subarray(0, blinded.length), answer.subarray(blinded.length)];
      const finish = async (): Promise<void> => {
        if (!(await oprf.verify(run, publicKey, blinded, evaluated, proof))) {
          throw protocolError('it did not prove that it used one key for all of the evaluations');
        }
        const outputs = await oprf.finalize(run, items, blinds, evaluated, outputBytes);
        data.set(outputs, start * outputBytes);
        run.wipe(outputs, blinds);
      };
      await finishing.push(finish());
    }
    await finishing.drain();
    return { data, count: receiverSize, width: outputBytes };
  },
};
