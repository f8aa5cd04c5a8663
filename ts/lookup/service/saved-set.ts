// A sender as a stream of bytes. Its chunks are: the description, the records, each recent update
// with its records, and the method's table.
import { isScalar, SCALAR_BYTES } from '../../blocks/group/index.ts';
import { checkSource, describeRules, parseRules } from '../../blocks/keys/index.ts';
import { deferred, PsiError, type Run, type Source, withRun } from '../../runtime/index.ts';
import { field, type Message, message } from '../../wire/index.ts';
import { setVersion } from '../messages.ts';
import { METHODS } from '../methods/method.ts';
import { corrupt, readChunks, writeChunks } from '../set/chunks.ts';
import { MAX_STEPS, type Step } from '../set/history.ts';
import { Records, sealedBytesOf, strideOf } from '../set/records.ts';
import { digestRecords } from '../set/version.ts';
import { settingsFrom } from '../settings.ts';
import { type Sender, senderOver } from './sender.ts';
import { type Identity, type LocalSnapshot, snapshotOf } from './snapshot.ts';
import { SenderState, stateOf } from './state.ts';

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

const Update = message('saved.update', { from: setVersion, removed: field.u32, added: field.u32 });

type Next = () => Promise<Uint8Array>;

async function* chunksOf(
  run: Run,
  description: Uint8Array,
  { records, history, table }: LocalSnapshot,
): AsyncGenerator<Uint8Array> {
  yield description;
  yield* records.segments;
  for (const { from, removed, added } of history) {
    yield Update.encode({ from, removed: removed.count, added: added.count });
    yield* removed.segments;
    yield* added.segments;
  }
  yield* table.save(run);
}

/** The set as it is when reading starts. The pieces are views of live memory: write them, never change them. */
export async function* encodeSender(sender: Sender): AsyncGenerator<Uint8Array> {
  const { key, settings, local } = stateOf(sender);
  const rules = describeRules(settings.normalize);
  const description = Description.encode({
    ...settings,
    rules,
    key,
    size: local.size,
    steps: local.history.length,
  });
  const [started, finished] = [deferred<Run>(), deferred()];
  const running = withRun({}, (run) => {
    started.resolve(run);
    return finished.promise;
  }).catch(started.reject);
  try {
    const run = await started.promise;
    yield* writeChunks(run, chunksOf(run, description, local));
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

function readDescription(run: Run, chunk: Uint8Array): Identity & { size: number; steps: number } {
  const { method: name, rules, key, size, steps, ...numbers } = parse(Description, run.secret(chunk));
  const method = METHODS.find((known) => known === name);
  const normalize = parseRules(rules);
  if (!method || !normalize) {
    throw new PsiError(
      'UNSUPPORTED',
      `The set uses a ${method ? 'normalizer' : 'method'} that this veilset lacks. Upgrade it.`,
    );
  }
  if (!isScalar(run.secret(key)) || steps > MAX_STEPS) throw corrupt('a description is out of range');
  try {
    return {
      key,
      size,
      steps,
      settings: settingsFrom({ ...numbers, normalize }, method, numbers.labelBytes),
    };
  } catch {
    throw corrupt('a description is out of range');
  }
}

async function readRecords(next: Next, stride: number, count: number): Promise<Records> {
  const segments: Uint8Array[] = [];
  for (let left = count * stride; left > 0; ) {
    const segment = await next();
    left -= segment.length;
    if (left < 0 || segment.length % stride !== 0) throw corrupt('its records are ragged');
    segments.push(segment);
  }
  return new Records(stride, segments);
}

async function readStep(run: Run, next: Next, key: Uint8Array, stride: number): Promise<Step> {
  const update = parse(Update, await next());
  const removed = await readRecords(next, stride, update.removed);
  const added = await readRecords(next, stride, update.added);
  // This checks their order.
  await Promise.all([removed, added].map((records) => digestRecords(run, key, records)));
  return { from: update.from, removed, added };
}

export async function decodeSender(source: Source<Uint8Array>): Promise<Sender> {
  checkSource(source, 'from');
  return withRun({}, async (run) => {
    const chunks = readChunks(run, source);
    const next: Next = async () => {
      const { done, value } = await chunks.next();
      if (done) throw corrupt('it lacks a chunk');
      return value;
    };
    try {
      const { size, steps, ...identity } = readDescription(run, await next());
      const stride = strideOf(sealedBytesOf(identity.settings.labelBytes));
      const records = await readRecords(next, stride, size);
      const history: Step[] = [];
      while (history.length < steps) history.push(await readStep(run, next, identity.key, stride));
      const snapshot = await snapshotOf(run, identity, records, { history, next });
      if (!(await chunks.next()).done) throw corrupt('it has a chunk too many');
      return senderOver(await SenderState.of(run, identity, snapshot));
    } finally {
      await chunks.return(undefined);
    }
  });
}
