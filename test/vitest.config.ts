import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { EFFORT } from './support/random.ts';

const root = fileURLToPath(new URL('..', import.meta.url));
// Kernels run with their assertions and canaries, unless KERNELS=shipped.
const binaries = process.env.KERNELS === 'shipped' ? 'binaries' : 'checked';

export default defineConfig({
  root,
  resolve: { alias: [{ find: /^#binaries\/(.+)/, replacement: `${root}ts/generated/${binaries}/$1.ts` }] },
  test: {
    include: ['test/**/*.test.ts'],
    // These need servers or the first release's build, and have scripts of their own.
    exclude: ['test/cluster/**', 'test/release/**'],
    maxWorkers: '100%',
    testTimeout: 120_000 * EFFORT,
    hookTimeout: 120_000,
  },
});
