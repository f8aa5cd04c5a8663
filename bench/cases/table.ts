import { createReadStream } from 'node:fs';
import { mkdtemp, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { gzipSync } from 'node:zlib';
import { builtEntry, firstReleaseFolder } from '../../test/release/first-release.ts';
import { sheetOf, textCell } from '../../test/table/zipped.ts';
import { packKeys } from '../../ts/blocks/keys/index.ts';
import { root } from '../../ts/build/paths.ts';
import { withRun } from '../../ts/runtime/index.ts';
import * as today from '../../ts/table/index.ts';
import { openTable, type SelectOptions, selectKeys } from '../../ts/table/index.ts';
import { check, format, inPairs, measure, peakRssBytes } from '../harness/measure.ts';
import { inProcess } from '../harness/processes.ts';
import type { Context } from '../harness/suite.ts';

const ROWS_A_WRITE = 10_000;

export const METHOD =
  'A new process reads each file, which has five columns, one of them quoted, and keeps the column of e-mail addresses as keys. Memory kept is what the heap and its buffers have grown by after a collection. The keys are then normalized as `email` and packed, as every protocol does.';

interface Reading {
  readMs: number;
  packMs: number;
  keyBytes: number;
  keptBytes: number;
  grownBytes: number;
}

function* csv(rows: number): Generator<string> {
  yield 'id,email,name,address,spend\r\n';
  for (let start = 0; start < rows; start += ROWS_A_WRITE) {
    const line = (_: unknown, at: number): string =>
      `${start + at},user${start + at}@example.com,Ada Müller,"${at} Analytical Engine Road, Floor 3, Example City",${at}.50\r\n`;
    yield Array.from({ length: Math.min(ROWS_A_WRITE, rows - start) }, line).join('');
  }
}

function liveBytes(): number {
  globalThis.gc?.();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

export async function readKeys({ path, rows }: { path: string; rows: number }): Promise<Reading> {
  const [live, peak] = [liveBytes(), peakRssBytes()];
  const read = await measure(async () =>
    selectKeys(await openTable(createReadStream(path), { name: path }), { columns: ['email'] }),
  );
  const [keptBytes, grownBytes] = [liveBytes() - live, peakRssBytes() - peak];
  let [keys, keyBytes] = [0, 0];
  const pack = await measure(() =>
    withRun({}, async (run) => {
      for await (const { count, bytes } of packKeys(run, read.result.keys, { normalize: 'email' })) {
        keys += count;
        keyBytes += bytes.length;
      }
    }),
  );
  check(keys === rows, 'the number of keys');
  return { readMs: read.ms, packMs: pack.ms, keyBytes, keptBytes, grownBytes };
}

export async function compareSizes({ report }: Context, sizes: readonly [number, number]): Promise<void> {
  const directory = await mkdtemp(join(tmpdir(), 'veilset-bench-'));
  const path = join(directory, 'rows.csv');
  const msPerRow: number[] = [];
  try {
    for (const rows of sizes) {
      await writeFile(path, csv(rows));
      const { size } = await stat(path);
      const { readMs, packMs, keyBytes, keptBytes, grownBytes } = (
        await inProcess(import.meta.url, readKeys, { path, rows })
      ).result;
      const name = `${format.size(rows)} rows`;
      msPerRow.push(readMs / rows);
      report({
        name: `${name} (${format.bytes(size)}): reading`,
        measured: `${format.time(readMs)}, ${format.bytes((1000 * size) / readMs)}/s`,
      });
      report({
        name: `${name}: memory kept`,
        measured: `${format.bytes(keptBytes)} for ${format.bytes(keyBytes)} of keys; the process's peak grew by ${format.bytes(grownBytes)}`,
        target: 'at most 1.5× the keys',
        met: keptBytes <= 1.5 * keyBytes,
      });
      report({ name: `${name}: normalizing and packing`, measured: `${format.time(packMs / rows)} a key` });
    }
  } finally {
    await rm(directory, { recursive: true });
  }
  const ratio = msPerRow[1] / msPerRow[0];
  report({
    name: 'Time a row, the larger file against the smaller',
    measured: format.ratio(ratio),
    target: 'at most 1.3×',
    met: ratio <= 1.3,
  });
}

interface Job {
  path: string;
  rows: number;
  options: SelectOptions;
  encoding?: string | undefined;
}

/** Processor time, which other work on the machine disturbs less than it does the clock. */
async function cpuMs({ path, rows, options, encoding }: Job, reader = today): Promise<number> {
  const before = process.cpuUsage();
  const table = await reader.openTable(createReadStream(path), { name: path, encoding });
  check((await reader.selectKeys(table, options)).count === rows, 'the number of keys');
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

/** The two built readers take turns in one process. */
export async function readByBoth(job: Job): Promise<{ ours: number; ratio: number }> {
  // In a process that has grown, V8 may by chance take either reader's rows for long-lived, which doubles its time.
  setFlagsFromString('--no-allocation-site-pretenuring');
  const by = (folder: string) => async (): Promise<{ ms: number }> => ({
    ms: await cpuMs(job, builtEntry<typeof today>(folder, 'veilset/table')),
  });
  return (await inPairs(41, by(root), by(firstReleaseFolder()))).ms;
}

export async function readOnce(job: Job): Promise<{ ms: number; grownBytes: number }> {
  const peak = peakRssBytes();
  return { ms: await cpuMs(job), grownBytes: peakRssBytes() - peak };
}

async function inFolder(work: (directory: string) => Promise<void>): Promise<void> {
  const directory = await mkdtemp(join(tmpdir(), 'veilset-bench-'));
  await work(directory).finally(() => rm(directory, { recursive: true }));
}

export function compareWithFirstRelease({ report }: Context, rows: number): Promise<void> {
  firstReleaseFolder();
  return inFolder(async (directory) => {
    const path = join(directory, 'rows.csv');
    await writeFile(path, csv(rows));
    for (const normalize of ['text', 'email'] as const) {
      const job = { path, rows, options: { columns: ['email'], normalize } };
      const { ours, ratio } = (await inProcess(import.meta.url, readByBoth, job)).result;
      report({
        name: `${format.size(rows)} rows for \`${normalize}\`: processor time against the first release`,
        measured: `${format.ratio(ratio)}, ${format.time(ours)}`,
        target: 'at most 1.05×',
        met: ratio <= 1.05,
      });
    }
  });
}

const lines = (rows: number, line: (at: number) => string): string =>
  Array.from({ length: rows }, (_, at) => line(at)).join('');
const person = (at: number): string =>
  JSON.stringify({
    id: at,
    email: `user${at}@example.com`,
    name: 'Ada Müller',
    address: `${at} Analytical Engine Road`,
    spend: 12.5,
  });
const BY_EMAIL: SelectOptions = { columns: ['email'], normalize: 'email' };

const FORMATS: readonly [
  title: string,
  file: string,
  SelectOptions,
  make: (rows: number) => string | Uint8Array | Promise<Uint8Array>,
  encoding?: string,
][] = [
  ['A JSON array', 'a.json', BY_EMAIL, (rows) => `[${lines(rows, (at) => `${at ? ',' : ''}${person(at)}`)}]`],
  ['JSON Lines', 'a.jsonl', BY_EMAIL, (rows) => lines(rows, (at) => `${person(at)}\n`)],
  [
    'CSV in gzip members',
    'a.csv.gz',
    BY_EMAIL,
    (rows) => Buffer.concat([...csv(rows)].map((part) => gzipSync(part))),
  ],
  [
    'CSV with loose quotes',
    'a.csv',
    BY_EMAIL,
    (rows) => `email,name\n${lines(rows, (at) => `user${at}@example.com,"Big" Al\n`)}`,
  ],
  [
    'vCards',
    'a.vcf',
    BY_EMAIL,
    (rows) =>
      lines(
        rows,
        (at) =>
          `BEGIN:VCARD\r\nVERSION:3.0\r\nFN:Ada ${at}\r\nEMAIL;TYPE=HOME:user${at}@example.com\r\nEND:VCARD\r\n`,
      ),
  ],
  [
    'A hosts file',
    'hosts',
    { normalize: 'domain' },
    (rows) => lines(rows, (at) => `0.0.0.0 ads${at}.example # seen\n`),
  ],
  [
    'A breach list',
    'a.txt',
    { normalize: 'hex' },
    (rows) => lines(rows, (at) => `${at.toString(16).padStart(40, 'A')}:${at % 99}\r\n`),
  ],
  [
    'Raw lines',
    'a.txt',
    { normalize: 'none' },
    (rows) =>
      Buffer.from(
        lines(rows, (at) => `mañana${at}\n`),
        'latin1',
      ),
    'bytes',
  ],
  [
    'A workbook of formatted IDs',
    'a.xlsx',
    { columns: ['id'] },
    (rows) =>
      sheetOf(`<row>${textCell('id')}</row>${lines(rows, (at) => `<row><c s="1"><v>${at}</v></c></row>`)}`, {
        formats: ['000-00-0000'],
      }),
  ],
];

export function compareFormats({ report }: Context, fewer: number): Promise<void> {
  return inFolder(async (directory) => {
    for (const [title, file, options, make, encoding] of FORMATS) {
      const path = join(directory, file);
      const read = async (rows: number): ReturnType<typeof readOnce> => {
        await writeFile(path, await make(rows));
        return (await inProcess(import.meta.url, readOnce, { path, rows, options, encoding })).result;
      };
      const [small, large] = [await read(fewer), await read(10 * fewer)];
      report({
        name: `${title}: ${format.size(fewer)} rows, then ten times as many (${format.bytes((await stat(path)).size)})`,
        measured: `${format.time(small.ms)}, then ${format.time(large.ms)} of processor time; the peak grew by ${format.bytes(small.grownBytes)}, then ${format.bytes(large.grownBytes)}`,
        target: 'at most 12× the time and the memory',
        met: large.ms <= 12 * small.ms && large.grownBytes <= 12 * small.grownBytes,
      });
    }
  });
}
