import { expect, type Page } from '@playwright/test';
import { dial, invite as inviteAt } from 'veilset';
import { intersection } from 'veilset/pair';
import {
  cells,
  chooseFile,
  download,
  expectFitForVisitors,
  headline,
  pageOf,
  press,
  saved,
  startCommand,
  THOROUGH,
  tabTo,
  test,
} from './harness/pages.ts';
import { serveFolder } from './harness/static.ts';

const MARKUP = '<img src=x onerror=alert(1)>';
const SHOP = `Email,Mobile,=${MARKUP},Spend
ada@example.com,,=1+1,1250.50
alan@example.com,+49 151 12345678,${MARKUP},99.25
zoe@example.com,,none,7
`;
const CLUB =
  'Name;E-Mail;Handy\nAda;ADA@example.com;\nAlan Müller;turing@example.org;0151 12345678\nGrace;grace@example.com;\nEve;ask her;\n';
const OURS = 'a@example.com\nb@example.com\nc@example.com\n';
const THEIRS = 'c@example.com\nd@example.com\n';

let relay: ReturnType<typeof startCommand>;
let site: string;
test.beforeAll(async () => {
  relay = startCommand('relay', '--page', '--port', '0');
  site = pageOf(await relay.url);
});
test.afterAll(() => relay.stop());

async function makeLink(page: Page): Promise<string> {
  await press(page, /^Make a (new )?link/);
  return page.getByLabel('Send this link').inputValue();
}

async function invite(page: Page, content = OURS): Promise<string> {
  await chooseFile(page, 'ours.txt', content);
  return makeLink(page);
}

async function agree(page: Page, content = THEIRS): Promise<void> {
  await chooseFile(page, 'theirs.txt', content);
  await press(page, 'Agree and compare');
}

async function agreeAsClub(page: Page): Promise<void> {
  await chooseFile(page, 'club.csv', CLUB);
  await page.getByLabel('Phone numbers without').selectOption('DE');
  await press(page, 'Agree and compare');
}

const offerIn = (link: string) =>
  JSON.parse(Buffer.from(new URL(link).hash.slice(1), 'base64url').toString());
const linkTo = (offer) => `${site}#${Buffer.from(JSON.stringify(offer)).toString('base64url')}`;
const ask = (page: Page, question: RegExp) => page.getByRole('radio', { name: question }).check();
const learns = (page: Page, who: string) => page.locator('.learns', { hasText: `${who} will learn` });

test('both learn their common rows, by e-mail or phone, and the secret is in no request or log', async ({
  visit,
}) => {
  const [host, guest] = [await visit('about:blank'), await visit('about:blank')];
  const seen: string[] = [];
  for (const page of [host, guest]) {
    page
      .context()
      .on('request', async (request) =>
        seen.push(request.url().split('#')[0], JSON.stringify(await request.allHeaders())),
      );
    page.on('websocket', (socket) => seen.push(socket.url()));
    page.on('console', (message) => seen.push(message.text()));
  }
  await host.goto(site);
  await chooseFile(host, 'shop.csv', SHOP);
  const link = await makeLink(host);
  const [, room, secret] = /(\w+)#(\w+)'/.exec(await host.locator('.send pre').textContent());
  await guest.goto(link);
  await expect(learns(guest, 'They')).toContainText(
    'Which of their rows match one of yours, by e-mail address or phone number',
  );
  await expect(host.getByText('They have opened the link')).toBeVisible();
  await agreeAsClub(guest);

  await expect(headline(host)).toHaveText('2 of your 3 rows are on their list too');
  await expect(headline(guest)).toHaveText('2 of your 4 rows are on their list too');
  expect(await download(guest, /matching rows/)).toEqual({
    name: 'club-matches.csv',
    text: '\ufeffName;E-Mail;Handy;Matched by\nAda;ADA@example.com;;E-mail address\nAlan Müller;turing@example.org;0151 12345678;Phone number\n',
  });
  expect((await download(guest, /skipped rows/)).text).toMatch(
    /^\ufeffName;E-Mail;Handy;Row;Skipped as\nEve;ask her;;5;not an e-mail/,
  );
  const receipt = (await download(guest, /receipt/)).text;
  expect(receipt).toMatch(
    /club\.csv.*skipped: 1.*Their entries: 4.*2 of your 4 rows.*with malicious security/s,
  );
  expect(receipt).not.toContain('@example');

  expect(seen.join()).toContain(room);
  expect(seen.join()).not.toContain('referer');
  for (const hidden of [secret, new URL(link).hash.slice(1)])
    expect([...seen, receipt].join()).not.toContain(hidden);
  expect(relay.said.stderr).not.toMatch(new RegExp(`${room}|${secret}`));

  await guest.reload();
  await expect(guest.getByRole('alert')).toContainText('It has been used');
  await press(guest, 'Start my own comparison');
  await expect(guest.getByRole('button', { name: 'Make a link' })).toBeVisible();
});

test('added columns stay text, by keyboard on a phone', async ({ visit }) => {
  const phone = { viewport: { width: 390, height: 700 } };
  const enter = async (page: Page, name: string, key = 'Enter') => {
    await tabTo(page, name);
    await page.keyboard.press(key);
  };
  const host = await visit(site, phone);
  await enter(host, 'Make a link');
  await expect(host.getByRole('alert')).toBeInViewport();
  const [chooser] = await Promise.all([host.waitForEvent('filechooser'), enter(host, 'Choose a file')]);
  await chooser.setFiles(saved('shop.csv', SHOP.replace('Spend', 'Spend'.repeat(30))));
  await enter(host, 'Which rows', 'ArrowDown');
  await enter(host, MARKUP, 'Space');
  await enter(host, 'SpendSpend', 'Space');
  await enter(host, 'Make a link');
  await expect(host.getByLabel('Send this link')).toBeFocused();
  await expectFitForVisitors(host);

  const guest = await visit(await host.getByLabel('Send this link').inputValue(), phone);
  await expect(learns(guest, 'You')).toContainText(`their “=${MARKUP}” and “Spend`);
  await expect(learns(guest, 'They')).toContainText('Not which rows match');
  await chooseFile(guest, 'club.csv', CLUB);
  await expectFitForVisitors(guest);
  await enter(guest, 'Agree and compare');
  await expect(headline(guest)).toHaveText('1 of your 4 rows is on their list too');
  await expect(headline(guest)).toBeInViewport();
  await expect(cells(guest)).toHaveText(['Ada', 'ADA@example.com', '', "'=1+1", '1250.50', 'E-mail address']);
  await expectFitForVisitors(guest);
  expect((await download(guest, /matching rows/)).text).toContain(`Handy;'=${MARKUP};Spend`);
  await expect(headline(host)).toHaveText('Done. The other side has the result');
});

test(
  'totals count people, under the giving side’s threshold, from static files with a relay elsewhere',
  THOROUGH,
  async ({ visit }) => {
    const files = await serveFolder('dist');
    const host = await visit(`${files.origin}/pages/index.html?relay=${site}`);
    const guest = await visit('about:blank');
    await chooseFile(host, 'club.csv', `${CLUB}Ada again;ada@example.com;\n`);
    await host.getByLabel('Phone numbers without').selectOption('DE');
    await ask(host, /Only totals/);
    await host.getByLabel('Who gets the result').selectOption('Only me');
    for (const [least, result] of [
      ['3', 'Fewer than 3 people match, so the totals stay hidden'],
      ['2', '2 people are on both lists'],
    ]) {
      if (least === '2') await press(host, 'Start another');
      await guest.goto(await makeLink(host));
      await chooseFile(guest, 'shop.csv', SHOP);
      await guest.getByRole('checkbox', { name: 'Spend' }).check();
      await guest.getByLabel('Show nothing if').fill(least);
      await expect(learns(guest, 'They')).toContainText('The sum of your “Spend”');
      await press(guest, 'Agree and compare');
      await expect(headline(host)).toHaveText(result);
      await expect(headline(guest)).toHaveText('Done. The other side has the result');
    }
    await expect(host.locator('.sums')).toHaveText('Sum of Spend1349.75');
    files.close();
  },
);

test('the command that the page shows takes up each question', THOROUGH, async ({ visit, veilset }) => {
  const host = await visit(site);
  await chooseFile(host, 'shop.csv', 'Email,Tier,Spend\nc@example.com,gold,12.50\ne@example.com,none,1\n');
  for (const [question, ticks, stdout, result] of [
    [/Which rows/, [], 'c@example.com\n', /^1 of your 2 rows/],
    [/columns added/, ['Tier', 'Spend'], 'c@example.com,gold,12.50\n', /^Done/],
    [/Only totals/, ['Spend'], 'count,Spend\n1,12.50\n', /^Done/],
  ] as const) {
    await ask(host, question);
    for (const name of ticks) await host.getByRole('checkbox', { name }).check();
    await makeLink(host);
    const command = (await host.locator('.send pre').textContent())
      .replaceAll("'", '')
      .replace('COLUMN', '1');
    const words = command.split(' ').map((word) => (word === 'FILE' ? saved('theirs.txt', THEIRS) : word));
    expect(await veilset(...words.slice(1)).done).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(stdout),
    });
    await expect(headline(host)).toHaveText(result);
    await press(host, 'Start another');
  }
});

test(
  'the page joins a command that waits at the relay, and says when they disagree',
  THOROUGH,
  async ({ visit, veilset }) => {
    const page = await visit(site);
    const shop = [saved('shop.csv', SHOP), '--as', 'sender', '--column', 'Email:email', '--relay', site];
    const join = async (...words: string[]) => {
      await page
        .getByText('join someone on the command line')
        .evaluate((summary) => summary.closest('details').setAttribute('open', ''));
      await page
        .getByLabel('Their invitation')
        .fill(await veilset('pair', words[0], ...shop, ...words.slice(1)).url);
      await page.getByLabel('Who gets the result').selectOption('Only me');
      await press(page, 'Agree and compare');
    };
    await chooseFile(page, 'list.txt', 'alan@example.com\ngrace@example.com\n');
    await join('cardinality');
    await expect(page.getByRole('alert')).toContainText('have not asked for the same thing');
    await ask(page, /columns added/);
    await join('intersection', '--label', '3', '--label', 'Spend');
    await expect(cells(page)).toHaveText(['alan@example.com', MARKUP, '99.25']);
  },
);

test('a damaged or wrong link uses nothing up, nor does a guest who reloads', THOROUGH, async ({ visit }) => {
  const host = await visit(site);
  const link = await invite(host);
  const guest = await visit(link.slice(0, -9));
  await expect(guest.getByRole('alert')).toContainText('damaged or cut short');
  const offer = offerIn(link);
  offer.invitation = offer.invitation.replace(/.$/, (digit) => (digit === '0' ? '1' : '0'));
  await guest.goto(linkTo(offer));
  await expect(guest.getByRole('alert')).toContainText('not quite the one that was made');

  await guest.goto(link);
  await expect(host.getByText('They have opened the link')).toBeVisible();
  await guest.reload();
  await agree(guest, 'no address\nnor this\n');
  await expect(guest.getByRole('alert')).toContainText('No row has a usable e-mail address');
  await agree(guest);
  await expect(headline(host)).toHaveText('1 of your 3 rows is on their list too');
});

test(
  'a side that leaves, before the run or in it, is reported, and a new link works',
  THOROUGH,
  async ({ visit }) => {
    const host = await visit(site);
    const guest = await visit(await invite(host));
    await expect(host.getByText('They have opened the link')).toBeVisible();
    await host.reload();
    await expect(guest.getByRole('alert')).toContainText('has left or reloaded');

    // These partners never finish reading their keys, so the run is sure to be under way when they leave.
    const stall = (call, channel) => {
      const keys = { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) };
      call(channel, keys, { normalize: 'email', mutual: true, security: 'malicious' }).catch(() => {});
      return channel;
    };
    const offer = offerIn(await invite(host));
    const asGuest = stall(intersection.receive, await dial(offer.invitation));
    await expect(host.getByText('Comparing…')).toBeVisible();
    asGuest.close();
    await expect(host.getByRole('alert')).toContainText('has left or reloaded');
    const room = await inviteAt(site);
    await guest.goto(linkTo({ ...offer, invitation: room.url }));
    const asHost = stall(intersection.send, await room.accept());
    await agree(guest);
    await expect(guest.getByText('Comparing…')).toBeVisible();
    asHost.close();
    await room.close();
    await expect(headline(guest)).toHaveText('The comparison has stopped');

    await guest.goto(await makeLink(host));
    await press(guest, 'Agree and compare');
    await expect(headline(guest)).toHaveText('1 of your 2 rows is on their list too');
  },
);

test('a link expires, and a relay restarts', THOROUGH, async ({ visit, veilset }) => {
  const brief = veilset('relay', '--page', '--port', '0', '--wait-seconds', '1');
  const address = pageOf(await brief.url);
  const host = await visit(address);
  const guest = await visit(address);
  const expired = await invite(host);
  await expect(host.getByRole('alert')).toContainText('The link has expired');
  await guest.goto(expired);
  await expect(guest.getByRole('alert')).toContainText('has expired');

  await brief.stop();
  await press(host, 'Make a new link');
  await expect(host.getByRole('alert')).toContainText('cannot be reached');
  const restart = async () => {
    const started = veilset('relay', '--page', '--port', new URL(address).port);
    await started.url;
    return started;
  };
  const second = await restart();
  await guest.goto(await makeLink(host));
  await expect(host.getByText('They have opened the link')).toBeVisible();
  await second.stop('SIGTERM');
  for (const page of [host, guest])
    await expect(page.getByRole('alert')).toContainText('The relay has stopped or restarted');
  await restart();
  await guest.goto(await makeLink(host));
  await agree(guest);
  await expect(headline(host)).toHaveText('1 of your 3 rows is on their list too');
});
