// One step past each limit of servers, relays and published sets. The form is that of cases.ts.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { updatePublished } from '../../ts/cluster/update.ts';
import { handler } from '../../ts/http.ts';
import { connect, dial, invite, Sender } from '../../ts/index.ts';
import { settingsFrom, tuningOf } from '../../ts/lookup/internal.ts';
import { requirePlan } from '../../ts/lookup/methods/pir/planner.ts';
import { MAX_BODY_BYTES } from '../../ts/lookup/transport/http-body.ts';
import { relay, serve } from '../../ts/node/index.ts';
import { unpack } from '../node/shard-fixture.ts';

/** `use` hands what it opens to `own`, which closes it at the end. */
async function owning(use) {
  const open = [];
  const own = async (opening) => {
    open.unshift(await opening);
    return open[0];
  };
  try {
    await use(own);
  } finally {
    for (const each of open) await each.close();
  }
}

const withServer = (options, use) =>
  owning(async (own) => {
    const { url } = await own(serve(await own(Sender.create(['a'])), { port: 0, ...options }));
    await use(await own(connect(url)), url);
  });

const withInvitation = (limits, use) =>
  owning(async (own) => {
    const { url } = await own(relay({ port: 0, limits }));
    await use(await own(invite(url)), url, own);
  });

/** Asks a handler, with each request's body as `change` makes it. */
async function askHandler(options, change = (body) => body) {
  const handle = handler(await Sender.create(['a']));
  const fetch = (url, init) => handle(new Request(url, { ...init, body: init.body && change(init.body) }));
  await (await connect('http://localhost/', { fetch, ...options })).intersect(['a']);
}

async function updateShards() {
  const location = mkdtempSync(join(tmpdir(), 'veilset-test-'));
  unpack(location);
  await updatePublished(location, async () => {}).finally(() => rmSync(location, { recursive: true }));
}

async function carry(invitation, own, bytes: number) {
  const [inviter, caller] = await Promise.all([own(invitation.accept()), own(dial(invitation.url))]);
  for (const length of [bytes, 1]) {
    await caller.send(new Uint8Array(length));
    await inviter.receive();
  }
}

const kinds = Object.fromEntries(Array.from({ length: 9 }, (_, at) => [`kind${at}`, 'text']));
const padded = (body) => Buffer.concat([body], MAX_BODY_BYTES + 1);

export const SERVER_CASES = {
  'kinds of key': ['INVALID_INPUT', '8 kinds', () => Sender.create([], { normalize: kinds })],
  'a cursor': ['INVALID_INPUT', '4096', () => Sender.create([], { cursor: 'x'.repeat(4097) })],
  'a set for pir': [
    'LIMIT',
    "'pir'",
    // Only a cluster gets this far: one process refuses so large a set for its memory.
    async () => requirePlan(33e6, tuningOf(settingsFrom({ method: 'pir', labelBytes: 4096 }))),
  ],
  'a token over HTTP': ['INVALID_INPUT', 'ASCII', () => askHandler({ token: '\x7f' })],
  'an HTTP request that is longer than its call': ['PROTOCOL', '', () => askHandler({}, padded)],
  'limits.connections': [
    'LIMIT',
    'too many connections',
    () => withServer({ limits: { connections: 1 } }, (_, url) => connect(url)),
  ],
  quota: [
    'QUOTA',
    'allows 2 items',
    () => withServer({ quota: { items: 2, seconds: 60 } }, (client) => client.intersect(['a', 'b', 'c'])),
  ],
  'limits.rooms': ['LIMIT', 'relay', () => withInvitation({ rooms: 1 }, (_, url) => invite(url))],
  'limits.roomBytes': [
    'LIMIT',
    'relay',
    () => withInvitation({ roomBytes: 100_000 }, (invitation, _, own) => carry(invitation, own, 100_000)),
  ],
  'limits.waitSeconds': [
    'TIMEOUT',
    'invitation',
    () => withInvitation({ waitSeconds: 1 }, (invitation) => invitation.accept()),
  ],
  'shards of a set that is updated': ['UNSUPPORTED', 'shards', updateShards],
};
