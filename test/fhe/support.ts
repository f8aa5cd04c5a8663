import { chooseParameters } from '../../ts/blocks/fhe/index.ts';
import { fheClient } from '../../ts/lookup/methods/fhe/client.ts';
import { fheSender } from '../../ts/lookup/methods/fhe/sender.ts';
import { buildTable } from '../../ts/lookup/methods/fhe/table.ts';
import { Records, strideOf } from '../../ts/lookup/set/records.ts';
import { concatBytes, toHex, withRun } from '../../ts/runtime/index.ts';
import { retrieving } from '../lookup/support.ts';
import { seededBytes } from '../support/random.ts';
import { runRoles } from '../support/roles.ts';

export const tuningWith = (options = {}) => ({
  querySize: 1024,
  falsePositiveRate: 2 ** -40,
  sealedBytes: 0,
  prefixBits: 0,
  ...options,
});

/** Records as separate rows: random ids stand in for OPRF outputs, and random bytes for sealed labels. */
export function randomRows(seed, count, sealedBytes = 0) {
  const stride = strideOf(sealedBytes);
  const bytes = seededBytes(seed, count * stride);
  return Array.from({ length: count }, (_, i) => bytes.subarray(i * stride, (i + 1) * stride));
}

export function recordsOf(rows, sealedBytes = 0) {
  return new Records(strideOf(sealedBytes), [concatBytes(rows.toSorted(Buffer.compare))]);
}

/** A small plan at t = 40,961. */
export function planWith(radices, shape = {}) {
  const fhe = chooseParameters({ degree: 4096, plainModulus: 40961, radices }, 1024);
  return { fhe, bundles: 1, copies: 1, tagParts: 3, sealedBytes: 0, ...shape };
}

export function tableOf(rows, options = {}, plan = undefined) {
  const tuning = tuningWith(options);
  const records = recordsOf(rows, tuning.sealedBytes);
  return withRun({}, (run) =>
    plan ? buildTable(run, records, tuning, plan) : fheSender.build(run, { records }, tuning),
  );
}

/** A table that sends `change(result, position)` for each of its results. */
export function withResults(table, change) {
  const honest = table.evaluate.bind(table);
  async function* evaluate(...query) {
    let position = 0;
    for await (const result of honest(...query)) yield change(result, position++);
  }
  return Object.assign(table, { evaluate });
}

/** The client's role for the ids of `rows`. */
export const asking = (table, rows, sealedBytes = 0) =>
  async function* (run) {
    const offer = { size: 0, sealedBytes, parameters: table.parameters };
    const ids = concatBytes(rows.map((row) => row.subarray(0, 16)));
    const match = yield* retrieving(run, fheClient, { ...offer, items: rows.length, ids });
    return match();
  };

/** `found` maps each position that matched to its sealed label. */
export async function lookUp(table, rows, sealedBytes = 0) {
  const { results, frames, bytes } = await runRoles(asking(table, rows, sealedBytes), (run) =>
    table.answer(run, rows.length),
  );
  const { positions, sealed } = results[0];
  const label = (i) => toHex(sealed.subarray(i * sealedBytes, (i + 1) * sealedBytes));
  return { found: new Map(positions.map((position, i) => [position, label(i)])), frames, bytes };
}

/** What `lookUp` must find. */
export function plainLookUp(setRows, rows) {
  const labels = new Map(setRows.map((row) => [toHex(row.subarray(0, 16)), toHex(row.subarray(32))]));
  const all = rows.map((row, position) => [position, labels.get(toHex(row.subarray(0, 16)))]);
  return new Map(all.filter(([, label]) => label !== undefined));
}
