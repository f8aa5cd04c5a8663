import { expect, it } from 'vitest';
import { dial, invite } from '../../ts/index.ts';
import { intersection } from '../../ts/pair/index.ts';
import { blocksOf } from '../docs/pages.ts';
import { names, owned } from '../node/support.ts';
import { freePorts, startNginx } from './servers.ts';
import { veilset } from './support.ts';

it("a relay and its page work behind the manual's nginx", async () => {
  const relay = veilset('relay', '--page', '--port', '0', '--trust-proxy', '127.0.0.1');
  const [port] = await freePorts(1);
  const site = blocksOf('docs/deploying.md', 'nginx')[0]
    .code.replace(/127\.0\.0\.1:808[12]/g, new URL(await relay.url).host)
    .replace('listen 443 ssl;', `listen 127.0.0.1:${port};`)
    .replace(/ssl_certificate.*/g, '');
  await owned(startNginx(site, port, {}));
  const address = `http://127.0.0.1:${port}/`;
  expect(await (await fetch(address)).text()).toContain('Compare two lists');

  const invitation = await owned(invite(address));
  const [caller, inviter] = await Promise.all([owned(dial(invitation.url)), owned(invitation.accept())]);
  const [{ matches }] = await Promise.all([
    intersection.receive(caller, names(50_000, 49_990)),
    intersection.send(inviter, names(50_000)),
  ]);
  expect(matches.map(({ item }) => item)).toEqual(names(10, 49_990));
});
