// Two saved `fhe` sets, and an exchange of each homomorphic method from after the OPRF. Run as a script, this
// writes them. Once released they stay: add a new format beside them.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gunzipSync, gzipSync } from 'node:zlib';
import { chooseFloodedParameters, createRing, SecretKey } from '../../ts/blocks/fhe/index.ts';
import { configure, Sender } from '../../ts/index.ts';
import { encodeSender } from '../../ts/lookup/internal.ts';
import { fheClient } from '../../ts/lookup/methods/fhe/client.ts';
import * as fhe from '../../ts/lookup/methods/fhe/plan.ts';
import { fheDirectClient } from '../../ts/lookup/methods/fhe-direct/client.ts';
import * as direct from '../../ts/lookup/methods/fhe-direct/plan.ts';
import { DirectTable } from '../../ts/lookup/methods/fhe-direct/sender.ts';
import { concatBytes, withRun } from '../../ts/runtime/index.ts';
import { retrieving } from '../lookup/support.ts';
import { messagesOf, runRoles } from '../support/roles.ts';
import { planWith, randomRows, recordsOf, tableOf, tuningWith } from './support.ts';

const pathOf = (name) => fileURLToPath(new URL(`../fixtures/lookup/${name}.gz`, import.meta.url));
export const fixture = (name) => gunzipSync(readFileSync(pathOf(name)));

/**
 * Calls `install` with a generator of zeros, under which a client without threads has the key of the recording.
 * SEAL needs true randomness to set up a ring, so that comes first.
 */
export async function fixRandomness(parameters, install) {
  await withRun({}, async (run) => SecretKey.generate(run, await createRing(run, parameters)));
  install((bytes) => bytes.fill(0));
}

const labelled = randomRows('recorded', 40, 1);
const numbers = [1, 2, 3].map((n) => new Uint8Array(16).fill(n, 0, 4));

function asking(client, rows, sealedBytes) {
  const ids = concatBytes(rows.map((row) => row.subarray(0, 16)));
  return (parameters) =>
    async function* (run) {
      const offer = { size: 0, sealedBytes, parameters };
      const match = yield* retrieving(run, client, { ...offer, items: rows.length, ids });
      const { positions, sealed } = await match();
      return positions.map((position, i) => [position, sealed[i]]).sort();
    };
}

/** Each asks three items. `found` is their positions and sealed labels. */
export const EXCHANGES = {
  fhe: {
    plan: (parameters) => fhe.decodePlan(parameters, 1).plan,
    table: (plan) => tableOf(labelled.slice(1), { sealedBytes: 1 }, plan),
    ask: asking(fheClient, labelled.slice(0, 3), 1),
    found: [1, 2].map((position) => [position, labelled[position][32]]),
  },
  'fhe-direct': {
    plan: (parameters) => direct.decodePlan(parameters).plan,
    table: (plan) =>
      withRun({}, (run) =>
        DirectTable.build(run, { records: recordsOf([numbers[1]]), version: '00' }, tuningWith(), plan),
      ),
    ask: asking(fheDirectClient, numbers, 0),
    found: [[1, undefined]],
  },
};

async function writeExchange(method, planned) {
  await fixRandomness(EXCHANGES[method].plan(planned).fhe, (zeros) => {
    crypto.getRandomValues = zeros;
  });
  const table = await EXCHANGES[method].table(EXCHANGES[method].plan(planned));
  const { frames } = await runRoles(EXCHANGES[method].ask(table.parameters), (run) => table.answer(run, 3));
  const base64 = (bytes) => Buffer.from(bytes).toString('base64');
  const [client, sender] = frames.map((side) =>
    messagesOf(side).map(({ tag, bytes }) => [tag, base64(bytes)]),
  );
  const text = JSON.stringify({ parameters: base64(table.parameters), client, sender });
  delete crypto.getRandomValues;
  writeFileSync(pathOf(`${method}-exchange-1.json`), gzipSync(text));
}

async function writeSet(name, entryOf, labelBytes = undefined) {
  const options = { method: 'fhe', labelBytes, normalize: 'email', key: new Uint8Array(32).fill(7, 0, 31) };
  const sender = await Sender.create(
    [0, 1, 2].map((n) => entryOf(`user${n}@example.com`, `${n}`)),
    options,
  );
  await sender.update({
    remove: ['user0@example.com'],
    add: [entryOf('new@example.com', Uint8Array.of(1, 2))],
  });
  const pieces = [];
  for await (const piece of encodeSender(sender)) pieces.push(piece.slice());
  writeFileSync(pathOf(name), gzipSync(concatBytes(pieces)));
  await sender.close();
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  configure({ threads: 0 });
  await writeSet('fhe-1.set', (item) => item);
  await writeSet('fhe-labels-1.set', (item, label) => ({ item, label }), 2);
  await writeExchange('fhe', fhe.encodePlan(planWith([2, 2], { copies: 2, tagParts: 2, sealedBytes: 1 }), 1));
  const flooded = chooseFloodedParameters({ degree: 8192, plainModulus: 1589249, radices: [2] }, 1);
  await writeExchange(
    'fhe-direct',
    direct.encodePlan({ fhe: flooded, bundles: 1, partitions: 1 }, new Uint8Array(32)),
  );
}
