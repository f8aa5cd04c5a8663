// Well-framed messages with changed fields, in a live run, so that the checks behind the schemas are reached.
import { beforeEach, expect, test } from 'vitest';
import { Reply } from '../../ts/lookup/protocol.ts';
import { Ready } from '../../ts/pair/session/handshake.ts';
import { seedChance } from '../support/chance.ts';
import { survivesMutations } from '../support/faults.ts';
import { mutate, mutateJson } from '../support/mutations.ts';
import { LOOKUPS, PAIRINGS } from './protocols.ts';

beforeEach(seedChance);

const LOOKUP = ['lookup.request', 'lookup.evaluate', 'lookup.retrieve', 'lookup.reply'];
const FILTER = ['dh.request', 'dh.outline', 'dh.tags'];
const PAIRING = ['pair.hello', 'pair.opening', 'pair.ready', 'pair.choice'];

test.each([
  ['dh with labels and a proof', [...LOOKUP, ...FILTER], 120],
  ['dh with a delta', FILTER, 36],
  ['dh with a delta of labels', FILTER, 36],
  ['dh with a sketch', FILTER, 60],
  ['dh with prefix bits', ['lookup.reply', ...FILTER], 80],
  ['dh in version 1', ['lookup.request', 'lookup.announcement', 'dh.fetch', 'dh.plan', 'dh.part'], 60],
  ['fhe', LOOKUP, 20],
  ['pir with labels and prefix bits', ['pir.keys', 'pir.parts', 'pir.answer', 'pir.stash'], 20],
  ['fhe-direct', LOOKUP, 12],
  ["a shard's evaluation", ['shard.request', 'shard.query'], 30],
  ['cardinality by dh', [...PAIRING, 'characteristic.count'], 90],
  ['intersection by dh', ['intersection.report'], 20],
  ['intersection by fhe', ['fhe-pair.plan'], 15],
  ["a predicate on the receiver's values by ot", ['predicate.digits', 'ot.kind'], 15],
])('%s survives changes to %j', async (name, types, rounds) => {
  const protocol = await { ...LOOKUPS, ...PAIRINGS }[name]();
  expect(await survivesMutations(protocol, types, rounds)).toContain('PROTOCOL');
});

test.each(['sum by dh', 'shares by dh', 'union by dh', "a predicate on the sender's values by ot"])(
  '%s survives changes to its terms',
  async (name) => {
    const change = (bytes, draw) => {
      const { size, terms } = Ready.decode(bytes);
      return Ready.encode({ size, terms: JSON.stringify(mutateJson(JSON.parse(terms), draw)) });
    };
    expect(await survivesMutations(PAIRINGS[name](), ['pair.ready'], 20, change)).toContain('PROTOCOL');
  },
);

// A description holds the method's parameters, which a change at any place would mostly miss.
test.each(['dh with prefix bits', 'fhe', 'fhe-direct', 'pir'])(
  '%s survives changes to its parameters',
  async (name) => {
    const change = (bytes, draw) => {
      const reply = Reply.decode(bytes);
      for (const method of reply.description?.methods ?? [])
        method.parameters = mutate(method.parameters, draw);
      return Reply.encode(reply);
    };
    const codes = await survivesMutations(await LOOKUPS[name](), ['lookup.reply'], 30, change);
    expect(codes).toContain('PROTOCOL');
  },
);
