// Times and profiles a hot path in Node or in Chromium. Both have V8's sampler behind the same protocol.
import { readdirSync } from 'node:fs';
import type { Profiler } from 'node:inspector';
import { Session } from 'node:inspector/promises';
import { fileURLToPath } from 'node:url';
import { chromium, type Page } from '@playwright/test';
import { rolldown } from 'rolldown';
import { chromiumOptions } from '../../test/browser/harness/engines.ts';
import { type HotPath, type PathTiming, type Sampler, timePath } from '../paths/hot-path.ts';

export interface Profiled extends PathTiming {
  profile: Profiler.Profile;
}

const folder = fileURLToPath(new URL('../paths/', import.meta.url));
const SAMPLE_MICROSECONDS = 250;

export const pathNames = (): string[] =>
  readdirSync(folder).flatMap((file) => (file === 'hot-path.ts' ? [] : file.replace(/\.ts$/, '')));

export const loadPath = async (name: string): Promise<HotPath> => (await import(`${folder}${name}.ts`)).path;

async function sampled(
  post: (method: string, parameters?: object) => Promise<unknown>,
  time: (sampler: Sampler) => Promise<PathTiming>,
): Promise<Profiled> {
  await post('Profiler.enable');
  await post('Profiler.setSamplingInterval', { interval: SAMPLE_MICROSECONDS });
  let stopped: unknown;
  const timing = await time({
    start: () => post('Profiler.start'),
    async stop(): Promise<void> {
      stopped = await post('Profiler.stop');
    },
  });
  return { ...timing, ...(stopped as Profiler.StopReturnType) };
}

export async function inNode(name: string): Promise<Profiled> {
  const path = await loadPath(name);
  const session = new Session();
  session.connect();
  try {
    return await sampled(session.post.bind(session), (sampler) => timePath(path, sampler));
  } finally {
    session.disconnect();
  }
}

async function bundleForPage(entry: string): Promise<string> {
  const plugin = {
    name: 'entry',
    resolveId: (id: string): string | null => (id === 'entry' ? id : null),
    load: (id: string): string | null => (id === 'entry' ? entry : null),
  };
  const bundle = await rolldown({
    input: 'entry',
    platform: 'browser',
    plugins: [plugin],
    logLevel: 'silent',
  });
  const { output } = await bundle.generate({ format: 'iife', name: 'bench', codeSplitting: false });
  return output[0].code;
}

/** Opens a page in Chromium, in which the global `bench` holds what the module `entry` exports. */
export async function withPage<T>(entry: string, work: (page: Page) => Promise<T>): Promise<T> {
  const content = await bundleForPage(entry);
  const browser = await chromium.launch(chromiumOptions());
  try {
    const page = await browser.newPage();
    await page.addScriptTag({ content });
    return await work(page);
  } finally {
    await browser.close();
  }
}

export function inPage(name: string): Promise<Profiled> {
  const entry = `export { path } from '${folder}${name}.ts'; export { timePath } from '${folder}hot-path.ts';`;
  return withPage(entry, async (page) => {
    const session = await page.context().newCDPSession(page);
    const post = (method: string, parameters?: object): Promise<unknown> =>
      session.send(method as 'Profiler.start', parameters);
    return sampled(post, async (sampler) => {
      await page.exposeFunction('startSampler', sampler.start);
      await page.exposeFunction('stopSampler', sampler.stop);
      return page.evaluate('bench.timePath(bench.path, { start: startSampler, stop: stopSampler })');
    });
  });
}
