// The union (Garimella et al. 2021, Figure 8): the receiver takes the rows whose bit is clear. A mutual run
// does that twice, the second time with the roles exchanged.

import { bitAt } from '../../blocks/bits.ts';
import type { Cost } from '../../blocks/cost.ts';
import { forEachIndex } from '../../blocks/loop.ts';
import { type Key, PsiError, type Run } from '../../runtime/index.ts';
import type { Role } from '../../wire/index.ts';
import {
  CHARACTERISTIC_METHODS,
  checkTableSize,
  offerRows,
  paddedWidth,
  parseWidth,
  receiveCharacteristic,
  sendCharacteristic,
  takeRows,
  unpad,
  writePaddedKeys,
} from '../characteristic/index.ts';
import {
  type Agreement,
  defineOperation,
  deriveSeed,
  type KeySet,
  known,
  type Operation,
  type Outcome,
  type PairOptions,
  type Session,
} from '../session/index.ts';
import { formOf, heapBytes, restoreKey } from './key-form.ts';

/** The width of each side's padded keys. The receiver's is 0 unless the run is mutual. */
interface Widths {
  readonly sender: number;
  readonly receiver: number;
}

/** An engine that runs out of heap ends the process, and the sender decides how much `missing` takes. */
const MAX_HEAP_BYTES = 2 ** 30;

function tooManyMissing(): PsiError {
  return new PsiError(
    'LIMIT',
    `The missing keys would take more than ${MAX_HEAP_BYTES} bytes as JavaScript values. Split the other side's set.`,
  );
}

async function* offerKeys(session: Session<Widths>): Role {
  const { run, keys } = session;
  const width = session.agreed.sender;
  const rows = run.secret(new Uint8Array(keys.count * width));
  await writePaddedKeys(run, keys, rows, width, (position) => formOf(keys.items.at(position)));
  const order = yield* sendCharacteristic(session, keys.digests);
  yield* offerRows(session, rows, width, order);
}

async function* takeMissing(session: Session<Widths>): Role<Outcome<{ missing: Key[] }>> {
  const { run, keys } = session;
  const width = session.agreed.sender;
  const lacking = run.secret((yield* receiveCharacteristic(session, keys.digests)).map((byte) => ~byte));
  const { data, count } = yield* takeRows(session, lacking, width);
  return async () => {
    const forEachMissing = (visit: (row: Uint8Array) => void): Promise<void> =>
      forEachIndex(run, count, (row) => {
        if (bitAt(lacking, row)) visit(unpad(data.subarray(row * width, (row + 1) * width)));
      });
    let heap = 0;
    await forEachMissing((row) => {
      heap += heapBytes(row);
      if (heap > MAX_HEAP_BYTES) throw tooManyMissing();
    });
    const missing: Key[] = [];
    await forEachMissing((row) => missing.push(restoreKey(row)));
    return { missing };
  };
}

/** The second half of a mutual run, in which the sender receives. */
async function exchanged(session: Session<Widths>): Promise<Session<Widths>> {
  const { senderSize, receiverSize, agreed } = session;
  return {
    ...session,
    senderSize: receiverSize,
    receiverSize: senderSize,
    agreed: { sender: agreed.receiver, receiver: agreed.sender },
    seed: await deriveSeed(session, 'union, exchanged'),
  };
}

async function* sender(session: Session<Widths>): Role<Outcome<{ missing?: Key[] }>> {
  yield* offerKeys(session);
  return session.mutual ? yield* takeMissing(await exchanged(session)) : known({});
}

async function* receiver(session: Session<Widths>): Role<Outcome<{ missing: Key[] }>> {
  const outcome = yield* takeMissing(session);
  if (session.mutual) yield* offerKeys(await exchanged(session));
  return outcome;
}

function widthOf(run: Run, keys: KeySet): Promise<number> {
  return paddedWidth(run, keys, (position) => formOf(keys.items.at(position)));
}

function agree(fromSender: unknown, fromReceiver: unknown, agreement: Omit<Agreement, 'agreed'>): Widths {
  const widths = {
    sender: parseWidth(fromSender),
    receiver: agreement.mutual ? parseWidth(fromReceiver) : 0,
  };
  checkTableSize(agreement.senderSize, widths.sender);
  checkTableSize(agreement.receiverSize, widths.receiver, 'receiver');
  return widths;
}

function defineUnion(): Operation<PairOptions, { missing?: Key[] }, PairOptions, { missing: Key[] }> {
  const methods = Object.entries(CHARACTERISTIC_METHODS).map(([name, method]) => {
    const cost = (agreement: Agreement<Widths>): Cost => {
      const there = method.cost(agreement);
      if (!agreement.mutual) return there;
      const back = method.cost({
        ...agreement,
        senderSize: agreement.receiverSize,
        receiverSize: agreement.senderSize,
      });
      return { bytes: there.bytes + back.bytes, seconds: there.seconds + back.seconds };
    };
    return [name, { maxItems: method.maxItems, cost }] as const;
  });
  return defineOperation(
    { name: 'union', methods: Object.fromEntries(methods), allowsMutual: true, agree },
    {
      keep: () => ({ items: true, encodings: true }),
      prepare: (keys, _options, run) => widthOf(run, keys),
      announce: (width: number) => width,
      role: sender,
    },
    {
      keep: ({ mutual }) => ({ items: mutual, encodings: mutual }),
      prepare: (keys, { mutual }, run) => (mutual ? widthOf(run, keys) : null),
      announce: (width: number | null) => width,
      role: receiver,
    },
  );
}

/**
 * The receiver learns the sender's keys that it lacks, in random order, but not which of its own are shared.
 * With `mutual`, the sender learns the same of the receiver's.
 *
 * @example
 * // One side:
 * await union.send(channel, theirBlockList);
 * // The other:
 * const { missing } = await union.receive(channel, ourBlockList);
 * @throws {PsiError} `INVALID_INPUT` for a bad key, value or option. `MISMATCH` if the sides disagree, or one demands
 * `security: 'malicious'`. `LIMIT` for too large a set. `PROTOCOL`, `CONNECTION`, `TIMEOUT` or `ABORTED`.
 */
export const union = /* @__PURE__ */ defineUnion();
