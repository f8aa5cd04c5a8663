// Secret shares of the intersection (Garimella et al. 2021, Figure 13).

import { gatherRows } from '../../blocks/bins/index.ts';
import { bitAt, countBits } from '../../blocks/bits.ts';
import { openOtReceiver, openOtSender } from '../../blocks/random-ot/index.ts';
import {
  chooseRows,
  drawSelection,
  holdRows,
  type NetworkShape,
  route,
  switchCount,
} from '../../blocks/switching/index.ts';
import { handled, is, PsiError, type Run, randomBytes } from '../../runtime/index.ts';
import { expect, message, protocolError, type Role, send } from '../../wire/index.ts';
import {
  CHARACTERISTIC_METHODS,
  checkTableSize,
  learnCount,
  paddedWidth,
  parseWidth,
  receiveCharacteristic,
  reportCount,
  sendCharacteristic,
} from '../characteristic/index.ts';
import {
  announceColumns,
  type Column,
  checkValues,
  defineOperation,
  type KeySet,
  mismatch,
  type Operation,
  type Outcome,
  type PairOptions,
  parseColumnFormats,
  readWideColumns,
  type Session,
  type Sizes,
  VALUE_OPTIONS,
  type ValueOptions,
} from '../session/index.ts';
import { type Layout, readRows, rowBytes, type SharesResult, writeRows } from './layout.ts';

export type { SharesResult };

// Fresh masks make each side's shares uniform, even where few switches, or none, lie on a row's path.
const Masks = message.raw('shares.masks');

/** The options that both sides of `shares` take. */
export interface SharesOptions extends PairOptions {
  /** Shares the common keys too. Both sides must set it. */
  items?: boolean;
}

type SenderOptions = SharesOptions & (ValueOptions | (Partial<ValueOptions> & { items: true }));

interface SenderColumns {
  readonly columns: readonly Column[];
  readonly keyBytes: number;
}

function networkShape({ senderSize, agreed: layout }: Session<Layout>, count: number): NetworkShape {
  return { inputs: senderSize, outputs: count, width: rowBytes(layout), added: layout.columns.length };
}

async function* sender(session: Session<Layout>, { columns }: SenderColumns): Role<Outcome<SharesResult>> {
  const { run, keys, agreed: layout } = session;
  const order = yield* sendCharacteristic(session, keys.digests);
  const shape = networkShape(session, yield* learnCount(session));

  const rows = { data: await writeRows(run, layout, keys, columns), count: keys.count, width: shape.width };
  const shuffled = run.secret(await gatherRows(run, rows, order));
  const ots = yield* openOtSender(run);
  const shares = yield* holdRows(run, ots, shape, shuffled);
  const masks = yield* expect(Masks, { exactly: shares.length });
  return () => readRows(run, layout, shares, masks, 1n);
}

async function* receiver(session: Session<Layout>): Role<Outcome<SharesResult>> {
  const { run, keys, senderSize, agreed: layout } = session;
  const characteristic = yield* receiveCharacteristic(session, keys.digests);
  const count = countBits(characteristic);
  const shape = networkShape(session, count);
  yield* reportCount(count);

  const selection = await drawSelection(run, senderSize, count, (row) => bitAt(characteristic, row));
  const routing = handled(route(run, selection, count));
  const ots = yield* openOtReceiver(run, switchCount(senderSize, count), session);
  const shares = yield* chooseRows(run, ots, shape, await routing);
  const masks = randomBytes(shares.length);
  yield* send(Masks, masks);
  return () => readRows(run, layout, shares, masks, -1n);
}

/** Shares of the keys alone need no columns. */
function valueOptions(options: SenderOptions): ValueOptions {
  return { ...options, values: options.values ?? (options.items ? {} : undefined) } as ValueOptions;
}

async function prepare(keys: KeySet, options: SenderOptions, run: Run): Promise<SenderColumns> {
  const columns = readWideColumns(run, keys, valueOptions(options));
  return { columns, keyBytes: options.items ? await paddedWidth(run, keys) : 0 };
}

function agree(fromSender: unknown, receiverWantsItems: unknown, { senderSize }: Sizes): Layout {
  if (!Array.isArray(fromSender)) throw protocolError('its terms are malformed');
  const [columns, keyBytes] = fromSender;
  const layout = {
    columns: parseColumnFormats(columns),
    keyBytes: keyBytes === 0 ? 0 : parseWidth(keyBytes),
  };
  if (layout.keyBytes > 0 !== (receiverWantsItems === true)) {
    throw mismatch(
      '"items"',
      [layout.keyBytes > 0, receiverWantsItems === true],
      'Set it on both, or on neither.',
    );
  }
  if (rowBytes(layout) === 0) {
    throw new PsiError(
      'INVALID_INPUT',
      `There is nothing to share. Give the sender's "values" a column, or set "items".`,
    );
  }
  checkTableSize(senderSize, rowBytes(layout));
  return layout;
}

/**
 * Both sides get shares of the sender's values for each common key, in an order that neither knows.
 *
 * @example
 * // One side:
 * const theirs = await shares.send(channel, customers, { values: { spend } });
 * // The other:
 * const ours = await shares.receive(channel, visitors);
 * @throws {PsiError} `INVALID_INPUT` for a bad key, value or option. `MISMATCH` if the sides disagree, or one demands
 * `security: 'malicious'`. `LIMIT` for too large a set. `PROTOCOL`, `CONNECTION`, `TIMEOUT` or `ABORTED`.
 */
export const shares: Operation<SenderOptions, SharesResult, SharesOptions, SharesResult> =
  /* @__PURE__ */ defineOperation<
    SenderOptions,
    SenderColumns,
    SharesResult,
    SharesOptions,
    boolean,
    SharesResult,
    Layout
  >(
    { name: 'shares', methods: CHARACTERISTIC_METHODS, agree },
    {
      options: { ...VALUE_OPTIONS, items: is.boolean },
      check: (options, keyCount) => checkValues(valueOptions(options), keyCount),
      keep: ({ items }) => ({ encodings: items }),
      prepare,
      announce: ({ columns, keyBytes }) => [announceColumns(columns), keyBytes],
      role: sender,
    },
    {
      options: { items: is.boolean },
      prepare: (_keys, { items = false }) => items,
      announce: (items) => items,
      role: receiver,
    },
  );
