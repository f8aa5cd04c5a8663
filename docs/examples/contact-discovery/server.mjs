// Contact discovery from a SQLite table that changes. Start any number of replicas, all with one VEILSET_KEY:
//   node server.mjs PORT
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'libsql';
import { Sender } from 'veilset';
import { loadSender, saveSender, serve } from 'veilset/node';

const port = Number(process.argv[2]);
const file = `contacts-${port}.set`;
const db = new Database('app.db');
const entryOf = ({ id, email, phone }) => ({ item: { email, phone }, label: String(id) });

async function prepare() {
  // The position comes first. A change that slips in between is applied twice, which does no harm.
  const { position } = db.prepare('SELECT coalesce(max(position), 0) AS position FROM changes').get();
  return Sender.create(db.prepare('SELECT * FROM users').all().map(entryOf), {
    normalize: { email: 'email', phone: 'phone' },
    key: Buffer.from(process.env.VEILSET_KEY, 'hex'),
    labelBytes: 16,
    onConflict: 'last',
    cursor: String(position),
  });
}

/** Takes out every key that has changed since the cursor, and puts back those that a user still has. */
async function catchUp(sender) {
  const since = Number(sender.cursor);
  const changed = db.prepare('SELECT * FROM changes WHERE position > ? ORDER BY position').all(since);
  if (changed.length === 0) return;
  const holders = db
    .prepare(`SELECT DISTINCT users.* FROM changes JOIN users
      ON users.email = changes.email OR users.phone = changes.phone WHERE position > ?`)
    .all(since);
  const cursor = String(changed.at(-1).position);
  await sender.update({ remove: changed, add: holders.map(entryOf) }, { cursor, onConflict: 'last' });
}

const sender = existsSync(file) ? await loadSender(file) : await prepare();
await catchUp(sender);
const server = await serve(sender, {
  port,
  http: true,
  authorize: ({ token = '' }) => db.prepare('SELECT user FROM sessions WHERE token = ?').get(token)?.user,
  quota: { items: 5000, seconds: 86_400 },
});
console.log(server.httpUrl);

let running = true;
process.once('SIGTERM', () => (running = false));
for (; running; await sleep(1000)) await catchUp(sender);
await server.close();
await saveSender(sender, file);
