// The recipe in docs/examples/contact-discovery, as it stands: two replicas behind nginx, a page, and a restart.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect } from '@playwright/test';
import { root } from '../../ts/build/paths.ts';
import { freePorts, kill, startNginx } from '../cluster/servers.ts';
import { createProject, test } from './project.ts';

const PAGE = `<script type="importmap">{ "imports": { "veilset": "/node_modules/veilset/dist/browser/index.js" } }</script>
  <script type="module">import { findFriends } from '/page.mjs'; window.findFriends = findFriends;</script>`;

const person = (id) => ({
  name: `Person ${id}`,
  email: `person${id}@example.com`,
  phone: `020 7946 ${`${id}`.padStart(4, '0')}`,
});

test('the contact discovery recipe follows its table on two replicas, through a restart', async ({
  project,
  page,
}) => {
  const { folder, write, install, remove } = createProject();
  await install(project.tarball, 'libsql@0.5');
  cpSync(join(root, 'docs/examples/contact-discovery'), folder, { recursive: true });
  write({ 'index.html': PAGE });
  const require = createRequire(join(folder, 'package.json'));
  const db = new (require('libsql'))(join(folder, 'app.db'));
  db.exec(require('node:fs').readFileSync(join(folder, 'schema.sql'), 'utf8'));
  const signUp = (id, email = person(id).email) =>
    db.prepare('INSERT INTO users VALUES (?, ?, ?)').run(id, email, `+44${person(id).phone.slice(1)}`);
  db.exec("BEGIN; INSERT INTO sessions VALUES ('token of ada', 'ada')");
  for (const id of [1, 2, ...Array.from({ length: 3000 }, (_, i) => 5000 + i)]) signUp(id);
  db.exec('COMMIT');

  const [port, ...ports] = await freePorts(3);
  const env = { ...process.env, VEILSET_KEY: `${'07'.repeat(31)}00` };
  async function start(each) {
    const child = spawn(process.execPath, ['server.mjs', `${each}`], {
      cwd: folder,
      env,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    await once(child.stdout, 'data');
    return child;
  }
  const replicas = await Promise.all(ports.map(start));
  const proxy = await startNginx(
    `upstream replicas { ${ports.map((each) => `server 127.0.0.1:${each} max_fails=0;`).join(' ')} }
    server { listen 127.0.0.1:${port}; root ${folder}; types { text/html html; text/javascript js mjs; }
      location /contacts/ { proxy_pass http://replicas/; } }`,
    port,
    {},
  );
  try {
    // 2,000 keys a sync would use up both replicas' quotas within five, if they were all charged each time.
    const contacts = Array.from({ length: 1000 }, (_, id) => person(id));
    const sync = async (token = 'token of ada') => {
      await page.goto(`http://127.0.0.1:${port}/`);
      await page.waitForFunction(() => window.findFriends);
      const ask = (given) =>
        window.findFriends(...given).then(
          (found) => found.map(({ userId }) => userId),
          ({ code }) => code,
        );
      return page.evaluate(ask, [token, contacts]);
    };
    expect([await sync('guess'), await sync()]).toEqual(['UNAUTHORIZED', [1, 2]]);

    const downloads = [];
    page.on('request', (request) => request.url().includes('part=') && downloads.push(request.url()));
    signUp(3, 'known.by.phone@example.com');
    db.exec('DELETE FROM users WHERE id = 1');
    await expect.poll(sync).toEqual([2, 3]);

    await kill(replicas[0], 'SIGTERM');
    db.exec("UPDATE users SET email = 'moved@example.com', phone = NULL WHERE id = 2");
    signUp(4);
    await expect.poll(sync).toEqual([3, 4]);
    replicas[0] = await start(ports[0]);
    await kill(replicas[1]);
    for (let again = 0; again < 3; again++) expect(await sync()).toEqual([3, 4]);
    expect(downloads).toEqual([]);
  } finally {
    await Promise.all([proxy.close(), ...replicas.map((child) => kill(child))]);
    db.close();
    remove();
  }
});
