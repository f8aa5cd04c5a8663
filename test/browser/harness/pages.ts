// What the specs of the two pages share: the built command, visitors, files, downloads and checks of the layout.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import AxeBuilder from '@axe-core/playwright';
import { type BrowserContextOptions, test as base, expect, type Page } from '@playwright/test';

/** Leaves a test to the project `pages`, which .ci/run has and `npm test` does not. */
export const THOROUGH = { tag: '@thorough' };

export function startNode(...args: string[]) {
  const child = spawn(process.execPath, args);
  const said = { stdout: '', stderr: '' };
  const done = once(child, 'close').then(([status]) => ({ status, ...said }));
  const url = new Promise<string>((resolve, reject) => {
    child.stdout.on('data', (text) => (said.stdout += text));
    child.stderr.on('data', (text) => {
      said.stderr += text;
      const first = /(?:ws|http):\/\/\S+(?=\s)/.exec(said.stderr);
      if (first) resolve(first[0]);
    });
    done.then(() => reject(new Error(said.stderr)));
  });
  url.catch(() => {});
  const stop = (signal: NodeJS.Signals = 'SIGKILL') => {
    child.kill(signal);
    return done;
  };
  return { child, said, done, url, stop };
}

export const startCommand = (...args: string[]) => startNode('dist/node/cli.js', ...args);
export const pageOf = (url: string) => url.replace(/^ws/, 'http');

export const test = base.extend<{
  /** Runs the command until the test ends. */
  veilset: typeof startCommand;
  /** Opens a page as another person, in a context of its own. */
  visit(url: string, options?: BrowserContextOptions): Promise<Page>;
}>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  veilset: async ({}, use) => {
    const started = [];
    await use((...args) => started[started.push(startCommand(...args)) - 1]);
    for (const command of started) await command.stop();
  },
  visit: async ({ browser }, use) => {
    const [contexts, faults] = [[], []];
    await use(async (url, options) => {
      const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
      contexts.push(context);
      const page = await context.newPage();
      page.on('pageerror', (error) => faults.push(error.message));
      page.on('dialog', (dialog) =>
        dialog.type() === 'beforeunload' ? dialog.accept() : faults.push('a dialog'),
      );
      await page.goto(url);
      return page;
    });
    for (const context of contexts) await context.close();
    expect(faults).toEqual([]);
  },
});

export function saved(name: string, content: string | Uint8Array): string {
  const path = test.info().outputPath(name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

export async function chooseFile(page: Page, name: string, content: string | Uint8Array): Promise<void> {
  await page.locator('input[type=file]').setInputFiles(saved(name, content));
  await expect(page.locator('.drop strong')).toHaveText(name);
  await expect(page.getByText('Reading…', { exact: true })).toBeHidden();
}

export const press = (page: Page, name: string | RegExp) => page.getByRole('button', { name }).click();
export const headline = (page: Page) => page.locator('.headline');
export const cells = (page: Page, table = 'Matching rows') =>
  page.getByRole('region', { name: table }).locator('td');

export async function download(page: Page, button: RegExp): Promise<{ name: string; text: string }> {
  const [file] = await Promise.all([page.waitForEvent('download'), press(page, button)]);
  return { name: file.suggestedFilename(), text: readFileSync(await file.path(), 'utf8') };
}

/** Passes axe in light and dark, is no wider than its window, and names no flag or option. */
export async function expectFitForVisitors(page: Page): Promise<void> {
  for (const colorScheme of ['light', 'dark'] as const) {
    await page.emulateMedia({ colorScheme });
    const axe = new AxeBuilder({ page }).setLegacyMode();
    const { violations } = await (colorScheme === 'dark' ? axe.withRules('color-contrast') : axe).analyze();
    expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
  }
  expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBeLessThanOrEqual(0);
  expect(await page.locator('body').innerText()).not.toMatch(/ --[a-z]|`|\boption\b|normaliz/);
}

/** Presses Tab until an element with this text or label has the focus. */
export async function tabTo(page: Page, name: string): Promise<void> {
  const focused = () => {
    const { ariaLabel, labels, tagName, textContent } = document.activeElement as HTMLInputElement;
    return tagName === 'BODY' ? '' : (ariaLabel ?? labels?.[0]?.textContent ?? textContent);
  };
  for (let presses = 0; !(await page.evaluate(focused)).includes(name); presses++) {
    expect(presses, `Tab never reaches "${name}"`).toBeLessThan(40);
    await page.keyboard.press('Tab');
  }
}
