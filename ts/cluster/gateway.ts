// A gateway's connections to the shards of a set.
import type { AskShards } from '../lookup/internal.ts';
import { dial } from '../node/platform.ts';
import { handled, onAbort, PsiError, toHex } from '../runtime/index.ts';
import { Link, type Stream } from '../wire/index.ts';
import { Query, Request, Result, shardSecret, VERSIONS } from './shard-protocol.ts';

/** Shards compute side by side for as long as their answers fit this, and are read in turn. */
const WINDOW_BYTES = 32 << 20;

export interface ShardedSet {
  folder: string;
  key: Uint8Array;
  shards: number;
}

/** Rejects unless every shard serves this version now. */
export async function connectShards(
  { folder, key, shards }: ShardedSet,
  urls: readonly string[],
): Promise<AskShards> {
  if (urls.length !== shards) {
    const advice = 'Give one address for each, in order.';
    throw new PsiError('INVALID_INPUT', `The set has ${shards} shards, not ${urls.length}. ${advice}`);
  }
  const invitations = urls.map(
    (url, shard) => `${url.replace(/\/$/, '')}/${folder}#${toHex(shardSecret(key, folder, shard))}`,
  );

  const ask = async (shard: number, kind: number | undefined, signal?: AbortSignal): Promise<Stream> => {
    const { main } = new Link(await dial(invitations[shard], { signal }), { window: WINDOW_BYTES });
    onAbort(signal, (error) => void main.fail(error));
    await main.send(Request, { versions: VERSIONS, kind });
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

  return async function* (run, requests) {
    const over = new AbortController();
    const stopListening = onAbort(run.signal, (error) => over.abort(error));
    const streams = requests.map(
      (asked, shard) =>
        asked &&
        handled(
          ask(shard, asked.kind, over.signal).then(async (stream) => {
            await stream.send(Query, asked.request);
            return stream;
          }),
        ),
    );
    let shard = 0;
    try {
      for (; shard < shards; shard++) {
        const [asked, stream] = [requests[shard], await streams[shard]];
        if (!asked || !stream) continue;
        for (let left = asked.results; left > 0; left--) {
          yield await stream.receive(Result, { exactly: asked.resultBytes });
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
