// Saved sets of format 2, remembered outputs, and calls of protocol version 2. Run as a script, this writes them.
// Once released they stay: add a new format beside them.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gunzipSync, gzipSync } from 'node:zlib';
import { handler } from '../../ts/http.ts';
import { connect, countMatches, Sender } from '../../ts/index.ts';
import { toHex } from '../../ts/runtime/index.ts';
import { ADDRESS, roundRobin } from './http-support.ts';
import { fixedKey, mapCache, names, saved } from './support.ts';

const pathOf = (name) => fileURLToPath(new URL(`../fixtures/lookup/${name}.gz`, import.meta.url));
export const fixture = (name) => gunzipSync(readFileSync(pathOf(name)));

export const KINDS = { email: 'email', phone: 'phone' };
/** The recording's clock, by which its tickets are valid. */
export const RECORDED_AT = Date.UTC(2026, 11, 29);
export const recordsOf = (count, first = 0) => names(count, first).map((email) => ({ email }));

async function write() {
  Date.now = () => RECORDED_AT;
  const create = (first) =>
    Sender.create(
      recordsOf(100, first).map((item) => ({ item, label: item.email.slice(0, 7) })),
      { normalize: KINDS, key: fixedKey(), cursor: 'position 7' },
    );
  const [older, newer] = [await create(0), await create(1)];
  const counting = await Sender.create(names(3), { reveal: 'count', key: fixedKey() });
  const [cache, calls] = [mapCache(), {}];
  const visit = async (name, sender, options, ask) => {
    const { fetch, log } = roundRobin(handler(sender));
    await ask(await connect(ADDRESS, { fetch, ...options }));
    calls[name] = log.map(({ url, init, reply }) => ({
      url,
      body: init.body && toHex(init.body),
      reply: toHex(reply),
    }));
  };
  const ask = (client) => client.intersect(recordsOf(2));
  await visit('older', older, { normalize: KINDS, cache, remember: true }, ask);
  const entries = Object.fromEntries([...cache.entries].map(([name, value]) => [name, toHex(value)]));
  await visit('records-2.set', newer, { normalize: KINDS, cache }, ask);
  await visit('first visit', newer, { normalize: KINDS, cache: false }, ask);
  await visit('count-2.set', counting, { cache: false }, (client) => countMatches(client, names(1)));
  const { older: _, 'first visit': first, ...kept } = calls;
  kept['records-2.set'].push(...first);
  const files = {
    'records-2.set': await saved(newer),
    'count-2.set': await saved(counting),
    'outputs-cache-1.json': JSON.stringify(entries),
    'calls-2.json': JSON.stringify(kept),
  };
  for (const [name, bytes] of Object.entries(files)) writeFileSync(pathOf(name), gzipSync(bytes));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await write();
