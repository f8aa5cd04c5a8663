import { defineConfig } from '@playwright/test';
import { chromiumOptions } from './harness/engines.ts';

// Playwright cannot drive a stock Firefox or WebKitGTK, so those run the specs that need no clicks.
const inAnyEngine = /(lookup|pair|policy|framed)\.spec\.ts/;

export default defineConfig({
  testDir: '..',
  outputDir: '../../test-results',
  workers: 1,
  timeout: 180_000,
  expect: { timeout: 60_000 },
  forbidOnly: true,
  maxFailures: 3,
  reporter: 'list',
  use: { launchOptions: chromiumOptions() },
  projects: [
    { name: 'chromium', testMatch: 'browser/*.spec.ts', grepInvert: /@thorough/ },
    { name: 'pages', testMatch: 'browser/*.spec.ts', grep: /@thorough/ },
    { name: 'firefox', testMatch: inAnyEngine },
    { name: 'webkit', testMatch: inAnyEngine },
    { name: 'packaging', testMatch: 'packaging/*.spec.ts' },
  ],
});
