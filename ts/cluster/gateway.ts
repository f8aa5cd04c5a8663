// Every query goes to every shard, and every shard's whole answer comes back, so that nothing on
// these connections depends on the client's items.
import { resultBytes } from '../blocks/fhe/index.ts';
import { type Evaluate, type Plan, partsOf } from '../lookup/methods/fhe/sender.ts';
import { dial } from '../node/platform.ts';
import { handled, onAbort, PsiError, toHex } from '../runtime/index.ts';
import { Link, type Stream } from '../wire/index.ts';
import type { Shard } from './layout.ts';
import { Query, Request, Result, shardSecret, VERSIONS } from './shard-protocol.ts';

/** Shards compute side by side for as long as their answers fit this, and are read in turn. */
const WINDOW_BYTES = 32 << 20;

export interface ShardedSet {
  folder: string;
  key: Uint8Array;
  plan: Plan;
  shards: readonly Shard[];
}

/** Rejects unless every shard serves this version now. */
export async function connectShards(
  { folder, key, plan, shards }: ShardedSet,
  urls: readonly string[],
): Promise<Evaluate> {
  if (urls.length !== shards.length) {
    const advice = 'Give one address for each, in order.';
    throw new PsiError('INVALID_INPUT', `The set has ${shards.length} shards, not ${urls.length}. ${advice}`);
  }
  const invitations = urls.map(
    (url, shard) => `${url.replace(/\/$/, '')}/${folder}#${toHex(shardSecret(key, folder, shard))}`,
  );

  const ask = async (shard: number, bundle: number | undefined, signal?: AbortSignal): Promise<Stream> => {
    const { main } = new Link(await dial(invitations[shard], { signal }), { window: WINDOW_BYTES });
    onAbort(signal, (error) => void main.fail(error));
    await main.send(Request, { versions: VERSIONS, bundle });
    return main;
  };

  await Promise.all(
    urls.map((url, shard) =>
      ask(shard, undefined)
        .then((stream) => stream.end())
        .catch((cause: PsiError) => {
          if (cause.code === 'INVALID_INPUT' || cause.code === 'UNSUPPORTED') throw cause;
          const advice = 'Check that it runs, and that the addresses are in the order of the shards.';
          throw new PsiError(
            'CONNECTION',
            `Shard ${shard} at ${new URL(url).host} does not serve this version. ${advice}`,
            { cause },
          );
        }),
    ),
  );

  return async function* (run, bundle, query) {
    const over = new AbortController();
    const stopListening = onAbort(run.signal, (error) => over.abort(error));
    const streams = shards.map((_, shard) =>
      handled(
        ask(shard, bundle, over.signal).then(async (stream) => {
          await stream.send(Query, query);
          return stream;
        }),
      ),
    );
    let shard = 0;
    try {
      for (; shard < shards.length; shard++) {
        const stream = await streams[shard];
        for (let left = shards[shard].groups * partsOf(plan); left > 0; left--) {
          yield await stream.receive(Result, { exactly: resultBytes(plan.fhe) });
        }
        // A shard may vanish once it has answered, but one that sends more has given other results than these.
        await stream.end().catch((error: PsiError) => {
          if (error.code === 'PROTOCOL') throw error;
        });
      }
    } catch (cause) {
      // A shard's complaint about the query is the client's to hear. Its address is not.
      if ((cause as PsiError).code === 'PROTOCOL' || run.signal.aborted) throw cause;
      throw new PsiError('CONNECTION', `Shard ${shard} of the set does not answer. Try again later.`, {
        cause,
      });
    } finally {
      stopListening();
      over.abort();
    }
  };
}
