// What the process may use, by the files that a container or a Mac would show.
import fs from 'node:fs';
import os from 'node:os';
import { afterEach, expect, it, vi } from 'vitest';
import { threadPlatform } from '#threads';
import { availableBytes } from '../../ts/blocks/memory.ts';
import { usableCores } from '../../ts/runtime/machine-node.ts';

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllGlobals();
});

/** A host with 64 cores and 100 GB free. Paths are below /sys/fs/cgroup. */
function container(groups: string, files: Record<string, string>) {
  vi.spyOn(os, 'availableParallelism').mockReturnValue(64);
  vi.spyOn(os, 'freemem').mockReturnValue(100e9);
  vi.spyOn(process, 'platform', 'get').mockReturnValue('linux');
  vi.spyOn(fs, 'readFileSync').mockImplementation((path: string) => {
    const text = path === '/proc/self/cgroup' ? groups : files[path.replace('/sys/fs/cgroup/', '')];
    if (text === undefined) throw new Error('ENOENT');
    return `${text}\n`;
  });
}

it.each([
  [2, '0::/', { 'cpu.max': '150000 100000' }],
  [64, '0::/', { 'cpu.max': 'max 100000' }],
  [3, '0::/pod/app', { 'pod/cpu.max': '300000 100000', 'pod/app/cpu.max': 'max 100000' }],
  [1, '4:cpu,cpuacct:/docker/1', { 'cpu/cpu.cfs_quota_us': '50000', 'cpu/cpu.cfs_period_us': '100000' }],
  [64, '4:cpu,cpuacct:/', { 'cpu/cpu.cfs_quota_us': '-1', 'cpu/cpu.cfs_period_us': '100000' }],
  [64, '', {}],
])('counts %i cores in %s with %o', (cores, groups, files) => {
  container(groups, files);
  expect(usableCores()).toBe(cores);
});

it.each([
  [
    7e9,
    '0::/',
    {
      'memory.max': '8000000000',
      'memory.current': '7900000000',
      'memory.stat': 'anon 1000000000\ninactive_file 6000000000\nactive_file 900000000',
    },
  ],
  [
    3e9,
    '5:memory:/docker/1',
    {
      'memory/memory.limit_in_bytes': '4000000000',
      'memory/memory.usage_in_bytes': '4000000000',
      'memory/memory.stat': 'inactive_file 1\ntotal_inactive_file 3000000000',
    },
  ],
  [100e9, '0::/', { 'memory.max': 'max', 'memory.current': '1' }],
])('counts %i free bytes in %s, with the cache of files', (bytes, groups, files) => {
  container(groups, files);
  expect(availableBytes()).toBe(bytes);
});

it('counts all that this process does not hold as free on a Mac', () => {
  vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
  vi.spyOn(os, 'freemem').mockReturnValue(1e8);
  vi.spyOn(os, 'totalmem').mockReturnValue(16e9);
  vi.spyOn(process.memoryUsage, 'rss').mockReturnValue(1e9);
  expect(availableBytes()).toBe(15e9);
});

it('starts as many threads as the container has cores', () => {
  container('0::/', { 'cpu.max': '500000 100000' });
  expect(threadPlatform.cores()).toBe(5);
});
