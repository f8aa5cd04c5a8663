import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { chromium, expect, type Page } from '@playwright/test';
import esbuild from 'esbuild';
import { Sender } from 'veilset';
import { serve } from 'veilset/node';
import * as vite from 'vite';
import webpack from 'webpack';
import { root } from '../../ts/build/paths.ts';
import { chromiumOptions } from '../browser/harness/engines.ts';
import { serveFolder } from '../browser/harness/static.ts';
import { FOUND, test } from './project.ts';

const html = (script: string) =>
  `<!doctype html><body><script type="module" src="${script}"></script></body>`;
const IMPORT = "import { connect } from 'veilset';";
const show = (text: string) => `${text}.then((text) => { document.body.textContent = text; });`;

/** An application that looks up from the page, and from a worker of its own. */
const application = (lookUp: string) => ({
  'src/index.js': `${IMPORT}
    const worker = new Worker(new URL('./worker.js', import.meta.url), { type: 'module' });
    const inWorker = new Promise((resolve) => { worker.onmessage = ({ data }) => resolve(data); });
    ${show(`Promise.all([${lookUp}, inWorker]).then((texts) => texts.join(', '))`)}`,
  'src/worker.js': `${IMPORT} ${lookUp}.then((text) => postMessage(text));`,
  'index.html': html('/src/index.js'),
});

const STRICT =
  "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; worker-src 'self' blob:; connect-src ws://127.0.0.1:*";

async function expectBuiltApplicationToWork(page: Page, folder: string) {
  const site = await serveFolder(folder, () => ({ 'content-security-policy': STRICT }));
  await page.goto(`${site.origin}/index.html`);
  await expect(page.locator('body')).toHaveText(`${FOUND}, ${FOUND}`);
  site.close();
}

// Vite leaves its mode in NODE_ENV, where every later build would find it.
test.afterEach(() => {
  delete process.env.NODE_ENV;
});

test('Vite, in development', async ({ page, project, lookUp }) => {
  project.write(application(lookUp));
  const server = await vite.createServer({
    root: project.folder,
    logLevel: 'error',
    server: { port: 0, host: '127.0.0.1' },
  });
  await server.listen();
  await page.goto(server.resolvedUrls!.local[0]);
  await expect(page.locator('body')).toHaveText(`${FOUND}, ${FOUND}`);
  await server.close();
});

test('Vite, built, under a strict policy', async ({ page, project, lookUp }) => {
  project.write(application(lookUp));
  await vite.build({ root: project.folder, logLevel: 'error' });
  await expectBuiltApplicationToWork(page, join(project.folder, 'dist'));
});

test('webpack, under a strict policy', async ({ page, project, lookUp }) => {
  project.write({ ...application(lookUp), 'webpack/index.html': html('main.js') });
  const output = { path: join(project.folder, 'webpack'), publicPath: '/' };
  const stats = await promisify(webpack)({ context: project.folder, mode: 'production', output });
  expect(stats.toJson().errors).toEqual([]);
  await expectBuiltApplicationToWork(page, output.path);
});

test('esbuild, under a strict policy', async ({ page, project, lookUp }) => {
  project.write({ ...application(lookUp), 'esbuild/index.html': html('index.js') });
  const entryPoints = ['src/index.js', 'src/worker.js'];
  await esbuild.build({
    absWorkingDir: project.folder,
    entryPoints,
    bundle: true,
    format: 'esm',
    outdir: 'esbuild',
  });
  await expectBuiltApplicationToWork(page, join(project.folder, 'esbuild'));
});

test('a plain module script from another origin', async ({ page, project, lookUp }) => {
  const cdn = await serveFolder(join(project.folder, 'node_modules/veilset'));
  const script = `import { connect } from '${cdn.origin}/dist/browser/index.js'; ${show(lookUp)}`;
  project.write({ 'plain/index.html': html('main.js'), 'plain/main.js': script });
  const site = await serveFolder(join(project.folder, 'plain'));
  await page.goto(`${site.origin}/index.html`);
  await expect(page.locator('body')).toHaveText(FOUND);
  site.close();
  cdn.close();
});

test('the block list recipe runs as a Manifest V3 extension, which can ask by any method', async ({
  project,
  lookUp,
}) => {
  const entries = [{ item: 'localhost', label: 'phishing' }];
  const sender = await Sender.create(entries, { normalize: 'domain' });
  const server = await serve(sender, { port: 0, origins: '*', http: true });
  const recipe = (name) => readFileSync(join(root, 'docs/examples/block-list', name), 'utf8');
  project.write({
    'extension/manifest.json': recipe('manifest.json'),
    'extension/blocked.html': recipe('blocked.html'),
    'extension/blocked.js': recipe('blocked.js'),
    'src/worker.js': `${recipe('worker.js').replace('ws://127.0.0.1:8080', server.url)} globalThis.found = ${lookUp};`,
  });
  const outdir = join(project.folder, 'extension');
  await esbuild.build({
    absWorkingDir: project.folder,
    entryPoints: ['src/worker.js'],
    bundle: true,
    outfile: join(outdir, 'worker.bundle.js'),
  });
  const options = chromiumOptions();
  const context = await chromium.launchPersistentContext('', {
    ...options,
    args: [...options.args, `--disable-extensions-except=${outdir}`, `--load-extension=${outdir}`],
  });
  try {
    const worker = context.serviceWorkers()[0] ?? (await context.waitForEvent('serviceworker'));
    await expect.poll(() => worker.evaluate(() => globalThis.found)).toBe(FOUND);

    const [good, bad] = [await context.newPage(), await context.newPage()];
    await good.goto(server.httpUrl);
    await bad.goto(server.httpUrl.replace('127.0.0.1', 'localhost')).catch(() => {});
    await expect(bad.getByText('Blocked: phishing')).toBeVisible();
    await expect(good.getByText('veilset server')).toBeVisible();
  } finally {
    await context.close();
    await server.close();
    await sender.close();
  }
});
