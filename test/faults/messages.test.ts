// Finds every message that the source defines, so that none can be left out of the tests in this folder.
import { expect, test, vi } from 'vitest';
import { concatBytes } from '../../ts/runtime/index.ts';
import { targetsOf } from '../support/faults.ts';
import { guarded } from '../support/guards.ts';
import { MESSAGE_NAMES, SCHEMA_FILES } from '../support/message-names.ts';
import { mutate } from '../support/mutations.ts';
import { EFFORT, seededDraws } from '../support/random.ts';
import { LOOKUPS, PAIRINGS } from './protocols.ts';

const defined = vi.hoisted(() => []);

vi.mock('../../ts/wire/schema.ts', async (original) => {
  const schema = await original();
  const message = (name, fields, options) => {
    const made = schema.message(name, fields, options);
    defined.push({ ...made, ...options, layout: schema.field.struct(fields) });
    return made;
  };
  return { ...schema, message: Object.assign(message, { raw: schema.message.raw }) };
});

for (const { path } of SCHEMA_FILES) await import(path);

/** These travel inside a description, are stored, or exist only over HTTP, where requests.test.ts spoils them. */
const NEVER_FRAMED = /^saved\.|\.parameters$|^dh\.manifest$|^lookup\.(describe|ticket|failure)$/;

test('each message has a name and a tag of its own', () => {
  const calls = SCHEMA_FILES.flatMap(({ text }) => text.match(/(?<![.\w])message(\.raw)?\(/g) ?? []);
  expect(MESSAGE_NAMES.size).toBe(calls.length);
  expect([...MESSAGE_NAMES.values()]).toEqual(expect.arrayContaining(defined.map(({ name }) => name)));
});

test('the protocols under test send every message', async () => {
  const unsent = new Set(MESSAGE_NAMES.values());
  for (const protocol of Object.values({ ...LOOKUPS, ...PAIRINGS })) {
    for (const { type } of await targetsOf(await protocol())) unsent.delete(type);
  }
  expect([...unsent].filter((name) => !NEVER_FRAMED.test(name))).toEqual([]);
});

/** A well-formed message, made by a reader that invents a small value for whatever the layout asks. */
function invent(layout, draw) {
  const taken = [];
  const take = (length) => {
    const bytes = new Uint8Array(length).fill(draw(length === 1 ? 2 : 4), 0, 1);
    taken.push(bytes);
    return bytes;
  };
  layout.read({ take, remaining: Infinity, require() {} });
  return concatBytes(taken);
}

test.each(defined)('$name is refused, or has exactly one encoding', async (schema) => {
  const draw = seededDraws(schema.name);
  const outcomes = new Set();
  const [error] = await guarded(schema.name, () => {
    for (let round = 0; round < 1000 * EFFORT; round++) {
      const bytes = Buffer.from(mutate(invent(schema.layout, draw), draw));
      try {
        const again = schema.encode(schema.decode(bytes));
        outcomes.add(bytes.subarray(0, schema.extensible ? again.length : undefined).equals(again));
      } catch (error) {
        outcomes.add(error.code ?? error);
      }
    }
  });
  expect([error, outcomes]).toEqual([undefined, new Set([true, 'PROTOCOL'])]);
});
