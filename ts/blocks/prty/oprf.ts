// The OPRF of Pinkas, Rosulek, Trieu and Yanai 2020, on the band store and on SoftSpoken's extension (Roy 2022).
//
// The receiver encodes a store P in which each of its digests x decodes to H1(x). For each column of P, the
// extension gives the receiver a row t, and the sender q = t + C(P) * delta. Decoding is linear, so
// decode(q, x) + C(H1(x)) * delta equals decode(t, x) exactly where the store holds x. The output hashes that.
import { prtyEvaluate, prtyExtendReceiver, prtyExtendSender, prtyTargets } from '#kernels/prty';
import {
  concatBytes,
  deferred,
  handled,
  Pipeline,
  type Region,
  randomBytes,
  utf8,
} from '../../runtime/index.ts';
import { both, expect, message, type Role, send } from '../../wire/index.ts';
import type { Rows } from '../bins/index.ts';
import { hashMessage } from '../hash.ts';
import { discard } from '../memory.ts';
import { DIGEST_BYTES, encodeShard, type Sharded, splitIntoShards } from '../okvs/index.ts';
import {
  Answer,
  answerBytes,
  answerChallenge,
  CHALLENGE_BYTES,
  Challenge,
  drawChallenge,
  sumSubsets,
  verifyAnswer,
} from './check.ts';
import { type PrtySetting, type PrtyShape, prtyShape } from './shape.ts';
import { growTrees, punctureTrees } from './trees.ts';

/** One shard's bit for each row and position of the code. */
export const Corrections = message.raw('prty.corrections');

/** Shards that may await their answer, which hides the round trip. It fixes the order of messages. */
export const UNANSWERED_SHARDS = 6;
/** Digests for one kernel call. A sender with the larger set has many more than this in a shard. */
const EVALUATION_STEP = 1 << 16;
const PHASE = 'extending';

/** An output for each digest, in the order given. The caller frees `data`. */
type Outputs = Rows & { data: Region };

/** What both sides do alike: they sort their digests into shards, and evaluate each on the shard's rows. */
class ShardedDigests {
  readonly shape: PrtyShape;
  readonly #setting: PrtySetting;
  readonly #outputs: Outputs;
  readonly #ready: Promise<[Sharded, Uint8Array, Uint8Array]>;

  constructor(setting: PrtySetting, digests: Uint8Array) {
    const { run, seed, outputBytes } = setting;
    const count = digests.length / DIGEST_BYTES;
    this.shape = prtyShape(setting);
    this.#setting = setting;
    this.#outputs = { data: run.allocate(count * outputBytes), count, width: outputBytes };
    this.#ready = handled(
      Promise.all([
        splitIntoShards(run, digests, this.shape.shards),
        hashMessage(run, seed, utf8('store')),
        hashMessage(run, seed, utf8('outputs')),
      ]),
    );
  }

  /** The receiver's values for one shard: the store, and then random ones. */
  async encode(shard: number): Promise<Uint8Array> {
    const { run, valueBytes } = this.#setting;
    const [{ sorted, starts }, storeKey] = await this.#ready;
    const digests = sorted.subarray(starts[shard] * DIGEST_BYTES, starts[shard + 1] * DIGEST_BYTES);
    const count = digests.length / DIGEST_BYTES;
    const { targets } = await prtyTargets(run, { storeKey, valueBytes, count, digests });
    const store = run.secret(await encodeShard(run, { ...this.shape, seed: storeKey }, digests, targets, 1));
    const spare = run.secret(randomBytes(this.shape.rows * valueBytes - store.length));
    const values = run.secret(concatBytes([store, spare]));
    run.wipe(targets, store, spare);
    return values;
  }

  /** Only the sender has a `delta`. */
  async evaluate(shard: number, rows: Region, delta?: Uint8Array): Promise<void> {
    const { run, valueBytes, outputBytes } = this.#setting;
    const [{ sorted, order, starts }, storeKey, outputKey] = await this.#ready;
    const common = { storeKey, outputKey, valueBytes, outputBytes, columns: this.shape.columns, rows, delta };
    const first = starts[shard];
    await run.each(starts[shard + 1] - first, EVALUATION_STEP, (start, end) =>
      prtyEvaluate(run, {
        ...common,
        count: end - start,
        digests: sorted.subarray((first + start) * DIGEST_BYTES, (first + end) * DIGEST_BYTES),
        places: order.subarray(first + start, first + end),
        outputs: this.#outputs.data,
      }),
    );
  }

  /** The arguments of the extension for one shard, with fresh memory for its rows. */
  extension(shard: number): { valueBytes: number; tile: number; squares: number; rows: Region } {
    const { run, valueBytes } = this.#setting;
    const { tilesAShard, squares, rows, rowBytes } = this.shape;
    return { valueBytes, tile: shard * tilesAShard, squares, rows: run.allocate(rows * rowBytes) };
  }

  async finish(): Promise<Outputs> {
    const [{ sorted, order }] = await this.#ready;
    discard(sorted, order);
    return this.#outputs;
  }
}

/** Learns the outputs of its own digests, which are distinct and pseudorandom, and of no others. */
export async function* prtyOprfReceiver(setting: PrtySetting, digests: Uint8Array): Role<Outputs> {
  const { run, checked } = setting;
  const own = new ShardedDigests(setting, digests);
  const { shape } = own;
  const leaves = yield* growTrees(run, shape.rowBytes, checked);

  const challenges = Array.from({ length: checked ? shape.shards : 0 }, () => deferred<Uint8Array>());
  async function* readChallenges(): Role {
    for (const { resolve } of challenges) resolve(yield* expect(Challenge, { exactly: CHALLENGE_BYTES }));
  }

  /** The corrections need not wait for the rest, which ends in the answer to the shard's challenge, if any. */
  async function extend(
    shard: number,
  ): Promise<{ corrections: Uint8Array; rest: Promise<Uint8Array | undefined> }> {
    const values = await own.encode(shard);
    const extension = own.extension(shard);
    const { rows } = extension;
    const { corrections } = await prtyExtendReceiver(run, { ...extension, leaves, values });
    const answering = challenges[shard]?.promise.then((challenge) =>
      answerChallenge(run, shape, challenge, { values, rows }),
    );
    const rest = Promise.all([answering, own.evaluate(shard, rows)]).then(([answer]) => {
      run.wipe(values);
      rows.free();
      return answer;
    });
    return { corrections, rest: handled(rest) };
  }

  async function* sendShards(): Role {
    const unfinished: Promise<Uint8Array | undefined>[] = [];
    async function* finishOldest(): Role {
      const answer = await unfinished.shift();
      if (answer) yield* send(Answer, answer);
    }
    let done = 0;
    for await (const { corrections, rest } of run.batches(shape.shards, 1, extend)) {
      yield* send(Corrections, corrections);
      if (unfinished.push(rest) === UNANSWERED_SHARDS) yield* finishOldest();
      run.progress(PHASE, ++done, shape.shards);
    }
    while (unfinished.length > 0) yield* finishOldest();
  }

  yield* both(sendShards(), readChallenges());
  leaves.free();
  return await own.finish();
}

/** Holds the key, and learns the outputs of any digests. With `checked`, it returns only if every check passed. */
export async function* prtyOprfSender(setting: PrtySetting, digests: Uint8Array): Role<Outputs> {
  const { run, checked, valueBytes } = setting;
  const own = new ShardedDigests(setting, digests);
  const { shape } = own;
  const { delta, leaves } = yield* punctureTrees(run, shape.rowBytes, checked);

  /** Has the sums that the answer is checked against, if there is a challenge. */
  async function extend(
    shard: number,
    corrections: Uint8Array,
    challenge?: Uint8Array,
  ): Promise<Uint8Array | undefined> {
    const extension = own.extension(shard);
    const { rows } = extension;
    await prtyExtendSender(run, { ...extension, leaves, delta, corrections });
    const [sums] = await Promise.all([
      challenge && sumSubsets(run, shape, challenge, rows, shape.rowBytes),
      own.evaluate(shard, rows, delta),
    ]);
    rows.free();
    return sums;
  }
  const unanswered: { challenge: Uint8Array; sums: Promise<Uint8Array | undefined> }[] = [];
  async function* verifyOldest(): Role {
    const { challenge, sums } = unanswered.shift()!;
    const answer = yield* expect(Answer, { exactly: answerBytes(shape) });
    await verifyAnswer(run, delta, { challenge, sums: (await sums)! }, answer);
  }

  const extending = new Pipeline(run);
  const exactly = prtyExtendSender.bytes('corrections', { valueBytes, squares: shape.squares });
  for (let shard = 0; shard < shape.shards; shard++) {
    const corrections = yield* expect(Corrections, { exactly });
    if (checked) {
      const challenge = drawChallenge();
      yield* send(Challenge, challenge);
      const sums = handled(extend(shard, corrections, challenge));
      if (unanswered.push({ challenge, sums }) === UNANSWERED_SHARDS) yield* verifyOldest();
    } else await extending.push(extend(shard, corrections));
    run.progress(PHASE, shard + 1, shape.shards);
  }
  await extending.drain();
  while (unanswered.length > 0) yield* verifyOldest();
  leaves.free();
  run.wipe(delta);
  return await own.finish();
}
