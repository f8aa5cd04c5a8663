import { BUCKET, startS3 } from '../../test/cluster/servers.ts';
import type { Range } from '../../ts/cluster/layout.ts';
import { Blobs, newFolder, publish } from '../../ts/cluster/manifest.ts';
import { withStore } from '../../ts/cluster/open-store.ts';
import { putRange, rangeCount } from '../../ts/cluster/ranges.ts';
import type { Store } from '../../ts/cluster/store.ts';
import { connect, Sender } from '../../ts/index.ts';
import {
  combineDigests,
  digestRecords,
  mergeDrafts,
  Records,
  stateOf,
  versionOf,
} from '../../ts/lookup/internal.ts';
import { sortDrafts } from '../../ts/lookup/set/merge.ts';
import { ID_BYTES } from '../../ts/lookup/set/records.ts';
import { type Run, randomBytes, toHex, withRun } from '../../ts/runtime/index.ts';
import { residentBytes, startCommand } from '../cases/service.ts';
import { addresses, check, format, measure, quantile } from '../harness/measure.ts';
import type { Context, Suite } from '../harness/suite.ts';

const REAL_ITEMS = 2 ** 14;
const PREFIX_BITS = 16;
const QUERY_SIZE = 256;
const CLIENTS = 4;
const RUN_RECORDS = 2 ** 16;

/** Sorted runs of random ids, all in range `position` of `2 ** bits`. */
async function padding(run: Run, count: number, bits: number, position: number): Promise<Records[]> {
  const sorted = run.batches(count, RUN_RECORDS, (start, end) => {
    const ids = randomBytes((end - start) * ID_BYTES);
    for (let at = 0; at < ids.length; at += ID_BYTES) ids[at] = (position << (8 - bits)) | (ids[at] >> bits);
    return sortDrafts(run, [ids], ID_BYTES, ID_BYTES, 'error');
  });
  const runs: Records[] = [];
  for await (const ids of sorted) runs.push(new Records(ID_BYTES, [ids]));
  return runs;
}

async function publishPadded(run: Run, store: Store, size: number): Promise<void> {
  const { key, settings, local } = stateOf(
    await Sender.create(addresses(REAL_ITEMS), { prefixBits: PREFIX_BITS }),
  );
  const blobs = new Blobs(store, newFolder());
  const count = rangeCount(size * ID_BYTES, PREFIX_BITS);
  const bits = Math.log2(count);
  const ranges: Range[] = [];
  const digests: Uint8Array[] = [];
  for (let position = 0; position < count; position++) {
    const real = new Records(ID_BYTES, local.records.range(bits, position));
    const records = await mergeDrafts(
      run,
      [real, ...(await padding(run, size / count - real.count, bits, position))],
      0,
    );
    ranges.push(await putRange(run, blobs, records, { position, count, prefixBits: PREFIX_BITS }));
    digests.push(await digestRecords(run, key, records));
  }
  const digest = combineDigests(digests);
  const version = await versionOf(run, key, settings, digest);
  await publish(store, {
    folder: blobs.folder,
    version,
    settings,
    size,
    digest: toHex(digest),
    key: await blobs.put([key]),
    ranges,
  });
}

async function serveFrom(location: string, size: number, { quick, report }: Context): Promise<void> {
  const server = await startCommand('serve', location, '--port', '0');
  const memory: number[] = [];
  const sampling = setInterval(
    () =>
      residentBytes(server).then(
        (bytes) => memory.push(bytes),
        () => {},
      ),
    100,
  );
  const times: number[] = [];
  let received = 0;
  let next = 0;
  const askOften = async (): Promise<void> => {
    for (let query = next++; query < (quick ? 4 : 64); query = next++) {
      const client = await connect(server.firstLine, { allowPrefixBits: PREFIX_BITS, cache: false });
      const half = QUERY_SIZE / 2;
      const items = [...addresses(half, query * half), ...addresses(half, REAL_ITEMS + query * half)];
      const { result, ms } = await measure(() => client.intersect(items));
      const { matches, stats } = result;
      check(
        client.info.size === size && matches.length === half && matches[half - 1].index === half - 1,
        'the matches',
      );
      times.push(ms);
      received += stats.bytesReceived;
      await client.close();
    }
  };
  try {
    await Promise.all(Array.from({ length: CLIENTS }, askOften));
  } finally {
    clearInterval(sampling);
    await server.stop();
  }
  const peak = Math.max(...memory);
  report({
    name: `The server's most memory, ${format.size(size)} items`,
    measured: format.bytes(peak),
    target: 'under 500 MB',
    met: peak > 0 && peak < 500e6,
  });
  report({
    name: `A query of ${QUERY_SIZE}, ${CLIENTS} at once: median`,
    measured: format.time(quantile(times, 0.5)),
  });
  report({
    name: 'Download for each item asked',
    measured: format.bytes(received / times.length / QUERY_SIZE),
  });
}

export const suite: Suite = {
  title: 'Buckets served from S3',
  method:
    `\`veilset serve\` reads a set with \`prefixBits: ${PREFIX_BITS}\` from the S3 of SeaweedFS on the same machine. The set holds ` +
    `${format.size(REAL_ITEMS)} real items. Random records, which a server cannot tell from OPRF outputs, fill it up to its size. ` +
    'First-time clients ask for present and absent items, and the resident memory is sampled ten times a second.',
  long: true,
  async run(context) {
    const size = context.quick ? 2 ** 18 : 2 ** 25;
    const location = `s3://${BUCKET}/large`;
    const s3 = await startS3();
    try {
      await withStore(location, (store) => withRun({}, (run) => publishPadded(run, store, size)));
      await serveFrom(location, size, context);
    } finally {
      await s3.stop();
    }
  },
};
