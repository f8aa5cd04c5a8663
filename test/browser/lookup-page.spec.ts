import { expect, type Page } from '@playwright/test';
import { workbook } from '../table/files.ts';
import {
  cells,
  chooseFile,
  download,
  expectFitForVisitors,
  headline,
  pageOf,
  press,
  saved,
  startNode,
  THOROUGH,
  tabTo,
  test,
} from './harness/pages.ts';

const startDemo = (...words: string[]) =>
  startNode('--import', 'tsx', 'demo/start.ts', '--port', '0', ...words);

let demo: ReturnType<typeof startDemo>;
let site: string;
test.beforeAll(async () => {
  demo = startDemo('--items', '3000');
  site = await demo.url;
});
test.afterAll(() => demo.stop());

async function ask(page: Page, ...choices: (string | RegExp)[]) {
  for (const name of choices) await page.getByRole('radio', { name, exact: true }).check();
  await press(page, 'Ask privately');
}

const type = (page: Page, text: string) => page.getByRole('textbox', { name: 'Your list' }).fill(text);

test('answers by each method, shows what was sent, and keeps the filter over a reload', async ({ visit }) => {
  const page = await visit(site);
  await expect(page.getByRole('button', { name: /Ask privately|preparing/ })).toBeInViewport({ ratio: 1 });
  for (const method of ['pir', 'fhe', 'dh']) {
    await ask(page, method);
    await expect(headline(page)).toHaveText('5 of your 8 rows are on the list');
    await expect(page.locator('#cost')).toHaveText(new RegExp(`^By ${method}, .*received\\.$`));
    await expect(cells(page).nth(1)).toHaveText('Silver, 2017');
    await expect(page.locator('#typed')).toContainText('ada@example.org');
    await expect(page.locator('#seen')).toHaveText(/^[0-9a-f]{200,}$/);
  }
  await page.reload();
  await page.getByRole('button', { name: 'Ask privately' }).dblclick();
  await expect(page.locator('#cost')).toContainText(' B received. Your browser had kept the list’s filter');
  await page.getByRole('link', { name: /compare two lists/ }).click();
  await expect(page.getByRole('button', { name: 'Make a link' })).toBeInViewport();
});

test('counts rows as rows and customers once, reads any way to write an amount, and outlasts cancels', async ({
  visit,
}) => {
  const page = await visit(site);
  await type(page, 'customer7@example.com, Customer7@example.com; customer7@example.com');
  await ask(page);
  await expect(headline(page)).toHaveText('3 of your 3 rows are on the list');
  for (let cancels = 0; cancels < 5; cancels++) {
    await ask(page, /how many/);
    await page.keyboard.press('Escape');
  }
  await ask(page, /how many/);
  await expect(headline(page)).toHaveText('1 customer in your 3 rows has ordered', { timeout: 20_000 });
  await ask(page, /How much/);
  await expect(headline(page)).toHaveText('1 customer in your 3 rows spent 50.19 in all');
  await page.getByRole('radio', { name: /threshold/ }).check();
  for (const [written, read] of [['1.000,50', '1000.50'], ['$175', '175.00'], ['']]) {
    await page.getByLabel('Spent more than').fill(written);
    await ask(page);
    if (read)
      await expect(headline(page)).toContainText(`of your 3 rows name a customer who spent over ${read}`);
    else await expect(page.getByRole('alert')).toContainText('Enter the threshold as an amount');
  }
});

test('reads pasted cells, sheets and columns of one name, and lets no answer outlive its list', async ({
  visit,
}) => {
  const page = await visit(site);
  const column = page.getByLabel('E-mail address: column');
  await type(page, 'Ada\tcustomer1@example.com\nGrace\tgrace@example.org\n');
  await ask(page, 'dh');
  await expect(cells(page)).toHaveText(['Ada', 'customer1@example.com', 'Silver, 2011']);

  const people = [
    ['Email', 'Email'],
    ['a@example.org', 'customer2@example.com'],
    ...Array(7).fill(['b@example.org', 'ask her']),
  ];
  await chooseFile(page, 'book.xlsx', await workbook({ Notes: [['Title'], ['Some words']], People: people }));
  await expect(headline(page)).toHaveText('No answer yet');
  await ask(page);
  await expect(page.getByRole('alert')).toContainText('No row has a usable e-mail address in “Title”');
  await page.getByLabel('Sheet').selectOption('People');
  await column.selectOption('Email (column 2)');
  await ask(page);
  await expect(headline(page)).toHaveText('1 of your 8 rows is on the list');
  await page.getByText('7 rows were skipped').click();
  await expect(cells(page, 'Skipped rows')).toHaveCount(7 * 4);

  await chooseFile(
    page,
    'kunden.csv',
    Buffer.from('Name;E-Mail\r\nM\xfcller;customer3@example.com\r\n', 'latin1'),
  );
  await ask(page);
  expect((await download(page, /matching rows/)).text).toBe(
    '\ufeffName;E-Mail;Label\nMüller;customer3@example.com;"Bronze, 2013"\n',
  );
  await expectFitForVisitors(page);
  saved('kunden.csv', 'E-Mail\nedited@example.org\n');
  await ask(page);
  await expect(page.getByRole('alert')).toContainText('“kunden.csv” has changed or moved');
});

test('works by keyboard on a phone, where errors stay in view', async ({ visit }) => {
  const page = await visit(site, { viewport: { width: 390, height: 700 } });
  await chooseFile(page, 'wide.csv', `Name,${'Email'.repeat(40)}\nAda,customer1@example.com\n`);
  await page.getByLabel('E-mail address: column').selectOption('Name');
  await tabTo(page, 'Ask privately');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('alert')).toBeInViewport({ ratio: 1 });
  await tabTo(page, 'E-mail address: column');
  await page.keyboard.press('ArrowDown');
  await tabTo(page, 'Ask privately');
  await page.keyboard.press('Enter');
  await expect(headline(page)).toHaveText('1 of your 1 row is on the list');
  await expect(headline(page)).toBeInViewport();
  await expectFitForVisitors(page);
});

test('npm start reads a file as the command line does', THOROUGH, async ({ visit }) => {
  const file = saved('phones.csv', '0151 12345678,a\n0151 12345678,b\n+44 7700 900123,c\nask her,d\n');
  const own = startDemo(file, '--column', '1:phone', '--country', 'DE');
  try {
    const page = await visit(await own.url);
    expect(own.said.stderr).toMatch(/skipped.*not a phone number/is);
    await expect(page.locator('.lead')).toContainText(
      'The server holds 2 entries, to be found by phone number.',
    );
    await expect(page.getByRole('radio')).toHaveCount(1);
    await type(page, '(0151) 123 456 78');
    await page.getByLabel('Phone numbers without').selectOption('DE');
    await ask(page);
    await expect(headline(page)).toHaveText('1 of your 1 row is on the list');
  } finally {
    await own.stop();
  }
});

test(
  'serve --page follows a server that freezes, and one that restarts with another set',
  THOROUGH,
  async ({ visit, veilset }) => {
    const first = veilset(
      'serve',
      saved('fruit.txt', 'apple\npear\n'),
      '--page',
      '--port',
      '0',
      '--path',
      '/fruit',
    );
    const address = pageOf(await first.url);
    const page = await visit(address);
    await type(page, 'pear\nfig');
    await ask(page);
    await expect(cells(page)).toHaveText(['pear']);
    expect(await download(page, /matching rows/)).toEqual({ name: 'list-matches.txt', text: '\ufeffpear\n' });

    // Spares the test the page's ten seconds of patience.
    await page.evaluate(() => {
      const { timeout } = AbortSignal;
      AbortSignal.timeout = () => timeout.call(AbortSignal, 500);
    });
    first.child.kill('SIGSTOP');
    await ask(page);
    await expect(page.getByRole('alert')).toContainText('The server does not answer');
    await first.stop();

    const people = saved(
      'people.csv',
      'Email,Surname,Born,Tier\nada@example.com,Lovelace,1815-12-10,=gold\n',
    );
    const kinds = ['--match', 'email=Email', '--match', 'person=Surname:name+Born:date', '--label', 'Tier'];
    veilset(
      'serve',
      people,
      ...kinds,
      '--tokens-file',
      saved('tokens', 'sesame\n'),
      '--page',
      '--port',
      new URL(address).port,
      '--path',
      '/fruit',
    );
    await expect(page.locator('.lead')).toHaveText(
      'The server holds a list, to be found by e-mail address or name with date, each with a label.',
    );
    await chooseFile(page, 'mine.csv', 'Name,Born\nLOVELACE,10/12/1815\n');
    await ask(page);
    await expect(page.getByRole('alert')).toContainText('Choose how your dates are written');
    await page.getByLabel('03/04/1980 means').selectOption('dmy');
    await ask(page);
    await expect(page.getByRole('alert')).toContainText('does not accept this access code');
    await page.getByLabel('Access code').fill('sesame');
    await ask(page);
    await expect(cells(page)).toHaveText(['LOVELACE', '10/12/1815', "'=gold", 'Name with date']);
  },
);

test('a set that reveals only a count offers only that', THOROUGH, async ({ visit, veilset }) => {
  const server = veilset(
    'serve',
    saved('fruit.txt', 'apple\npear\n'),
    '--reveal',
    'count',
    '--page',
    '--port',
    '0',
  );
  const page = await visit(pageOf(await server.url));
  await type(page, 'pear\npear\nfig');
  await ask(page, /^How many are on the list/);
  await expect(headline(page)).toHaveText('1 different entry of your 3 rows is on the list');
});
