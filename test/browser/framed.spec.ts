// The comparing page in every engine. It is worked from a frame, since Playwright can click only in Chromium.
import { expect, test } from '@playwright/test';
import { dial } from 'veilset';
import { relay } from 'veilset/node';
import { intersection } from 'veilset/pair';
import type { Engine } from './harness/engines.ts';
import { addresses } from './harness/fixtures.ts';
import { THOROUGH } from './harness/pages.ts';
import { openTab } from './harness/tab.ts';

// biome-ignore lint/correctness/noEmptyPattern: Playwright reads a test's needs from this pattern
test('the comparing page invites a partner, who gets the common rows', THOROUGH, async ({}, { project }) => {
  const engine = (project.name === 'pages' ? 'chromium' : project.name) as Engine;
  const [tab, server] = [
    await openTab(engine, 'test/browser/page/compare-page.js'),
    await relay({ port: 0 }),
  ];
  try {
    const file = `data:,${encodeURIComponent(['email', ...addresses(3000)].join('\n'))}`;
    await tab.call('open', `/dist/pages/index.html?relay=${server.url}`, file);
    const { hash } = new URL(await tab.call('makeLink'));
    const channel = await dial(JSON.parse(Buffer.from(hash.slice(1), 'base64url').toString()).invitation);
    const { matches } = await intersection.receive(channel, addresses(3000, 2998), { normalize: 'email' });
    expect(matches.map(({ item }) => item)).toEqual(addresses(2, 2998));
    expect(await tab.call('result')).toMatchObject({ headline: 'Done. The other side has the result' });
  } finally {
    await Promise.all([tab.close(), server.close()]);
  }
});
