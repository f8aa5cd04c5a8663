import { onTestFinished } from 'vitest';
import { channelPair, connect, Sender } from '../../ts/index.ts';
import { encodeSender, Records, senderFromRecords, settingsFrom } from '../../ts/lookup/internal.ts';
import { concatBytes, deferred, handled } from '../../ts/runtime/index.ts';
import { both, Mailbox } from '../../ts/wire/index.ts';
import { seededBytes } from '../support/random.ts';
import { recording } from '../support/roles.ts';

export const names = (count: number, first = 0) =>
  Array.from({ length: count }, (_, i) => `user${first + i}@example.com`);

/** A valid OPRF key, fixed so that tests repeat. */
export const fixedKey = (byte = 7) => new Uint8Array(32).fill(byte, 0, 31);

export async function senderOf(entries, options = {}) {
  const sender = await Sender.create(entries, options);
  onTestFinished(() => sender.close());
  return sender;
}

/** A client of the sender, with the frames that each side sends. */
export async function clientOf(sender, options = {}, answerOptions = {}) {
  const [near, far] = channelPair().map(recording);
  const answered = sender.answer(far, answerOptions);
  answered.catch(() => {});
  const client = await connect(near, options);
  onTestFinished(() => client.close());
  return Object.assign(client, { answered, sent: near.frames, received: far.frames });
}

export const found = async (client, items, options?) =>
  (await client.intersect(items, options)).matches.map(({ item }) => item);

export function mapCache() {
  const entries = new Map<string, Uint8Array>();
  return {
    entries,
    get: async (key) => entries.get(key),
    set: async (key, value) => void entries.set(key, value.slice()),
  };
}

export async function saved(sender) {
  const pieces = [];
  for await (const piece of encodeSender(sender)) pieces.push(piece);
  return concatBytes(pieces);
}

export async function loaded(bytes) {
  const sender = await Sender.load([bytes]);
  onTestFinished(() => sender.close());
  return sender;
}

export const failure = (code, more = {}) => ({ name: 'PsiError', code, ...more });

/** Sorted records with random ids, which spare a test the OPRF. */
export function randomRecords(seed, count: number, stride = 16) {
  const bytes = Buffer.from(seededBytes(seed, count * stride));
  const rows = Array.from({ length: count }, (_, i) => bytes.subarray(i * stride, (i + 1) * stride));
  return recordsOf(rows, stride);
}

export const recordsOf = (rows, stride = 16) =>
  new Records(stride, [concatBytes(rows.toSorted(Buffer.compare))]);

export function rowsOf({ segments, stride, count }) {
  const bytes = Buffer.concat(segments);
  return Array.from({ length: count }, (_, i) => bytes.subarray(i * stride, (i + 1) * stride));
}

/** A sender of `count` ids that nobody can ask for, and the given entries. */
export async function crowdedSender(count: number, entries, options = {}) {
  const settings = settingsFrom(options);
  const sender = await senderFromRecords({
    key: fixedKey(),
    settings,
    records: randomRecords('crowd', count),
  });
  onTestFinished(() => sender.close());
  await sender.update({ add: entries });
  return sender;
}

/** A method's client as one role, to run against a table's `answer`. It gives the function that matches. */
export async function* retrieving(run, method, { items, ids, maxDownloadBytes = 2 ** 28, ...offer }) {
  const calls = new Mailbox();
  const retrieve = (call) => {
    const result = deferred();
    calls.put({ ...call, result });
    return result.promise;
  };
  const query = { offer, items, ids, maxDownloadBytes, callBytes: Infinity, retrieve };
  const matcher = handled(method.query(run, query).finally(() => calls.put(undefined)));
  for (let call = await calls.take(); call; call = await calls.take()) {
    call.result.resolve((yield* both(call.request, call.answer(offer)))[1]);
  }
  return matcher;
}
