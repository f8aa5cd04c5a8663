// Clients that repeat a recorded query, and compare the reply with the recorded one. The server has the same work as for
// any other query, but the client has no cryptography, so one process can stand for thousands.
import { Client as Connection } from 'undici';
import { messagesOf, recording } from '../../test/support/roles.ts';
import { type Client, connect, dial, type PsiError } from '../../ts/index.ts';
import { Blinded, Evaluate, Evaluated, HEADER, Opening, Reply } from '../../ts/lookup/protocol.ts';
import { CONTENT_TYPE } from '../../ts/lookup/transport/http-body.ts';
import { equalBytes } from '../../ts/runtime/index.ts';
import { Link, type Message } from '../../ts/wire/index.ts';
import { addresses, check } from '../harness/measure.ts';

/** Asks once, and says whether the answer was right. */
export type Ask = () => Promise<boolean>;

/** Once a client holds the filter, a query is one evaluation, whose reply depends on nothing else. */
async function askTwice(client: Client): Promise<void> {
  for (const _ of ['with the filter', 'without it'])
    check((await client.intersect(addresses(1))).matches.length === 1, 'the matches');
  await client.close();
}

async function overWebSockets(url: string): Promise<() => Promise<Ask>> {
  const channel = recording(await dial(url));
  const received: Uint8Array[] = [];
  const receive = async (): Promise<Uint8Array> => {
    const frame = await channel.receive();
    received.push(frame.slice());
    return frame;
  };
  await askTwice(await connect({ ...channel, receive }));
  const last = <T>(message: Message<T>, frames = channel.frames): T =>
    message.decode(messagesOf(frames).findLast(({ tag }) => tag === message.tag)!.bytes);
  const [opening, header, blinded, evaluated] = [
    last(Opening),
    last(Evaluate),
    last(Blinded),
    last(Evaluated, received),
  ];

  return async () => {
    const link = new Link(await dial(url));
    return async () => {
      const stream = await link.open(new AbortController().signal);
      await Promise.all([
        stream.send(Opening, opening),
        stream.send(Evaluate, header),
        stream.send(Blinded, blinded),
      ]);
      await stream.receive(Reply, HEADER);
      const isRight = equalBytes(await stream.receive(Evaluated, { exactly: evaluated.length }), evaluated);
      await stream.end();
      return isRight;
    };
  };
}

async function overHttp(url: string): Promise<() => Promise<Ask>> {
  let [body, expected] = [new Uint8Array(), new Uint8Array()];
  const noting: typeof fetch = async (address, init) => {
    const response = await fetch(address, init);
    [body, expected] = [init?.body as typeof body, new Uint8Array(await response.clone().arrayBuffer())];
    return response;
  };
  await askTwice(await connect(url, { fetch: noting }));

  return async () => {
    const connection = new Connection(url);
    await (await connection.request({ path: '/healthz', method: 'GET' })).body.dump();
    return async () => {
      const reply = await connection.request({
        path: '/',
        method: 'POST',
        headers: { 'content-type': CONTENT_TYPE },
        body,
      });
      const bytes = new Uint8Array(await reply.body.arrayBuffer());
      if (reply.statusCode === 200) return equalBytes(bytes, expected);
      const refusal: Partial<PsiError> = { retryAfter: Number(reply.headers['retry-after']) };
      throw Object.assign(new Error(`HTTP ${reply.statusCode}`), refusal);
    };
  };
}

/** Records a query about the set's first address. Each call of the result opens one more connection. */
export function repeaters(url: string): Promise<() => Promise<Ask>> {
  return url.startsWith('ws') ? overWebSockets(url) : overHttp(url);
}
