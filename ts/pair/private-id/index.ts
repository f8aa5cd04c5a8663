// Private ID (Garimella et al. 2021, Figure 15): identifiers, and then their union (step 9).

import { gatherRows, NONE, sortTags, TagMatcher } from '../../blocks/bins/index.ts';
import { bitAt, countBits } from '../../blocks/bits.ts';
import { forEachIndex } from '../../blocks/loop.ts';
import { concatBytes, type Run, utf8 } from '../../runtime/index.ts';
import { expect, message, protocolError, type Role, send } from '../../wire/index.ts';
import {
  CHARACTERISTIC_METHODS,
  learnCount,
  offerRows,
  receiveCharacteristic,
  reportCount,
  sendCharacteristic,
  takeRows,
} from '../characteristic/index.ts';
import {
  defineOperation,
  type Operation,
  type Outcome,
  type PairOptions,
  type Session,
} from '../session/index.ts';
import { drawIdentifiers, ID_BYTES } from './sloppy-oprf.ts';

// Sorted, since "mine, then yours" would show the sender which of its identifiers the receiver holds.
const Universe = message.raw('private-id.universe');

const HEX_BATCH = 1 << 12;

/** What each side of `privateId` gets. */
export interface PrivateIdResult {
  /** By input position: 32 hex digits, or null for a key that the normalizer skipped. */
  ids: (string | null)[];
  /** The identifiers of both sides' keys, sorted. */
  universe: string[];
}

/** Decodes many at once, which is several times as fast as joining each one's digits. */
async function toHexStrings(run: Run, identifiers: Uint8Array): Promise<string[]> {
  const alphabet = utf8('0123456789abcdef');
  const strings: string[] = [];
  for (let start = 0; start < identifiers.length; start += HEX_BATCH * ID_BYTES) {
    const bytes = identifiers.subarray(start, start + HEX_BATCH * ID_BYTES);
    const digits = new Uint8Array(2 * bytes.length);
    for (let at = 0; at < bytes.length; at++) {
      digits[2 * at] = alphabet[bytes[at] >> 4];
      digits[2 * at + 1] = alphabet[bytes[at] & 15];
    }
    const text = new TextDecoder().decode(digits);
    for (let at = 0; at < text.length; at += 2 * ID_BYTES) strings.push(text.slice(at, at + 2 * ID_BYTES));
    await run.yieldIfDue();
  }
  return strings;
}

async function resultOf(
  { run, keys }: Session,
  own: Uint8Array,
  sorted: Uint8Array,
): Promise<PrivateIdResult> {
  const matcher = await TagMatcher.create(run, { data: own, count: keys.count, width: ID_BYTES });
  await matcher.match(sorted);
  const places = run.secret(await matcher.finish());
  if (places.includes(NONE)) throw protocolError('its list of identifiers is incomplete');
  const universe = await toHexStrings(run, sorted);
  await forEachIndex(run, universe.length, (at) => {
    if (at > 0 && universe[at - 1] >= universe[at])
      throw protocolError('its identifiers repeat or are out of order');
  });
  const ids: (string | null)[] = [];
  await forEachIndex(run, keys.numbers.length, (position) => {
    const number = keys.numbers[position];
    ids.push(number === NONE ? null : universe[places[number]]);
  });
  return { ids, universe };
}

async function* sender(session: Session): Role<Outcome<PrivateIdResult>> {
  const own = yield* drawIdentifiers(session, 'sender');
  const order = yield* sendCharacteristic(session, own);
  yield* offerRows(session, own, ID_BYTES, order);
  const size = session.senderSize + session.receiverSize - (yield* learnCount(session));
  const universe = yield* expect(Universe, { exactly: size * ID_BYTES });
  return () => resultOf(session, own, universe);
}

async function* receiver(session: Session): Role<Outcome<PrivateIdResult>> {
  const { run, senderSize } = session;
  const own = yield* drawIdentifiers(session, 'receiver');
  const characteristic = yield* receiveCharacteristic(session, own);
  const offered = yield* takeRows(session, run.secret(characteristic.map((byte) => ~byte)), ID_BYTES);

  const count = countBits(characteristic);
  const lacking = run.secret(new Uint32Array(senderSize - count));
  let found = 0;
  await forEachIndex(run, senderSize, (row) => {
    if (!bitAt(characteristic, row)) lacking[found++] = row;
  });
  const data = run.secret(concatBytes([own, run.secret(await gatherRows(run, offered, lacking))]));
  const { sorted, order } = await sortTags(run, { data, count: data.length / ID_BYTES, width: ID_BYTES });
  run.wipe(order);
  yield* reportCount(count);
  yield* send(Universe, sorted);
  return () => resultOf(session, own, sorted);
}

/**
 * Both sides get a fresh random identifier for each of their keys, equal for equal keys, and a list of all.
 *
 * @example
 * // One side:
 * const theirs = await privateId.send(channel, customers);
 * // The other:
 * const ours = await privateId.receive(channel, visitors);
 * @throws {PsiError} `INVALID_INPUT` for a bad key, value or option. `MISMATCH` if the sides disagree, or one demands
 * `security: 'malicious'`. `LIMIT` for too large a set. `PROTOCOL`, `CONNECTION`, `TIMEOUT` or `ABORTED`.
 */
export const privateId: Operation<PairOptions, PrivateIdResult, PairOptions, PrivateIdResult> =
  /* @__PURE__ */ defineOperation(
    { name: 'privateId', methods: CHARACTERISTIC_METHODS },
    { role: sender },
    { role: receiver },
  );
