import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { EFFORT } from './support/random.ts';

export default defineConfig({
  root: fileURLToPath(new URL('..', import.meta.url)),
  test: {
    include: ['test/**/*.test.ts'],
    // These need servers or the first release's build, and have scripts of their own.
    exclude: ['test/cluster/**', 'test/release/**'],
    maxWorkers: '100%',
    testTimeout: 120_000 * EFFORT,
    hookTimeout: 120_000,
  },
});
