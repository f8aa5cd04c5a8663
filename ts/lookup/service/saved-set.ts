// A sender as a stream of bytes. Its chunks are: the description, in format 2 what that has no room for, the
// parameters of tables that are made as the records stream by, the records, each recent update with its records, and each method's table.
import { isScalar, SCALAR_BYTES } from '../../blocks/group/index.ts';
import { checkSource, readRules } from '../../blocks/keys/index.ts';
import { deferred, PsiError, type Run, type Source, withRun } from '../../runtime/index.ts';
import { field, type Message, message, type ValueOf } from '../../wire/index.ts';
import { isMethod, METHODS } from '../methods/index.ts';
import type { NextChunk } from '../methods/method.ts';
import { setVersion } from '../protocol.ts';
import { corrupt, readChunks, writeChunks } from '../set/chunks.ts';
import { MAX_STEPS, type Step } from '../set/history.ts';
import { Records, strideOf } from '../set/records.ts';
import { RecordStream } from '../set/stream.ts';
import { digestRecords } from '../set/version.ts';
import { methodsOf, recheck, rulesOf, type Settings, tuningOf, versionOf } from '../settings.ts';
import { isSuite } from '../suites/index.ts';
import {
  type Identity,
  type LocalSnapshot,
  offerTables,
  type Snapshot,
  snapshotOf,
  withoutRecords,
} from './snapshot.ts';
import { SenderState } from './state.ts';

const Description = message('saved.description', {
  method: field.string,
  rules: field.string,
  labelBytes: field.u16,
  querySize: field.u32,
  falsePositiveRate: field.f64,
  prefixBits: field.u8,
  key: field.fixed(SCALAR_BYTES),
  size: field.u64,
  steps: field.u32,
});

const Extras = message('saved.extras', {
  otherMethods: field.list(field.string),
  suite: field.optional(field.string),
  cursor: field.optional(field.string),
});

const Update = message('saved.update', { from: setVersion, removed: field.u32, added: field.u32 });

async function* chunksOf(
  run: Run,
  descriptions: Uint8Array[],
  { records, history, tables }: LocalSnapshot,
): AsyncGenerator<Uint8Array> {
  yield* descriptions;
  for (const { method, table } of tables)
    if ((await METHODS[method].sender()).fromStream) yield table.parameters;
  yield* records.segments;
  for (const { from, removed, added } of history) {
    yield Update.encode({ from, removed: removed.count, added: added.count });
    yield* removed.segments;
    yield* added.segments;
  }
  for (const { table } of tables) yield* table.save(run);
}

/** The set as it is when reading starts. The pieces are views of live memory: write them, never change them. */
export async function* encodeState({ key, settings, local }: SenderState): AsyncGenerator<Uint8Array> {
  const { size, history, cursor } = local;
  const { otherMethods = [], suite } = settings;
  const descriptions = [
    Description.encode({ ...settings, rules: rulesOf(settings), key, size, steps: history.length }),
  ];
  // A set that needs no more stays in format 1, so that an older release can take over again.
  if (otherMethods.length > 0 || suite || cursor !== undefined) {
    descriptions.push(Extras.encode({ otherMethods: [...otherMethods], suite, cursor }));
  }
  const [started, finished] = [deferred<Run>(), deferred()];
  const running = withRun({}, (run) => {
    started.resolve(run);
    return finished.promise;
  }).catch(started.reject);
  try {
    const run = await started.promise;
    yield* writeChunks(run, descriptions.length, chunksOf(run, descriptions, local));
  } finally {
    finished.resolve();
    await running;
  }
}

function parse<T>(schema: Message<T>, bytes: Uint8Array): T {
  try {
    return schema.decode(bytes);
  } catch {
    throw corrupt('a description is malformed');
  }
}

function readDescription(
  run: Run,
  chunk: Uint8Array,
  { otherMethods = [], suite, cursor }: Partial<ValueOf<typeof Extras>>,
): Identity & { size: number; steps: number; cursor?: string } {
  const { method, rules, key, size, steps, ...numbers } = parse(Description, chunk);
  const normalizers = readRules(rules);
  const lacks = (what: string): PsiError =>
    new PsiError('UNSUPPORTED', `The set uses a ${what} that this veilset lacks. Upgrade it.`);
  run.secret(key);
  if (![method, ...otherMethods].every(isMethod)) throw lacks('method');
  if (suite !== undefined && !isSuite(suite)) throw lacks('suite');
  if (!normalizers) throw lacks('normalizer');
  if (!isScalar(key) || steps > MAX_STEPS) throw corrupt('a description is out of range');
  try {
    const settings = recheck({ ...numbers, ...normalizers, method, otherMethods, suite } as Settings);
    return { key, size, steps, settings, cursor };
  } catch {
    throw corrupt('a description is out of range');
  }
}

async function* readSegments(next: NextChunk, stride: number, count: number): AsyncGenerator<Uint8Array> {
  for (let left = count * stride; left > 0; ) {
    const segment = await next();
    left -= segment.length;
    if (left < 0 || segment.length % stride !== 0) throw corrupt('its records are ragged');
    yield segment;
  }
}

async function readRecords(next: NextChunk, stride: number, count: number): Promise<Records> {
  const segments: Uint8Array[] = [];
  for await (const segment of readSegments(next, stride, count)) segments.push(segment);
  return new Records(stride, segments);
}

async function readStep(run: Run, next: NextChunk, key: Uint8Array, stride: number): Promise<Step> {
  const update = parse(Update, await next());
  const removed = await readRecords(next, stride, update.removed);
  const added = await readRecords(next, stride, update.added);
  // This checks their order.
  await Promise.all([removed, added].map((records) => digestRecords(run, key, records)));
  return { from: update.from, removed, added };
}

async function readSnapshot(
  run: Run,
  { size, steps, ...identity }: ReturnType<typeof readDescription>,
  next: NextChunk,
  takesUpdates: boolean,
): Promise<Snapshot> {
  const { key, settings, cursor } = identity;
  const [names, tuning] = [methodsOf(settings), tuningOf(settings)];
  const stride = strideOf(tuning.sealedBytes);
  const methods = await Promise.all(names.map((name) => METHODS[name].sender()));
  const early: Uint8Array[][] = [];
  for (const method of methods) early.push(method.fromStream ? [await next()] : []);

  const { fromStream } = methods[0];
  if (!takesUpdates && fromStream && methods.length === 1) {
    const stream = new RecordStream(run, key, stride, readSegments(next, stride, size));
    const table = await fromStream(run, size, tuning, early[0][0], stream);
    const version = await versionOf(run, key, settings, await stream.digest());
    return {
      size,
      version,
      tables: await offerTables(run, settings, version, () => table),
      history: [],
      cursor,
    };
  }

  const records = await readRecords(next, stride, size);
  const history: Step[] = [];
  while (history.length < steps) history.push(await readStep(run, next, key, stride));
  const nextOf =
    (position: number): NextChunk =>
    async () =>
      early[position].shift() ?? next();
  const snapshot = await snapshotOf(run, identity, records, { history, nextOf });
  return takesUpdates ? snapshot : withoutRecords(snapshot);
}

/** Unless it `takesUpdates`, it keeps the records only where a table needs them, and cannot be saved. */
export async function decodeState(
  source: Source<Uint8Array>,
  { takesUpdates = true } = {},
): Promise<SenderState> {
  checkSource(source, 'from');
  return withRun({}, async (run) => {
    let hasExtras = false;
    const chunks = readChunks(run, source, (format) => {
      hasExtras = format > 1;
    });
    const next: NextChunk = async () => {
      const { done, value } = await chunks.next();
      if (done) throw corrupt('it lacks a chunk');
      return value;
    };
    try {
      const description = run.secret(await next());
      const extras = hasExtras ? parse(Extras, await next()) : {};
      const identity = readDescription(run, description, extras);
      const snapshot = await readSnapshot(run, identity, next, takesUpdates);
      if (!(await chunks.next()).done) throw corrupt('it has a chunk too many');
      return await SenderState.of(run, identity, snapshot);
    } finally {
      await chunks.return(undefined);
    }
  });
}
